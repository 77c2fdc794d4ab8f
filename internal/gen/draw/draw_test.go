package draw

import (
	"math"
	"slices"
	"testing"

	"github.com/hark/hark/internal/geo"
)

func TestPortableFunctionsAgreeWithTheLibrary(t *testing.T) {
	s := New(1, 0)
	near := func(name string, got, want, slack float64) {
		t.Helper()
		if got != want && !(math.Abs(got-want) <= slack+1e-12*math.Abs(want)) {
			t.Fatalf("%s gave %v, want %v", name, got, want)
		}
	}
	for range 20_000 {
		x, base, whole := s.Uniform(-700, 700), s.Uniform(0, 50), float64(s.Whole(-70, 70))
		near("exp", exp(x), math.Exp(x), 0)
		near("log", log(math.Exp(x)), x, 1e-15)
		near("cosine", cosine(x), math.Cos(2*math.Pi*x), 1e-11)
		near("Power", Power(base, x/100), math.Pow(base, x/100), 0)
		near("Power", Power(-base, whole), math.Pow(-base, whole), 0)
		p, q := geo.Point{Lat: s.Uniform(-90, 90), Lon: s.Uniform(-180, 180)}, geo.Point{Lat: s.Uniform(-90, 90), Lon: s.Uniform(-180, 180)}
		near("Distance", Distance(p, q), geo.Distance(p, q), 1e-3)
	}
	near("Power", Power(0, 0.5), 0, 0)
	near("Power", Power(10, 400), math.Inf(1), 0)
}

// Each sample must pass the Kolmogorov-Smirnov test against its law.
func TestDistributionsFollowTheirLaws(t *testing.T) {
	s := New(2, 0)
	bell := func(z float64) float64 { return (1 + math.Erf(z/math.Sqrt2)) / 2 }
	for _, law := range []struct {
		name  string
		draw  func() float64
		below func(float64) float64
	}{
		{"uniform", func() float64 { return s.Uniform(2, 6) }, func(x float64) float64 { return (x - 2) / 4 }},
		{"normal", func() float64 { return s.Normal(10, 3) }, func(x float64) float64 { return bell((x - 10) / 3) }},
		{"lognormal", func() float64 { return s.LogNormal(90, 0.5) }, func(x float64) float64 { return bell(math.Log(x/90) / 0.5) }},
		{"exponential", func() float64 { return s.Exponential(4) }, func(x float64) float64 { return 1 - math.Exp(-x/4) }},
	} {
		sample := make([]float64, 50_000)
		for i := range sample {
			sample[i] = law.draw()
		}
		slices.Sort(sample)
		for i, x := range sample {
			if gap := math.Abs(law.below(x) - float64(i)/float64(len(sample))); gap > 0.009 {
				t.Fatalf("%s is off by %.4f at %v", law.name, gap, x)
			}
		}
	}
}

func TestWeights(t *testing.T) {
	s := New(3, 0)
	for _, c := range []struct {
		weights Weights
		shares  []float64
	}{
		{Weighted(0, 3, 0, 1, 0), []float64{0, 0.75, 0, 0.25, 0}},
		{Zipf(3, 1, 1), []float64{6.0 / 11, 3.0 / 11, 2.0 / 11}},
		{Zipf(2, 2, 2), []float64{9.0 / 13, 4.0 / 13}},
	} {
		const draws = 50_000
		got := make([]float64, len(c.shares))
		for range draws {
			got[c.weights.Draw(s)] += 1.0 / draws
		}
		if !slices.EqualFunc(got, c.shares, func(a, b float64) bool { return math.Abs(a-b) <= 0.04*b }) {
			t.Errorf("got the shares %.3f, want %.3f", got, c.shares)
		}
	}
}

// A change here changes the output of every script.
func TestEveryMachineDrawsTheSameBits(t *testing.T) {
	s, digest := New(4, 0), uint64(0)
	clouds, ranks := NewClusters(s, 3, 2), Zipf(100, 1.3, 1)
	for range 20_000 {
		point := clouds.AppendPoint(nil, s, 0.1)
		for _, x := range append(point, s.Uniform(3, 7), s.LogNormal(5, 2), s.Exponential(3), ranks[ranks.Draw(s)],
			Drift(1, 3, s.Fraction()), Distance(geo.Point{Lat: point[0], Lon: point[1]}, geo.Point{Lat: 45, Lon: 7})) {
			digest = digest*1099511628211 + math.Float64bits(x)
		}
	}
	if want := uint64(0xef984963efa41b77); digest != want {
		t.Errorf("the digest is %#x, want %#x", digest, want)
	}
}
