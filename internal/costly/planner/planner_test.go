package planner_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/published"
)

const ms = time.Millisecond

// know sets the costs of tests, in milliseconds, and presets their Records.
func (w *world) know(rates []float64, costs ...int) {
	for i, rate := range rates {
		w.costs[i+1] = time.Duration(costs[i]) * ms
		w.records[i].Preset(rate, w.costs[i+1])
	}
}

func (w *world) expectCalls(t *testing.T, name string, subscriptions []planner.Subscription, want ...planner.Call) {
	t.Helper()
	if w.decide(t, named(name), subscriptions); !slices.Equal(w.log, want) {
		t.Errorf("%s made the calls %v, want %v", name, w.log, want)
	}
}

func TestFourOverlappingSubscriptions(t *testing.T) {
	const a, b, c, d = 0, 1, 2, 3
	for name, want := range map[string]int{"naive": 8, "memo": 4, "sequential": 3, "greedy": 3, "adaptive": 3} {
		w, subscriptions := newWorld(4), subscribe(all(b, a), all(c, a), all(d, a), all(b, c))
		w.degrees = []float64{0, 1, 1, 1}
		w.know([]float64{0.5, 0.5, 0.5, 0.5}, 1, 1, 1, 1)
		if w.decide(t, named(name), subscriptions); len(w.log) != want || subscriptions[3].Degree != 1 {
			t.Errorf("%s made the calls %v, want %d; the match has degree %v", name, w.log, want, subscriptions[3].Degree)
		}
	}
}

func TestSequentialGoesOnPastAFalseTest(t *testing.T) {
	// Test 1 is still of use to the second subscription, and test 2 to none.
	newWorld(4).expectCalls(t, "sequential", subscribe(all(0, 1, 2), all(3, 1)), 1, 2)
}

func TestSubOrderRunsTheSavingChainFirst(t *testing.T) {
	const shared, u, v = 0, 1, 2
	rates := []float64{shared: 0.2, u: 0.9, v: 0.1}
	for _, chains := range [][]expression{{all(u, shared), all(shared, v)}, {all(shared, v), all(u, shared)}} {
		w := newWorld(3)
		w.know(rates, 1, 1, 1)
		// The other order costs 2.2.
		if got := w.meanCost(t, named("suborder"), subscribe(chains...), 10_000, rates...); math.Abs(got-1.4) > 0.03 {
			t.Errorf("cost %v, want 1.4", got)
		}
	}
}

func TestSubOrderPlansAgainWhenRatesChange(t *testing.T) {
	w, p, subscriptions := newWorld(3), named("suborder"), subscribe(all(0, 1), all(0, 2))
	for _, rates := range [][]float64{{0.2, 0.9, 0.1}, {0.2, 0.1, 0.9}} {
		w.know(rates, 1, 1, 1)
		if got := w.meanCost(t, p, subscriptions, 2000, rates...); got > 1.5 {
			t.Errorf("cost %v at the rates %v, want 1.4", got, rates)
		}
	}
}

func TestALastUnknownTestComesFirst(t *testing.T) {
	for _, name := range []string{"greedy", "adaptive"} {
		w := newWorld(2)
		w.know([]float64{0.1, 0.9}, 1, 50)
		w.expectCalls(t, name, subscribe(all(0, 1), is(1)), 2)
	}
}

func TestALoneGateGetsItsBestOrder(t *testing.T) {
	rates := []float64{0.9, 0.5, 0.1, 0.6}
	for _, unit := range []time.Duration{ms, 200} { // with the queue, and without
		w := newWorld(4)
		for i, cost := range []int{4, 1, 3, 2} {
			w.records[i].Preset(rates[i], time.Duration(cost)*unit)
		}
		w.expectCalls(t, published.DefaultPlanner, subscribe(or(is(0), is(1), is(2), is(3))), 2, 4, 1, 3)
		w.degrees = []float64{1, 1, 1, 1}
		w.expectCalls(t, published.DefaultPlanner, subscribe(all(0, 1, 2, 3)), 2, 3, 4, 1)
	}
}

func TestTestsOfOneCallAddUp(t *testing.T) {
	w := newWorld(4)
	w.needs[2], w.needs[3] = w.needs[1], w.needs[1]
	w.know([]float64{0.5, 0.7, 0.7, 0.7}, 1, 1, 1, 1)
	w.expectCalls(t, published.DefaultPlanner, subscribe(all(0, 1, 2, 3)), 2)
}

func TestADeclaredCostCountsWhenItIsHigher(t *testing.T) {
	w := newWorld(2)
	w.know([]float64{0.5, 0.5}, 1, 5)
	w.declared[2] = ms / 2
	w.expectCalls(t, published.DefaultPlanner, subscribe(all(1, 0)), 1)
	w.declared[1] = 10 * ms
	w.expectCalls(t, published.DefaultPlanner, subscribe(all(0, 1)), 2)
}

