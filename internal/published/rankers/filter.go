package rankers

import (
	"math"
	"slices"
)

// A filter is one subscription's view of the buffer: its k-skyband, or a probabilistic
// queue. Whichever of the buffer's events it lacks, what it refuses is rightly refused.
type filter struct {
	// entries go by key, and newer first among equals.
	entries []filterEntry
	// depth is the rank of the entry that gives the threshold: k, or the queue's capacity.
	depth    int
	isStrict bool
	// startsAfter is the ordinal of the last event from before the subscription.
	startsAfter uint64
	// admitted has, in order, the ordinals of the events that became candidates on entry.
	admitted []uint64
}

type filterEntry struct {
	key        float64
	ordinal    uint64
	dominators int
}

// A queue over a span of time is sized as for the paper's buffer. A wrong size costs only speed.
const presumedBufferEvents = 2000

func (r *ranker) newFilter(k int) *filter {
	f := &filter{depth: k, isStrict: r.filter == strict}
	if events := r.recent.events; len(events) > 0 {
		f.startsAfter = events[len(events)-1].event.Ordinal
	}
	if !f.isStrict {
		events := uint64(presumedBufferEvents)
		if r.spec.IsCount {
			events = r.recent.length
		}
		f.depth = QueueCapacity(events, k, r.sigma)
	}
	return f
}

// threshold is infinite while the filter is short.
func (f *filter) threshold() float64 {
	if len(f.entries) < f.depth {
		return math.Inf(1)
	}
	return f.entries[f.depth-1].key
}

// enter adds the newest event, and returns how many entries beat it.
func (f *filter) enter(key float64, ordinal uint64) (betters int) {
	f.entries = append(f.entries, filterEntry{})
	entries, at := f.entries, len(f.entries)-1
	if f.isStrict {
		firstDominated := len(entries)
		for ; at > 0 && entries[at-1].key >= key; at-- {
			worse := entries[at-1]
			if worse.dominators++; worse.dominators == f.depth {
				firstDominated = at
			}
			entries[at] = worse
		}
		kept := firstDominated
		for _, worse := range entries[firstDominated:] {
			if worse.dominators < f.depth {
				entries[kept] = worse
				kept++
			}
		}
		f.entries = entries[:kept]
	} else {
		for ; at > 0 && entries[at-1].key >= key; at-- {
			entries[at] = entries[at-1]
		}
		f.entries = entries[:min(len(entries), f.depth)]
	}
	entries[at] = filterEntry{key: key, ordinal: ordinal}
	return at
}

// leave takes out the buffer's oldest event, and reports whether it was there. If it is,
// it is within the threshold: a skyband's oldest entry is among its first k.
func (f *filter) leave(key float64, ordinal uint64) bool {
	for i := range f.entries {
		if entry := &f.entries[i]; entry.ordinal == ordinal {
			f.entries = slices.Delete(f.entries, i, i+1)
			return true
		} else if entry.key > key {
			break
		}
	}
	return false
}

// beats reports whether k entries are no worse than a key.
func (f *filter) beats(key float64, k int) bool {
	return len(f.entries) >= k && f.entries[k-1].key <= key
}

func (f *filter) noteAdmitted(ordinal, oldestInBuffer uint64) {
	f.forgetBefore(oldestInBuffer)
	f.admitted = append(f.admitted, ordinal)
}

// wasAdmitted is for the event that leaves the buffer.
func (f *filter) wasAdmitted(ordinal uint64) bool {
	f.forgetBefore(ordinal)
	return len(f.admitted) > 0 && f.admitted[0] == ordinal
}

func (f *filter) forgetBefore(ordinal uint64) {
	for len(f.admitted) > 0 && f.admitted[0] < ordinal {
		f.admitted = f.admitted[1:]
	}
}
