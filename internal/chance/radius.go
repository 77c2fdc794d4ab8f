package chance

import "math"

// All lengths below are in sds.
const (
	// An error is longer than reach with a probability under 1e-12.
	reach = 7.5
	// From this radius up, the circle's rim is smooth enough for strips.
	wideRadius = 8.5
	stripWidth = 0.75
)

// stripWeights holds the trapezoid rule for a normal error, folded at 0. On so
// smooth a function that rule converges faster than any power of its step.
var stripWeights = func() (weights [10]float64) {
	for i := range weights {
		weights[i] = 2 * stripWidth * density(float64(i)*stripWidth)
	}
	weights[0] /= 2
	return weights
}()

// WithinRadius returns the probability that a point lies within radius of a
// centre, if it was seen at distance from it, with a normal error of sd > 0 on
// each axis of a plane. That is 1 minus Marcum's Q₁, to within 1e-9.
func WithinRadius(distance, sd, radius float64) float64 {
	depth := (radius - distance) / sd // Subtracting first keeps a small depth exact.
	switch {
	case radius <= 0 || depth < -reach:
		return 0
	case depth > reach:
		return 1
	case radius/sd >= wideRadius:
		return min(byStrips(depth, radius/sd), 1)
	}
	return min(bySeries(distance/sd, radius/sd), 1)
}

// byStrips integrates over the error across the line to the centre. In each
// strip, the error along that line must not carry the point past the near rim;
// the far rim is out of reach.
func byStrips(depth, radius float64) float64 {
	sum := 0.0
	for i, weight := range stripWeights[:] {
		across := float64(i) * stripWidth
		square := across * across
		sum += weight * standardBelow(depth-square/(radius+math.Sqrt(radius*radius-square)))
	}
	return sum
}

// bySeries uses that the result is the probability that one Poisson count, with
// mean radius²/2, exceeds another, with mean distance²/2. It takes at most
// about 100 terms, all positive.
func bySeries(distance, radius float64) float64 {
	mean, otherMean := radius*radius/2, distance*distance/2
	exactly, otherExactly := math.Exp(-mean), math.Exp(-otherMean)
	sum, otherLess := 0.0, 0.0
	for count := 1.0; count <= mean || exactly > 1e-13; count++ {
		inverse := 1 / count
		otherLess += otherExactly
		otherExactly *= otherMean * inverse
		exactly *= mean * inverse
		sum += exactly * otherLess
	}
	return sum
}
