// Package chance computes the probabilities of readings with a normal error.
package chance

import "math"

// NormalBelow returns the probability that a normal value with sd > 0 is at
// most x. A tiny result keeps its precision; for the upper tail, swap mean and x.
func NormalBelow(mean, sd, x float64) float64 {
	z := (x - mean) / sd
	if math.IsInf(z, 0) {
		z = (x/2 - mean/2) / sd * 2 // The difference alone may have overflowed.
	}
	return standardBelow(z)
}

func standardBelow(z float64) float64 { return math.Erfc(-z/math.Sqrt2) / 2 }

func density(z float64) float64 { return math.Exp(-z*z/2) / (math.Sqrt2 * math.SqrtPi) }

// NormalQuantile returns the z that a standard normal value stays below with
// probability p. It is infinite for a p below 1e-300 or from 1 up.
func NormalQuantile(p float64) float64 {
	switch {
	case p > 0.5:
		return -NormalQuantile(1 - p)
	case p > 0.01:
		return math.Sqrt2 * math.Erfinv(2*p-1)
	case p < 1e-300:
		return math.Inf(-1)
	}
	// Erfinv cannot see a small p beside the 1. Newton's method on the logarithm
	// can, and starts from the tail's asymptote.
	square := -2 * math.Log(p)
	z := -math.Sqrt(square - math.Log(2*math.Pi*square))
	for range 4 {
		below := standardBelow(z)
		z -= math.Log(below/p) * below / density(z)
	}
	return z
}
