// Package band keeps the events of a window that may yet be among its k best. Unlike
// the other windows, it takes them in any order of expiry, as linked sites need.
package band

import (
	"cmp"
	"slices"

	"github.com/hark/hark/internal/rank/window"
)

// An Entry is an event in a Band.
type Entry[T any] struct {
	Merit   window.Merit
	Expires uint64
	// Ordinal tells which of two that expire together is the newer.
	Ordinal uint64
	// Group is the key of DISTINCT, or "" without one.
	Group string
	// Bytes is the size of the event, if that is kept.
	Bytes int
	// Pinned keeps it from being pruned in favour of newer equals.
	Pinned bool
	Value  T
}

// entryBytes is about what an entry takes beside its event.
const entryBytes = 160

func (e *Entry[T]) weight() int { return e.Bytes + entryBytes }

// compare puts the better first, and the newer among equals.
func compare[T any](a, b *Entry[T]) int {
	if order := a.Merit.Compare(b.Merit); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(b.Expires, a.Expires), cmp.Compare(b.Ordinal, a.Ordinal))
}

// A Band's leaders are its k best, one for each group, and all that tie with those.
type Band[T any] struct {
	// PruneAt is the weight at which to prune next.
	PruneAt int

	k       int
	entries []*Entry[T]
	weight  int
	// The rest is as of the last Lead. Unless isFull, there are under k leaders and no threshold.
	leaders   []*Entry[T]
	threshold window.Merit
	isFull    bool
	due       uint64
}

// New returns an empty band.
func New[T any](k int) *Band[T] { return &Band[T]{k: k, due: window.Never} }

// Entries returns all, best first. Some may have expired.
func (b *Band[T]) Entries() []*Entry[T] { return b.entries }

// Weight is about the bytes that the entries take.
func (b *Band[T]) Weight() int { return b.weight }

// Due is when the first leader expires, or window.Never. Lead must be called then.
func (b *Band[T]) Due() uint64 { return b.due }

// Add inserts an entry. If it may be a leader, that is reported, and Lead must be called.
func (b *Band[T]) Add(e *Entry[T]) (mayLead bool) {
	at, _ := slices.BinarySearchFunc(b.entries, e, compare)
	b.entries, b.weight = slices.Insert(b.entries, at, e), b.weight+e.weight()
	return !b.isFull || e.Merit.Compare(b.threshold) <= 0
}

// Refuse counts an entry for which there is no room toward the next pruning, which a band that cannot grow would never reach.
func (b *Band[T]) Refuse(e *Entry[T]) { b.PruneAt -= e.weight() }

// Lead returns the leaders at a position, best first. They are valid until the next call.
func (b *Band[T]) Lead(now uint64) []*Entry[T] {
	clear(b.leaders)
	b.leaders, b.isFull, b.due = b.leaders[:0], false, window.Never
	var best map[string]window.Merit
	seen, places := 0, 0
	for _, e := range b.entries {
		if b.isFull && e.Merit != b.threshold {
			break
		}
		if seen++; e.Expires <= now {
			continue
		}
		first, isTaken := best[e.Group]
		if isTaken && first != e.Merit {
			continue
		}
		if b.leaders, b.due = append(b.leaders, e), min(b.due, e.Expires); isTaken {
			continue
		}
		if e.Group != "" {
			if best == nil {
				best = make(map[string]window.Merit)
			}
			best[e.Group] = e.Merit
		}
		if places++; places == b.k {
			b.threshold, b.isFull = e.Merit, true
		}
	}
	b.dropExpired(seen, now)
	return b.leaders
}

// dropExpired looks at the first few entries, and leaves the many after them where they are.
func (b *Band[T]) dropExpired(few int, now uint64) {
	start := few
	for _, e := range slices.Backward(b.entries[:few]) {
		if e.Expires <= now {
			b.weight -= e.weight()
		} else {
			start--
			b.entries[start] = e
		}
	}
	clear(b.entries[:start])
	b.entries = b.entries[start:]
}

// Prune drops what has expired or can never lead again, once the band has doubled. It reports whether it did.
func (b *Band[T]) Prune(now uint64) bool {
	if b.weight <= b.PruneAt {
		return false
	}
	// latest has the last expiry of each group among the better entries, and outlasting the k last of those, rising.
	latest := make(map[string]uint64)
	var outlasting []uint64
	b.weight = 0
	b.entries = slices.DeleteFunc(b.entries, func(e *Entry[T]) bool {
		if e.Expires <= now {
			return true
		}
		before := latest[e.Group]
		if e.Expires <= before || len(outlasting) == b.k && e.Expires <= outlasting[0] {
			if !e.Pinned {
				return true
			}
		} else {
			if at, found := slices.BinarySearch(outlasting, before); found {
				outlasting = slices.Delete(outlasting, at, at+1)
			} else if len(outlasting) == b.k {
				outlasting = outlasting[1:]
			}
			at, _ := slices.BinarySearch(outlasting, e.Expires)
			if outlasting = slices.Insert(outlasting, at, e.Expires); e.Group != "" {
				latest[e.Group] = e.Expires
			}
		}
		b.weight += e.weight()
		return false
	})
	b.PruneAt = 2*b.weight + 16*entryBytes
	return true
}

// Truncate keeps the best entries. Lead must be called after it.
func (b *Band[T]) Truncate(count int) {
	for _, e := range b.entries[count:] {
		b.weight -= e.weight()
	}
	b.entries = slices.Delete(b.entries, count, len(b.entries))
}