func TestANestedCallCountsWithItsInnerOne(t *testing.T) {
	w, p, subscriptions := newWorld(3), named(published.DefaultPlanner), subscribe(all(0, 1))
	w.needs[0], w.costs = []planner.Call{1, 3}, []time.Duration{0, ms, 5 * ms, 50 * ms}
	w.meanCost(t, p, subscriptions, 100, 0.1, 0.1)
	// Starting with the cheap inner call would cost 11.
	if got := w.meanCost(t, p, subscriptions, 20_000, 0.1, 0.1); got > 10.6 {
		t.Errorf("cost %v, want 5 + 0.1 × 51", got)
	}
}

func TestTheDefaultFollowsDrift(t *testing.T) {
	w, p, subscriptions := newWorld(2), named(published.DefaultPlanner), subscribe(all(0, 1))
	for _, phase := range []struct {
		name   string
		rates  []float64
		costs  []time.Duration
		settle int
		best   float64
	}{
		{"at first", []float64{0.9, 0.1}, []time.Duration{0, ms, ms}, 50, 1.1},
		{"rates swapped", []float64{0.1, 0.9}, []time.Duration{0, ms, ms}, 200, 1.1},
		{"a call slowed", []float64{0.1, 0}, []time.Duration{0, 20 * ms, 4 * ms}, 200, 4},
		// Test 1 always fails, so only exploring can show this.
		{"an unused call sped up", []float64{0.1, 0}, []time.Duration{0, ms, 4 * ms}, 12_000, 1.4},
	} {
		w.costs = phase.costs
		w.meanCost(t, p, subscriptions, phase.settle, phase.rates...)
		if got := w.meanCost(t, p, subscriptions, 1000, phase.rates...); got > 1.1*phase.best {
			t.Errorf("%s: cost %v, want %v", phase.name, got, phase.best)
		}
	}
}

func TestTheDefaultWeighsBranches(t *testing.T) {
	const tests = 150
	random := rand.New(rand.NewPCG(7, 8))
	rates, costs := make([]float64, tests), make([]int, tests)
	for i := range tests {
		rates[i], costs[i] = random.Float64(), int(math.Pow(100, random.Float64()))
	}
	some := func() expression { return is(planner.Test(random.IntN(tests))) }
	var expressions []expression
	for range 10 {
		expressions = append(expressions,
			or(and(some(), some()), and(some(), some(), some())),
			and(or(some(), some()), or(some(), some(), some())),
			or(some(), and(some(), or(some(), some()))))
	}
	cost := func(name string) float64 {
		w := newWorld(tests)
		if w.know(rates, costs...); name == published.DefaultPlanner {
			clear(w.records)
		}
		w.meanCost(t, named(name), subscribe(expressions...), 100, rates...)
		return w.meanCost(t, named(name), subscribe(expressions...), 300, rates...)
	}
	own := cost(published.DefaultPlanner)
	for _, name := range published.Planners()[1:] {
		other := cost(name)
		if t.Logf("%s costs %.2f times the default", name, other/own); own >= other {
			t.Fail()
		}
	}
}

func TestLongFormulas(t *testing.T) {
	const tests = 300
	long := or()
	for i := range planner.Test(tests / 2) {
		long.items = append(long.items, all(2*i, 2*i+1))
	}
	for _, name := range published.Planners() {
		w, subscriptions := newWorld(tests), subscribe(long)
		w.degrees[tests-2], w.degrees[tests-1] = 0.8, 0.6
		if w.decide(t, named(name), subscriptions); subscriptions[0].Degree != 0.6 {
			t.Errorf("%s: degree %v, want 0.6", name, subscriptions[0].Degree)
		}
	}
}

func TestGoroutinesShareRecords(t *testing.T) {
	records := make([]planner.Record, 2)
	var group sync.WaitGroup
	for range 4 {
		w, p := newWorld(2), named(published.DefaultPlanner)
		w.records, w.degrees = records, []float64{1, 0}
		group.Go(func() {
			for range 200 {
				clear(w.made)
				if err := p.Decide(w, subscribe(all(0, 1))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	if pass, cost := records[1].Estimates(); pass > 0.1 || cost != float32(ms) {
		t.Errorf("learned the pass rate %v and the cost %v of a test that always fails, in a millisecond", pass, cost)
	}
}

func BenchmarkDecide(b *testing.B) {
	for _, size := range []int{1, 10, 1000} {
		for _, cost := range []time.Duration{time.Microsecond, ms} {
			b.Run(fmt.Sprintf("%d of 3 tests/%v", size, cost), func(b *testing.B) {
				random, w := rand.New(rand.NewPCG(1, 1)), newWorld(3*size)
				some := func() planner.Test { return planner.Test(random.IntN(3 * size)) }
				var expressions []expression
				for i := range size {
					expressions = append(expressions, all(planner.Test(i), some(), some()))
				}
				for i := range w.degrees {
					w.degrees[i], w.costs[i+1] = float64(random.IntN(2)), cost
				}
				p, subscriptions := named(published.DefaultPlanner), subscribe(expressions...)
				for b.Loop() {
					w.decide(b, p, subscriptions)
				}
			})
		}
	}
}
