// Package draw holds the seeded distributions of workload scripts, benchmarks and experiments.
//
// A seed gives the same bits on every machine. So nothing here calls math.Exp, math.Log or their
// like, whose last digit depends on the processor, and each product that meets a sum is wrapped in
// float64(), which keeps the compiler from fusing the two.
package draw

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A Source is one stream of random numbers. It is not safe for concurrent use.
type Source struct{ random *rand.Rand }

// New returns one of a seed's independent streams.
func New(seed, stream uint64) Source { return Source{rand.New(rand.NewPCG(seed, stream))} }

// Bits draws 64 of them.
func (s Source) Bits() uint64 { return s.random.Uint64() }

// Fraction draws from 0 up to 1.
func (s Source) Fraction() float64 { return float64(s.random.Float64()) }

// Below draws a whole number from 0 to count-1.
func (s Source) Below(count int) int { return s.random.IntN(count) }

// Whole draws a whole number from low to high, ends included.
func (s Source) Whole(low, high int) int { return low + s.Below(high-low+1) }

// Happens is true with the probability.
func (s Source) Happens(probability float64) bool { return s.Fraction() < probability }

// Uniform draws from low up to high.
func (s Source) Uniform(low, high float64) float64 { return low + float64(s.Fraction()*(high-low)) }

// Normal draws from a bell curve, by Marsaglia's polar method.
func (s Source) Normal(mean, deviation float64) float64 {
	for {
		x, y := s.Uniform(-1, 1), s.Uniform(-1, 1)
		if square := float64(x*x) + float64(y*y); square > 0 && square < 1 {
			return mean + float64(deviation*x*math.Sqrt(-2*log(square)/square))
		}
	}
}

// LogNormal draws a number whose logarithm is normal, with spread as its deviation.
func (s Source) LogNormal(median, spread float64) float64 {
	return float64(median * exp(s.Normal(0, spread)))
}

// Exponential draws the gap between two arrivals that are independent.
func (s Source) Exponential(mean float64) float64 { return float64(-mean * log(1-s.Fraction())) }

// Weights are the running totals of the weights of some choices.
type Weights []float64

// Weighted takes weights of which none is negative, and one at least is above 0.
func Weighted(weights ...float64) Weights {
	totals := slices.Clone(weights)
	for i := 1; i < len(totals); i++ {
		totals[i] += totals[i-1]
	}
	return totals
}

// Zipf gives choice n of count the weight 1/(n+offset)^exponent. A larger offset flattens the head.
func Zipf(count int, exponent, offset float64) Weights {
	totals, total := make(Weights, count), 0.0
	for n := range totals {
		total += 1 / Power(offset+float64(n), exponent)
		totals[n] = total
	}
	return totals
}

// Draw returns a choice, from 0.
func (w Weights) Draw(s Source) int {
	// A point just past the drawn one never falls on a choice that weighs 0.
	choice, _ := slices.BinarySearch(w, math.Nextafter(s.Uniform(0, w[len(w)-1]), math.Inf(1)))
	return min(choice, len(w)-1)
}

// Clusters are normal clouds of equal weight, whose centres lie well inside the unit cube.
type Clusters struct {
	centres    []float64
	dimensions int
}

// NewClusters draws the centres.
func NewClusters(s Source, count, dimensions int) Clusters {
	centres := make([]float64, count*dimensions)
	for i := range centres {
		centres[i] = s.Uniform(0.15, 0.85)
	}
	return Clusters{centres, dimensions}
}

// AppendPoint appends the coordinates of a point of one of the clouds.
func (c Clusters) AppendPoint(points []float64, s Source, deviation float64) []float64 {
	for _, centre := range c.centres[s.Below(len(c.centres)/c.dimensions)*c.dimensions:][:c.dimensions] {
		points = append(points, s.Normal(centre, deviation))
	}
	return points
}

// Drift is a mean that swings round a centre, and starts at centre+reach. Two that are
// a quarter of a turn apart go round a circle.
func Drift(centre, reach, turns float64) float64 { return centre + float64(reach*cosine(turns)) }
