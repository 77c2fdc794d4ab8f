package index

import (
	"github.com/hark/hark/internal/eval"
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

// SetMinDegree changes the default cut, for all subscriptions at one event.
//
// A plan serves any cut above its own. So before the cut is lowered, the plans
// that depend on it are widened one by one, while events and other changes go on.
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

func (x *Index) replan(slots []segment.Slot, version uint64) {
	for i := range slots {
		record, present := slots[i].At(version)
		if !present || !eval.UsesDefaultCut(record.Code()) {
			continue
		}
		_, _, text := record.Parts()
		err := lang.LendQuery(text, func(query *lang.Query) error {
			x.change(func() {
				if slot, _ := x.find(segment.HashID(record.ID())); slot != nil {
					if current, _ := slot.At(segment.Latest); current == record {
						x.put(record.ID(), text, query)
					}
				}
			})
			return nil
		})
		if err != nil {
			panic("index: a stored query no longer parses: " + err.Error())
		}
	}
}

// Explain evaluates any query, with the terms and the default cut now in force.
func (x *Index) Explain(text string, query *lang.Query, topic string, data []byte) (eval.Explanation, error) {
	return eval.Explain(&x.view.Load().catalog, text, query, topic, data)
}
