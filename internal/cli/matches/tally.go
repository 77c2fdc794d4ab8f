package matches

import (
	"iter"
	"math/bits"
	"unsafe"

	"github.com/hark/hark/internal/engine"
)

// A Tally counts notifications by subscription, for one goroutine; the zero
// value is ready. It tells ids apart by their address, without reading them: an
// engine gives out the same string for a subscription each time. Copies of an id
// would only take more room, because Totals adds up by content.
type Tally struct {
	slots []slot
	used  int
	// touched is as in Sorter.
	touched uint64
}

type slot struct {
	id *byte
	// count is above the id's length, which takes the lowest byte.
	count uint64
}

const (
	lengthBits = 8
	once       = 1 << lengthBits
)

func (s slot) name() string { return unsafe.String(s.id, byte(s.count)) }

// Add counts notifications.
func (t *Tally) Add(notes []engine.Notification) {
	if t.slots == nil {
		t.grow()
	}
	// Without branches in between, the processor waits for many slots at once.
	var touched uint64
	for i := range notes {
		touched += t.slots[t.home(unsafe.StringData(notes[i].Subscription))].count
	}
	t.touched = touched
	for i := range notes {
		if t.used >= len(t.slots)/2 {
			t.grow()
		}
		id := notes[i].Subscription
		key := slot{unsafe.StringData(id), uint64(len(id))}
		found := t.find(key)
		if found.id == nil {
			*found = key
			t.used++
		}
		found.count += once
	}
}

// home is where the search for an id starts.
func (t *Tally) home(id *byte) uint64 {
	at, _ := bits.Mul64(uint64(uintptr(unsafe.Pointer(id)))*0x9e3779b97f4a7c15, uint64(len(t.slots)))
	return at
}

// find returns the slot of an id, or the free one for it.
func (t *Tally) find(key slot) *slot {
	for at := t.home(key.id); ; at = (at + 1) & uint64(len(t.slots)-1) {
		if s := &t.slots[at]; s.id == key.id && byte(s.count) == byte(key.count) || s.id == nil {
			return s
		}
	}
}

func (t *Tally) grow() {
	old := t.slots
	t.slots = make([]slot, max(64, 2*len(old)))
	for _, s := range old {
		if s.id != nil {
			*t.find(s) = s
		}
	}
}

// Totals yields each of the ids with its count in all tallies together, in the
// order of their bytes.
func Totals(ids []string, tallies []*Tally) iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		size := len(ids)
		for _, tally := range tallies {
			size += tally.used
		}
		all := make([]slot, 0, size)
		for _, id := range ids {
			all = append(all, slot{unsafe.StringData(id), uint64(len(id))})
		}
		for _, tally := range tallies {
			for _, s := range tally.slots {
				if s.id != nil {
					all = append(all, s)
				}
			}
		}
		var sorter Sorter
		keys := sorter.reset(len(all))
		for i := range keys {
			keys[i].At = i
		}
		sorter.sort(keys, 0, func(keys []Key, depth int) {
			for i := range keys {
				keys[i].bits = bytesAt(all[keys[i].At].name(), depth)
			}
		})
		for len(keys) > 0 {
			id, total := all[keys[0].At].name(), uint64(0)
			for ; len(keys) > 0 && all[keys[0].At].name() == id; keys = keys[1:] {
				total += all[keys[0].At].count >> lengthBits
			}
			if !yield(id, total) {
				return
			}
		}
	}
}
