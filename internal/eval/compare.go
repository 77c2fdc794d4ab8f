package eval

import (
	"bytes"
	"slices"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// nonePassed is the outcome of a test that none of a field's values passed.
func (e *Evaluator) nonePassed(field event.Field, someRead bool) outcome {
	if someRead || e.meetsEmptyArray(field) {
		return failed
	}
	return unknown
}

// dropText frees the texts that a test computed, but not those of a test around it.
func (e *Evaluator) dropText(length int) { e.text = e.text[:length] }

func outcomeOf(passes bool) outcome {
	if passes {
		return passed
	}
	return failed
}

func (e *Evaluator) equalsText(code Code) outcome {
	test := code
	field, reading, someRead := code.Uint(), value.Reading(code.Byte()), false
	values := e.values(field)
	if e.isLong(field, values) {
		if result, decided := e.lookUp(field, func(n narrower) bool { return n.equalsText(test) }); decided {
			return result
		}
	}
	for i := range values {
		if !values[i].Readable(reading) {
			continue
		}
		someRead = true
		for texts := code; texts != ""; {
			if string(texts.Chunk()) == string(values[i].Text) {
				return passed
			}
		}
	}
	return e.nonePassed(field, someRead)
}

func readEnd(code Code) (lang.Comparison, value.Number, Code) {
	rest := code[1+floatBytes:]
	end := value.Number{Float: floatAt(code[1:]), Rest: int32(rest.Uint())}
	return lang.Comparison(code[0]), end, rest
}

func (e *Evaluator) inRange(code Code) outcome {
	test := code
	field, reading := code.Uint(), value.Reading(code.Byte())
	first, firstEnd, rest := readEnd(code)
	second, secondEnd := first, firstEnd
	if rest != "" {
		second, secondEnd, _ = readEnd(rest)
	}
	values, someRead := e.values(field), false
	if e.isLong(field, values) {
		if result, decided := e.lookUp(field, func(n narrower) bool { return n.inRange(test) }); decided {
			return result
		}
	}
	for i := range values {
		n, ok := values[i].Read(reading)
		if ok && first.Passes(n.Compare(firstEnd)) && second.Passes(n.Compare(secondEnd)) {
			return passed
		}
		someRead = someRead || ok
	}
	return e.nonePassed(field, someRead)
}

// read returns v as a reading sees it: only Number counts, or only Text, unless
// the reading is AsEither.
func read(v *value.Value, reading value.Reading) (value.Value, bool) {
	if reading.IsText() {
		return *v, v.Readable(reading)
	}
	n, ok := v.Read(reading)
	return value.Value{Kind: value.KindNumber, Number: n}, ok
}

// order compares two values that a reading has read.
func order(a, b *value.Value, reading value.Reading) (int, bool) {
	switch {
	case !reading.IsText():
		return a.Number.Compare(b.Number), true
	case reading == value.AsEither && (a.Kind == value.KindNumber || b.Kind == value.KindNumber):
		left, leftOK := a.Read(value.AsNumber)
		right, rightOK := b.Read(value.AsNumber)
		return left.Compare(right), leftOK && rightOK
	}
	return bytes.Compare(a.Text, b.Text), true
}

// testSubject applies a test to each value of a field, or to the one value of
// any other expression.
func (e *Evaluator) testSubject(subject Code, test func(v subjectValue) outcome) outcome {
	if subject[0] != opField {
		return test(subjectValue{computed: subject})
	}
	field, someRead := fieldOf(subject), false
	values := e.values(field)
	for i := range values {
		outcome := test(subjectValue{given: &values[i]})
		if outcome == passed {
			return passed
		}
		someRead = someRead || outcome == failed
	}
	return e.nonePassed(field, someRead)
}

// A subjectValue is a value of the event, or an expression still to be computed.
type subjectValue struct {
	given    *value.Value
	computed Code
}

func (e *Evaluator) readSubject(v subjectValue, reading value.Reading) (value.Value, bool) {
	if v.given != nil {
		return read(v.given, reading)
	}
	return e.single(v.computed, reading)
}

type limit struct {
	comparison lang.Comparison
	reading    value.Reading
	operand    value.Value
}

func (e *Evaluator) compare(code Code) outcome {
	defer e.dropText(len(e.text))
	test := code
	subject := code.Chunk()
	if e.isLongField(subject) {
		if result, decided := e.lookUp(fieldOf(subject), func(n narrower) bool { return n.compare(test) }); decided {
			return result
		}
	}
	limits := make([]limit, 0, 2)
	for code != "" {
		comparison, reading := lang.Comparison(code.Byte()), value.Reading(code.Byte())
		operand, ok := e.single(code.Chunk(), reading)
		if !ok {
			return unknown
		}
		limits = append(limits, limit{comparison, reading, operand})
	}
	return e.testSubject(subject, func(candidate subjectValue) outcome {
		var v value.Value
		passes := true
		for i := range limits {
			// Computing the subject for each end would double the work at each level of nesting.
			if i == 0 || limits[i].reading != limits[0].reading {
				var ok bool
				if v, ok = e.readSubject(candidate, limits[i].reading); !ok {
					return unknown
				}
			}
			sign, ok := order(&v, &limits[i].operand, limits[i].reading)
			if !ok {
				return unknown
			}
			passes = passes && limits[i].comparison.Passes(sign)
		}
		return outcomeOf(passes)
	})
}

func (e *Evaluator) runTest(entry *shared) outcome {
	defer e.dropText(len(e.text))
	code := entry.code
	if entry.region != nil {
		if point, ok := e.point(code.Chunk()); ok {
			return outcomeOf(entry.region.Contains(point))
		}
		return unknown
	}
	subject := code.Chunk()
	if pattern, isPattern := entry.test.(*patternTest); isPattern {
		return e.runPattern(subject, pattern)
	}
	if e.isLongField(subject) {
		if result, decided := e.lookUp(fieldOf(subject), func(n narrower) bool { return n.shared(entry) }); decided {
			return result
		}
	}
	return e.testValues(subject, entry.test)
}

func (e *Evaluator) testValues(subject Code, test valueTest) outcome {
	return e.testSubject(subject, func(candidate subjectValue) outcome {
		best := unknown
		for _, reading := range test.readings() {
			if v, ok := e.readSubject(candidate, reading); ok {
				best = max(best, outcomeOf(test.passes(e, v, reading)))
			}
		}
		return best
	})
}

// A class picks the values that take part in one way of comparing two fields.
type class func(v *value.Value) (value.Value, bool)

func numbers(v *value.Value) (value.Value, bool) { return *v, v.Kind == value.KindNumber }

func likeNumbers(v *value.Value) (value.Value, bool) { return read(v, value.AsNumber) }

func texts(v *value.Value) (value.Value, bool) {
	return *v, v.Kind == value.KindText || v.Kind == value.KindBool
}

// compareFields passes if any pair of values does. A pair compares as numbers
// if either is one, and else as text.
func (e *Evaluator) compareFields(code Code) outcome {
	comparison, leftField, rightField := lang.Comparison(code.Byte()), code.Uint(), code.Uint()
	// A field of the event that has no value spares the call on the other side.
	if own := min(leftField, rightField); own < inResult && len(e.values(own)) == 0 && !e.meetsEmptyArray(own) {
		return unknown
	}
	left, right := e.values(leftField), e.values(rightField)
	best := max(
		e.anyPair(left, numbers, comparison, right, likeNumbers, value.AsNumber),
		e.anyPair(left, likeNumbers, comparison, right, numbers, value.AsNumber),
		e.anyPair(left, texts, comparison, right, texts, value.AsText))
	if best != unknown {
		return best
	}
	leftEmpty, rightEmpty := e.meetsEmptyArray(leftField), e.meetsEmptyArray(rightField)
	if leftEmpty && (rightEmpty || len(right) > 0) || rightEmpty && len(left) > 0 {
		return failed
	}
	return unknown
}

// anyPair sorts one side, so that two long arrays do not cost their product.
func (e *Evaluator) anyPair(left []value.Value, leftClass class, comparison lang.Comparison, right []value.Value, rightClass class, reading value.Reading) outcome {
	compare := func(a, b value.Value) int {
		sign, _ := order(&a, &b, reading)
		return sign
	}
	sorted := e.sorted[:0]
	for i := range right {
		if v, ok := rightClass(&right[i]); ok {
			sorted = append(sorted, v)
		}
	}
	slices.SortFunc(sorted, compare)
	best := unknown
	for i := 0; i < len(left) && len(sorted) > 0 && best != passed; i++ {
		v, ok := leftClass(&left[i])
		if !ok {
			continue
		}
		_, found := slices.BinarySearchFunc(sorted, v, compare)
		best = outcomeOf(found && comparison.Passes(0) ||
			comparison.Passes(compare(v, sorted[0])) || comparison.Passes(compare(v, sorted[len(sorted)-1])))
	}
	clear(sorted)
	e.sorted = sorted
	return best
}
