package rank

import (
	"cmp"
	"slices"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/notice"
)

// A watch finds the subscriptions on a lane that hold an event's key: for LATEST
// in a window, and for UNTIL as an alarm.
type watch struct {
	lane *lane
	key  eval.SharedID
	uses int
	// holders may list some that no longer hold the key. size counts them all.
	holders       map[string][]holder
	size, sweepAt int
	allClears     map[eval.SharedID]*allClear
}

// A holder's allClear is nil for LATEST.
type holder struct {
	handle   uint32
	allClear *allClear
}

// An allClear is an UNTIL condition. Most events pass none, and then touch no subscription.
type allClear struct {
	id       eval.SharedID
	uses     int
	hasCalls bool
	// degree is that of the event with the ordinal.
	ordinal uint64
	degree  float64
}

func (s *Stage) acquireAllClear(w *watch, id eval.SharedID, hasCalls bool) *allClear {
	if w.allClears[id] == nil {
		w.allClears[id] = &allClear{id: id, hasCalls: hasCalls}
	}
	s.useAllClear(w, w.allClears[id], 1)
	return w.allClears[id]
}

func (s *Stage) useAllClear(w *watch, c *allClear, change int) {
	if c.uses += change; c.uses == 0 {
		delete(w.allClears, c.id)
	}
	if c.hasCalls {
		s.costlyAlarms += change
	}
}

type holding struct {
	handle uint32
	key    string
}

// acquireWatch takes over a use of the lane.
func acquireWatch(l *lane, key eval.SharedID) *watch {
	at, found := l.watchOf[key]
	if !found {
		if l.watchOf == nil {
			l.watchOf = make(map[eval.SharedID]int)
		}
		l.watchOf[key] = len(l.watches)
		at, l.watches = len(l.watches), append(l.watches, &watch{lane: l, key: key, holders: make(map[string][]holder), allClears: make(map[eval.SharedID]*allClear)})
	}
	l.watches[at].uses++
	return l.watches[at]
}

func (s *Stage) releaseWatch(w *watch) {
	if w.uses--; w.uses == 0 {
		l, last := w.lane, len(w.lane.watches)-1
		at, moved := l.watchOf[w.key], l.watches[last]
		l.watches[at], l.watchOf[moved.key] = moved, at
		l.watches = slices.Delete(l.watches, last, last+1)
		delete(l.watchOf, w.key)
	}
	s.releaseLane(w.lane)
}

func (s *Stage) holds(h holder, w *watch, key string) bool {
	switch at := &s.slots[h.handle]; {
	case at.more == nil || at.more.watch != w || at.more.allClear != h.allClear:
		return false
	case at.kind == keyedKind:
		return at.more.keyed.Has(key)
	case at.kind == digestKind:
		return at.more.digest.Has(key)
	default:
		return at.more.memory.Remembers(key, s.clock.position)
	}
}

func (s *Stage) addHolder(w *watch, key string, handle uint32) {
	w.holders[key] = append(w.holders[key], holder{handle, s.slots[handle].more.allClear})
	if w.size++; w.size <= w.sweepAt {
		return
	}
	for key, holders := range w.holders {
		holders = slices.DeleteFunc(holders, func(h holder) bool { return !s.holds(h, w, key) })
		slices.SortFunc(holders, func(a, b holder) int { return cmp.Compare(a.handle, b.handle) })
		w.setHolders(key, slices.Compact(holders))
	}
	w.sweepAt = 2*w.size + 64
}

func (w *watch) setHolders(key string, holders []holder) {
	if w.size += len(holders) - len(w.holders[key]); len(holders) == 0 {
		delete(w.holders, key)
	} else {
		w.holders[key] = holders
	}
}

// watchKeys lists a slot under each key that it has been given other than by events.
func (s *Stage) watchKeys(handle uint32) {
	at := &s.slots[handle]
	if at.more == nil || at.more.watch == nil {
		return
	}
	add := func(key string) { s.addHolder(at.more.watch, key, handle) }
	switch at.kind {
	case keyedKind:
		at.more.keyed.EachKey(add)
	case digestKind:
		at.more.digest.EachKey(add)
	default:
		at.more.memory.EachKey(add)
	}
}

// WaitingAlarms lists the UNTIL conditions that an arrival could pass, and that wait for
// calls. There must be none by Arrive, which can neither wait nor fail.
func (s *Stage) WaitingAlarms(a *Arrival) (waiting []eval.SharedID) {
	if s.costlyAlarms == 0 {
		return nil
	}
	s.lanes.meet(a.Hits)
	seen := make(map[*allClear]bool)
	for _, l := range s.lanes.met {
		for _, w := range l.watches {
			key := string(a.Evaluator.AppendKey(nil, w.key))
			for _, h := range w.holders[key] {
				if c := h.allClear; c != nil && c.hasCalls && !seen[c] && s.holds(h, w, key) {
					seen[c] = true
					if a.Evaluator.Until(c.id); a.Evaluator.Pending() != 0 {
						waiting = append(waiting, c.id)
					}
				}
			}
		}
	}
	return waiting
}

// visitHolders clears the alarms that the event clears, and lists the windows that it leaves.
func (s *Stage) visitHolders(w *watch) {
	s.key = s.evaluator.AppendKey(s.key[:0], w.key)
	holders := w.holders[string(s.key)]
	if holders == nil {
		return
	}
	key, kept := string(s.key), holders[:0]
	for _, h := range holders {
		switch c := h.allClear; {
		case c != nil && c.uses > 0 && !c.hasCalls && s.degreeOf(c) == 0:
			kept = append(kept, h)
		case !s.holds(h, w, key):
		case c == nil:
			s.leaving = append(s.leaving, holding{h.handle, key})
		case s.degreeOf(c) == 0:
			kept = append(kept, h)
		default:
			at := &s.slots[h.handle]
			at.more.memory.Forget(key)
			at.more.touched = s.source.Ordinal()
			s.notes = append(s.notes, notice.Notification{Subscription: at.id, Degree: c.degree, Cleared: true})
		}
	}
	w.setHolders(key, kept)
}

func (s *Stage) degreeOf(c *allClear) float64 {
	if c.ordinal != s.source.Ordinal() {
		c.ordinal, c.degree = s.source.Ordinal(), s.evaluator.Until(c.id)
	}
	return c.degree
}
