package eval

import (
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// An Each is a number that is computed in each element of a field, which gives
// the index something to bound for a test inside an ANY.
type Each struct {
	lang.Span
	Within  event.Field
	Subject lang.Expression
	Takes   Aspect
}

// An Aspect is what an Each takes from its subject.
type Aspect uint8

// The last two are for a subject that is a point.
const (
	ItsNumber Aspect = iota
	ItsLatitude
	ItsLongitude
)

// ShareEach is ShareCondition for Evaluator.AppendEach.
func (c *Compiler) ShareEach(each *Each) SharedID {
	return c.shareAs(eachSpace, func() {
		c.code, c.within = pack.AppendUint(append(c.code, byte(each.Takes)), each.Within), each.Within
		c.expression(each.Subject)
		c.within = event.Root
	})
}

// AppendEach appends the floats next to the number of each element that has one.
func (e *Evaluator) AppendEach(numbers []fuzzy.Interval, id SharedID) []fuzzy.Interval {
	defer e.Document.Rewind(e.Document.Mark())
	code := e.view.shared.Value(id).code
	aspect, field := Aspect(code.Byte()), code.Uint()
	e.inEachElement(e.Document.Elements(field, event.Whole), func(int) {
		defer e.dropText(len(e.text))
		if aspect == ItsNumber {
			if v, ok := e.single(code, value.AsNumber); ok {
				numbers = append(numbers, fuzzy.Interval{Low: v.Number.Floor(), High: v.Number.Ceil()})
			}
		} else if point, ok := e.point(code); ok && aspect == ItsLatitude {
			numbers = append(numbers, fuzzy.Interval{Low: point.Lat, High: point.Lat})
		} else if ok {
			numbers = append(numbers, fuzzy.Interval{Low: point.Lon, High: point.Lon})
		}
	})
	return numbers
}

// inEachElement calls visit with paths starting in one element of the event after another.
func (e *Evaluator) inEachElement(elements []event.Scope, visit func(element int)) {
	mark := e.Document.Mark()
	for i, element := range elements {
		e.scope = element
		visit(i)
		e.Document.Rewind(mark)
	}
	e.scope = event.Whole
}
