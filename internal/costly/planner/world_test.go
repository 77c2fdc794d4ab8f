package planner_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/published"
)

const (
	andTag = iota
	orTag
	testTag
)

// An expression is a formula as a plain tree.
type expression struct {
	tag   int
	test  planner.Test
	items []expression
}

func is(t planner.Test) expression       { return expression{tag: testTag, test: t} }
func and(items ...expression) expression { return expression{tag: andTag, items: items} }
func or(items ...expression) expression  { return expression{tag: orTag, items: items} }

func all(tests ...planner.Test) expression {
	x := and()
	for _, t := range tests {
		x.items = append(x.items, is(t))
	}
	return x
}

func (x expression) pack(dst []byte) []byte {
	open := planner.OpenAnd
	switch x.tag {
	case testTag:
		return planner.AppendTest(dst, x.test)
	case orTag:
		open = planner.OpenOr
	}
	dst, start := open(dst)
	for _, item := range x.items {
		dst = item.pack(dst)
	}
	return planner.Close(dst, start)
}

// degree asks for the degree of each use of a test, from left to right.
func (x expression) degree(of func(planner.Test) float64) float64 {
	if x.tag == testTag {
		return of(x.test)
	}
	degree := float64(1 - x.tag)
	for _, item := range x.items {
		if x.tag == orTag {
			degree = max(degree, item.degree(of))
		} else {
			degree = min(degree, item.degree(of))
		}
	}
	return degree
}

func final(degree, cut float64) float64 {
	if degree = fuzzy.Round(degree); degree >= cut {
		return degree
	}
	return 0
}

func subscribe(expressions ...expression) []planner.Subscription {
	subscriptions := make([]planner.Subscription, len(expressions))
	for i, x := range expressions {
		subscriptions[i] = planner.Subscription{Formula: planner.Formula(x.pack(nil)), Cut: 0.5}
	}
	return subscriptions
}

// A world is an Event whose tests and calls are tables.
type world struct {
	degrees  []float64        // by test
	needs    [][]planner.Call // by test, in order
	records  []planner.Record
	costs    []time.Duration // by call
	declared []time.Duration
	made     []bool

	log        []planner.Call
	spent      time.Duration
	beforeTry  func(planner.Test)
	beforeMake func(planner.Call) error
	onForget   func()
}

// newWorld gives test i the call i+1, which costs a millisecond.
func newWorld(tests int) *world {
	w := &world{
		degrees: make([]float64, tests), records: make([]planner.Record, tests), made: make([]bool, tests+1),
		costs: slices.Repeat([]time.Duration{time.Millisecond}, tests+1), declared: make([]time.Duration, tests+1),
	}
	for i := range tests {
		w.needs = append(w.needs, []planner.Call{planner.Call(i + 1)})
	}
	return w
}

func (w *world) waitsFor(t planner.Test) planner.Call {
	for _, c := range w.needs[t] {
		if !w.made[c] {
			return c
		}
	}
	return 0
}

func (w *world) Try(t planner.Test) (float64, planner.Call) {
	if w.beforeTry != nil {
		w.beforeTry(t)
	}
	if c := w.waitsFor(t); c != 0 {
		return 0, c
	}
	return w.degrees[t], 0
}

func (w *world) Make(c planner.Call) (time.Duration, error) {
	if w.beforeMake != nil {
		if err := w.beforeMake(c); err != nil {
			return 0, err
		}
	}
	if w.made[c] {
		return 0, errors.New("a call was made twice")
	}
	w.made[c], w.log, w.spent = true, append(w.log, c), w.spent+w.costs[c]
	return w.costs[c], nil
}

func (w *world) Cost(c planner.Call) (declared, mean time.Duration) { return w.declared[c], 0 }
func (w *world) Record(t planner.Test) *planner.Record              { return &w.records[t] }

func (w *world) Forget() {
	clear(w.made)
	if w.onForget != nil {
		w.onForget()
	}
}

// decide runs one event.
func (w *world) decide(t testing.TB, p planner.Planner, subscriptions []planner.Subscription) {
	clear(w.made)
	w.log, w.spent = w.log[:0], 0
	if err := p.Decide(w, subscriptions); err != nil {
		t.Fatal(err)
	}
}

// meanCost runs events in which each test passes at its rate, and returns their cost in milliseconds.
func (w *world) meanCost(t testing.TB, p planner.Planner, subscriptions []planner.Subscription, events int, rates ...float64) float64 {
	random := rand.New(rand.NewPCG(1, uint64(events)))
	var sum time.Duration
	for range events {
		for i, rate := range rates {
			if w.degrees[i] = 0; random.Float64() < rate {
				w.degrees[i] = 1
			}
		}
		w.decide(t, p, subscriptions)
		sum += w.spent
	}
	return sum.Seconds() * 1000 / float64(events)
}

func named(name string) planner.Planner { return published.Planner(name)() }
