package planner_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/published"
)

var (
	// Some degrees differ only before they are rounded, or lie at the edge of a cut.
	someDegrees = []float64{0, 0, 0, 1, 1, 1, 1, 1, 1e-7, 0.2, 0.4999996, 0.4999994, 0.5, 0.7, 0.7000001, 0.9999999}
	someCuts    = []float64{0, 0.2, 0.5, 0.5, 0.7, 1}
)

func pick[T any](random *rand.Rand, among []T) T { return among[random.IntN(len(among))] }

func randomExpression(random *rand.Rand, tests, depth int) expression {
	if depth == 0 || random.IntN(5) == 0 {
		return is(planner.Test(random.IntN(tests)))
	}
	x := expression{tag: pick(random, []int{andTag, andTag, orTag})}
	for range pick(random, []int{0, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5}) {
		x.items = append(x.items, randomExpression(random, tests, depth-1))
	}
	return x
}

// A randomCase has cheap tests, tests that share a call, and tests that need several.
type randomCase struct {
	*world
	expressions   []expression
	subscriptions []planner.Subscription
}

func newRandomCase(random *rand.Rand) randomCase {
	tests := 1 + random.IntN(24)
	calls := 1 + random.IntN(tests)
	c := randomCase{world: newWorld(tests)}
	unit := pick(random, []time.Duration{0, time.Nanosecond, time.Millisecond})
	for i := range tests {
		c.costs[i+1] = unit * time.Duration(random.IntN(100))
		c.needs[i] = nil
		for range pick(random, []int{0, 1, 1, 1, 1, 2, 3}) {
			c.needs[i] = append(c.needs[i], planner.Call(1+random.IntN(calls)))
		}
		if random.IntN(8) == 0 {
			c.records[i].Preset(float64(random.IntN(3))/2, c.costs[i+1])
		}
	}
	for range 1 + random.IntN(8) {
		c.expressions = append(c.expressions, randomExpression(random, tests, 1+random.IntN(3)))
	}
	c.subscriptions = subscribe(c.expressions...)
	for i := range c.subscriptions {
		c.subscriptions[i].Cut = pick(random, someCuts)
	}
	return c
}

func (c randomCase) draw(random *rand.Rand) {
	for i := range c.degrees {
		c.degrees[i] = pick(random, someDegrees)
	}
	for i := range c.subscriptions {
		c.subscriptions[i].Degree = -1
	}
}

func (c randomCase) check(t *testing.T) {
	t.Helper()
	for i, s := range c.subscriptions {
		want := final(c.expressions[i].degree(func(t planner.Test) float64 { return c.degrees[t] }), s.Cut)
		if s.Degree != want {
			t.Fatalf("%+v with degrees %v, cut %v: got %v, want %v", c.expressions[i], c.degrees, s.Cut, s.Degree, want)
		}
	}
}

// needed reports whether a use of a test that waits for a call can change a subscription's degree,
// when the other waiting uses are as favourable to that as can be.
func (c randomCase) needed(subscription int, call planner.Call) bool {
	cut := c.subscriptions[subscription].Cut
	var matters func(x expression, floor, ceiling float64) bool
	bound := func(x expression, waiting float64) float64 {
		return final(x.degree(func(t planner.Test) float64 {
			if c.waitsFor(t) != 0 {
				return waiting
			}
			return c.degrees[t]
		}), cut)
	}
	matters = func(x expression, floor, ceiling float64) bool {
		if x.tag == testTag {
			return floor < ceiling && c.waitsFor(x.test) == call
		}
		for i, item := range x.items {
			others := expression{tag: x.tag, items: slices.Delete(slices.Clone(x.items), i, i+1)}
			if x.tag == orTag && matters(item, max(floor, bound(others, 0)), ceiling) ||
				x.tag == andTag && matters(item, floor, min(ceiling, bound(others, 1))) {
				return true
			}
		}
		return false
	}
	return matters(c.expressions[subscription], 0, 1)
}

// watch fails a planner that tries a test without cause, or makes a call that is not needed.
func (c randomCase) watch(t *testing.T, name string) {
	current, called := -1, false
	waited := map[planner.Test]planner.Call{}
	c.onForget = func() {
		if name != "naive" {
			t.Fatal("results were forgotten")
		}
		current, called = current+1, false
		clear(waited)
	}
	c.beforeTry = func(test planner.Test) {
		if last, tried := waited[test]; tried && !c.made[last] || !tried && called {
			t.Fatalf("test %d was tried out of turn", test)
		}
		waited[test] = c.waitsFor(test)
	}
	c.beforeMake = func(call planner.Call) error {
		called = true
		// Memo does not look ahead, so only a lone subscription knows all that there is.
		if name == "memo" && len(c.subscriptions) > 1 {
			return nil
		}
		for i := range c.subscriptions {
			if (name != "naive" || i == current) && c.needed(i, call) {
				return nil
			}
		}
		return fmt.Errorf("call %d is needless after %v in %+v", call, c.log, c.expressions)
	}
}

func TestPlannersAgreeWithPlainEvaluation(t *testing.T) {
	for _, name := range published.Planners() {
		t.Run(name, func(t *testing.T) {
			p, random, calls := named(name), rand.New(rand.NewPCG(1, 2)), 0
			for range 1200 {
				c := newRandomCase(random)
				for range 4 {
					c.draw(random)
					c.watch(t, name)
					c.decide(t, p, c.subscriptions)
					c.check(t)
					calls += len(c.log)
				}
			}
			if calls < 10_000 {
				t.Errorf("only %d calls: the cases are too easy", calls)
			}
		})
	}
}

func TestCancellingEndsAnEventAndSparesTheNext(t *testing.T) {
	cancelled := errors.New("cancelled")
	for _, name := range published.Planners() {
		p, random := named(name), rand.New(rand.NewPCG(3, 4))
		for range 500 {
			c, left := newRandomCase(random), random.IntN(4)
			c.draw(random)
			c.beforeMake = func(planner.Call) error {
				if left--; left < 0 {
					return cancelled
				}
				return nil
			}
			if err := p.Decide(c.world, c.subscriptions); left < -1 || errors.Is(err, cancelled) != (left == -1) {
				t.Fatalf("%s: error %v with %d calls left", name, err, left)
			}
			c.draw(random)
			c.watch(t, name)
			c.decide(t, p, c.subscriptions)
			c.check(t)
		}
	}
}

func TestDecideDoesNotAllocate(t *testing.T) {
	for _, name := range published.Planners() {
		p, random := named(name), rand.New(rand.NewPCG(5, 6))
		cases := make([]randomCase, 50)
		for i := range cases {
			cases[i] = newRandomCase(random)
			cases[i].draw(random)
		}
		if allocations := testing.AllocsPerRun(20, func() {
			for _, c := range cases {
				c.decide(t, p, c.subscriptions)
			}
		}); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}
