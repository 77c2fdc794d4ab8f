package window

import (
	"container/heap"
	"slices"
)

// A Keyed window is a sliding window for DISTINCT, LATEST and HALF LIFE. It ranks
// chains: the events of one key, or an event without a key on its own.
type Keyed struct {
	k      int
	latest bool
	// members is in order. No waiting chain has a better head than the last of k members.
	members []*chain
	waiting chainHeap
	byKey   map[string]*chain
	// oldest is no later than the first expiry of a member.
	oldest uint64
	// size counts the events in all chains.
	size   int
	growth growth
}

// A chain holds the events of a key that no later one beats, so the oldest is the
// best. A member also stays ahead of a later event with the same merit.
type chain struct {
	key    string
	events []Candidate
	// place is the index in the heap, or isMember.
	place int
}

const isMember = -1

func (c *chain) head() *Candidate { return &c.events[0] }

func compareChains(a, b *chain) int {
	if order := a.head().Merit.Compare(b.head().Merit); order != 0 {
		return order
	}
	return int(int64(b.head().Event.Ordinal - a.head().Event.Ordinal))
}

type chainHeap []*chain

func (h *chainHeap) Len() int           { return len(*h) }
func (h *chainHeap) Less(i, j int) bool { return compareChains((*h)[i], (*h)[j]) < 0 }
func (h *chainHeap) Swap(i, j int) {
	a, b := (*h)[i], (*h)[j]
	(*h)[i], (*h)[j], a.place, b.place = b, a, j, i
}

func (h *chainHeap) Push(added any) {
	c := added.(*chain)
	c.place, *h = len(*h), append(*h, c)
}

func (h *chainHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = slices.Delete(*h, len(*h)-1, len(*h))
	return last
}

// NewKeyed returns an empty window. If latest, an event replaces the earlier one with its key.
func NewKeyed(k int, latest bool) *Keyed { return &Keyed{k: k, latest: latest, oldest: Never} }

// Due returns when the next step is needed.
func (w *Keyed) Due() uint64 {
	if w.size > len(w.members) {
		return w.oldest
	}
	return Never
}

// Has reports whether the window may hold an event with a key.
func (w *Keyed) Has(key string) bool { return w.byKey[key] != nil }

// EachKey calls visit for each key that Has.
func (w *Keyed) EachKey(visit func(key string)) {
	for key := range w.byKey {
		visit(key)
	}
}

// Step is Sliding.Step for an arrival with a key, which is "" under HALF LIFE alone. Under
// LATEST, a key without an arrival leaves. Expiries up to settled belong to earlier steps.
func (w *Keyed) Step(s *Step, owner uint32, settled uint64, key string, arrival *Candidate) {
	if w.expire(settled); arrival != nil {
		w.growth.add(arrival)
	}
	if c := w.byKey[key]; w.latest && c != nil {
		w.replace(c, arrival)
		arrival = nil
	}
	if w.expire(s.Now); arrival != nil {
		w.add(s.Now, key, arrival)
	}
	w.promote(s, owner)
	if w.growth.isDue(w.size, w.k+min(4*w.k+32, s.Limits.Events), s.Limits) {
		w.prune(s)
	}
}

// replace keeps a member's place for its key, against ties and from being delivered.
func (w *Keyed) replace(c *chain, arrival *Candidate) {
	wasMember := c.place == isMember
	if w.detach(c); arrival == nil {
		w.dropHead(c)
		return
	}
	if *c.head() = *arrival; wasMember {
		w.seat(c)
	} else {
		heap.Push(&w.waiting, c)
	}
}

func (w *Keyed) detach(c *chain) {
	if c.place != isMember {
		heap.Remove(&w.waiting, c.place)
		return
	}
	at, _ := slices.BinarySearchFunc(w.members, c, compareChains)
	w.members = slices.Delete(w.members, at, at+1)
}

