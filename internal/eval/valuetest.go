package eval

import (
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// A valueTest is a prepared test of one value. It is safe for concurrent use.
type valueTest interface {
	// readings lists how the test reads a value. It is not empty.
	readings() []value.Reading
	// passes takes a value that the reading has read.
	passes(e *Evaluator, v value.Value, reading value.Reading) bool
}

// A set is the members of an IN.
type set struct {
	kinds   []value.Reading
	texts   []textMember
	numbers []numberMember
}

type textMember struct {
	reading value.Reading
	text    string
}

type numberMember struct {
	reading value.Reading
	number  value.Number
}

func (m textMember) compare(reading value.Reading, text []byte) int {
	switch {
	case m.reading != reading:
		return int(m.reading) - int(reading)
	case m.text < string(text):
		return -1
	case m.text > string(text):
		return 1
	}
	return 0
}

func (m numberMember) compare(other numberMember) int {
	if m.reading != other.reading {
		return int(m.reading) - int(other.reading)
	}
	return m.number.Compare(other.number)
}

func newSet(members []*lang.Constant) *set {
	s := new(set)
	for _, member := range members {
		if !slices.Contains(s.kinds, member.Reading) {
			s.kinds = append(s.kinds, member.Reading)
		}
		if member.Reading.IsText() {
			// The clone lets go of the query's text, which may be part of a whole file.
			s.texts = append(s.texts, textMember{member.Reading, strings.Clone(member.Text)})
		} else {
			s.numbers = append(s.numbers, numberMember{member.Reading, member.Number})
		}
	}
	slices.SortFunc(s.texts, func(a, b textMember) int { return a.compare(b.reading, intern.Bytes(b.text)) })
	slices.SortFunc(s.numbers, numberMember.compare)
	return s
}

func (s *set) readings() []value.Reading { return s.kinds }

func (s *set) passes(_ *Evaluator, v value.Value, reading value.Reading) (found bool) {
	if reading.IsText() {
		_, found = slices.BinarySearchFunc(s.texts, v.Text, func(m textMember, text []byte) int { return m.compare(reading, text) })
	} else {
		_, found = slices.BinarySearchFunc(s.numbers, numberMember{reading, v.Number}, numberMember.compare)
	}
	return found
}

type network netip.Prefix

func (n network) Match(text []byte) bool {
	address, ok := value.ParseAddress(text)
	return ok && netip.Prefix(n).Contains(address)
}

// A patternTest is a LIKE, an ILIKE, a MATCHES or a network.
type patternTest struct {
	matcher interface{ Match(text []byte) bool }
	reading [1]value.Reading
	folds   bool
	guide   atomic.Pointer[regexpGuide]
}

func (t *patternTest) readings() []value.Reading { return t.reading[:] }

func (t *patternTest) passes(e *Evaluator, v value.Value, _ value.Reading) bool {
	// Turning to a value costs as much as reading some bytes.
	if e.long.work += len(v.Text) + 16; t.folds {
		e.long.work += 3 * len(v.Text) // Folding is slower than searching.
		e.folded = value.AppendFolded(e.folded[:0], v.Text)
		return t.matcher.Match(e.folded)
	}
	return t.matcher.Match(v.Text)
}
