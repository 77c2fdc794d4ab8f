package index

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/index/segment"
)

// Effort is counted in events, and more for one with many matches. The weights
// compare it with the work of indexing.
const (
	// Searching one more segment for so much effort costs as much as indexing one subscription.
	effortPerSubscription = 2
	// Any merge costs as much as this many subscriptions more.
	mergeOverhead = 32
	// A tail of any length becomes a segment after this much effort.
	tailEffort = 4096
)

const (
	// Even without readers, this many parts of about one size are merged.
	fanIn = 16
	// Larger merges than this leave the writers' lock, and run in the background.
	largestMergeInLine = 1024
	maxMerges          = 2
	maxParts           = 128
)

// A part is a segment with its writer's notes.
type part struct {
	segment *segment.Segment
	// born is the readers' effort when it was made.
	born int64
	// The removed records keep their claims for as long as the segment has them, as
	// its columns may still ask for their fields and shared tests.
	removed            []segment.Record
	merging            bool
	removedBeforeMerge int
}

func (p *part) size() int { return len(p.segment.Slots) - len(p.removed) }

// afterChange keeps the look over all parts away from most changes.
func (x *Index) afterChange() {
	if x.tail.isDue(x.effort.Load()) || x.counts.version%busyTail == 0 {
		x.upkeep()
	} else if len(x.tail.slots) == 1 {
		x.due.Store(min(x.due.Load(), x.tail.started+tailEffort))
	}
}

// noteEffort is called by readers.
func (x *Index) noteEffort(effort int) {
	if due := x.due.Load(); x.effort.Add(int64(effort)) >= due && x.due.CompareAndSwap(due, math.MaxInt64) {
		go x.lockedUpkeep()
	}
}

func (x *Index) lockedUpkeep() {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.upkeep()
}

// upkeep starts the merges that are worth their cost, and notes when the next will be.
func (x *Index) upkeep() {
	effort := x.effort.Load()
	if x.tail.isDue(effort) || x.tail.slots != nil && effort >= x.tail.started+tailEffort {
		x.flush()
	}
	for {
		chosen, due := x.choose(effort)
		if chosen == nil {
			if len(x.tail.slots) >= busyTail {
				due = effort + 1
			} else if x.tail.slots != nil {
				due = min(due, x.tail.started+tailEffort)
			}
			x.due.Store(due)
			return
		}
		x.merge(chosen)
	}
}

// choose returns the parts to merge now, or else the effort at which some will be.
//
// The smallest parts are merged once searching them apart has cost as much as
// merging them would. Whatever the mix of events and changes, that spends about
// as much on the one as on the other.
func (x *Index) choose(effort int64) (chosen []*part, due int64) {
	idle := slices.DeleteFunc(slices.Clone(x.parts), func(p *part) bool { return p.merging })
	slices.SortFunc(idle, func(a, b *part) int { return a.size() - b.size() })
	due = math.MaxInt64
	size, ages, oldest := 0, int64(0), int64(0)
	for i, p := range idle {
		if size += p.size(); size > largestMergeInLine && (x.merges >= maxMerges || x.waiters > 0) {
			break
		}
		ages, oldest = ages+effort-p.born, max(oldest, effort-p.born)
		unpaid := int64(size+mergeOverhead)*effortPerSubscription - (ages - oldest)
		switch {
		case unpaid <= 0, len(p.removed) > p.size()/4, i+1 >= fanIn && p.size() <= 4*idle[i+1-fanIn].size():
			chosen = idle[:i+1]
		case i > 0:
			due = min(due, effort+unpaid/int64(i)+1)
		}
	}
	return chosen, due
}

func presentRecords(records []segment.Record, slots []segment.Slot) []segment.Record {
	for i := range slots {
		if record, present := slots[i].At(segment.Latest); present {
			records = append(records, record)
		}
	}
	return records
}

// flush makes a segment of the tail.
func (x *Index) flush() {
	plans := x.planner.View()
	built := segment.Build(presentRecords(make([]segment.Record, 0, len(x.tail.slots)), x.tail.slots), &plans)
	x.tail.reset(x.effort.Load())
	x.install(built, nil)
}

func (x *Index) merge(parts []*part) {
	size, plans := 0, x.planner.View()
	for _, p := range parts {
		size, p.merging, p.removedBeforeMerge = size+p.size(), true, len(p.removed)
	}
	build := func() *segment.Segment {
		records := make([]segment.Record, 0, size)
		for _, p := range parts {
			records = presentRecords(records, p.segment.Slots)
		}
		return segment.Build(records, &plans)
	}
	if size <= largestMergeInLine {
		x.install(build(), parts)
		return
	}
	x.merges++
	go func() {
		built := build()
		x.mutex.Lock()
		defer x.mutex.Unlock()
		x.merges--
		x.install(built, parts)
		x.upkeep()
		x.merged.Broadcast()
	}()
}

// install puts a new segment in the place of the parts that it was made of.
func (x *Index) install(built *segment.Segment, sources []*part) {
	fresh := &part{segment: built, born: x.effort.Load()}
	for _, source := range sources {
		for i, record := range source.removed {
			// One that was removed during the merge may have got into it.
			if i >= source.removedBeforeMerge {
				if slot := built.Find(segment.HashID(record.ID())); slot != nil {
					slot.Remove(x.counts.version)
					fresh.removed = append(fresh.removed, record)
					continue
				}
			}
			_, claims, _ := record.Parts()
			x.catalog.Release(claims)
		}
	}
	x.parts = slices.DeleteFunc(x.parts, func(p *part) bool { return slices.Contains(sources, p) })
	if len(built.Slots) > 0 {
		x.parts = append(x.parts, fresh)
	}
	x.segments = make([]*segment.Segment, len(x.parts))
	for i, p := range x.parts {
		x.segments[i] = p.segment
	}
	x.publish()
}

// Compact merges all that was put before the call into one segment. Events and
// changes go on meanwhile.
func (x *Index) Compact() {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.waiters++
	defer func() { x.waiters-- }()
	x.awaitMerges()
	if x.tail.slots != nil {
		x.flush()
	}
	if len(x.parts) > 1 || len(x.parts) == 1 && len(x.parts[0].removed) > 0 {
		x.merge(slices.Clone(x.parts))
	}
	x.awaitMerges()
}

// Settle waits until no merge is running.
func (x *Index) Settle() {
	x.mutex.Lock()
	defer x.mutex.Unlock()
	x.waiters++
	x.awaitMerges()
	x.waiters--
}

func (x *Index) awaitMerges() {
	for x.merges > 0 {
		x.merged.Wait()
	}
}
