package rank

import (
	"slices"
	"strconv"
	"strings"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/rank/timers"
	"github.com/hark/hark/internal/topic"
)

// A lane sees every event on some topics, for the subscriptions to which those matter
// that fail WHERE. They are not touched: the lane counts for them, and knows their keys.
type lane struct {
	// name joins the patterns, and is "" for every topic.
	name    string
	number  uint32
	uses    int
	count   uint64
	timers  timers.Queue
	watches []*watch
}

// isLane marks the handle of a lane's hidden record, which is otherwise its number.
const isLane = 1 << 31

type lanes struct {
	byName   map[string]*lane
	byNumber []*lane
	free     []uint32
	// everything needs no record to be found. met lists the lanes of the event at hand.
	everything *lane
	met        []*lane
}

// hiddenID is one that no subscription can have.
func hiddenID(handle uint32) string { return "#" + strconv.FormatUint(uint64(handle), 36) }

func laneName(patterns []string) string {
	if slices.Contains(patterns, topic.ZeroOrMore) {
		return ""
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(patterns))), ",")
}

func (s *Stage) acquireLane(patterns []string) (*lane, error) {
	all, name := &s.lanes, laneName(patterns)
	if l := all.byName[name]; l != nil {
		l.uses++
		return l, nil
	}
	if len(all.free) == 0 {
		all.free, all.byNumber = append(all.free, uint32(len(all.byNumber))), append(all.byNumber, nil)
	}
	l := &lane{name: strings.Clone(name), number: all.free[len(all.free)-1], uses: 1}
	if name == "" {
		all.everything = l
	} else if _, err := s.index.Put(hiddenID(isLane|l.number), "", &lang.Query{From: patterns}, index.Role{Handle: isLane | l.number, Hidden: true}); err != nil {
		return nil, err
	}
	if all.byName == nil {
		all.byName = make(map[string]*lane)
	}
	all.free, all.byName[l.name], all.byNumber[l.number] = all.free[:len(all.free)-1], l, l
	return l, nil
}

func (s *Stage) releaseLane(l *lane) {
	all := &s.lanes
	if l.uses--; l.uses > 0 {
		return
	}
	delete(all.byName, l.name)
	if all.free, all.byNumber[l.number] = append(all.free, l.number), nil; l == all.everything {
		all.everything = nil
	} else {
		s.index.Delete(hiddenID(isLane | l.number))
	}
}

// meet lists the lanes among an event's hits, and returns the other hits.
func (all *lanes) meet(hits []index.Hit) []index.Hit {
	if all.met = all.met[:0]; all.everything != nil {
		all.met = append(all.met, all.everything)
	}
	if len(all.byName) == len(all.met) {
		return hits
	}
	others := len(hits)
	for i := others - 1; i >= 0; i-- {
		if hits[i].Handle&isLane != 0 {
			others--
			all.met, hits[i], hits[others] = append(all.met, all.byNumber[hits[i].Handle&^isLane]), hits[others], hits[i]
		}
	}
	return hits[:others]
}

// A watch finds the subscriptions on a lane that hold an event's key: for LATEST
// in a window, and for UNTIL as an alarm.
type watch struct {
	lane *lane
	key  eval.SharedID
	uses int
	// holders may list some that no longer hold the key. size counts them all.
	holders       map[string][]uint32
	size, sweepAt int
}

type holding struct {
	handle uint32
	key    string
}

// acquireWatch takes over a use of the lane.
func acquireWatch(l *lane, key eval.SharedID) *watch {
	at := slices.IndexFunc(l.watches, func(w *watch) bool { return w.key == key })
	if at < 0 {
		at, l.watches = len(l.watches), append(l.watches, &watch{lane: l, key: key, holders: make(map[string][]uint32)})
	}
	l.watches[at].uses++
	return l.watches[at]
}

func (s *Stage) releaseWatch(w *watch) {
	if w.uses--; w.uses == 0 {
		w.lane.watches = slices.DeleteFunc(w.lane.watches, func(other *watch) bool { return other == w })
	}
	s.releaseLane(w.lane)
}

func (s *Stage) holds(handle uint32, w *watch, key string) bool {
	switch at := &s.slots[handle]; {
	case at.more == nil || at.more.watch != w:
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
	w.holders[key] = append(w.holders[key], handle)
	if w.size++; w.size <= w.sweepAt {
		return
	}
	for key, handles := range w.holders {
		slices.Sort(handles)
		w.setHolders(key, slices.DeleteFunc(slices.Compact(handles), func(handle uint32) bool { return !s.holds(handle, w, key) }))
	}
	w.sweepAt = 2*w.size + 64
}

func (w *watch) setHolders(key string, handles []uint32) {
	if w.size += len(handles) - len(w.holders[key]); len(handles) == 0 {
		delete(w.holders, key)
	} else {
		w.holders[key] = handles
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
