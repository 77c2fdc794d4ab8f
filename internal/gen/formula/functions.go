package formula

import (
	"math"
	"strings"

	"github.com/hark/hark/internal/gen/draw"
)

const many = math.MaxInt

type function struct {
	form         string
	fewest, most int
	build        func(*Tables, []operand) Formula
}

// plain is for a function that prepares nothing. It decides which arguments are drawn, and when.
func plain[T any](form string, fewest, most int, body func(*State, []operand) T) function {
	return function{form, fewest, most, func(_ *Tables, arguments []operand) Formula {
		return func(s *State) Value { return body(s, arguments) }
	}}
}

func ofNumber(apply func(float64) float64) function {
	return plain("x", 1, 1, func(s *State, a []operand) float64 { return apply(a[0].number(s)) })
}

func folding(apply func(a, b float64) float64) function {
	return plain("a, b, …", 2, many, func(s *State, a []operand) float64 {
		result := a[0].number(s)
		for _, next := range a[1:] {
			result = apply(result, next.number(s))
		}
		return result
	})
}

var functions = map[string]function{
	"uniform": plain("low, high", 2, 2, func(s *State, a []operand) float64 {
		low := a[0].number(s)
		return s.Source.Uniform(low, a[1].atLeast(s, low))
	}),
	"integer": plain("low, high", 2, 2, func(s *State, a []operand) float64 {
		low := a[0].whole(s, -maxWhole, maxWhole)
		return float64(s.Source.Whole(low, a[1].whole(s, float64(low), maxWhole)))
	}),
	"normal": plain("mean, sd", 2, 2, func(s *State, a []operand) float64 {
		return s.Source.Normal(a[0].number(s), a[1].atLeast(s, 0))
	}),
	"lognormal": plain("median, sigma", 2, 2, func(s *State, a []operand) float64 {
		return s.Source.LogNormal(a[0].positive(s), a[1].atLeast(s, 0))
	}),
	"exponential": plain("mean", 1, 1, func(s *State, a []operand) float64 { return s.Source.Exponential(a[0].positive(s)) }),
	"chance":      plain("probability", 1, 1, func(s *State, a []operand) bool { return s.Source.Happens(a[0].between(s, 0, 1)) }),
	"zipf":        {"count [, exponent [, offset]]", 1, 3, zipf},
	"clusters":    {"count, dimensions, sd", 3, 3, clusters},
	"drift":       plain("centre, reach, period [, lag]", 3, 4, drift),
	"choice":      plain("a, b, …", 1, many, func(s *State, a []operand) Value { return a[s.Source.Below(len(a))].formula(s) }),
	"weighted":    {"weight, value, weight, value, …", 2, many, weighted},
	"pick":        plain("list [, 'key of the weights']", 1, 2, pick),

	"round": plain("x [, step]", 1, 2, round),
	"floor": ofNumber(math.Floor),
	"abs":   ofNumber(math.Abs),
	"sqrt":  ofNumber(math.Sqrt),
	"pow":   plain("base, exponent", 2, 2, func(s *State, a []operand) float64 { return draw.Power(a[0].number(s), a[1].number(s)) }),
	"min":   folding(math.Min),
	"max":   folding(math.Max),
	"clamp": plain("x, low, high", 3, 3, func(s *State, a []operand) float64 {
		x, low := a[0].number(s), a[1].number(s)
		return max(low, min(x, a[2].atLeast(s, low)))
	}),
	"if": plain("condition, then [, else]", 2, 3, func(s *State, a []operand) Value {
		if a[0].truth(s) {
			return a[1].formula(s)
		} else if len(a) == 3 {
			return a[2].formula(s)
		}
		return nil
	}),
	"repeat": plain("count, value", 2, 2, repeat),
	"join":   plain("list, 'between'", 2, 2, join),
	"quote": plain("value", 1, 1, func(s *State, a []operand) string {
		return "'" + strings.ReplaceAll(string(s.AppendText(nil, a[0].formula(s), a[0].offset)), "'", "''") + "'"
	}),
	"distance": plain("place, place", 2, 2, func(s *State, a []operand) float64 {
		return draw.Distance(pointOf(a[0].formula(s), a[0].offset), pointOf(a[1].formula(s), a[1].offset))
	}),
	"nearest": plain("list of places, place", 2, 2, nearest),
}

func drift(s *State, a []operand) float64 {
	centre, reach, turns := a[0].number(s), a[1].number(s), float64(s.Number-1)/a[2].positive(s)
	if len(a) == 4 {
		turns -= a[3].number(s)
	}
	return draw.Drift(centre, reach, turns)
}

// Choose draws a choice by weights that are not negative. It fails at offset if all are 0.
func (s *State) Choose(weights []float64, offset int) int {
	totals := draw.Weighted(weights...)
	if checkFinite(totals[len(totals)-1], offset) == 0 {
		Fail(offset, "all the weights are 0")
	}
	return totals.Draw(s.Source)
}

func weighted(_ *Tables, a []operand) Formula {
	if len(a)%2 == 1 {
		Fail(a[len(a)-1].offset, "this weight has no value after it")
	}
	return func(s *State) Value {
		weights := make([]float64, len(a)/2)
		for i := range weights {
			weights[i] = a[2*i].atLeast(s, 0)
		}
		return a[2*s.Choose(weights, a[0].offset)+1].formula(s)
	}
}

func pick(s *State, a []operand) Value {
	list := filled(a[0].list(s), a[0].offset)
	if len(a) == 1 {
		return list[s.Source.Below(len(list))]
	}
	key, weights := a[1].text(s), make([]float64, len(list))
	for i, row := range list {
		weights[i] = operand{formula: Constant(memberOf(row, key, a[1].offset)), offset: a[1].offset}.atLeast(s, 0)
	}
	return list[s.Choose(weights, a[1].offset)]
}

func round(s *State, a []operand) float64 {
	x, step := a[0].number(s), 1.0
	if len(a) == 2 {
		step = a[1].positive(s)
	}
	// 3 × 0.1 is not 0.3, and 3 / 10 is.
	if parts := math.Round(1 / step); step < 1 && 1/parts == step {
		return math.Round(x*parts) / parts
	}
	return math.Round(x/step) * step
}

func repeat(s *State, a []operand) []Value {
	const bytesOfElement = 16
	count := a[0].whole(s, 0, MaxWork)
	s.spend(a[0].offset, count*bytesOfElement)
	list := make([]Value, count)
	for i := range list {
		list[i] = a[1].formula(s)
	}
	return list
}

func join(s *State, a []operand) string {
	var joined []byte
	list, between := a[0].list(s), a[1].text(s)
	for i, value := range list {
		if i > 0 {
			joined = s.AppendText(joined, between, a[1].offset)
		}
		joined = s.AppendText(joined, value, a[0].offset)
	}
	return string(joined)
}

func nearest(s *State, a []operand) (best Value) {
	places, from, least := filled(a[0].list(s), a[0].offset), pointOf(a[1].formula(s), a[1].offset), math.Inf(1)
	for _, place := range places {
		if metres := draw.Distance(from, pointOf(place, a[0].offset)); metres < least {
			best, least = place, metres
		}
	}
	return best
}
