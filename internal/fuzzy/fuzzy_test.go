package fuzzy

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var inf = math.Inf(1)

func shapeOf(t testing.TB, kind Kind, numbers ...float64) *Shape {
	t.Helper()
	shape, err := New(kind, numbers, nil)
	if err != nil {
		t.Fatal(err)
	}
	return &shape
}

func TestNames(t *testing.T) {
	for i, name := range Names() {
		kind, ok := Find(strings.ToUpper(name))
		if !ok || kind != Kind(i) || !strings.HasPrefix(kind.Usage(), name+"(") {
			t.Errorf("%s: found %v, %v", name, kind, ok)
		}
	}
	if _, ok := Find("circle"); ok {
		t.Error("found a circle")
	}
}

func TestDegree(t *testing.T) {
	for _, c := range []struct {
		shape *Shape
		want  map[float64]float64
	}{
		{shapeOf(t, Triangle, 60, 75, 90), map[float64]float64{-inf: 0, 60: 0, 67.5: 0.5, 75: 1, 87: 0.2, 90: 0, inf: 0}},
		{shapeOf(t, Triangle, 0, 0, 4), map[float64]float64{-1e-9: 0, 0: 1, 1: 0.75}},
		{shapeOf(t, Trapezoid, 0, 1, 2, 3), map[float64]float64{0.7: 0.7, 1.5: 1, 2.3: 0.7}},
		{shapeOf(t, Trapezoid, 1, 1, 2, 2), map[float64]float64{below(1): 0, 1: 1, 2: 1, above(2): 0}},
		{shapeOf(t, Rising, 0, 10), map[float64]float64{-inf: 0, 3: 0.3, 10: 1, inf: 1}},
		{shapeOf(t, Falling, 1000, 5000), map[float64]float64{-inf: 1, 2000: 0.75, inf: 0, math.NaN(): 0}},
		{shapeOf(t, Rising, -1.5e308, 1.5e308), map[float64]float64{0: 0.5, 0.75e308: 0.75}},
		{shapeOf(t, Gaussian, 10, 2), map[float64]float64{10: 1, 12: 0.606531, inf: 0, -inf: 0}},
		{shapeOf(t, Gaussian, -1e308, 1e308), map[float64]float64{1e308: 0.135335}},
		{shapeOf(t, Curve, 0, 1, 10, 0.8, 30, 0), map[float64]float64{-inf: 1, 5: 0.9, 10: 0.8, 20: 0.4, inf: 0}},
	} {
		for x, want := range c.want {
			if got := Round(c.shape.Degree(x)); got != want {
				t.Errorf("%v at %v = %v, want %v", c.shape, x, got, want)
			}
		}
	}
}

func TestTable(t *testing.T) {
	table, err := New(Table, []float64{1, 0.6, 0.1}, []string{"red", "orange", ""})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]float64{"red": 1, "orange": 0.6, "": 0.1, "Red": 0, "pink": 0, "yellow": 0} {
		if got := table.TextDegree([]byte(text)); got != want {
			t.Errorf("%q = %v, want %v", text, got, want)
		}
	}
}

