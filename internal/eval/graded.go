package eval

import (
	"slices"

	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

func (c *Compiler) graded(n *lang.Graded) {
	c.emit(opGraded)
	c.expressions(n.Subject)
	c.emit(byte(int8(n.Hedges)))
	if n.Term != "" {
		c.emit(termShape)
		c.term(n.Term)
		return
	}
	start := len(c.code)
	c.emit(packedShape, byte(n.Shape.Kind))
	for _, number := range n.Shape.Numbers {
		c.code = appendFloat(c.code, number)
	}
	if len(n.Shape.Numbers) <= maxPackedNumbers && n.Shape.Kind != fuzzy.Table {
		return
	}
	for _, text := range n.Shape.Texts {
		c.code = pack.AppendChunk(c.code, text)
	}
	c.code = pack.AppendUint(c.code, uint32(len(n.Shape.Numbers)))
	id := c.share(shapeSpace, start, start, func(entry *shared) {
		entry.shape = &fuzzy.Shape{Kind: n.Shape.Kind, Numbers: slices.Clone(n.Shape.Numbers), Texts: slices.Clone(n.Shape.Texts)}
	})
	c.code = pack.AppendUint(append(c.code, sharedShape), id)
}

func (c *Compiler) term(name string) {
	id := c.catalog.terms.use(name)
	c.code, c.claims = pack.AppendUint(c.code, id), appendClaim(c.claims, termClaim, id)
}

// graded returns the degree of the subject's best value, unless it is unknown.
func (e *Evaluator) graded(code Code) (float64, bool) {
	subject, hedges := code.Chunk(), int(int8(code.Byte()))
	var shape *fuzzy.Shape
	if code[0] == packedShape {
		shape = &fuzzy.Shape{Kind: fuzzy.Kind(code[1]), Numbers: unpackNumbers(code[2:], new([maxPackedNumbers]float64))}
	} else {
		shape = e.storedShape(code)
	}
	if shape.Kind == fuzzy.Table {
		best, known := e.bestText(subject, shape)
		return fuzzy.Hedge(best, hedges), known
	}
	if subject[0] != opField {
		x, known := e.number(subject)
		return fuzzy.Hedge(shape.Degree(x), hedges), known
	}
	field, best, someRead := fieldOf(subject), 0.0, false
	values := e.values(field)
	if e.isLong(field, values) && len(shape.Numbers) < len(values) {
		if o := e.ordering(site{field: field, reading: value.AsNumber}); o != nil {
			best, someRead, values = o.best(shape), len(o.entries) > 0, nil
		}
	}
	for i := range values {
		if x, ok := values[i].Read(value.AsNumber); ok {
			best, someRead = max(best, shape.Degree(x.Float)), true
		}
	}
	return fuzzy.Hedge(best, hedges), e.nonePassed(field, someRead) != unknown
}

// storedShape reads the end of an opGraded whose shape is not packed.
func (e *Evaluator) storedShape(code Code) *fuzzy.Shape {
	if code.Byte() == termShape {
		return e.view.terms.items[code.Uint()]
	}
	return e.view.shared.Value(code.Uint()).shape
}

func unpackNumbers(code Code, room *[maxPackedNumbers]float64) []float64 {
	numbers := room[:len(code)/floatBytes]
	for i := range numbers {
		numbers[i] = floatAt(code[i*floatBytes:])
	}
	return numbers
}

func (e *Evaluator) bestText(subject Code, table *fuzzy.Shape) (best float64, known bool) {
	defer e.dropText(len(e.text))
	outcome := e.testSubject(subject, func(candidate subjectValue) outcome {
		v, ok := e.readSubject(candidate, value.AsText)
		if !ok {
			return unknown
		}
		best = max(best, table.TextDegree(v.Text))
		return outcomeOf(best == 1)
	})
	return best, outcome != unknown
}
