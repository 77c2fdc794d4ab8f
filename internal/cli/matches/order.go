// Package matches orders and counts notifications. An event may have hundreds,
// whose ids lie scattered in memory, so comparing or hashing those as strings
// would cost several times more than finding them did.
package matches

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/intern"
)

const (
	keyBytes = 8
	// fewKeys is the most that are sorted by insertion.
	fewKeys = 20
)

// A Key stands for one notification while they are sorted.
type Key struct {
	// bits is the degree, or eight bytes of the id.
	bits uint64
	// At is the notification's index.
	At int
}

// A Sorter orders notifications by radix. It is reused from one event to the
// next, by one goroutine at a time; the zero value is ready.
type Sorter struct {
	keys, spare []Key
	// touched keeps reads from being optimised away whose only purpose is to fill the cache.
	touched byte
}

// Order returns the order of an event's notifications: best degree first, and then
// by the bytes of their ids. Those of one subscription stay together and in their
// order, and go by the best of their degrees. The result is valid until the next call.
func (s *Sorter) Order(notes []engine.Notification) []Key {
	keys := s.reset(len(notes))
	// In a loop this short, the processor waits for many ids at once.
	var touched byte
	var ranks int32
	for i := range keys {
		touched, ranks = touched+notes[i].Subscription[0], ranks|notes[i].Rank
	}
	if s.touched = touched; ranks != 0 && len(notes) > 1 {
		return s.orderGroups(notes)
	}
	for i := range keys {
		keys[i] = Key{degreeBits(notes[i].Degree), i}
	}
	return s.settle(keys, notes)
}

// degreeBits is least for the best: floats that are not negative are ordered as their bits are.
func degreeBits(degree float64) uint64 { return ^math.Float64bits(degree) }

// orderGroups is Order where a subscription may have several notifications.
func (s *Sorter) orderGroups(notes []engine.Notification) []Key {
	keys := s.ByID(notes)
	for from, to := 0, 0; from < len(keys); from = to {
		id, best := notes[keys[from].At].Subscription, 0.0
		for ; to < len(keys) && notes[keys[to].At].Subscription == id; to++ {
			best = max(best, notes[keys[to].At].Degree)
		}
		for i := from; i < to; i++ {
			keys[i].bits = degreeBits(best)
		}
	}
	s.sortByBits(keys)
	return keys
}

// ByID is Order without regard to degrees, for what falls due at one moment.
func (s *Sorter) ByID(notes []engine.Notification) []Key {
	keys := s.reset(len(notes))
	for i := range keys {
		keys[i] = Key{At: i}
	}
	return s.settle(keys, notes)
}

func (s *Sorter) settle(keys []Key, notes []engine.Notification) []Key {
	s.sort(keys, 0, func(keys []Key, depth int) {
		for i := range keys {
			keys[i].bits = bytesAt(notes[keys[i].At].Subscription, depth)
		}
	})
	return keys
}

func (s *Sorter) reset(n int) []Key {
	s.keys = slices.Grow(s.keys[:0], n)
	return s.keys[:n]
}

// bytesAt returns eight bytes of an id, padded with zeros, which no id holds.
func bytesAt(id string, depth int) uint64 {
	if depth >= len(id) {
		return 0
	}
	switch rest := intern.Bytes(id[depth:]); {
	case len(rest) >= keyBytes:
		return binary.BigEndian.Uint64(rest)
	case len(rest) >= keyBytes/2:
		head, tail := binary.BigEndian.Uint32(rest), binary.BigEndian.Uint32(rest[len(rest)-keyBytes/2:])
		return uint64(head)<<32 | uint64(tail)<<(64-8*len(rest))
	default:
		var padded [keyBytes]byte
		copy(padded[:], rest)
		return binary.BigEndian.Uint64(padded[:])
	}
}

// sort orders keys by their bits, and is stable. It settles ties by the ids' bytes from depth
// on, which load puts into the keys.
func (s *Sorter) sort(keys []Key, depth int, load func(keys []Key, depth int)) {
	s.sortByBits(keys)
	for from, to := 0, 1; from < len(keys); from, to = to, to+1 {
		for to < len(keys) && keys[to].bits == keys[from].bits {
			to++
		}
		if ended := depth > 0 && byte(keys[from].bits) == 0; to-from > 1 && !ended {
			load(keys[from:to], depth)
			s.sort(keys[from:to], depth+keyBytes, load)
		}
	}
}

func (s *Sorter) sortByBits(keys []Key) {
	if len(keys) <= fewKeys {
		insertionSort(keys)
		return
	}
	var differing uint64
	for _, key := range keys {
		differing |= key.bits ^ keys[0].bits
	}
	if differing == 0 {
		return
	}
	shift := (bits.Len64(differing) - 1) &^ 7
	var ends [256]int32
	lowest, highest := 255, 0
	for _, key := range keys {
		digit := int(byte(key.bits >> shift))
		ends[digit]++
		lowest, highest = min(lowest, digit), max(highest, digit)
	}
	used := ends[lowest : highest+1]
	var total int32
	for i, count := range used {
		used[i], total = total, total+count
	}
	s.spare = append(s.spare[:0], keys...)
	for _, key := range s.spare {
		end := &ends[byte(key.bits>>shift)]
		keys[*end] = key
		*end++
	}
	var start int32
	for _, end := range used {
		if end-start > 1 {
			s.sortByBits(keys[start:end])
		}
		start = end
	}
}

func insertionSort(keys []Key) {
	for i := 1; i < len(keys); i++ {
		key, at := keys[i], i
		for ; at > 0 && keys[at-1].bits > key.bits; at-- {
			keys[at] = keys[at-1]
		}
		keys[at] = key
	}
}
