package hark_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

const earthRadius = 6_371_008.8

// checkChance compares the degree of a chance with the share of draws that pass.
func checkChance(t *testing.T, test, data string, draw func() bool) {
	t.Helper()
	const draws = 40_000
	passed := 0.0
	for range draws {
		if draw() {
			passed++
		}
	}
	engine := newEngine(t)
	subscribe(t, engine, "s", "chance("+test+") MIN DEGREE 0")
	engine.Compact()
	got, want := degrees(t, engine, newEvent("", data))["s"], passed/draws
	if tolerance := 4.5*math.Sqrt(want*(1-want)/draws) + 5.0/draws; math.Abs(got-want) > tolerance {
		t.Errorf("chance(%s) of %s is %v, but the draws give %v ± %.4f", test, data, got, want, tolerance)
	}
}

func TestChanceOfNumbersAgreesWithMonteCarlo(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 8 {
		centre, spread := 100*random.NormFloat64(), math.Exp(2*random.NormFloat64())
		low := centre + spread*(2*random.Float64()-1.5)
		high := low + 2*spread*random.Float64()
		data := fmt.Sprintf(`{"x":%v,"e":%v}`, centre, spread)
		for _, uncertain := range []struct {
			text string
			draw func() float64
		}{
			{"normal(x, e)", func() float64 { return centre + spread*random.NormFloat64() }},
			{"uniform(x - e, x + e)", func() float64 { return centre + spread*(2*random.Float64()-1) }},
		} {
			checkChance(t, fmt.Sprint(uncertain.text, " < ", low), data, func() bool { return uncertain.draw() < low })
			checkChance(t, fmt.Sprint(uncertain.text, " >= ", high), data, func() bool { return uncertain.draw() >= high })
			checkChance(t, fmt.Sprint(uncertain.text, " BETWEEN ", low, " AND ", high), data, func() bool {
				x := uncertain.draw()
				return low <= x && x <= high
			})
		}
	}
}

func TestChanceOfPlacesAgreesWithMonteCarlo(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 12))
	// Each target lies on the meridian of its place, at a known distance.
	for _, c := range []struct{ lat, lon, apart, sd, radius float64 }{
		{50, 10, 0, 100, 150}, {50, 10, 80, 100, 100}, {-33, 151, 400, 100, 300}, {0, 180, 300, 1000, 500},
		{89.9, -70, 1000, 30, 1020}, {10, 0, 20_000, 10, 19_995}, {60, 5, 5, 2, 4}, {-89, 0, 3000, 1500, 6000},
	} {
		distance := func() float64 { return math.Hypot(c.apart+c.sd*random.NormFloat64(), c.sd*random.NormFloat64()) }
		uncertain := fmt.Sprintf("distance(blur(p, e), point(%v, %v))", c.lat+c.apart/earthRadius*180/math.Pi, c.lon)
		data := fmt.Sprintf(`{"p":[%v,%v],"e":%v}`, c.lon, c.lat, c.sd)
		checkChance(t, fmt.Sprint(uncertain, " <= ", c.radius), data, func() bool { return distance() <= c.radius })
		checkChance(t, fmt.Sprint(uncertain, " > ", c.radius), data, func() bool { return distance() > c.radius })
	}
}