// dropHead takes a detached chain, and forgets it once it is empty.
func (w *Keyed) dropHead(c *chain) {
	c.events[0] = Candidate{}
	if c.events, w.size = c.events[1:], w.size-1; len(c.events) == 0 {
		delete(w.byKey, c.key)
	}
}

// requeue lets a detached chain wait with what has not expired.
func (w *Keyed) requeue(c *chain, now uint64) {
	for len(c.events) > 0 && c.head().Expires <= now {
		w.dropHead(c)
	}
	if len(c.events) > 0 {
		heap.Push(&w.waiting, c)
	}
}

func (w *Keyed) expire(now uint64) {
	if now < w.oldest {
		return
	}
	w.oldest = Never
	w.members = slices.DeleteFunc(w.members, func(c *chain) bool {
		if expires := c.head().Expires; expires > now {
			w.oldest = min(w.oldest, expires)
			return false
		}
		w.requeue(c, now)
		return true
	})
}

func (w *Keyed) add(now uint64, key string, arrival *Candidate) {
	c := w.byKey[key]
	staysMember := c != nil && c.place == isMember && c.head().Merit.Compare(arrival.Merit) <= 0
	switch {
	case c == nil:
		c = w.newChain(key)
	case !staysMember:
		w.detach(c)
	}
	kept := len(c.events)
	for kept > 0 && c.events[kept-1].Merit.Compare(arrival.Merit) >= 0 && (kept > 1 || !staysMember) {
		kept--
	}
	w.size += kept + 1 - len(c.events)
	clear(c.events[kept:])
	if c.events = append(c.events[:kept], *arrival); !staysMember {
		w.requeue(c, now)
	}
}

func (w *Keyed) newChain(key string) *chain {
	c := &chain{key: key}
	if key != "" {
		if w.byKey == nil {
			w.byKey = make(map[string]*chain)
		}
		w.byKey[key] = c
	}
	return c
}

func (w *Keyed) seat(c *chain) {
	at, _ := slices.BinarySearchFunc(w.members, c, compareChains)
	c.place, w.members, w.oldest = isMember, slices.Insert(w.members, at, c), min(w.oldest, c.head().Expires)
}

func (w *Keyed) promote(s *Step, owner uint32) {
	for len(w.waiting) > 0 {
		// An expired head only makes its chain look better than it is, so it is dropped when it comes up.
		best := w.waiting[0]
		if best.head().Expires <= s.Now {
			w.detach(best)
			w.requeue(best, s.Now)
			continue
		}
		isFull := len(w.members) == w.k
		if isFull && best.head().Merit.Compare(w.members[w.k-1].head().Merit) >= 0 {
			return
		}
		if w.detach(best); isFull {
			w.displaceLast(s.Now)
		}
		if head := best.head(); !head.Delivered {
			ahead, _ := slices.BinarySearchFunc(w.members, head.Merit, func(c *chain, merit Merit) int { return 2*c.head().Merit.Compare(merit) - 1 })
			head.Delivered, s.Deliveries = true, append(s.Deliveries, head.Delivery(owner, ahead+1))
		}
		w.seat(best)
	}
}

func (w *Keyed) displaceLast(now uint64) {
	c := w.members[w.k-1]
	if w.detach(c); len(c.events) > 1 && c.events[1].Merit == c.head().Merit {
		w.dropHead(c)
	}
	w.requeue(c, now)
}

// Members appends the members as they stand at a position up to which no step is due.
func (w *Keyed) Members(owner uint32, now uint64, members []Delivery) []Delivery {
	start := len(members)
	for _, c := range w.members {
		if c.head().Expires > now {
			members = append(members, c.head().Delivery(owner, len(members)-start+1))
		}
	}
	return members
}

// Tidy frees what has expired from a window that no step is due for.
func (w *Keyed) Tidy(now uint64) {
	if w.size == len(w.members) {
		w.expire(now)
	}
}
