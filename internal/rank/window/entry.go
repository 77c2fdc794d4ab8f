// Package window holds the candidates of one ranked subscription, and says which
// of them become members.
//
// A position is a place on a window's axis: a count of events, or nanoseconds of
// the engine's clock. An event that arrives at position p in a window of length n
// expires at p+n.
package window

import (
	"cmp"
	"math"
)

// Never is later than every position.
const Never = math.MaxUint64

// An Entry is an event as one subscription ranks it.
type Entry struct {
	// Key is the score, negated where the highest is best, so the lowest is always best.
	Key     float64
	Event   *Kept
	Expires uint64
	// Degree is in millionths, which is all that a degree has.
	Degree    uint32
	Delivered bool
}

// Millionths turns a degree into an Entry's.
func Millionths(degree float64) uint32 { return uint32(degree*1e6 + 0.5) }

// Score turns a key back into a score.
func Score(key float64, descending bool) float64 {
	if descending {
		key = -key
	}
	if key == 0 {
		return 0 // Not -0.
	}
	return key
}

// Before reports whether e goes first, where both are members or neither is.
func (e *Entry) Before(other *Entry) bool {
	return e.Key < other.Key || e.Key == other.Key && e.IsNewer(other)
}

// IsNewer reports whether e arrived after the other.
func (e *Entry) IsNewer(other *Entry) bool {
	return e.Expires > other.Expires || e.Expires == other.Expires && e.Event.Ordinal > other.Event.Ordinal
}

// Compare sorts as Before does.
func Compare(a, b Entry) int {
	if a.Key != b.Key {
		return cmp.Compare(a.Key, b.Key)
	}
	return cmp.Compare(b.Event.Ordinal, a.Event.Ordinal)
}

// A Delivery is an event that has become a member, or a member as it stands.
type Delivery struct {
	Event *Kept
	Key   float64
	// Owner is the number of the subscription.
	Owner  uint32
	Degree uint32
	// Rank counts from 1.
	Rank int32
}

// Delivery returns the entry at a rank.
func (e *Entry) Delivery(owner uint32, rank int) Delivery {
	return Delivery{e.Event, e.Key, owner, e.Degree, int32(rank)}
}

// Limits bound what one window holds beyond its members.
type Limits struct {
	Events, Bytes int
	// Dropped counts the candidates that were given up at a limit, worst first.
	Dropped uint64
}

// Fitting returns how many of some candidates, which are in order, may stay.
func (l *Limits) Fitting(count int, event func(int) *Kept) int {
	bytes := 0
	for i := range count {
		if bytes += len(event(i).Data); i == l.Events || bytes > l.Bytes {
			l.Dropped += uint64(count - i)
			return i
		}
	}
	return count
}
