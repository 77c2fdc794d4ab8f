package shared

import (
	"math"
	"strings"
	"testing"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/published"
)

func small(experiments ...string) Config {
	return Config{Experiments: experiments, Subscriptions: 1000, Predicates: 500, Learn: 200, Events: 30, Seed: 1}
}

func run(t *testing.T, config Config) Result {
	t.Helper()
	result, err := Run(config, func(Shape) {})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestTheDefaultMeetsItsTargetsAtASmallSize(t *testing.T) {
	for _, trial := range run(t, small(Costs)).Experiments[0].Trials {
		for _, m := range trial.Measurements {
			if m.Cost < trial.Bound {
				t.Errorf("%s: %s costs %v, below the bound of %v", trial.Name(), m.Planner, m.Cost, trial.Bound)
			}
		}
		if own := trial.Cost(published.DefaultPlanner); own > 0.8*trial.Cost("sequential") || own > 1.1*trial.Cost("suborder") || own > 1.6*trial.Bound {
			t.Errorf("%+v", trial)
		}
	}
}

func TestSweepsVaryOneSetting(t *testing.T) {
	config := Config{Experiments: Experiments(), Subscriptions: 50, Predicates: 10, Learn: 2, Events: 2}
	ends := map[string][2]Shape{
		Costs:         {{50, 10, 8, false, false, false}, {50, 10, 8, true, true, false}},
		Correlated:    {{50, 10, 8, false, false, true}, {50, 10, 8, true, true, true}},
		Subscriptions: {{5, 10, 8, false, false, false}, {200, 10, 8, true, false, false}},
		Predicates:    {{50, 1, 8, false, false, false}, {50, 40, 8, true, false, false}},
		Length:        {{50, 10, 5, false, false, false}, {50, 10, 11, true, false, false}},
	}
	for _, e := range run(t, config).Experiments {
		if got := [2]Shape{e.Trials[0].Shape, e.Trials[len(e.Trials)-1].Shape}; got != ends[e.Name] {
			t.Errorf("%s goes from and to %v, want %v", e.Name, got, ends[e.Name])
		}
		delete(ends, e.Name)
	}
	if len(ends) > 0 {
		t.Errorf("left out: %v", ends)
	}
}

func TestEventsMatchAtTheStatedRate(t *testing.T) {
	const events = 2000
	rate := func(shape Shape) float64 {
		random := draw.New(1, 2)
		w, holds, count := newWorkload(shape, random), make([]bool, shape.Predicates), 0
		for range events {
			w.drawEvent(random, holds)
			count += w.countMatches(holds)
		}
		return float64(count) / events / float64(shape.Subscriptions)
	}
	for _, shape := range small().shapes(Costs) {
		if got := rate(shape); math.Abs(got/matchRate-1) > 0.15 {
			t.Errorf("%s: %v match, want %v", shape.Name(), got, matchRate)
		}
	}
	if got := rate(small().shapes(Correlated)[0]); got < 1.2*matchRate {
		t.Errorf("%v match, though predicates that hold together should raise it from %v", got, matchRate)
	}
}

// leastCost tries every set of predicates.
func leastCost(w *workload, holds []bool) float64 {
	least := math.Inf(1)
sets:
	for set := range 1 << w.Predicates {
		for _, conjunction := range w.conjunctions {
			whole, refuted := true, false
			for _, p := range conjunction {
				evaluated := set>>p&1 == 1
				whole, refuted = whole && evaluated, refuted || evaluated && !holds[p]
			}
			if !whole && !refuted {
				continue sets
			}
		}
		var cost float64
		for p, c := range w.costs {
			cost += float64(set>>p&1) * inUnits(c)
		}
		least = min(least, cost)
	}
	return least
}

func TestTheBoundIsCloseBelowTheLeastCost(t *testing.T) {
	random := draw.New(3, 4)
	var bounds, leasts float64
	for i := range 200 {
		w := newWorkload(Shape{Subscriptions: 15, Predicates: 10, Longest: 5, Zipf: i&1 == 0, Unequal: i&2 == 0}, random)
		holds := make([]bool, w.Predicates)
		for p := range holds {
			holds[p] = random.Below(3) == 0
		}
		bound, least := w.lowerBound(holds), leastCost(w, holds)
		if bound > least+1e-6 {
			t.Fatalf("the bound is %v, but %v will do for %v when %v", bound, least, w.conjunctions, holds)
		}
		bounds, leasts = bounds+bound, leasts+least
	}
	if bounds < 0.95*leasts {
		t.Errorf("the bounds add up to %v, and the least costs to %v", bounds, leasts)
	}
}

// refusing is a planner that matches nothing.
type refusing struct{}

func (refusing) Decide(_ planner.Event, subscriptions []planner.Subscription) error {
	for i := range subscriptions {
		subscriptions[i].Degree = 0
	}
	return nil
}

func TestAWrongAnswerFailsTheRun(t *testing.T) {
	config := small()
	w := newWorkload(config.shapes(Costs)[0], config.random(workloadStream))
	if _, err := config.measurePlanner(w, "refusing", refusing{}); err == nil || !strings.Contains(err.Error(), "degree 0, not 1") {
		t.Errorf("got %v", err)
	}
}
