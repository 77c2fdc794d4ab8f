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
	// watchOf has the index of each key's watch.
	watchOf map[eval.SharedID]int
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
