package rank

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/hark/hark/internal/rank/window"
)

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
