// Package vector measures vectors. The evaluator and the rankers share it, so
// that they agree to the last bit.
package vector

import "math"

// Each product is converted, which keeps a processor from fusing it with the sum
// in one place and not in another.

// Norm returns a vector's length. It is not finite, or 0, where the squares overflow or vanish.
func Norm(vector []float64) float64 {
	var squares float64
	for _, n := range vector {
		squares += float64(n * n)
	}
	if squares < 0x1p-1000 {
		return 0 // Too few digits are left to give a direction.
	}
	return math.Sqrt(squares)
}

// Euclidean returns the distance between vectors of one length.
func Euclidean(u, v []float64) float64 {
	var sum float64
	for i, n := range v[:len(u)] {
		sum += float64((u[i] - n) * (u[i] - n))
	}
	return math.Sqrt(sum)
}

// Cosine takes vectors of one length, and the product of their norms. It returns
// false if one has no direction.
func Cosine(u, v []float64, norms float64) (float64, bool) {
	var sum float64
	for i, n := range v[:len(u)] {
		sum += float64(u[i] * n)
	}
	// Rounding can carry the quotient just past its limits.
	cosine := max(-1, min(1, sum/norms))
	return cosine, norms > 0 && norms <= math.MaxFloat64 && !math.IsNaN(cosine)
}
