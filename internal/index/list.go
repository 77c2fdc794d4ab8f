package index

import (
	"iter"
	"slices"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index/segment"
	"github.com/hark/hark/internal/lang"
)

// A Subscription is all that is needed to put one again.
type Subscription struct {
	ID, Text string
	Role     Role
	// Called names the functions that the text calls.
	Called []string
}

// Declared makes the text parse as it did, whatever has been declared since.
func (s *Subscription) Declared() lang.Declared {
	if s.Called == nil {
		return nil
	}
	return func(name string) (int, bool) { return -1, slices.Contains(s.Called, name) }
}

func subscriptionOf(record segment.Record, names *eval.View) Subscription {
	_, claims, text := record.Parts()
	return Subscription{record.ID(), text, record.Role(), names.Called(claims)}
}

// Find returns a subscription.
func (x *Index) Find(id string) (Subscription, bool) {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	slot, _ := x.find(segment.HashID(id))
	if slot == nil {
		return Subscription{}, false
	}
	record, _ := slot.At(segment.Latest)
	s := subscriptionOf(record, x.Catalog())
	return s, !s.Role.Hidden
}

// All yields the subscriptions that there are when it is called, whatever changes later.
func (x *Index) All() iter.Seq[Subscription] {
	v := x.view.Load()
	lists := [][]segment.Slot{v.tail}
	for _, s := range v.segments {
		lists = append(lists, s.Slots)
	}
	return func(yield func(Subscription) bool) {
		for _, slots := range lists {
			for i := range slots {
				if record, present := slots[i].At(v.version); present && !record.Role().Hidden && !yield(subscriptionOf(record, &v.catalog)) {
					return
				}
			}
		}
	}
}
