package index

import (
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/index/segment"
	"github.com/hark/hark/internal/lang"
)

// SetTerm defines or changes a term. No plan depends on a term's shape, so it takes effect at once.
func (x *Index) SetTerm(name string, shape fuzzy.Shape) (err error) {
	x.change(func() { err = x.catalog.SetTerm(name, shape) })
	return err
}

// DeleteTerm deletes a term that is not in use, and reports whether there was one.
func (x *Index) DeleteTerm(name string) (found bool, err error) {
	x.change(func() { found, err = x.catalog.DeleteTerm(name) })
	return found, err
}

// SetFunction declares or changes a function.
func (x *Index) SetFunction(f *function.Function) (err error) {
	x.change(func() { err = x.catalog.SetFunction(f) })
	return err
}

// DeleteFunction is DeleteTerm for a function.
func (x *Index) DeleteFunction(name string) (found bool, err error) {
	x.change(func() { found, err = x.catalog.DeleteFunction(name) })
	return found, err
}

// Paths returns the paths in use, and those on the way to them.
func (x *Index) Paths() []event.Path {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	return x.catalog.Paths()
}

// Catalog returns the terms, the functions and the default cut now in force.
func (x *Index) Catalog() *eval.View { return &x.view.Load().catalog }

// SetMinDegree changes the default cut, for all subscriptions at one event.
//
// A plan serves any cut above its own. So before the cut is lowered, the plans
// that depend on it are widened batch by batch, while events and other changes go on.
func (x *Index) SetMinDegree(cut float64) {
	x.cutMutex.Lock()
	defer x.cutMutex.Unlock()
	var narrow *view
	x.change(func() {
		if cut < x.planner.MinDegree {
			narrow = x.view.Load()
		}
		if x.planner.MinDegree = cut; narrow == nil {
			x.catalog.MinDegree = cut
		}
	})
	if narrow == nil {
		return
	}
	x.replan(narrow.tail, narrow.version)
	for _, s := range narrow.segments {
		x.replan(s.Slots, narrow.version)
	}
	x.change(func() { x.catalog.MinDegree = cut })
}

// replanBatch is how many plans are made anew in one turn of the writers' lock.
// They go straight into a segment, past the tail and the smallest merges.
const replanBatch = 2048

func (x *Index) replan(slots []segment.Slot, version uint64) {
	var batch []segment.Record
	for i := range slots {
		if record, present := slots[i].At(version); present && eval.UsesDefaultCut(record.Code()) {
			batch = append(batch, record)
		}
		if len(batch) == replanBatch || len(batch) > 0 && i == len(slots)-1 {
			x.change(func() { x.replaceWithFreshPlans(batch) })
			x.lockedUpkeep()
			batch = batch[:0]
		}
	}
}

func (x *Index) replaceWithFreshPlans(records []segment.Record) {
	fresh, names := make([]segment.Record, 0, len(records)), x.catalog.View()
	for _, record := range records {
		id := segment.HashID(record.ID())
		slot, _ := x.find(id)
		if slot == nil {
			continue
		}
		if current, _ := slot.At(segment.Latest); !current.Is(record) {
			continue // It was replaced meanwhile, and so planned for the new cut.
		}
		s := subscriptionOf(record, &names)
		err := lang.LendQuery(s.Text, s.Declared(), func(query *lang.Query) error {
			replacement, _ := x.replace(id, s.ID, s.Text, query, s.Role)
			fresh = append(fresh, replacement)
			return nil
		})
		if err != nil {
			panic("index: a stored query no longer parses: " + err.Error())
		}
	}
	plans := x.planner.View()
	x.install(segment.Build(fresh, &plans), nil)
}
