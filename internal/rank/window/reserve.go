package window

import (
	"math"
	"slices"
)

// This file keeps the reserve of a Sliding window.

func (w *Sliding) reserve() []Entry { return w.entries[min(int(w.k), len(w.entries)):] }

// Hold puts an event in reserve. It is part of a step, and must not beat k members.
func (w *Sliding) Hold(s *Step, entry *Entry) {
	if len(w.entries) < int(w.k) {
		w.makeRoom(int(w.k))
	}
	if len(w.entries) == cap(w.entries) {
		w.renewRoom(s)
	}
	w.entries = append(w.entries, *entry)
}

// renewRoom leaves room for a good share of arrivals, so that its cost is spread over them.
func (w *Sliding) renewRoom(s *Step) {
	room := w.Reserve()
	// A short reserve is quicker to keep than to sort.
	if w.dropExpired(s.Now); w.Reserve() >= min(8*int(w.k)+32, 1024, s.Limits.Events) {
		slices.SortFunc(w.reserve(), Compare)
		w.prune(s.Limits)
	}
	if left := w.Reserve(); 4*left >= 3*room || 4*left+32 < room {
		w.resize(int(w.k) + 2*left + 4)
	}
}

func (w *Sliding) keepReserve(count int) {
	reserve := w.reserve()
	clear(reserve[count:])
	w.entries, w.heaped = w.entries[:len(w.entries)-len(reserve)+count], 0
}

func (w *Sliding) dropExpired(now uint64) {
	reserve, kept := w.reserve(), 0
	for i := range reserve {
		if reserve[i].Expires > now {
			reserve[kept] = reserve[i]
			kept++
		}
	}
	w.keepReserve(kept)
}

// prune drops from a sorted reserve what k newer events beat or equal, and what is past the limits.
func (w *Sliding) prune(limits *Limits) {
	var room [16]uint64
	newest := newestOf{room[:0], int(w.k)}
	reserve, kept := w.reserve(), 0
	for i := range w.entries[:w.members] {
		// Amid a step, the reserve may hold an arrival that beats a member.
		if len(reserve) > 0 && w.entries[i].Key <= reserve[0].Key {
			newest = newest.with(w.entries[i].Event.Ordinal)
		}
	}
	for i := range reserve {
		if ordinal := reserve[i].Event.Ordinal; !newest.allAfter(ordinal) {
			newest, reserve[kept] = newest.with(ordinal), reserve[i]
			kept++
		}
	}
	w.keepReserve(limits.Fitting(kept, func(i int) *Kept { return reserve[i].Event }))
	w.heaped = uint32(w.Reserve())
}

// newestOf holds the k greatest ordinals that it was given, as a heap.
type newestOf struct {
	ordinals []uint64
	k        int
}

// allAfter reports whether k events are newer than an ordinal.
func (n newestOf) allAfter(ordinal uint64) bool {
	return len(n.ordinals) == n.k && n.ordinals[0] > ordinal
}

func (n newestOf) with(ordinal uint64) newestOf {
	if len(n.ordinals) < n.k {
		if n.ordinals = append(n.ordinals, ordinal); len(n.ordinals) == n.k {
			slices.Sort(n.ordinals)
		}
		return n
	}
	heap, at := n.ordinals, 0
	if heap[0] > ordinal {
		return n
	}
	for child := 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) && heap[child+1] < heap[child] {
			child++
		}
		if heap[child] >= ordinal {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = ordinal
	return n
}

// takeBest removes the first of the reserve, which may have expired.
func (w *Sliding) takeBest() Entry {
	heap := w.reserve()
	for next := int(w.heaped); next < len(heap); next++ {
		entry, at := heap[next], next
		for ; at > 0 && entry.Before(&heap[(at-1)/2]); at = (at - 1) / 2 {
			heap[at] = heap[(at-1)/2]
		}
		heap[at] = entry
	}
	last := len(heap) - 1
	best, entry, at := heap[0], heap[last], 0
	for child := 1; child < last; at, child = child, 2*child+1 {
		if child+1 < last && heap[child+1].Before(&heap[child]) {
			child++
		}
		if !heap[child].Before(&entry) {
			break
		}
		heap[at] = heap[child]
	}
	heap[at], heap[last] = entry, Entry{}
	w.entries, w.heaped = w.entries[:len(w.entries)-1], uint32(last)
	return best
}

// Within counts the live events in reserve whose key is at most radius.
func (w *Sliding) Within(now uint64, radius float64) (count int) {
	reserve := w.reserve()
	for i := range reserve {
		if reserve[i].Key <= radius && reserve[i].Expires > now {
			count++
		}
	}
	return count
}

// Narrow is for an owner that can fetch events again. It returns the key of the
// count-th in reserve, and drops those above it. With a count of at least k, one of
// those that was delivered has k newer events ahead of it, and is never a member again.
func (w *Sliding) Narrow(s *Step, count int) (radius float64) {
	w.dropExpired(s.Now)
	reserve := w.reserve()
	if radius = math.Inf(1); count <= len(reserve) {
		radius = nthKey(reserve, count)
	}
	kept := 0
	for i := range reserve {
		reserve[kept] = reserve[i]
		kept += one(reserve[i].Key <= radius)
	}
	if w.keepReserve(kept); kept > count {
		slices.SortFunc(w.reserve(), Compare)
		w.prune(s.Limits)
	}
	return radius
}

// nthKey counts from 1, and may reorder the entries. Among few, counting has no branch to mispredict.
func nthKey(entries []Entry, n int) float64 {
	const few = 48
	if len(entries) > few {
		slices.SortFunc(entries, Compare)
		return entries[n-1].Key
	}
	for i := 0; ; i++ {
		key, below, upTo := entries[i].Key, 0, 0
		for j := range entries {
			below, upTo = below+one(entries[j].Key < key), upTo+one(entries[j].Key <= key)
		}
		if below < n && n <= upTo {
			return key
		}
	}
}

func one(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
