package eval

import (
	"math"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/chance"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// A Quantile is the number that a normal or uniform value stays below with some
// probability. No query spells it; the index uses it in place of a chance.
type Quantile struct {
	*lang.Chance
	Probability float64
}

func (c *Compiler) chance(n *lang.Chance) {
	if n.Kind == lang.Odds {
		field, outer := n.Arguments[0].(*lang.Field), c.within
		c.field(opOdds, field)
		c.within, n.OutcomeIDs = field.ID, nil
		for _, outcome := range n.Outcomes {
			id := c.acquire(&lang.Field{Path: event.Path{{Key: outcome}}})
			c.code, n.OutcomeIDs = pack.AppendUint(c.code, id), append(n.OutcomeIDs, id)
		}
		c.within = outer
		return
	}
	c.emit(opChance, byte(n.Kind))
	c.expressions(n.Arguments...)
	for _, limit := range n.Limits {
		c.emit(byte(limit.Comparison))
		c.expressions(limit.Operand)
	}
}

// An uncertain value lies around first by second, or for lang.Uniform between the two.
type uncertain struct {
	kind          lang.Uncertainty
	first, second float64
}

func (e *Evaluator) uncertain(kind lang.Uncertainty, code *Code) (u uncertain, ok bool) {
	first, second := code.Chunk(), code.Chunk()
	if u.kind = kind; kind == lang.Blur {
		u.first, ok = e.distance(first, code.Chunk())
	} else {
		u.first, ok = e.number(first)
	}
	if ok {
		u.second, ok = e.number(second)
	}
	return u, ok && builtin.Finite(u.first) && builtin.Finite(u.second) && u.spread() >= 0
}

// spread is 0 for an exact value. Halves keep the width from overflowing.
func (u uncertain) spread() float64 {
	if u.kind == lang.Uniform {
		return u.second/2 - u.first/2
	}
	return u.second
}

// below is the probability of being less than x, for a value that is not exact.
func (u uncertain) below(x float64) float64 {
	switch u.kind {
	case lang.Uniform:
		return min(1, max(0, (x/2-u.first/2)/u.spread()))
	case lang.Blur:
		return chance.WithinRadius(u.first, u.second, max(0, x))
	}
	return chance.NormalBelow(u.first, u.second, x)
}

func (e *Evaluator) chance(code Code) (float64, bool) {
	u, ok := e.uncertain(lang.Uncertainty(code.Byte()), &code)
	from, to := 0.0, 1.0
	for ok && code != "" {
		comparison := lang.Comparison(code.Byte())
		var limit float64
		switch limit, ok = e.number(code.Chunk()); {
		case !ok:
		case u.spread() == 0:
			if !comparison.Passes(value.Number{Float: u.first}.Compare(value.Number{Float: limit})) {
				to = 0
			}
		case comparison&lang.Greater != 0:
			from = u.below(limit)
		default:
			to = u.below(limit)
		}
	}
	return max(0, to-from), ok
}

// quantile may be infinite.
func (e *Evaluator) quantile(code Code) (float64, bool) {
	kind, probability := lang.Uncertainty(code.Byte()), readFloat(&code)
	u, ok := e.uncertain(kind, &code)
	switch {
	case u.spread() == 0:
		return u.first, ok
	case kind == lang.Uniform:
		return u.first*(1-probability) + u.second*probability, ok
	}
	return math.FMA(u.second, chance.NormalQuantile(probability), u.first), ok
}

// odds sums outcomes of one object. One that is missing counts 0, and one that
// is negative or no number makes the sum unknown.
func (e *Evaluator) odds(code Code) (sum float64, ok bool) {
	field, scope := e.locate(code.Uint())
	mark := e.Document.Mark()
	defer e.Document.Rewind(mark)
	if values := e.Document.Values(field, scope); len(values) != 1 || values[0].Kind != value.KindObject {
		return 0, false
	}
	object := e.Document.Elements(field, scope)[0]
	for code != "" {
		if values := e.Document.Values(code.Uint(), object); len(values) > 0 {
			odds, ok := only(values, value.AsNumber)
			if !ok || odds.Number.Float < 0 {
				return 0, false
			}
			sum += odds.Number.Float
		}
	}
	return min(1, sum), true
}
