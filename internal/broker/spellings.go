package broker

import (
	"context"
	"sync"

	"github.com/hark/hark/internal/audit"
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
	s := &b.spellings
	s.Lock()
	defer s.Unlock()
	if view := b.ledger.View(); s.fields == nil || s.version != view.Catalog.Version {
		s.version, s.step, s.whole = view.Catalog.Version, view.Step, false
		patience, cancel := context.WithTimeout(ctx, settleTime)
		defer cancel()
		for _, p := range b.partitions {
			_ = p.Step.Wait(patience, s.step) // Whole tells, below.
		}
	}
	if s.whole {
		return s.fields
	}
	var names []string
	s.whole = true
	for _, p := range b.partitions {
		reached := p.Step.Load() >= s.step
		machine, err := p.Machine()
		if s.whole = s.whole && reached && err == nil; err == nil {
			for _, path := range machine.Engine.Paths() {
				names = append(names, audit.ColumnsOf(path)...)
			}
		}
	}
	s.fields = input.NewFieldSet(names)
	return s.fields
}
