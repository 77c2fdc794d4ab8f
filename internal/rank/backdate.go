package rank

import (
	"slices"
	"time"

	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/rank/band"
	"github.com/hark/hark/internal/rank/window"
)

// An Identity is the site where an event was born, and its number there.
type Identity struct {
	Site string
	Seq  uint64
}

// A banded is a sliding time window that takes backdated events.
type banded struct {
	*band.Band[bandedEvent]
	k int
	// since is when it began. Nothing can be dated before.
	since time.Time
	// members are pinned, and in the band's order.
	members []*bandEntry
}

type (
	bandEntry   = band.Entry[bandedEvent]
	bandedEvent struct {
		window.Entry
		Identity
	}
)

// AllowBackdating gives sliding time windows without LATEST the kind that Backdate reaches. It
// is for a new stage, also one that will be restored. Those windows are slower, and share no work.
func (s *Stage) AllowBackdating() { s.backdates = true }

// Backdate is Arrive for an event that should have come at an earlier time, and so expires sooner.
// It reaches only the windows that allow that, and of those only the ones that lack its Identity.
func (s *Stage) Backdate(a *Arrival, born time.Time, notes []notice.Notification) []notice.Notification {
	s.source.Start(a.Event)
	s.evaluator, s.identity, s.notes = a.Evaluator, a.Identity, notes
	age := uint64(max(0, s.clock.now.Sub(born)))
	isSame := func(e *bandEntry) bool { return e.Value.Identity == a.Identity }
	for _, hit := range a.Hits {
		if int(hit.Handle) >= len(s.slots) {
			continue // It is a lane, or on the shelf.
		}
		at := &s.slots[hit.Handle]
		if at.kind != bandKind || age >= at.length || born.Before(at.more.banded.since) || slices.ContainsFunc(at.more.banded.Entries(), isSame) {
			continue
		}
		if key, ok := s.keyOf(at, hit.Degree); ok {
			s.offerToBand(hit.Handle, window.Entry{Key: key, Expires: s.clock.position + at.length - age, Degree: window.Millionths(hit.Degree)})
		}
	}
	s.deliver()
	s.source.End()
	s.evaluator = nil
	return s.takeNotes()
}

func (s *Stage) offerToBand(handle uint32, entry window.Entry) {
	more := s.slots[handle].more
	var group string
	if more.parts.Key != 0 {
		if group = s.label(more.keyName, more.parts.Key); group == "" {
			return
		}
	}
	entry.Event = s.keep(handle)
	b := more.banded
	changed := b.Add(more.bandEntry(bandedEvent{entry, s.identity}))
	if changed {
		s.stepBand(handle)
	}
	if !b.Prune(s.clock.position) {
		return
	}
	// The limits are on what waits beyond the members.
	entries := b.Entries()
	reserve := entries[min(b.k, len(entries)):]
	if fitting := s.windows.Fitting(len(reserve), func(i int) *window.Kept { return reserve[i].Value.Event }); fitting < len(reserve) {
		b.Truncate(b.k + fitting)
		s.stepBand(handle)
	}
}

func (m *more) bandEntry(e bandedEvent) *bandEntry {
	entry := &bandEntry{Merit: window.MeritOf(e.Key), Expires: e.Expires, Ordinal: e.Event.Ordinal, Bytes: len(e.Event.Data), Value: e}
	if m.halfLife != 0 {
		// An arrival may lie before the clock's first position. Expiries are just as far apart.
		entry.Merit = window.DecayingMerit(-e.Key, e.Expires, m.halfLife)
	}
	if m.parts.Key != 0 {
		entry.Group = e.Event.Key(m.keyName)
	}
	return entry
}

// stepBand picks the members anew, and delivers those that are so for the first time.
func (s *Stage) stepBand(handle uint32) {
	b := s.slots[handle].more.banded
	leaders := b.Lead(s.clock.position)
	order := slices.Clone(leaders)
	slices.SortStableFunc(order, func(x, y *bandEntry) int {
		switch byMerit := x.Merit.Compare(y.Merit); {
		case byMerit != 0 || x.Pinned == y.Pinned:
			return byMerit
		case x.Pinned:
			return -1
		}
		return 1
	})
	for _, e := range b.members {
		e.Pinned = false
	}
	taken, rank := make(map[string]bool), 0
	for _, e := range order {
		if rank == b.k || taken[e.Group] {
			continue
		}
		if rank, e.Pinned = rank+1, true; e.Group != "" {
			taken[e.Group] = true
		}
		if !e.Value.Delivered {
			e.Value.Delivered = true
			s.step.Deliveries = append(s.step.Deliveries, e.Value.Delivery(handle, rank))
		}
	}
	b.members = slices.DeleteFunc(append(order[:0], leaders...), func(e *bandEntry) bool { return !e.Pinned })
	s.wake(handle, b.Due())
}

func (b *banded) appendMembers(owner uint32, members []window.Delivery) []window.Delivery {
	for i, e := range b.members {
		members = append(members, e.Value.Delivery(owner, i+1))
	}
	return members
}

func (b *banded) save(e *window.Encoder) {
	e.Time(b.since)
	e.Count(b.PruneAt)
	e.Count(len(b.Entries()))
	for _, entry := range b.Entries() {
		e.Entry(&entry.Value.Entry)
		e.Text(entry.Value.Site)
		e.Uint(entry.Value.Seq)
		e.Bool(entry.Pinned)
	}
}

func (m *more) restoreBand(d *window.Decoder, now uint64) {
	b := m.banded
	b.since, b.PruneAt = d.Time(), int(d.Uint())
	for range d.Count() {
		entry := m.bandEntry(bandedEvent{d.Entry(), Identity{d.Text(), d.Uint()}})
		if entry.Pinned = d.Bool(); d.Err != nil {
			return
		}
		if b.Add(entry); entry.Pinned {
			b.members = append(b.members, entry)
		}
	}
	b.Lead(now)
}
