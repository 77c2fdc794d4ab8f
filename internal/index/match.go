package index

import (
	"slices"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/index/segment"
	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/topic"
)

// A Match is a subscription that an event fits.
type Match struct {
	Subscription string
	Degree       float64
}

// A matcher is the memory that matching one event after another reuses.
type matcher struct {
	view      *view
	evaluator eval.Evaluator
	facts     plan.Facts
	searcher  segment.Searcher
	tables    []segment.Tables
	hot       hotTopics
	// matches is the caller's slice.
	matches []Match
	unsure  []candidate
	// seen has a bit for each slot, and is all 0 between segments.
	seen []uint64
	// effort is what has not yet been told to the index.
	effort int
}

type candidate struct {
	record segment.Record
	slot   uint32
}

// Readers tell of their effort in lots, so that cores seldom write to one place.
const effortLot = 64

// Match appends the subscriptions that an event fits, each once and in no set
// order. For a bad topic or event it appends none.
func (x *Index) Match(name string, data []byte, matches []Match) ([]Match, error) {
	if len(data) > 64 {
		// An event is often cold, and the scanner would wait for one line after another.
		prefetch.Start(data, 16)
	}
	m := x.matchers.Get().(*matcher)
	known, isKnown, err := x.start(m, name, data)
	if err == nil {
		if m.matches = matches; isKnown {
			m.matches = append(m.matches, known...)
		} else if m.view.topicOnly > 0 {
			m.search(true)
			m.hot.offer(name, m.matches[len(matches):])
		}
		if m.view.conditionals > 0 {
			m.facts.AddFields()
			m.tables = m.searcher.Find(m.view.segments, &m.facts, false)
			m.search(false)
		}
		if m.effort += 1 + (len(m.matches)-len(matches))/32; m.effort >= effortLot {
			x.noteEffort(m.effort)
			m.effort = 0
		}
		matches = m.matches
	}
	m.evaluator.Unload()
	m.view, m.matches = nil, nil
	x.matchers.Put(m)
	return matches, err
}

// start takes a view, adds the keys of the event's topic and scans the event. It returns the
// matches that the topic alone decides, if they are known.
func (x *Index) start(m *matcher, name string, data []byte) (known []Match, isKnown bool, err error) {
	if x.structure != nil {
		x.structure.RLock()
		defer x.structure.RUnlock()
	}
	v := x.view.Load()
	m.view = v
	if v.topicOnly > 0 {
		known, isKnown = m.hot.find(name, v.topicVersion)
	}
	if !isKnown && name != "" {
		if err := topic.Check(name); err != nil {
			return nil, false, err
		}
	}
	if isKnown && v.conditionals == 0 {
		return known, true, event.Validate(data)
	}
	m.facts.Start(&v.plans, &m.evaluator)
	m.facts.AddTopic(name)
	if !isKnown && v.topicOnly > 0 {
		m.tables = m.searcher.Find(v.segments, &m.facts, true)
	}
	return known, isKnown, m.evaluator.Load(&v.catalog, name, data)
}

// search goes through m.tables and the tail.
func (m *matcher) search(topicOnly bool) {
	v := m.view
	for i := range m.tables {
		s := m.tables[i].Segment
		if rows := m.searcher.Search(&m.tables[i]); len(rows) > 0 {
			m.accept(rows, s)
		}
	}
	for i := range v.sieves {
		if !v.sieves[i].Passes(&m.facts) {
			continue
		}
		if record, present := v.tail[i].At(v.version); present && record.TopicOnly() == topicOnly {
			m.evaluate(record, record.Code())
		}
	}
}

func (m *matcher) evaluate(record segment.Record, code eval.Code) {
	if degree := m.evaluator.Degree(code); degree > 0 {
		m.matches = append(m.matches, Match{record.ID(), degree})
	}
}

// accept turns a segment's rows into matches.
func (m *matcher) accept(rows []segment.Row, s *segment.Segment) {
	s.ExpectSlots(rows)
	slots, version, count := s.Slots, m.view.version, len(m.matches)
	matches := slices.Grow(m.matches, len(rows))[:count+len(rows)]
	others := rows[:0]
	for _, row := range rows {
		if row > segment.SlotMask {
			others = append(others, row)
			continue
		}
		// A branch on a slot that is still on its way would hold up the fetching of the next.
		record, present := slots[row].At(version)
		var kept int
		if present {
			kept = 1
		}
		matches[count] = Match{record.ID(), 1}
		count += kept
	}
	m.matches = matches[:count]
	if len(others) > 0 {
		m.acceptWithCare(others, s)
	}
}

// acceptWithCare takes the rows that are unsure, or may repeat a subscription.
func (m *matcher) acceptWithCare(rows []segment.Row, s *segment.Segment) {
	slots := s.Slots
	if needed := len(slots)/64 + 1; len(m.seen) < needed {
		m.seen = make([]uint64, needed)
	}
	// The sure rows go first, to spare their subscriptions the evaluator.
	for _, unsure := range [...]segment.Row{0, segment.Unsure} {
		for _, row := range rows {
			slot := row & segment.SlotMask
			if row&segment.Unsure != unsure || row&segment.Repeated != 0 && m.repeats(slot) {
				continue
			}
			if record, present := slots[slot].At(m.view.version); present && unsure == 0 {
				m.matches = append(m.matches, Match{record.ID(), 1})
			} else if present {
				m.unsure = append(m.unsure, candidate{record, slot})
			}
		}
	}
	for _, row := range rows {
		if row&segment.Repeated != 0 {
			m.seen[row&segment.SlotMask/64] = 0
		}
	}
	const ahead = 8
	for i := range len(m.unsure) + ahead {
		if i < len(m.unsure) {
			s.ExpectCode(m.unsure[i].slot, m.unsure[i].record)
		}
		if i >= ahead {
			c := &m.unsure[i-ahead]
			m.evaluate(c.record, s.Code(c.slot, c.record))
		}
	}
	m.unsure = m.unsure[:0]
}

// repeats marks a slot as seen, and reports whether it was already.
func (m *matcher) repeats(slot uint32) bool {
	word, bit := &m.seen[slot/64], uint64(1)<<(slot%64)
	repeats := *word&bit != 0
	*word |= bit
	return repeats
}