func TestWrongArguments(t *testing.T) {
	for _, c := range []struct {
		shape Shape
		index int
		says  string
	}{
		{Shape{Triangle, []float64{1, 2}, nil}, -1, "triangle(a, b, c) takes 3 numbers, not 2"},
		{Shape{Triangle, []float64{3, 2, 1}, nil}, 1, "2 comes after 3"},
		{Shape{Triangle, []float64{1, 1, 1}, nil}, 2, "no width"},
		{Shape{Trapezoid, []float64{0, 1, 3, 2}, nil}, 3, "low to high"},
		{Shape{Rising, []float64{1, 1}, nil}, 1, "less than b"},
		{Shape{Falling, []float64{1, inf}, nil}, 1, "must lie between"},
		{Shape{Falling, []float64{1, 2}, []string{"a"}}, -1, "for text use table"},
		{Shape{Gaussian, []float64{5, 0}, nil}, 1, "above 0"},
		{Shape{Curve, []float64{0, 1}, nil}, -1, "two or more"},
		{Shape{Curve, []float64{0, 1, 0, 0}, nil}, 1, "0 comes after 0"},
		{Shape{Curve, []float64{0, 1, 1, 0, 2, -1}, nil}, 2, "0 to 1"},
		{Shape{Table, nil, nil}, -1, "one or more"},
		{Shape{Table, []float64{1, 2}, []string{"b", "a"}}, 1, "0 to 1"},
		{Shape{Table, []float64{1, 1, 1}, []string{"b", "a", "b"}}, 2, "twice"},
	} {
		_, err := New(c.shape.Kind, c.shape.Numbers, c.shape.Texts)
		if got, ok := errors.AsType[*ArgumentError](err); !ok || got.Index != c.index || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%v: %#v, want %q at %d", c.shape, err, c.says, c.index)
		}
	}
}

func TestHedge(t *testing.T) {
	for hedges, want := range map[int]float64{0: 0.25, 1: 0.0625, 2: 0.003906, -1: 0.5, 1e6: 0, -1e6: 1} {
		if got := Round(Hedge(0.25, hedges)); got != want {
			t.Errorf("%d hedges = %v, want %v", hedges, got, want)
		}
	}
}

func TestRoundAndThreshold(t *testing.T) {
	for degree, want := range map[float64]float64{0: 0, 1: 1, 0.00000049: 0, 0.6999999999999997: 0.7} {
		if got := Round(degree); got != want {
			t.Errorf("Round(%v) = %v, want %v", degree, got, want)
		}
	}
	for step := 1.0; step <= 1e6; step++ {
		cut, middle := step/1e6, (step-0.5)/1e6
		if Round(middle) != cut || Round(cut) != cut {
			t.Fatalf("%v rounds to %v", middle, Round(middle))
		}
		if threshold := Threshold(cut); Round(threshold) >= cut || threshold < middle-1e-8 {
			t.Fatalf("Threshold(%v) = %v", cut, threshold)
		}
	}
	if Threshold(0) != Threshold(1e-6) || Threshold(0.1234561) != Threshold(0.123457) {
		t.Error("a cut between two steps does not count as the next step")
	}
}

func TestIntervalsAreTight(t *testing.T) {
	triangle, bell := shapeOf(t, Triangle, 60, 75, 90), shapeOf(t, Gaussian, 10, 2)
	comb := shapeOf(t, Curve, 0, 1, 10, 0, 20, 1, 21, 0, 22, 1, 30, 0, 40, 1, 50, 0, 60, 1, 61, 0, 62, 1)
	near := func(a, b float64) bool { return a == b || math.Abs(a-b) < 1e-9 }
	for i, c := range []struct{ got, want []Interval }{
		{triangle.AtLeast(0.5, nil), []Interval{{67.5, 82.5}}},
		{triangle.AtLeast(1e-200, nil), []Interval{{60, 90}}},
		{triangle.AtLeast(1, []Interval{{0, 100}}), []Interval{{0, 100}, {75, 75}}},
		{triangle.AtLeast(1.1, nil), nil},
		{triangle.AtMost(0, nil), []Interval{{-inf, 60}, {90, inf}}},
		{triangle.AtMost(1, nil), []Interval{everything}},
		{bell.AtLeast(math.Exp(-0.5), nil), []Interval{{8, 12}}},
		{bell.AtMost(math.Exp(-2), nil), []Interval{{-inf, 6}, {14, inf}}},
		{comb.AtLeast(0.5, nil), []Interval{{-inf, 5}, {15, 26}, {35, 45}, {55, inf}}},
	} {
		if !slices.EqualFunc(c.got, c.want, func(a, b Interval) bool { return near(a.Low, b.Low) && near(a.High, b.High) }) {
			t.Errorf("case %d: %v, want %v", i, c.got, c.want)
		}
	}
}

