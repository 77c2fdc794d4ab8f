package rank

import (
	"errors"
	"maps"
	"slices"

	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/wire"
)

// Save writes the state of every subscription, but not the subscriptions.
func (s *Stage) Save(e *window.Encoder) { frameOf(s).save(e) }

// SaveAsOne is Save for all the subscriptions of several stages, which have had the same events up to the same time.
func SaveAsOne(stages ...*Stage) ([]byte, error) {
	f, blend := frameOf(stages...), new(window.Blend)
	f.save(&window.Encoder{Blend: blend})
	if blend.Disagrees || slices.ContainsFunc(stages, func(s *Stage) bool { return !s.clock.now.Equal(f.clock.now) }) {
		return nil, errors.New("the windows have not had the same events in the same order")
	}
	e := window.Encoder{Blend: blend}
	f.save(&e)
	return e.Data, nil
}

// A frame has the clock and the counts that some stages are saved with. Each stage counts only while it has
// a use for it. So for all that they hold, they differ by a constant, and the one that is furthest sets the frame.
type frame struct {
	stages  []*Stage
	clock   clock
	ordinal uint64
	counts  map[string]uint64
}

func frameOf(stages ...*Stage) *frame {
	f := &frame{stages: stages, clock: stages[0].clock, counts: make(map[string]uint64)}
	for _, s := range stages {
		f.clock.position, f.ordinal = max(f.clock.position, s.clock.position), max(f.ordinal, s.source.Ordinal())
		for name, l := range s.lanes.byName {
			f.counts[name] = max(f.counts[name], l.count)
		}
	}
	return f
}

func (f *frame) shiftOf(s *Stage, at *slot) window.Shift {
	shift := window.Shift{Ordinal: f.ordinal - s.source.Ordinal(), Clock: f.clock.position - s.clock.position}
	if shift.Axis = shift.Clock; at.counter != nil {
		shift.Axis = f.counts[at.counter.name] - at.counter.count
	}
	return shift
}

func (f *frame) save(e *window.Encoder) {
	e.Text(f.stages[0].ranker.Name)
	e.Time(f.clock.now)
	e.Uint(f.clock.position)
	e.Uint(f.ordinal)
	e.Count(len(f.counts))
	for _, name := range slices.Sorted(maps.Keys(f.counts)) {
		e.Text(name)
		e.Uint(f.counts[name])
	}
	var slots, crowds int
	for _, s := range f.stages {
		slots, crowds = slots+len(s.slots)-1-len(s.free)-len(s.crowds)-len(s.books), crowds+len(s.crowds)
	}
	var origins wire.Encoder
	e.Count(slots)
	for _, s := range f.stages {
		for handle := range s.slots {
			at := &s.slots[handle]
			if at.kind == unused || at.kind == crowdKind || at.kind == bookKind {
				continue
			}
			e.Text(at.id)
			e.Shift = f.shiftOf(s, at)
			if s.saveSlot(at, e); at.storesDecay() && at.more.decayOrigin+e.Shift.Clock != 0 {
				origins.Text(at.id)
				origins.Uint(at.more.decayOrigin + e.Shift.Clock)
			}
		}
	}
	e.Count(crowds)
	for _, s := range f.stages {
		for _, name := range slices.Sorted(maps.Keys(s.crowds)) {
			c := s.crowds[name]
			e.Count(len(c.members))
			for _, handle := range c.members {
				e.Text(s.slots[handle].id)
			}
			e.Shift = f.shiftOf(s, &s.slots[c.handle])
			c.ranker.Save(e)
		}
	}
	e.Data = append(e.Data, origins.Data...)
}

// storesDecay reports whether the window is saved with merits that depend on the clock's position.
func (at *slot) storesDecay() bool {
	return (at.kind == keyedKind || at.kind == digestKind) && at.more.halfLife != 0
}

func (s *Stage) saveSlot(at *slot, e *window.Encoder) {
	switch at.kind {
	case slidingKind:
		at.sliding.Save(e)
	case shelfKind:
		exported := s.shelf.Export(at.onShelf, s.position(at))
		exported.Save(e)
	case keyedKind:
		at.more.keyed.Save(e)
	case bandKind:
		at.more.banded.save(e)
	case digestKind:
		e.Uint(e.Shift.Position(at.more.start))
		e.Uint(e.Shift.Position(at.due))
		at.more.digest.Save(e)
	}
	if at.hasRepeats {
		at.more.memory.Save(&e.Encoder, e.Shift.Clock)
	}
}
