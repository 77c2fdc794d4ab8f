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
		c.code = pack.AppendFloat(c.code, number)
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
	id, found := c.catalog.terms.list.find(name)
	if !found {
		panic("eval: the term " + name + " was not checked")
	}
	c.catalog.terms.uses[id]++
	c.code, c.claims = pack.AppendUint(c.code, id), pack.AppendUint(c.claims, id<<claimShift|termClaim)
}

// graded returns the degree of the subject's best value, unless it is unknown.
func (e *Evaluator) graded(code Code) (float64, bool) {
	subject, hedges := code.Chunk(), int(int8(code.Byte()))
	var shape *fuzzy.Shape
	switch code.Byte() {
	case termShape:
		shape = e.view.terms.shapes[code.Uint()]
	case sharedShape:
		shape = e.view.shared.Value(code.Uint()).shape
	default:
		kind := fuzzy.Kind(code.Byte())
		var numbers [maxPackedNumbers]float64
		count := 0
		for ; code != ""; count++ {
			numbers[count] = code.Float()
		}
		shape = &fuzzy.Shape{Kind: kind, Numbers: numbers[:count]}
	}
	reading := value.AsNumber
	if shape.Kind == fuzzy.Table {
		reading = value.AsText
	}
	best, textLength := 0.0, len(e.text)
	outcome := e.testSubject(subject, func(candidate subjectValue) outcome {
		v, ok := e.readSubject(candidate, reading)
		switch {
		case !ok:
			return unknown
		case reading == value.AsText:
			best = max(best, shape.TextDegree(v.Text))
		default:
			best = max(best, shape.Degree(v.Number.Float))
		}
		return outcomeOf(best == 1)
	})
	e.dropText(textLength)
	return fuzzy.Hedge(best, hedges), outcome != unknown
}
