package eval

import (
	"bytes"
	"math"
	"slices"
	"sort"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/like"
	"github.com/hark/hark/internal/value"
)

// This file finds, among the orderings of a long array, the values that a test can pass.

// A narrower appends runs to longValues.runs. Its methods report whether those hold
// every value, or every element of the ANY, that passes. If not, they are of no use.
type narrower struct {
	*Evaluator
	within event.Field
}

// lookUp decides a test of a long field, for which the runs are exactly the values that pass.
func (e *Evaluator) lookUp(field event.Field, narrow func(n narrower) bool) (result outcome, decided bool) {
	if e.long.runs = e.long.runs[:0]; !narrow(narrower{e, event.Root}) {
		return unknown, false
	}
	someRead := false
	for _, r := range e.long.runs {
		if r.size() > 0 {
			return passed, true
		}
		someRead = someRead || len(r.entries) > 0
	}
	return e.nonePassed(field, someRead), true
}

// bestOfLong is bestElement for a long field. It tries only the elements that may pass.
func (e *Evaluator) bestOfLong(field event.Field, term Code) (best float64, decided bool) {
	elements := e.longElements(field)
	if e.long.runs = e.long.runs[:0]; !(narrower{e, field}).condition(term) || sizeOf(e.long.runs) > len(elements) {
		return 0, false
	}
	mark := e.Document.Mark()
	for _, r := range e.long.runs {
		for i := r.from; i < r.to && best < 1; i++ {
			e.scope = elements[r.entries[i].element]
			best = max(best, e.degree(term, false))
			e.long.work++
			e.Document.Rewind(mark)
		}
	}
	e.scope = event.Whole
	return best, true
}

func (e *Evaluator) longElements(field event.Field) []event.Scope {
	elements, isNew := e.long.elements.get(site{field: field})
	if isNew {
		mark := e.Document.Mark()
		*elements = append((*elements)[:0], e.Document.Elements(field, event.Whole)...)
		e.Document.Rewind(mark)
	}
	return *elements
}

func sizeOf(runs []run) (size int) {
	for _, r := range runs {
		size += r.size()
	}
	return size
}

func (n narrower) add(r run) { n.long.runs = append(n.long.runs, r) }

func (n narrower) orderingOf(subject Code, reading value.Reading) *ordering {
	if subject[0] == opField && reading != asPlace {
		return n.ordering(site{within: n.within, field: fieldOf(subject), reading: reading})
	}
	return n.ordering(site{within: n.within, subject: subject, reading: reading})
}

func (n narrower) condition(code Code) bool {
	switch code.Byte() {
	case opAnd:
		return n.narrowest(code)
	case opOr:
		for code != "" {
			if !n.condition(code.Chunk()) {
				return false
			}
		}
		return true
	case opEqualsText:
		return n.equalsText(code)
	case opRange:
		return n.inRange(code)
	case opCompare:
		return n.compare(code)
	case opGraded:
		return n.graded(code)
	case opShared:
		return n.shared(n.view.shared.Value(code.Uint()))
	}
	return false
}

// narrowest keeps the runs of the term of an AND that has the fewest entries.
func (n narrower) narrowest(terms Code) (found bool) {
	start, singles := len(n.long.runs), make([]run, 0, 4)
	for least := math.MaxInt; terms != "" && least > 0; {
		end := len(n.long.runs)
		narrows := n.condition(terms.Chunk())
		runs := n.long.runs[end:]
		// Where an element has one value, two tests of it are one range.
		if narrows && len(runs) == 1 && !runs[0].several && len(singles) < cap(singles) {
			for _, other := range singles {
				if other.ordering == runs[0].ordering {
					runs[0].from, runs[0].to = max(runs[0].from, other.from), min(runs[0].to, other.to)
				}
			}
			singles = append(singles, runs[0])
		}
		if size := sizeOf(runs); narrows && size < least {
			n.long.runs, least, found = append(n.long.runs[:start], runs...), size, true
		} else {
			n.long.runs = n.long.runs[:end]
		}
	}
	return found
}

func (n narrower) equalsText(code Code) bool {
	o := n.ordering(site{within: n.within, field: code.Uint(), reading: value.Reading(code.Byte())})
	for o != nil && code != "" {
		n.add(o.whole().passing(lang.Equal, value.OfText(intern.Bytes(string(code.Chunk())))))
	}
	return o != nil
}

func (n narrower) inRange(code Code) bool {
	o := n.ordering(site{within: n.within, field: code.Uint(), reading: value.Reading(code.Byte())})
	if o == nil {
		return false
	}
	r := o.whole()
	for code != "" {
		comparison, end, rest := readEnd(code)
		r, code = r.passing(comparison, value.Value{Number: end}), rest
	}
	n.add(r)
	return true
}

