package window

import (
	"container/heap"
	"slices"
)

// prune drops the chains that have expired, or that k newer ones beat. Under
// LATEST nothing is beaten for good, as a better event may be taken back.
func (w *Keyed) prune(s *Step) {
	waiting := w.waiting
	w.waiting = make(chainHeap, 0, len(waiting))
	for _, c := range waiting {
		w.requeue(c, s.Now)
	}
	slices.SortFunc(w.waiting, compareChains)
	newest := newestOf{nil, w.k}
	for _, c := range w.members {
		newest = newest.with(c.head().Event.Ordinal)
	}
	for _, c := range w.waiting {
		if !w.latest && newest.allAfter(c.events[len(c.events)-1].Event.Ordinal) {
			w.cut(c, 0)
		} else {
			newest = newest.with(c.head().Event.Ordinal)
		}
	}
	w.keepToLimits(s.Limits)
	w.waiting = slices.DeleteFunc(w.waiting, func(c *chain) bool { return len(c.events) == 0 })
	for place, c := range w.waiting {
		c.place = place
	}
	w.growth = growth{pruneAt: 2 * w.size}
}

func (w *Keyed) cut(c *chain, length int) {
	w.size -= len(c.events) - length
	if c.events = slices.Delete(c.events, length, len(c.events)); length == 0 {
		delete(w.byKey, c.key)
	}
}

// keepToLimits gives up the worst events, which are the ends of chains.
func (w *Keyed) keepToLimits(limits *Limits) {
	type link struct {
		chain *chain
		index int
	}
	var links []link
	bytes := 0
	for _, c := range slices.Concat(w.members, w.waiting) {
		for i := range c.events {
			if i > 0 || c.place != isMember {
				links, bytes = append(links, link{c, i}), bytes+len(c.events[i].Event.Data)
			}
		}
	}
	if len(links) <= limits.Events && bytes <= limits.Bytes {
		return
	}
	event := func(l link) *Candidate { return &l.chain.events[l.index] }
	slices.SortStableFunc(links, func(a, b link) int { return event(a).Merit.Compare(event(b).Merit) })
	fitting := limits.Fitting(len(links), func(i int) *Kept { return event(links[i]).Event })
	for _, l := range slices.Backward(links[fitting:]) {
		w.cut(l.chain, l.index)
	}
}

// Save writes the window.
func (w *Keyed) Save(e *Encoder) {
	e.growth(w.growth)
	for _, chains := range [...][]*chain{w.members, w.waiting} {
		e.Count(len(chains))
		for _, c := range chains {
			e.Text(c.key)
			e.Count(len(c.events))
			for i := range c.events {
				e.Candidate(&c.events[i])
			}
		}
	}
}

// Restore fills an empty window.
func (w *Keyed) Restore(d *Decoder) {
	w.growth = d.growth()
	var ordinals []uint64
	for _, areMembers := range [...]bool{true, false} {
		for range d.Count() {
			key := d.Text()
			d.Check(!w.Has(key))
			c := w.newChain(key)
			for i := range d.Count() {
				c.events = append(c.events, d.Candidate())
				ordinals = append(ordinals, c.events[i].Event.Ordinal)
			}
			if !d.Check((len(c.events) == 1 || len(c.events) > 1 && !w.latest) && (!areMembers || len(w.members) < w.k)) {
				return
			}
			if w.size += len(c.events); areMembers {
				w.seat(c)
			} else {
				heap.Push(&w.waiting, c)
			}
		}
	}
	d.Check(areDistinct(ordinals)) // Members are found by their order.
}
