package index

import (
	"slices"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/index/segment"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/topic"
)

// A Hit is a match of a record that has a handle.
type Hit struct {
	Handle uint32
	Degree float64
}

// A Matcher is the memory that matching one event after another reuses. From Match
// until Release, it holds the event and what is still to be done for it.
type Matcher struct {
	Evaluator eval.Evaluator
	Hits      []Hit
	// Planned lists the records that call functions, and that the index could not rule out.
	Planned []segment.Record

	view     *view
	facts    plan.Facts
	searcher segment.Searcher
	tables   []segment.Tables
	hot      hotTopics
	// matches is the caller's slice.
	matches []notice.Notification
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

// Match appends the subscriptions that an event fits, each once and in no set order,
// other than those that it leaves in the Matcher. The caller must Release that. For a bad
// topic or event it appends none, and returns no Matcher.
func (x *Index) Match(name string, data []byte, matches []notice.Notification) (*Matcher, []notice.Notification, error) {
	if len(data) > 64 {
		// An event is often cold, and the scanner would wait for one line after another.
		prefetch.Start(data, 16)
	}
	m := x.matchers.Get().(*Matcher)
	known, isKnown, err := x.start(m, name, data)
	if err != nil {
		x.Release(m)
		return nil, matches, err
	}
	if m.matches = matches; isKnown {
		m.matches = appendKnown(matches, known)
	} else if m.view.topicOnly > 0 {
		m.search(true)
		m.hot.offer(name, m.matches[len(matches):])
	}
	if m.view.conditionals > 0 {
		m.facts.AddFields()
		m.tables = m.searcher.Find(m.view.segments, &m.facts, false)
		m.search(false)
	}
	if m.effort += 1 + (len(m.matches)-len(matches)+len(m.Hits)+len(m.Planned))/32; m.effort >= effortLot {
		x.noteEffort(m.effort)
		m.effort = 0
	}
	matches, m.matches = m.matches, nil
	return m, matches, nil
}

// Release ends the use of a Matcher.
func (x *Index) Release(m *Matcher) {
	m.Evaluator.Unload()
	if m.view.deferred > 0 {
		clear(m.Planned)
		m.Hits, m.Planned = m.Hits[:0], m.Planned[:0]
	}
	m.view = nil
	x.matchers.Put(m)
}

// SawState reports whether the version that was matched has records with handles.
func (m *Matcher) SawState() bool { return m.view.stateful > 0 }

// IsCurrent reports whether the Matcher's handles still mean what they did.
func (x *Index) IsCurrent(m *Matcher) bool { return m.view.stateVersion == x.view.Load().stateVersion }

// start takes a view, adds the keys of the event's topic and scans the event. It returns the
// matches that the topic alone decides, if they are known.
func (x *Index) start(m *Matcher, name string, data []byte) (known []string, isKnown bool, err error) {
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
	m.facts.Start(&v.plans, &m.Evaluator)
	m.facts.AddTopic(name)
	if !isKnown && v.topicOnly > 0 {
		m.tables = m.searcher.Find(v.segments, &m.facts, true)
	}
	return known, isKnown, m.Evaluator.Load(&v.catalog, name, data)
}

// search goes through m.tables and the tail.
func (m *Matcher) search(topicOnly bool) {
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

func (m *Matcher) evaluate(record segment.Record, code eval.Code) {
	if record.Kind()&segment.Planned != 0 {
		m.Planned = append(m.Planned, record)
	} else if degree := m.Evaluator.Degree(code); degree > 0 {
		m.add(record, degree)
	}
}

func (m *Matcher) add(record segment.Record, degree float64) {
	switch kind := record.Kind(); {
	case kind&segment.Planned != 0:
		m.Planned = append(m.Planned, record)
	case kind&segment.Stateful != 0:
		m.Hits = append(m.Hits, Hit{record.Handle(), degree})
	default:
		m.matches = slices.Grow(m.matches, 1)[:len(m.matches)+1]
		m.matches[len(m.matches)-1].Set(record.ID(), degree)
	}
}

// accept turns a segment's rows into matches.
func (m *Matcher) accept(rows []segment.Row, s *segment.Segment) {
	if s.ExpectSlots(rows); m.view.deferred > 0 {
		m.acceptWithCare(rows, s)
		return
	}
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
		matches[count].Set(record.ID(), 1)
		count += kept
	}
	m.matches = matches[:count]
	if len(others) > 0 {
		m.acceptWithCare(others, s)
	}
}

// acceptWithCare also takes rows that are unsure, may repeat a subscription, or give no notification yet.
func (m *Matcher) acceptWithCare(rows []segment.Row, s *segment.Segment) {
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
				m.add(record, 1)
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
func (m *Matcher) repeats(slot uint32) bool {
	word, bit := &m.seen[slot/64], uint64(1)<<(slot%64)
	repeats := *word&bit != 0
	*word |= bit
	return repeats
}