// compare takes limits that are constants of one reading.
func (n narrower) compare(code Code) bool {
	subject := code.Chunk()
	var r run
	for reading := value.Reading(code[1]); code != ""; {
		comparison, isAlike, operand := lang.Comparison(code.Byte()), value.Reading(code.Byte()) == reading, code.Chunk()
		if !isAlike || reading == value.AsEither || operand[0] != opNumber && operand[0] != opText {
			return false
		}
		limit, ok := n.single(operand, reading)
		if ok && subject[0] == opDistance && reading == value.AsNumber && comparison&lang.Greater == 0 {
			return n.near(subject[1:], limit.Number.Ceil())
		}
		if r.ordering == nil {
			if r.ordering = n.orderingOf(subject, reading); r.ordering == nil {
				return false
			}
			r = r.whole()
		}
		if !ok {
			return false
		}
		r = r.passing(comparison, limit)
	}
	n.add(r)
	return true
}

// near takes an opDistance, and finds the points in the boxes around its centre.
func (n narrower) near(distance Code, metres float64) bool {
	o := n.orderingOf(distance[3*floatBytes:], asPlace)
	if o == nil {
		return false
	}
	centre := geo.Point{Lat: floatAt(distance), Lon: floatAt(distance[floatBytes:])}
	for _, box := range geo.Around(centre, metres, make([]geo.Box, 0, 2)) {
		band, west, east := o.whole().between(box.South, box.North), longitudeStep(box.West), longitudeStep(box.East)
		// Trying a wide band ends at the first point that passes, and sifting it would not.
		if band.size() > len(o.entries)/longArray {
			n.add(band)
			continue
		}
		for i := band.from; i < band.to; i++ {
			if step := o.entries[i].number.Rest; west <= step && step <= east {
				n.add(run{o, i, i + 1})
			}
		}
	}
	return true
}

func (n narrower) graded(code Code) bool {
	subject := code.Chunk()
	var shape *fuzzy.Shape
	if code.Byte(); code[0] == packedShape { // Hedges leave a degree of 0 as it is.
		shape = &fuzzy.Shape{Kind: fuzzy.Kind(code[1]), Numbers: unpackNumbers(code[2:], new([maxPackedNumbers]float64))}
	} else {
		shape = n.storedShape(code)
	}
	if shape.Kind == fuzzy.Table {
		return false
	}
	support := shape.AtLeast(math.SmallestNonzeroFloat64, make([]fuzzy.Interval, 0, 4))
	if subject[0] == opDistance && len(support) > 0 {
		return n.near(subject[1:], support[len(support)-1].High)
	}
	o := n.orderingOf(subject, value.AsNumber)
	for i := 0; o != nil && i < len(support); i++ {
		n.add(o.whole().between(support[i].Low, support[i].High))
	}
	return o != nil
}

func (n narrower) shared(entry *shared) bool {
	code := entry.code
	switch test := entry.test.(type) {
	case *set:
		return n.members(code.Chunk(), test)
	case *patternTest:
		if pattern, isLike := test.matcher.(*like.Pattern); isLike && !test.folds {
			prefix, _ := pattern.Prefix()
			return len(prefix) > 0 && n.startsWith(code.Chunk(), test.reading[0], prefix)
		}
	}
	return false
}

func (n narrower) members(subject Code, s *set) bool {
	var orderings [value.AsEither + 1]*ordering
	for _, reading := range s.kinds {
		orderings[reading] = n.orderingOf(subject, reading)
	}
	// With more members than values, it is quicker to look up the values.
	if slices.ContainsFunc(s.kinds, func(reading value.Reading) bool {
		return orderings[reading] == nil || len(s.texts)+len(s.numbers) > max(longArray, len(orderings[reading].entries))
	}) {
		return false
	}
	for _, member := range s.texts {
		n.add(orderings[member.reading].whole().passing(lang.Equal, value.OfText(intern.Bytes(member.text))))
	}
	for _, member := range s.numbers {
		n.add(orderings[member.reading].whole().passing(lang.Equal, value.Value{Number: member.number}))
	}
	return true
}

func (n narrower) startsWith(subject Code, reading value.Reading, prefix []byte) bool {
	o := n.orderingOf(subject, reading)
	if o == nil {
		return false
	}
	r := o.whole().passing(lang.Greater|lang.Equal, value.OfText(prefix))
	r.to = r.from + sort.Search(r.size(), func(i int) bool { return !bytes.HasPrefix(o.textOf(&o.entries[r.from+i]), prefix) })
	n.add(r)
	return true
}
