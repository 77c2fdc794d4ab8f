package interest

import (
	"math"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/value"
	"github.com/hark/hark/internal/words"
)

// maxCombinations bounds the look-ups of one event in one table. An event with more is sent.
const maxCombinations = 1 << 14

// A sieve is an origin's copy of the merged rows.
type sieve struct {
	tables []*table
	// facts has those of each table's keys, and then of its columns.
	facts    [][]*fact
	bySource map[source]*fact
	schema   *event.Schema

	// The rest is for the event at hand, which has the serial.
	serial   uint64
	document event.Document
	keys     []key
	point    []float32
	words    words.List
	raw      [][]byte
}

// A fact is what a source gave for the event with the serial.
type fact struct {
	key
	field   event.Field
	serial  uint64
	number  float32
	isFound bool
}

func newSieve() *sieve { return &sieve{bySource: make(map[source]*fact), schema: event.NewSchema()} }

func (s *sieve) add(t *table) {
	var facts []*fact
	for _, sources := range [...][]source{t.keys, t.columns} {
		for _, one := range sources {
			if s.bySource[one] == nil {
				path, _ := one.path()
				s.bySource[one] = &fact{key: key{source: one}, field: s.schema.Acquire(event.Root, path)}
			}
			facts = append(facts, s.bySource[one])
		}
	}
	s.tables, s.facts = append(s.tables, t), append(s.facts, facts)
}

func (s *sieve) passes(e *notice.Event) bool {
	if len(s.tables) == 0 {
		return false
	}
	defer s.document.Reset()
	if s.serial++; len(s.bySource) > 0 && s.document.Scan(s.schema.Fields(), e.Data) != nil {
		return true
	}
	for i, t := range s.tables {
		if hash, fits := t.hashTopic(e.Topic); fits && s.passesTable(t, s.facts[i], hash) {
			return true
		}
	}
	return false
}

func (s *sieve) passesTable(t *table, facts []*fact, hash uint64) bool {
	s.keys, s.point = s.keys[:0], s.point[:0]
	combinations := 1
	for i, f := range facts {
		if f.serial != s.serial {
			s.learn(f)
		}
		switch {
		case !f.isFound:
			return false
		case i < len(t.keys):
			s.keys, combinations = append(s.keys, f.key), min(combinations*len(f.hashes), maxCombinations+1)
		default:
			s.point = append(s.point, f.number)
		}
	}
	return combinations > maxCombinations || anyCombination(hash, s.keys, func(hash uint64) bool { return t.passes(hash, s.point) })
}

func (s *sieve) learn(f *fact) {
	f.serial, f.hashes, f.number, f.isFound = s.serial, f.hashes[:0], float32(math.Inf(-1)), false
	if f.source.form() >= north {
		s.learnPlace(f)
		return
	}
	form, reading, values := f.source.form(), f.source.reading(), s.document.Values(f.field, event.Whole)
	for i := range values {
		if v := &values[i]; reading.IsText() && v.Readable(reading) {
			s.learnText(f, v.Text)
		} else if n, ok := v.Read(reading); ok {
			f.learnNumber(form, n)
		}
	}
	f.isFound = f.isFound || len(f.hashes) > 0
}

func (s *sieve) learnText(f *fact, text []byte) {
	switch form := f.source.form(); {
	case form == wholeValue:
		f.hashes = append(f.hashes, hashText(text))
	case form == prefix && len(text) >= f.source.length():
		f.hashes = append(f.hashes, hashText(text[:f.source.length()]))
	case form == eachWord:
		s.words.Reset()
		s.words.Add(text)
		for i := range s.words.Len() {
			f.hashes = append(f.hashes, hashText(s.words.Word(i)))
		}
	}
}

func (f *fact) learnNumber(form form, n value.Number) {
	switch form {
	case wholeValue:
		f.hashes = append(f.hashes, hashNumber(n))
	case highest:
		f.raise(n.Ceil())
	case lowest:
		f.raise(-n.Floor())
	}
}

func (f *fact) raise(x float64) { f.number, f.isFound = max(f.number, roundedUp(x)), true }

func (s *sieve) learnPlace(f *fact) {
	s.raw = s.document.AppendRaw(s.raw[:0], f.field, event.Whole)
	for _, raw := range s.raw {
		if p, ok := geo.PointOfJSON(raw); ok {
			f.raise([...]float64{p.Lat, -p.Lat, p.Lon, -p.Lon}[f.source.form()-north])
		}
	}
	clear(s.raw)
}
