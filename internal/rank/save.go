package rank

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hark/hark/internal/rank/window"
)

// Save writes the state of every subscription, but not the subscriptions.
func (s *Stage) Save(e *window.Encoder) {
	e.Text(s.published)
	e.Time(s.clock.now)
	e.Uint(s.clock.position)
	e.Uint(s.source.Ordinal())
	e.Count(len(s.lanes.byName))
	for _, name := range slices.Sorted(maps.Keys(s.lanes.byName)) {
		e.Text(name)
		e.Uint(s.lanes.byName[name].count)
	}
	e.Count(len(s.slots) - 1 - len(s.free) - len(s.crowds) - len(s.books))
	for handle := range s.slots {
		if at := &s.slots[handle]; at.kind != unused && at.kind != crowdKind && at.kind != bookKind {
			e.Text(at.id)
			s.saveSlot(at, e)
		}
	}
	e.Count(len(s.crowds))
	for _, name := range slices.Sorted(maps.Keys(s.crowds)) {
		c := s.crowds[name]
		e.Count(len(c.members))
		for _, handle := range c.members {
			e.Text(s.slots[handle].id)
		}
		c.ranker.Save(e)
	}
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
		e.Uint(at.more.start)
		e.Uint(at.due)
		at.more.digest.Save(e)
	}
	if at.hasRepeats {
		at.more.memory.Save(&e.Encoder)
	}
}

// Restore reads what Save wrote, once PutAs has put the same subscriptions in a new stage.
func (s *Stage) Restore(d *window.Decoder) error {
	if ranker := d.Text(); d.Err == nil && ranker != s.published && len(s.crowds) > 0 {
		return fmt.Errorf("the windows were saved by another ranker (%s)", cmp.Or(ranker, DefaultRanker))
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
	saved = d.Count()
	d.Check(saved == len(s.crowds))
	for i := 0; i < saved && d.Err == nil; i++ {
		if err := s.restoreCrowd(d, handles); err != nil {
			return err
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
// of handles, so that none can be named twice.
func (s *Stage) restoreCrowd(d *window.Decoder, handles map[string]uint32) (err error) {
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
	if !d.Check(c != nil && len(members)-len(free) == len(c.members)) {
		return d.Err
	}
	if c.ranker, err = s.newRanker(c.spec); err != nil {
		return err
	}
	c.members, c.free = members, free
	for member, handle := range members {
		if more := s.slots[handle].more; handle != 0 {
			c.ranker.Add(uint32(member), int(more.k), more.centre)
		}
	}
	if c.ranker.Restore(d); d.Check(c.ranker.Due() > s.position(&s.slots[c.handle])) {
		s.wake(c.handle, c.ranker.Due())
	}
	return d.Err
}
