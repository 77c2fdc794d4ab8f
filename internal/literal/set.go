package literal

import (
	"math"
	"slices"
	"strings"

	"github.com/hark/hark/internal/value"
)

// These limits keep the work for each node of an expression constant.
const (
	maxNeeds    = 4
	maxLiterals = 32
	maxLength   = 64 // Of a literal before folding, in bytes.
)

// A set is a choice of literals, sorted and different. It is never changed.
type set struct {
	literals []string
	folded   bool
}

// anything is met by every text.
var anything = set{literals: []string{""}}

func setOf(literals []string, folded bool) set {
	if folded {
		for i, literal := range literals {
			literals[i] = foldText(literal)
		}
	}
	slices.Sort(literals)
	return set{slices.Compact(literals), folded}
}

func foldText(text string) string { return string(value.AppendFolded(nil, []byte(text))) }

func (s set) lengths() (shortest, longest int) {
	shortest = math.MaxInt
	for _, literal := range s.literals {
		shortest, longest = min(shortest, len(literal)), max(longest, len(literal))
	}
	return shortest, longest
}

// union returns the literals of both sets, or else anything and false.
func union(a, b set) (set, bool) {
	both := setOf(slices.Concat(a.literals, b.literals), a.folded || b.folded)
	if len(both.literals) > maxLiterals {
		return anything, false
	}
	return both, true
}

// product returns each literal of a followed by each of b, if that is worth it.
func product(a, b set) (set, bool) {
	shortestA, longestA := a.lengths()
	shortestB, longestB := b.lengths()
	// One more character does not pay for many copies of a good literal.
	const many, good = 5, 4
	if len(a.literals)*len(b.literals) > maxLiterals || longestA+longestB > maxLength ||
		shortestA >= good && longestB == 1 && len(b.literals) >= many ||
		shortestB >= good && longestA == 1 && len(a.literals) >= many {
		return set{}, false
	}
	joined := make([]string, 0, len(a.literals)*len(b.literals))
	for _, first := range a.literals {
		for _, second := range b.literals {
			joined = append(joined, first+second)
		}
	}
	return setOf(joined, a.folded || b.folded), true
}

// frequency guesses how often a literal of the set starts at one place in a text.
func (s set) frequency() float64 {
	bitsPerByte := 4.0
	if s.folded {
		bitsPerByte = 3.8
	}
	sum := 0.0
	for _, literal := range s.literals {
		sum += math.Exp2(-bitsPerByte * float64(len(literal)))
	}
	return sum
}

// implies reports whether a text with a literal of s always has one of other.
func (s set) implies(other set) bool {
	if s.folded && !other.folded {
		return false
	}
	for _, literal := range s.literals {
		if other.folded && !s.folded {
			literal = foldText(literal)
		}
		if !slices.ContainsFunc(other.literals, func(part string) bool { return strings.Contains(literal, part) }) {
			return false
		}
	}
	return true
}

// minimal drops the literals that contain another.
func (s set) minimal() set {
	kept := slices.DeleteFunc(slices.Clone(s.literals), func(literal string) bool {
		return slices.ContainsFunc(s.literals, func(part string) bool {
			return len(part) < len(literal) && strings.Contains(literal, part)
		})
	})
	return set{kept, s.folded}
}

// rarest returns the most selective of some needs, best first. needs must be a
// result of rarest, and is not changed.
func rarest(needs []set, more ...set) []set {
	for _, need := range more {
		if need.literals[0] == "" || slices.ContainsFunc(needs, func(s set) bool { return s.implies(need) }) {
			continue
		}
		need = need.minimal()
		needs = slices.DeleteFunc(slices.Clone(needs), need.implies)
		at, frequency := 0, need.frequency()
		for at < len(needs) && needs[at].frequency() <= frequency {
			at++
		}
		needs = slices.Insert(needs, at, need)
		needs = needs[:min(len(needs), maxNeeds)]
	}
	return needs
}
