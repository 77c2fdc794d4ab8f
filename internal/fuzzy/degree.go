package fuzzy

import (
	"math"
	"sort"
)

// Degree returns how well a number fits. It is 0 for NaN and for a Table.
func (s *Shape) Degree(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	n := s.Numbers
	switch s.Kind {
	case Triangle:
		return trapezoid(x, n[0], n[1], n[1], n[2])
	case Trapezoid:
		return trapezoid(x, n[0], n[1], n[2], n[3])
	case Rising:
		return trapezoid(x, n[0], n[1], math.Inf(1), math.Inf(1))
	case Falling:
		return trapezoid(x, math.Inf(-1), math.Inf(-1), n[0], n[1])
	case Gaussian:
		z := (x - n[0]) / n[1]
		if math.IsInf(z, 0) {
			z = (x/2 - n[0]/2) / n[1] * 2 // The difference alone may have overflowed.
		}
		return math.Exp(-z * z / 2)
	case Curve:
		return curve(x, n)
	}
	return 0
}

func trapezoid(x, a, b, c, d float64) float64 {
	switch {
	case x < b:
		if x <= a {
			return 0
		}
		return share(x, a, b)
	case x <= c:
		return 1
	case x < d:
		return share(x, d, c)
	}
	return 0
}

func curve(x float64, pairs []float64) float64 {
	count := len(pairs) / 2
	next := sort.Search(count, func(i int) bool { return pairs[2*i] > x })
	switch next {
	case 0:
		return pairs[1]
	case count:
		return pairs[len(pairs)-1]
	}
	x0, y0, x1, y1 := pairs[2*next-2], pairs[2*next-1], pairs[2*next], pairs[2*next+1]
	return min(max(y0+share(x, x0, x1)*(y1-y0), min(y0, y1)), max(y0, y1))
}

// share returns how far x has come on the way between two different numbers.
func share(x, from, to float64) float64 {
	if span := to - from; math.Abs(span) <= math.MaxFloat64 {
		return (x - from) / span
	}
	return (x/2 - from/2) / (to/2 - from/2)
}

// TextDegree returns the degree that a Table lists for a text, or else 0.
func (s *Shape) TextDegree(text []byte) float64 {
	at := sort.Search(len(s.Texts), func(i int) bool { return s.Texts[i] >= string(text) })
	if at < len(s.Texts) && s.Texts[at] == string(text) {
		return s.Numbers[at]
	}
	return 0
}

// After this many squares or roots, no float from 0 to 1 changes any more.
const effectiveHedges = 70

// Hedge squares a degree for each VERY, and takes its root for each SOMEWHAT.
// hedges is the count of the first minus that of the second.
func Hedge(degree float64, hedges int) float64 {
	for range min(hedges, effectiveHedges) {
		degree *= degree
	}
	for range min(-hedges, effectiveHedges) {
		degree = math.Sqrt(degree)
	}
	return degree
}

// Unhedge is the inverse of Hedge. Threshold, AtLeast and AtMost together leave
// room for the rounding of both.
func Unhedge(degree float64, hedges int) float64 { return Hedge(degree, -hedges) }

const (
	// steps is how many rounded degrees lie above 0.
	steps = 1e6
	// half is the part of a step that rounds up. It is a little under 0.5, as a
	// decimal half is often just below that in binary.
	half = 0.5 - 1e-6
	// thresholdRoom is a part of a step that dwarfs the rounding of floats.
	thresholdRoom = 1e-3
)

// Round rounds a degree to 6 decimals, half up.
func Round(degree float64) float64 { return math.Floor(degree*steps+(1-half)) / steps }

// Threshold returns a number above 0 that every degree reaches which, once
// rounded, is above 0 and at least cut.
func Threshold(cut float64) float64 {
	step := max(1, math.Ceil(cut*steps-thresholdRoom))
	return (step - 1 + half - thresholdRoom) / steps
}
