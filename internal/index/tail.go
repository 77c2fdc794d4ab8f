package index

import (
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/index/segment"
)

// An event goes through the tail one by one, so it is kept short while events
// come. While none do, a long one saves rebuilding small segments.
const (
	busyTail = 32
	idleTail = 4096
)

// A tail holds the newest subscriptions. Views share its arrays, and see a
// prefix of them.
type tail struct {
	slots  []segment.Slot
	sieves []plan.Sieve
	ids    segment.IDs
	// started is the readers' effort when the first slot was filled.
	started int64
	// capacity is that of the next arrays.
	capacity int
}

func (t *tail) add(id segment.HashedID, record segment.Record, sieve plan.Sieve, effort int64) {
	if t.slots == nil {
		capacity := max(t.capacity, busyTail)
		t.slots, t.sieves = make([]segment.Slot, 0, capacity), make([]plan.Sieve, 0, capacity)
		t.ids, t.started = segment.NewIDs(capacity), effort
	}
	at := len(t.slots)
	t.slots, t.sieves = t.slots[:at+1], append(t.sieves, sieve)
	t.slots[at].Set(record)
	t.ids.Add(id, at)
}

func (t *tail) find(id segment.HashedID) *segment.Slot {
	if t.slots == nil {
		return nil
	}
	return t.ids.Find(id, t.slots)
}

// isDue reports whether the tail should become a segment now.
func (t *tail) isDue(effort int64) bool {
	return t.slots != nil && len(t.slots) == cap(t.slots) || len(t.slots) >= busyTail && effort > t.started
}

// reset starts an empty tail.
func (t *tail) reset(effort int64) {
	capacity := busyTail
	if effort == t.started {
		capacity = min(8*len(t.slots), idleTail)
	}
	*t = tail{capacity: capacity}
}
