package rank

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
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

// Restore reads what Save wrote, once PutAs has put the same subscriptions in a new stage.
func (s *Stage) Restore(d *window.Decoder) error {
	if ranker := d.Text(); d.Err == nil && ranker != s.ranker.Name && len(s.crowds) > 0 {
		return fmt.Errorf("the windows were saved by another ranker (%s)", cmp.Or(ranker, "the default"))
	}
	s.clock = clock{d.Time(), d.Uint()}
	s.source.Resume(d.Uint())
	d.Check(s.clock.position <= lastPosition && s.source.Ordinal() <= math.MaxInt64)
	for range d.Count() {
		if l, count := s.lanes.byName[d.Text()], d.Uint(); d.Check(l != nil && count <= s.source.Ordinal()) {
			l.count = count
		}
	}
	handles := make(map[string]uint32, len(s.slots))
	for handle := range s.slots {
		handles[s.slots[handle].id] = uint32(handle)
	}
	delete(handles, "")
	saved := d.Count()
	d.Check(saved == len(handles))
	isRestored := make([]bool, len(s.slots))
	for range saved {
		if handle := handles[string(d.Bytes())]; d.Check(handle != 0 && !isRestored[handle]) {
			isRestored[handle] = true
			s.restoreSlot(handle, d)
		}
	}
	restored := make(map[*crowd]bool)
	for left := d.Count(); left > 0 && d.Err == nil; left-- {
		if err := s.restoreCrowd(d, handles, restored); err != nil {
			return err
		}
	}
	for _, handle := range handles {
		d.Check(s.slots[handle].kind != memberKind)
	}
	for len(d.Data) > 0 && d.Err == nil {
		if at, origin := &s.slots[handles[d.Text()]], d.Uint(); d.Check(at.storesDecay() && origin <= s.clock.position) {
			at.more.decayOrigin = origin
		}
	}
	if d.End(s.source.Ordinal()) == nil && d.Check(s.booksExpireInOrder()) {
		s.restoreBooks()
	}
	return d.Err
}

// booksExpireInOrder reports whether the windows of each book agree on when their events
// expire, and whether that is in the order of arrival, which a book relies on.
func (s *Stage) booksExpireInOrder() bool {
	books := make(map[bookName]map[uint64]uint64, len(s.books))
	for name := range s.books {
		books[name] = make(map[uint64]uint64)
	}
	for handle := range s.slots {
		if at := &s.slots[handle]; at.kind == shelfKind {
			expiries := books[at.bookName()]
			for _, entry := range at.sliding.Entries() {
				known, found := expiries[entry.Event.Ordinal]
				if found && known != entry.Expires || entry.Expires > s.position(at)+at.length {
					return false
				}
				expiries[entry.Event.Ordinal] = entry.Expires
			}
		}
	}
	for _, expiries := range books {
		if !slices.IsSortedFunc(slices.Sorted(maps.Keys(expiries)), func(a, b uint64) int { return cmp.Compare(expiries[a], expiries[b]) }) {
			return false
		}
	}
	return true
}

func (s *Stage) restoreSlot(handle uint32, d *window.Decoder) {
	at, due := &s.slots[handle], uint64(window.Never)
	switch at.kind {
	case slidingKind:
		at.sliding.Restore(d)
		due = at.sliding.Due()
	case shelfKind:
		at.sliding.Restore(d)
		d.Check(at.sliding.Due() > s.position(at))
	case keyedKind:
		at.more.keyed.Restore(d)
		due = at.more.keyed.Due()
	case bandKind:
		at.more.restoreBand(d, s.clock.position)
		due = at.more.banded.Due()
	case digestKind:
		at.more.start, due = d.Uint(), d.Uint()
		at.more.digest.Restore(d)
	}
	if at.hasRepeats {
		at.more.memory.Restore(&d.Decoder)
	}
	if d.Check(due > s.position(at)) {
		s.wake(handle, due)
		s.watchKeys(handle)
	}
}

// restoreCrowd gives the members their old numbers, in a new ranker. It takes them out
// of handles, so that none can be named twice. Crowds that came from different stages stay apart, though they are alike.
func (s *Stage) restoreCrowd(d *window.Decoder, handles map[string]uint32, restored map[*crowd]bool) (err error) {
	var c *crowd
	var free []uint32
	members := make([]uint32, d.Count())
	for member := range members {
		handle := handles[string(d.Bytes())]
		at := &s.slots[handle]
		if delete(handles, at.id); handle == 0 {
			free = append(free, uint32(member))
		} else if d.Check(at.kind == memberKind && (c == nil || c == at.more.crowd)) {
			c, members[member], at.more.member = at.more.crowd, handle, uint32(member)
		}
	}
	if !d.Check(c != nil) {
		return d.Err
	}
	if restored[c] {
		c, err = s.startTwin(c, s.slots[slices.Max(members)].id)
	} else {
		c.ranker, err = s.newRanker(c.spec)
	}
	if err != nil {
		return err
	}
	c.members, c.free, restored[c] = members, free, true
	for member, handle := range members {
		if more := s.slots[handle].more; handle != 0 {
			more.crowd = c
			c.ranker.Add(uint32(member), int(more.k), more.centre)
		}
	}
	if c.ranker.Restore(d); d.Check(c.ranker.Due() > s.position(&s.slots[c.handle])) {
		s.wake(c.handle, c.ranker.Due())
	}
	return d.Err
}
