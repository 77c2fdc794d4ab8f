package broker

import (
	"context"
	"sync"

	"github.com/hark/hark/internal/input"
)

// spellings caches the names of the fields in use, for one version of the catalog.
type spellings struct {
	sync.Mutex
	fields input.FieldSet
	// step is where the log was when the version was first asked for. Whole says that every partition had got there.
	version, step uint64
	whole         bool
}

// FieldsInUse returns the names under which the subscriptions of all owners would look for a table's columns.
// It must not be changed. A partition that stays behind for over a second is taken as it is.
func (b *Broker) FieldsInUse(ctx context.Context) input.FieldSet {
	_ = b.Refresh(ctx) // Storing the table will fail too.
	s := &b.spellings
	s.Lock()
	defer s.Unlock()
	step := uint64(0)
	if view := b.ledger.View(); s.fields == nil || s.version != view.Catalog.Version {
		s.version, s.step, s.whole, step = view.Catalog.Version, view.Step, false, view.Step
	}
	if s.whole {
		return s.fields
	}
	// Only the first caller for a version waits.
	var names []string
	s.whole = true
	for _, a := range gather(ctx, b, b.ask.columns, step) {
		s.whole, names = s.whole && a.err == nil && a.value.Step >= s.step, append(names, a.value.Names...)
	}
	s.fields = input.NewFieldSet(names)
	return s.fields
}
