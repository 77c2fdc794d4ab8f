package rank

import (
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/grow"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/rank/window"
)

// An Arrival is an event that has been through the index as it now is.
type Arrival struct {
	Event     *notice.Event
	Evaluator *eval.Evaluator
	Hits      []index.Hit
	// Bindings goes by handle.
	Bindings map[uint32]string
	// Identity is zero for an event of this site.
	Identity Identity
}

// Arrive makes the steps of an event at the clock's time, and appends their notifications.
func (s *Stage) Arrive(a *Arrival, notes []notice.Notification) []notice.Notification {
	s.source.Start(a.Event)
	s.evaluator, s.bindings, s.notes = a.Evaluator, a.Bindings, notes
	if s.backdates {
		s.identity = a.Identity
	}
	hits := s.lanes.meet(a.Hits)
	for _, l := range s.lanes.met {
		l.count++
		for _, w := range l.watches {
			s.visitHolders(w)
		}
	}
	if s.usesShelf {
		hits = s.hitShelf(hits)
	}
	s.hitAll(hits)
	for _, left := range s.leaving {
		s.takeBack(left)
	}
	s.deliver()
	for _, l := range s.lanes.met {
		for l.timers.Next() <= l.count {
			s.fire(&l.timers, l)
		}
	}
	if s.closeBooks(); s.source.Ordinal()%tidyEvery == 0 {
		s.tidy()
	}
	s.source.End()
	s.evaluator, s.bindings, s.leaving = nil, nil, s.leaving[:0]
	return s.takeNotes()
}

// takeBack removes the earlier event with a key, unless the arrival has taken its place.
func (s *Stage) takeBack(left holding) {
	switch at := &s.slots[left.handle]; {
	case at.more.touched == s.source.Ordinal():
	case at.kind == digestKind:
		at.more.digest.Remove(left.key)
	default:
		s.stepKeyed(left.handle, left.key, nil)
	}
}

// hitAll overlaps the cache misses of many subscriptions, which are most of their cost.
func (s *Stage) hitAll(hits []index.Hit) {
	for i := -min(ahead, len(hits)-1); i < len(hits) && len(hits) > 0; i++ {
		if i+ahead < len(hits) {
			prefetch.Start(s.slots[hits[i+ahead].Handle:], 2)
		}
		if next := i + ahead/2; next > 0 && next < len(hits) {
			if at := &s.slots[hits[next].Handle]; at.kind == slidingKind {
				key, _ := s.keyOf(at, hits[next].Degree)
				at.sliding.Expect(s.position(at), key)
			}
		}
		if i >= 0 {
			s.hit(hits[i].Handle, hits[i].Degree)
		}
	}
}

func (s *Stage) keyOf(at *slot, degree float64) (key float64, ok bool) {
	if key, ok = degree, true; at.score != 0 {
		key, ok = s.evaluator.Score(at.score)
	}
	if at.onlyAboveZero && key <= 0 {
		return 0, false
	}
	if at.descending {
		key = -key
	}
	return key, ok
}

func (s *Stage) hit(handle uint32, degree float64) {
	at := &s.slots[handle]
	switch at.kind {
	case crowdKind:
		s.arriveInCrowd(handle, degree)
		return
	case unrankedKind:
		s.passUnlessRepeat(handle, degree)
		return
	}
	key, ok := s.keyOf(at, degree)
	if !ok {
		return
	}
	now := s.position(at)
	entry := window.Entry{Key: key, Expires: now + at.length, Degree: window.Millionths(degree)}
	switch at.kind {
	case slidingKind:
		entry.Event, s.step.Now = s.keep(handle), now
		at.sliding.Step(&s.step, handle, &entry)
		s.wake(handle, at.sliding.Due())
	case bandKind:
		s.offerToBand(handle, entry)
	default:
		s.offerCandidate(handle, &window.Candidate{Entry: entry, Merit: window.MeritOf(key)})
	}
}

// keep returns the event's copy, with what a later delivery to a subscription will need.
func (s *Stage) keep(handle uint32) *window.Kept {
	at, kept := &s.slots[handle], s.source.Keep()
	if at.hasRepeats {
		s.label(at.more.repeatName, at.more.parts.Repeat)
	}
	if len(s.bindings) > 0 && s.bindings[handle] != "" {
		kept.SetBindings(at.id, s.bindings[handle])
	}
	return kept
}

