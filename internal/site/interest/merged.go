package interest

import (
	"cmp"
	"slices"

	"github.com/hark/hark/internal/topic"
	"github.com/hark/hark/internal/wire"
)

// maxTables bounds the shapes, as an origin looks at each for every event.
const maxTables = 256

// merged is the part of a summary in which subscriptions are only rows. Nothing is ever taken out of it.
type merged struct {
	tables []*table
	// numbers goes by encoded shape.
	numbers map[string]int
	bytes   int
	name    wire.Encoder
}

// add takes an outline, and writes what is new to changes.
func (m *merged) add(o outline, changes *wire.Encoder) {
	for _, c := range o {
		number := m.tableFor(&c, changes)
		t := m.tables[number]
		point := make([]float32, len(c.bounds))
		for i, b := range c.bounds {
			point[i] = roundedUp(b.least)
		}
		hash, _ := t.hashTopic(c.topic)
		anyCombination(hash, c.keys, func(hash uint64) bool {
			// A row that passes the bounds of another passes all that the other does.
			if !t.passes(hash, point) {
				row := rows{[]uint32{uint32(hash) & t.mask}, point}
				t.add(row)
				t.encodeRows(changes, number, row)
				m.bytes += t.rowBytes()
			}
			return false
		})
	}
}

// anyCombination reports whether passes holds for some choice of one hash from each key.
func anyCombination(hash uint64, keys []key, passes func(uint64) bool) bool {
	if len(keys) == 0 {
		return passes(hash)
	}
	for _, more := range keys[0].hashes {
		if anyCombination(mix(hash, more), keys[1:], passes) {
			return true
		}
	}
	return false
}

// tableFor asks ever less of a conjunction as the tables run out.
func (m *merged) tableFor(c *conjunction, changes *wire.Encoder) int {
	for attempt, room := range [...]int{maxTables / 2, maxTables * 3 / 4, maxTables - 1, maxTables} {
		switch {
		case attempt == 1 && len(c.keys) > 0:
			c.bounds = nil
		case attempt == 2 && len(c.keys) > 0:
			c.topic, c.keys = "", c.keys[:1]
		case attempt <= 2 && attempt > 0:
			c.bounds = c.bounds[:min(len(c.bounds), 6-2*attempt)]
		case attempt == 3:
			*c = conjunction{}
		}
		s := shape{topic: topic.ZeroOrMore}
		if c.topic != "" {
			s.topic = blanked(c.topic)
		}
		for _, k := range c.keys {
			s.keys = append(s.keys, k.source)
		}
		for _, b := range c.bounds {
			s.columns = append(s.columns, b.source)
		}
		m.name.Data = m.name.Data[:0]
		s.encode(&m.name)
		if number, found := m.numbers[string(m.name.Data)]; found {
			return number
		}
		if len(m.tables) < room {
			m.numbers[string(m.name.Data)], m.tables = len(m.tables), append(m.tables, newTable(s))
			m.tables[len(m.tables)-1].encodeHead(changes)
			break
		}
	}
	return len(m.tables) - 1
}

// shrink coarsens the largest table until there is room to grow again.
func (m *merged) shrink(limit int) {
	for m.bytes > limit-limit/8 {
		t := slices.MaxFunc(m.tables, func(a, b *table) int { return cmp.Compare(a.bytes()-a.rowBytes(), b.bytes()-b.rowBytes()) })
		if t.count < 2 {
			return
		}
		m.bytes -= t.bytes()
		t.coarsen()
		m.bytes += t.bytes()
	}
}

func (m *merged) encode(e *wire.Encoder) {
	for number, t := range m.tables {
		t.encodeHead(e)
		for _, r := range t.runs {
			t.encodeRows(e, number, r.rows)
		}
		t.encodeRows(e, number, t.fresh)
	}
}
