package window

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/prefetch"
)

// A Sliding window keeps its k members, and in reserve the events that may yet
// become one. An event that k newer ones beat never will, so the reserve is
// pruned now and then to the k-skyband.
type Sliding struct {
	// entries holds the members in order and, from index k on, the reserve.
	// Between steps there is no reserve unless there are k members.
	entries []Entry
	// bar is the key of the last of k members, which no reserve beats.
	bar float64
	// oldest is no later than the first expiry of a member.
	oldest uint64
	// The reserve is a heap up to heaped. Most arrivals are never needed, and just appended.
	heaped     uint32
	k, members uint16
}

// NewSliding returns an empty window.
func NewSliding(k int) Sliding { return Sliding{k: uint16(k), bar: math.Inf(1), oldest: Never} }

// SlidingOf returns a window between steps: up to k members in order, and then its reserve.
func SlidingOf(k int, entries []Entry) Sliding {
	w := NewSliding(k)
	w.entries, w.members = entries, uint16(min(k, len(entries)))
	for i := range entries[:w.members] {
		w.oldest = min(w.oldest, entries[i].Expires)
	}
	if w.members == w.k {
		w.bar = entries[k-1].Key
	}
	return w
}

// Entries returns what SlidingOf takes.
func (w *Sliding) Entries() []Entry { return w.entries }

// K returns how many members the window can have.
func (w *Sliding) K() int { return int(w.k) }

// Reserve returns how many events wait, some of which may have expired.
func (w *Sliding) Reserve() int { return max(0, len(w.entries)-int(w.k)) }

// Oldest returns a position up to which no member expires.
func (w *Sliding) Oldest() uint64 { return w.oldest }

// Due returns when the next step is needed. Without a reserve, an expiry changes
// nothing that the next arrival cannot catch up on.
func (w *Sliding) Due() uint64 {
	if len(w.entries) > int(w.k) {
		return w.oldest
	}
	return Never
}

// Expect starts to fetch what a step with an arrival of some key will need.
func (w *Sliding) Expect(now uint64, key float64) {
	if key < w.bar || now >= w.oldest {
		prefetch.Start(w.entries[:w.members], mostPrefetchedLines)
	}
	if len(w.entries) < cap(w.entries) {
		prefetch.One(&w.entries[:len(w.entries)+1][len(w.entries)])
	}
}

// ExpectAll starts to fetch what a step with an expiry will need.
func (w *Sliding) ExpectAll() { prefetch.Start(w.entries, 2*mostPrefetchedLines) }

const mostPrefetchedLines = 8

// A Step is what the windows that change together have in common.
type Step struct {
	Now    uint64
	Limits *Limits
	// Deliveries gets those of each window together, best first.
	Deliveries []Delivery
}

// Step lets the members leave that expire by now, and the arrival enter unless it is nil.
func (w *Sliding) Step(s *Step, owner uint32, arrival *Entry) {
	if w.Expire(s.Now); arrival != nil && w.Reserve() > 0 {
		// The limits are checked when the room runs out, so large events get less of it.
		if size := len(arrival.Event.Data); size*(cap(w.entries)-len(w.entries)) > s.Limits.Bytes {
			w.entries = w.entries[: len(w.entries) : len(w.entries)+s.Limits.Bytes/size]
		}
	}
	switch {
	case arrival == nil:
	case w.members == w.k && arrival.Key < w.bar:
		w.members--
		displaced := w.entries[w.members]
		w.admit(s, owner, arrival)
		w.Hold(s, &displaced)
	case w.members < w.k && len(w.entries) <= int(w.k):
		w.makeRoom(int(w.members) + 1)
		w.admit(s, owner, arrival)
	default:
		w.Hold(s, arrival)
	}
	if w.members < w.k && len(w.entries) > int(w.members) {
		w.promote(s, owner)
	}
}

// Expire starts a step, and returns how many places are free.
func (w *Sliding) Expire(now uint64) (vacancies int) {
	if now >= w.oldest {
		w.dropMembers(now)
	}
	return int(w.k - w.members)
}

func (w *Sliding) dropMembers(now uint64) {
	members, kept, oldest := w.entries[:w.members], 0, uint64(Never)
	for i := range members {
		if expires := members[i].Expires; expires > now {
			if kept != i {
				members[kept] = members[i]
			}
			kept, oldest = kept+1, min(oldest, expires)
		}
	}
	if w.oldest = oldest; kept == len(members) {
		return
	}
	clear(members[kept:])
	if w.members, w.bar = uint16(kept), math.Inf(1); len(w.entries) <= int(w.k) {
		w.entries = w.entries[:kept]
	}
}

// makeRoom lengthens entries to at least length, which is at most k.
func (w *Sliding) makeRoom(length int) {
	if length > cap(w.entries) {
		w.resize(min(max(length, 2*cap(w.entries)), int(w.k)))
	}
	w.entries = w.entries[:max(length, len(w.entries))]
}

func (w *Sliding) resize(capacity int) {
	// Appending rounds up to what the allocator would give anyway.
	resized := append([]Entry(nil), make([]Entry, capacity)...)
	w.entries = resized[:copy(resized, w.entries)]
}

// admit makes a member, for which there is room. Its rank is behind those of equal score.
func (w *Sliding) admit(s *Step, owner uint32, entry *Entry) {
	members := w.entries[:w.members+1]
	at := int(w.members)
	for at > 0 && members[at-1].Key > entry.Key {
		at--
	}
	if !entry.Delivered {
		s.Deliveries = append(s.Deliveries, entry.Delivery(owner, at+1))
	}
	for at > 0 && entry.Before(&members[at-1]) {
		at--
	}
	copy(members[at+1:], members[at:])
	members[at] = *entry
	members[at].Delivered = true
	w.oldest = min(w.oldest, entry.Expires)
	if w.members++; w.members == w.k {
		w.bar = members[w.k-1].Key
	}
}

func (w *Sliding) promote(s *Step, owner uint32) {
	for w.members < w.k && len(w.entries) > int(w.k) {
		if best := w.takeBest(); best.Expires > s.Now {
			w.admit(s, owner, &best)
		}
	}
	if w.members < w.k {
		w.entries = w.entries[:w.members]
	}
}

// Members appends the members as they stand at a position up to which no step is due.
func (w *Sliding) Members(owner uint32, now uint64, members []Delivery) []Delivery {
	start := len(members)
	for i := range w.entries[:w.members] {
		if w.entries[i].Expires > now {
			members = append(members, w.entries[i].Delivery(owner, len(members)-start+1))
		}
	}
	return members
}

// Tidy frees what has expired from a window that no step is due for.
func (w *Sliding) Tidy(now uint64) {
	if w.Reserve() == 0 && w.Expire(now) == int(w.k) {
		w.entries = nil
	}
}

// Save writes the window.
func (w *Sliding) Save(e *Encoder) {
	for _, part := range [...][]Entry{w.entries[:w.members], w.reserve()} {
		e.Count(len(part))
		for i := range part {
			e.Entry(&part[i])
		}
	}
}

// Restore fills an empty window.
func (w *Sliding) Restore(d *Decoder) {
	entries := make([]Entry, d.Count())
	for i := range entries {
		entries[i] = d.Entry()
	}
	reserve := d.Count()
	if !d.Check(len(entries) == w.K() || len(entries) < w.K() && reserve == 0) {
		return
	}
	entries = slices.Grow(entries, reserve)
	for range reserve {
		entries = append(entries, d.Entry())
	}
	*w = SlidingOf(w.K(), entries)
}
