// Package timers is a queue of positions at which subscriptions want a step.
//
// It is a radix heap, which relies on positions that never fall. Adding is an
// append, and a timer moves only a few times, in order through memory. A binary
// heap of a million timers would miss the cache at every level.
package timers

import (
	"math"
	"math/bits"
	"slices"
)

// A Queue's zero value is ready.
type Queue struct {
	// buckets[i] holds the timers whose highest bit that differs from last is i.
	buckets []bucket
	filled  uint64
	last    uint64
	count   int
}

type bucket struct {
	timers   []timer
	earliest uint64
}

type timer struct {
	due   uint64
	owner uint32
}

// Add sets a timer, which is later than all that have been taken.
func (q *Queue) Add(due uint64, owner uint32) {
	q.place(timer{due, owner})
	q.count++
}

func (q *Queue) place(t timer) {
	level := bits.Len64(t.due^q.last) - 1
	if level >= len(q.buckets) {
		q.buckets = append(q.buckets, make([]bucket, level+1-len(q.buckets))...)
	}
	b := &q.buckets[level]
	if len(b.timers) == 0 || t.due < b.earliest {
		b.earliest = t.due
	}
	b.timers = append(b.timers, t)
	q.filled |= 1 << level
}

// Next returns the earliest position, or else the greatest number.
func (q *Queue) Next() uint64 {
	if q.filled == 0 {
		return math.MaxUint64
	}
	return q.buckets[bits.TrailingZeros64(q.filled)].earliest
}

// Take removes the timers of the position Next, which must exist, and appends their owners.
func (q *Queue) Take(owners []uint32) []uint32 {
	level := bits.TrailingZeros64(q.filled)
	b := &q.buckets[level]
	timers := b.timers
	q.last, q.filled, b.timers = b.earliest, q.filled&^(1<<level), timers[:0]
	// Each level would otherwise keep room for all timers.
	if cap(timers) > mostIdleRoom {
		b.timers = nil
	}
	for _, t := range timers {
		if t.due == q.last {
			owners = append(owners, t.owner)
			q.count--
		} else {
			q.place(t)
		}
	}
	return owners
}

const mostIdleRoom = 1 << 16

// Sweep drops the timers that are no longer wanted, once those are surely the most.
func (q *Queue) Sweep(owners int, wanted func(due uint64, owner uint32) bool) {
	if q.count <= 2*owners+64 {
		return
	}
	var kept []timer
	for _, b := range q.buckets {
		kept = append(kept, slices.DeleteFunc(b.timers, func(t timer) bool { return !wanted(t.due, t.owner) })...)
	}
	*q = Queue{last: q.last}
	// An owner that came back to a position has several timers there.
	seen := make(map[uint32]bool, len(kept))
	for _, t := range kept {
		if !seen[t.owner] {
			seen[t.owner] = true
			q.Add(t.due, t.owner)
		}
	}
}