// label notes a key on the event's copy, and returns it, or "" if it is unknown.
func (s *Stage) label(name window.KeyName, id eval.SharedID) string {
	kept := s.source.Keep()
	key := kept.Key(name)
	if key == "" {
		s.key = s.evaluator.AppendKey(s.key[:0], id)
		key = string(s.key)
		kept.SetKey(name, key)
	}
	return key
}

func (s *Stage) offerCandidate(handle uint32, c *window.Candidate) {
	at := &s.slots[handle]
	more := at.more
	if more.halfLife != 0 {
		c.Merit = window.DecayingMerit(-c.Key, s.clock.position-more.decayOrigin, more.halfLife)
	}
	if at.kind == digestKind && !more.digest.Wants(c.Merit) {
		return
	}
	var key string
	if more.parts.Key != 0 {
		if key = s.label(more.keyName, more.parts.Key); key == "" {
			return
		}
	}
	if c.Event = s.keep(handle); at.kind == keyedKind {
		s.stepKeyed(handle, key, c)
	} else if more.digest.Add(c, s.heldBack(more), &s.windows); at.due == window.Never {
		s.wake(handle, s.periodEnd(at))
	}
	if more.watch != nil {
		more.touched = s.source.Ordinal()
		s.addHolder(more.watch, key, handle)
	}
}

func (s *Stage) stepKeyed(handle uint32, key string, arrival *window.Candidate) {
	at := &s.slots[handle]
	s.step.Now = s.position(at)
	settled := s.step.Now
	if at.counter != nil {
		settled-- // What leaves at this count does so in this step.
	}
	at.more.keyed.Step(&s.step, handle, settled, key, arrival)
	s.wake(handle, at.more.keyed.Due())
}

func (s *Stage) passUnlessRepeat(handle uint32, degree float64) {
	at, now := &s.slots[handle], s.clock.position
	more := at.more
	if more.touched == s.source.Ordinal() {
		return // It has just cleared the alarm.
	}
	s.key = s.evaluator.AppendKey(s.key[:0], more.parts.Repeat)
	if len(s.key) > 0 {
		if s.lastKey != string(s.key) {
			s.lastKey = string(s.key)
		}
		key := s.lastKey
		if more.memory.HoldsBack(key, now) {
			return
		}
		isNewAlarm := more.watch != nil && !more.memory.Remembers(key, now)
		if more.memory.Remember(key, now, &s.repeatKeys); isNewAlarm {
			s.addHolder(more.watch, key, handle)
		}
	}
	s.notes = append(s.notes, notice.Notification{Subscription: at.id, Degree: degree, Bindings: s.bindings[handle]})
}

// deliver turns the deliveries so far into notifications, but for repeats.
func (s *Stage) deliver() {
	if len(s.step.Deliveries) > 2 {
		for i := range s.step.Deliveries[:min(len(s.step.Deliveries), 256)] {
			prefetch.Start(s.slots[s.step.Deliveries[i].Owner:], 2)
		}
	}
	for i := range s.step.Deliveries {
		d := &s.step.Deliveries[i]
		at := &s.slots[d.Owner]
		if at.hasRepeats {
			if key := d.Event.Key(at.more.repeatName); key != "" {
				if at.more.memory.HoldsBack(key, s.clock.position) {
					continue
				}
				at.more.memory.Remember(key, s.clock.position, &s.repeatKeys)
			}
		}
		s.notes = grow.Append(s.notes, at.notification(d))
	}
	clear(s.step.Deliveries)
	s.step.Deliveries = s.step.Deliveries[:0]
}

func (at *slot) notification(d *window.Delivery) notice.Notification {
	note := notice.Notification{Subscription: at.id, Degree: float64(d.Degree) / 1e6, Score: window.Score(d.Key, at.descending), Event: d.Event.Plain(), Rank: d.Rank}
	if at.hasCalls {
		note.Bindings = d.Event.Bindings(at.id)
	}
	return note
}

// Expiries that deliver nothing have no timers. So that an idle subscription does not
// hold its last events for ever, one in turn is tidied every so many events.
const tidyEvery = 8

func (s *Stage) tidy() {
	s.tidied = (s.tidied + 1) % uint32(len(s.slots))
	at := &s.slots[s.tidied]
	switch at.kind {
	case slidingKind:
		at.sliding.Tidy(s.position(at))
	case keyedKind:
		at.more.keyed.Tidy(s.position(at))
	case bookKind:
		s.tidyBook(s.tidied)
	}
	if at.hasRepeats {
		at.more.memory.Tidy(s.clock.position)
	}
}
