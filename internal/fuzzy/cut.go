package fuzzy

import (
	"math"
	"slices"
)

// An Interval includes its ends, which may be infinite.
type Interval struct{ Low, High float64 }

const (
	maxIntervals = 4
	// slack is far more than the relative error of any calculation here.
	slack = 1e-13
	// Below faint, a bell's degree loses precision; at bellEnd sds it is 0.
	faint, bellEnd = 1e-300, 39
)

var everything = Interval{math.Inf(-1), math.Inf(1)}

// AtLeast appends at most 4 intervals, in rising order, that cover every x with
// Degree(x) >= degree. They may cover a little more. It is not for a Table.
func (s *Shape) AtLeast(degree float64, into []Interval) []Interval {
	degree *= 1 - slack
	switch {
	case degree <= 0:
		return append(into, everything)
	case degree > 1:
		return into
	case s.Kind != Gaussian:
		return s.cutLines(1, degree, into)
	}
	sds := float64(bellEnd)
	if degree >= faint {
		sds = math.Sqrt(-2 * math.Log(degree))
	}
	mean, reach := s.Numbers[0], sds*(1+slack)*s.Numbers[1]
	return append(into, Interval{below(mean - reach), above(mean + reach)})
}

// AtMost is like AtLeast, for every x with Degree(x) <= degree.
func (s *Shape) AtMost(degree float64, into []Interval) []Interval {
	degree *= 1 + slack
	switch {
	case degree >= 1:
		return append(into, everything)
	case degree < 0:
		return into
	case s.Kind != Gaussian:
		return s.cutLines(-1, degree, into)
	}
	sds := math.Sqrt(-2 * math.Log(max(degree, faint)))
	mean, reach := s.Numbers[0], min(sds*(1-slack)*s.Numbers[1], math.MaxFloat64)
	found := cover{into, len(into)}
	found = found.with(everything.Low, above(mean-reach))
	found = found.with(below(mean+reach), everything.High)
	return found.intervals
}

func below(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }
func above(x float64) float64 { return math.Nextafter(x, math.Inf(1)) }

// corners returns a shape of straight lines as the pairs of a Curve.
func (s *Shape) corners(room []float64) []float64 {
	n := s.Numbers
	switch s.Kind {
	case Triangle:
		return append(room, n[0], 0, n[1], 1, n[2], 0)
	case Trapezoid:
		return append(room, n[0], 0, n[1], 1, n[2], 1, n[3], 0)
	case Rising:
		return append(room, n[0], 0, n[1], 1)
	case Falling:
		return append(room, n[0], 1, n[1], 0)
	}
	return n
}

// cutLines covers every x with sign × Degree(x) >= sign × degree.
func (s *Shape) cutLines(sign, degree float64, into []Interval) []Interval {
	var room [8]float64
	pairs := s.corners(room[:0])
	passes := func(y float64) bool { return sign*y >= sign*degree }
	found := cover{into, len(into)}
	if passes(pairs[1]) {
		found = found.with(everything.Low, pairs[0])
	}
	for ; len(pairs) > 2; pairs = pairs[2:] {
		x0, y0, x1, y1 := pairs[0], pairs[1], pairs[2], pairs[3]
		if !passes(y0) && !passes(y1) {
			continue
		}
		low, high := x0, x1
		if passes(y0) != passes(y1) {
			part := min(max(share(degree-sign*slack, y0, y1), 0), 1)
			x := min(max(x0*(1-part)+x1*part, x0), x1)
			margin := max(math.Abs(x0), math.Abs(x1))*0x1p-49 + 2*math.SmallestNonzeroFloat64
			if passes(y0) {
				high = min(x+margin, x1)
			} else {
				low = max(x-margin, x0)
			}
		}
		found = found.with(low, high)
	}
	if passes(pairs[1]) {
		found = found.with(pairs[0], everything.High)
	}
	return found.intervals
}

// A cover gathers rising intervals after those that its caller already had.
type cover struct {
	intervals []Interval
	start     int
}

func (c cover) with(low, high float64) cover {
	own := c.intervals[c.start:]
	last := len(own) - 1
	if last >= 0 && low <= own[last].High {
		own[last].High = high
		return c
	}
	if len(own) == maxIntervals {
		// Closing the narrowest gap adds the least.
		narrowest, width := last, low-own[last].High
		for i := range last {
			if gap := own[i+1].Low - own[i].High; gap < width {
				narrowest, width = i, gap
			}
		}
		if narrowest == last {
			own[last].High = high
			return c
		}
		own[narrowest+1].Low = own[narrowest].Low
		c.intervals = slices.Delete(c.intervals, c.start+narrowest, c.start+narrowest+1)
	}
	c.intervals = append(c.intervals, Interval{low, high})
	return c
}
