package chance

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestNormalBelow(t *testing.T) {
	for _, c := range []struct{ mean, sd, x, want float64 }{
		{30, 2, 30, 0.5},
		{30, 2, 32, 0.8413447460685429},
		{0, 1, -10, 7.619853024160527e-24},
		{-1e308, 1e308, 1e308, 0.9772498680518208},
		{0, 5e-324, 1, 1},
		{0, 1, math.Inf(-1), 0},
	} {
		if got := NormalBelow(c.mean, c.sd, c.x); !near(got, c.want, 1e-12*c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance }

func TestNormalQuantile(t *testing.T) {
	for p := 0.99; p > 1e-300; p *= 0.9 {
		if got := NormalBelow(0, 1, NormalQuantile(p)); !near(got, p, 1e-12*p) {
			t.Fatalf("the quantile of %v has %v below it", p, got)
		}
	}
	if got := NormalQuantile(0.975); !near(got, 1.959963984540054, 1e-14) {
		t.Errorf("the quantile of 0.975 is %v", got)
	}
	if !math.IsInf(NormalQuantile(0), -1) || !math.IsInf(NormalQuantile(1), 1) {
		t.Error("the quantiles of 0 and 1 are not infinite")
	}
}

// byRays integrates over the error's direction, with the exact probability that
// its length ends on the chord which that ray cuts from the circle.
func byRays(distance, radius float64) float64 {
	const rays = 20_000
	sum := 0.0
	for i := range rays {
		// The substitution crowds the rays at both ends, where chords change fastest.
		turn := (float64(i) + 0.5) / rays * math.Pi
		part, weight := (1-math.Cos(turn))/2, math.Sin(turn)*math.Pi/2/rays
		span := math.Pi / 2
		if distance > radius {
			span = math.Asin(radius / distance)
		}
		sin, cos := math.Sincos(part * span)
		middle := distance * cos
		halfChord := math.Sqrt(max(0, (radius-distance*sin)*(radius+distance*sin)))
		entry, exit := middle-halfChord, middle+halfChord
		first, second := math.Exp(-entry*entry/2), math.Exp(-exit*exit/2)
		if distance > radius {
			sum += weight * span * (first - second)
		} else {
			sum += weight * span * (2 - first - second) // The ray and its opposite.
		}
	}
	// The midpoint rule's own leading error, from the weight's slope at the ends.
	return sum / math.Pi * math.Sin(math.Pi/2/rays) / (math.Pi / 2 / rays)
}

func TestWithinRadiusAgreesWithIntegration(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	worst := 0.0
	for i := range 240 {
		radius := []float64{random.Float64() * 12, wideRadius + random.NormFloat64()/100, math.Pow(10, random.Float64()*6-3)}[i%3]
		distance := math.Abs(radius + random.Float64()*16 - 8)
		got, want := WithinRadius(distance*3, 3, radius*3), byRays(distance, radius)
		if !near(got, want, 1e-9) {
			t.Errorf("distance %v, radius %v: %v, want %v", distance, radius, got, want)
		}
		worst = max(worst, math.Abs(got-want))
	}
	t.Log("largest difference:", worst)
}

func TestWithinRadiusAtTheExtremes(t *testing.T) {
	for _, c := range []struct{ distance, sd, radius, want float64 }{
		{0, 100, 100, 1 - math.Exp(-0.5)},
		{0, 1, 0, 0},
		{0, 1, -1, 0},
		{5, 1, math.Inf(1), 1},
		{5, 1e300, 5, 0},
		{5, 5e-324, 5, 0.5},
		// So wide a rim is nearly straight: it bends away by half an sd over the radius.
		{1e6, 1, 1e6 + 1, standardBelow(1 - 0.5e-6)},
		{1e9, 1, 1e9 - 2, standardBelow(-2 - 0.5e-9)},
	} {
		if got := WithinRadius(c.distance, c.sd, c.radius); !near(got, c.want, 1e-11) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAgreesWithMonteCarlo(t *testing.T) {
	const draws = 200_000
	random := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct{ distance, sd, radius float64 }{{0, 10, 15}, {120, 50, 100}, {80, 10, 84}, {90, 10, 86}, {5000, 3, 5002}} {
		var within, below float64
		for range draws {
			x := c.distance + c.sd*random.NormFloat64()
			if x <= c.radius {
				below++
			}
			if math.Hypot(x, c.sd*random.NormFloat64()) < c.radius {
				within++
			}
		}
		tolerance := 4 * 0.5 / math.Sqrt(draws)
		if got := WithinRadius(c.distance, c.sd, c.radius); !near(got, within/draws, tolerance) {
			t.Errorf("%+v: within %v, drawn %v", c, got, within/draws)
		}
		if got := NormalBelow(c.distance, c.sd, c.radius); !near(got, below/draws, tolerance) {
			t.Errorf("%+v: below %v, drawn %v", c, got, below/draws)
		}
	}
}

func BenchmarkWithinRadius(b *testing.B) {
	for _, radius := range []float64{1, 8, 1e6} {
		b.Run(fmt.Sprint(radius), func(b *testing.B) {
			for b.Loop() {
				WithinRadius(radius+2, 1, radius)
			}
		})
	}
}