func randomShape(random *rand.Rand) Shape {
	for {
		kind := Kind(random.IntN(int(Table)))
		scale := []float64{1, 1, 0.1, 1e-9, 1e15, 1.7e307, 1e-310, 5e-324}[random.IntN(8)]
		offset := []float64{0, 0, 0, 1, -1e9}[random.IntN(5)]
		numbers := make([]float64, kinds[kind].count)
		if kind == Curve {
			numbers = make([]float64, 2+random.IntN(14))
		}
		for i := range numbers {
			numbers[i] = offset + scale*(random.Float64()*20-10)
			if kind != Curve && random.IntN(3) == 0 {
				numbers[i] = offset + scale*float64(random.IntN(3))
			}
		}
		slices.Sort(numbers)
		if kind == Curve {
			var pairs []float64
			for _, x := range numbers {
				pairs = append(pairs, x, []float64{0, 1, 0.5, above(0.5), 1e-300, random.Float64()}[random.IntN(6)])
			}
			numbers = pairs
		}
		if shape, err := New(kind, numbers, nil); err == nil {
			return shape
		}
	}
}

func randomProbe(random *rand.Rand, shape *Shape) float64 {
	a, b := shape.Numbers[random.IntN(len(shape.Numbers))], shape.Numbers[random.IntN(len(shape.Numbers))]
	part := random.Float64()
	return []float64{a, below(a), above(a), a*part + b*(1-part), a + b*part, a - b*40*part, a + b*part*1e-8, inf, -inf}[random.IntN(9)]
}

// Each probe's own degree is the cut, so every probe lies exactly on an edge.
func TestIntervalsMissNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		shape := randomShape(random)
		for range 20 {
			x := randomProbe(random, &shape)
			check := func(what string, intervals []Interval) {
				covered := false
				for i, interval := range intervals {
					covered = covered || interval.Low <= x && x <= interval.High
					if i >= maxIntervals || interval.Low > interval.High || i > 0 && interval.Low <= intervals[i-1].High {
						t.Fatalf("%v, %s: malformed %v", shape, what, intervals)
					}
				}
				if !covered {
					t.Fatalf("%v, %s: %v misses %v", shape, what, intervals, x)
				}
			}
			degree := shape.Degree(x)
			if math.IsNaN(degree) || degree < 0 || degree > 1 {
				t.Fatalf("%v at %v = %v", shape, x, degree)
			}
			check("at least", shape.AtLeast(degree, nil))
			check("at most", shape.AtMost(degree, nil))
			hedges := []int{random.IntN(7) - 3, random.IntN(161) - 80}[random.IntN(2)]
			if cut := Round(Hedge(degree, hedges)); cut > 0 {
				check("hedged", shape.AtLeast(Unhedge(Threshold(cut), hedges), nil))
			}
			if cut := Round(1 - Hedge(degree, hedges)); cut > 0 {
				check("negated", shape.AtMost(Unhedge(1-Threshold(cut), hedges), nil))
			}
		}
	}
}

func TestShapeStaysOnTheStack(t *testing.T) {
	text := []byte(strings.Repeat("long", 20))
	allocations := testing.AllocsPerRun(10, func() {
		numbers, texts := [4]float64{0, 1, 10, 0}, [1]string{"red"}
		var room [maxIntervals]Interval
		shape, table := Shape{Kind: Curve, Numbers: numbers[:]}, Shape{Table, numbers[:1], texts[:]}
		shape.AtLeast(shape.Degree(5), room[:0])
		shape.AtMost(table.TextDegree(text), room[:0])
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkDegree(b *testing.B) {
	for _, shape := range []*Shape{shapeOf(b, Triangle, 0, 5, 9), shapeOf(b, Gaussian, 5, 2), shapeOf(b, Curve, 0, 1, 5, 0.8, 9, 0)} {
		b.Run(shape.Kind.String(), func(b *testing.B) {
			for b.Loop() {
				shape.Degree(6)
			}
		})
	}
}
