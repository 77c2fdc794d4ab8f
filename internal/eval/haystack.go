package eval

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/grams"
	"github.com/hark/hark/internal/like"
	"github.com/hark/hark/internal/literal"
	"github.com/hark/hark/internal/value"
)

// This file spares patterns from each reading all of a long text, or of many short ones.

// A haystack holds the texts of a subject one after another, and an index of them.
type haystack struct {
	text []byte
	// Text i is text[edges[i]:edges[i+1]].
	edges []int
	index grams.Index
}

func (e *Evaluator) haystack(subject Code, reading value.Reading, folded bool) *haystack {
	h, isNew := e.long.haystacks.get(site{subject: subject, reading: reading, folded: folded})
	if !isNew {
		return h
	}
	h.text, h.edges = h.text[:0], append(h.edges[:0], 0)
	e.testSubject(subject, func(candidate subjectValue) outcome {
		if v, ok := e.readSubject(candidate, reading); ok {
			if folded {
				h.text = value.AppendFolded(h.text, v.Text)
			} else {
				h.text = append(h.text, v.Text...)
			}
			h.edges = append(h.edges, len(h.text))
		}
		return failed
	})
	h.index.Build(h.text)
	return h
}

func (h *haystack) len() int { return len(h.edges) - 1 }

func (h *haystack) item(i int) []byte { return h.text[h.edges[i]:h.edges[i+1]] }

// next returns the first text with a needle that starts at from or later, and where in that text.
func (h *haystack) next(needle []byte, from int) (item, at int, found bool) {
	if at = h.index.Find(h.text[from:], needle); at < 0 {
		return 0, 0, false
	}
	after, _ := slices.BinarySearch(h.edges, from+at+1)
	return after - 1, from + at - h.edges[after-1], true
}

// runPattern notes a subject of which a pattern had much to read.
func (e *Evaluator) runPattern(subject Code, test *patternTest) outcome {
	if len(e.long.reads) > 0 && e.scope == event.Whole {
		if result, decided := e.searchLong(subject, test); decided {
			return result
		}
	}
	before := e.long.work
	result := e.testValues(subject, test)
	// A subject that waits for a call may yet change.
	if e.long.work-before >= longText && e.scope == event.Whole && e.calls.pending == 0 && !e.Plain {
		if at := (site{subject: subject, reading: test.reading[0]}); e.long.reads[at] > 0 || e.long.makeRoom(subject) {
			e.long.noteRead(at)
		}
	}
	return result
}

// searchLong decides a pattern through an index, if its subject has proved long and often read.
func (e *Evaluator) searchLong(subject Code, test *patternTest) (result outcome, decided bool) {
	reads := e.long.reads[site{subject: subject, reading: test.reading[0]}]
	switch matcher := test.matcher.(type) {
	case *like.Pattern:
		if reads >= readsBeforeIndexing {
			h := e.haystack(subject, test.reading[0], test.folds)
			return outcomeOf(h.fits(matcher)), h.len() > 0
		}
	case *regexp.Regexp:
		// A regular expression reads more slowly than the index is built.
		if reads > 0 {
			return e.searchRegexp(subject, test, matcher)
		}
	}
	return unknown, false
}

func (h *haystack) fits(pattern *like.Pattern) bool {
	needle := pattern.LongestLiteral()
	if len(needle) == 0 || h.len() == 1 {
		for i := range h.len() {
			if pattern.MatchIndexed(h.item(i), &h.index) {
				return true
			}
		}
		return false
	}
	for i, _, found := h.next(needle, 0); found; i, _, found = h.next(needle, h.edges[i+1]) {
		if pattern.MatchIndexed(h.item(i), &h.index) {
			return true
		}
	}
	return false
}

// A regexpGuide says where in a text a regular expression is worth trying.
type regexpGuide struct {
	needs []literal.Need
	reach *literal.Reach
}

// searchRegexp tries an expression only around the literals that it needs.
func (e *Evaluator) searchRegexp(subject Code, test *patternTest, matcher *regexp.Regexp) (result outcome, decided bool) {
	// Few expressions ever meet a long text, so the guide waits for one.
	guide := test.guide.Load()
	if guide == nil {
		needs, _ := literal.OfRegexp(matcher.String())
		guide = &regexpGuide{needs, literal.ReachOf(matcher.String())}
		test.guide.Store(guide)
	}
	if len(guide.needs) == 0 {
		return unknown, false
	}
	need, others := guide.needs[0], guide.needs[1:]
	spelled, searched := e.haystack(subject, test.reading[0], false), e.haystack(subject, test.reading[0], need.Folded)
	for _, needle := range need.AnyOf {
		for i, at, found := searched.next(needle, 0); found; i, at, found = searched.next(needle, searched.edges[i]+at) {
			part := spelled.item(i)
			// Folding never lengthens a character, so at equal lengths all stand where they stood.
			if length := len(searched.item(i)); length == len(part) {
				part, at = guide.reach.Around(part, at)
			} else {
				at = length
			}
			if e.long.work += len(part); meetsAll(part, others) && matcher.Match(part) {
				return passed, true
			}
		}
	}
	return failed, spelled.len() > 0
}

// meetsAll is much quicker than the expression whose needs it takes. It lets folded ones pass.
func meetsAll(text []byte, needs []literal.Need) bool {
	for _, need := range needs {
		if !need.Folded && !slices.ContainsFunc(need.AnyOf, func(needle []byte) bool { return bytes.Contains(text, needle) }) {
			return false
		}
	}
	return true
}
