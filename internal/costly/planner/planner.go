// Package planner decides subscriptions whose tests wait for costly calls, and chooses the calls
// so that they cost little. It knows formulas over numbered tests, and nothing of the language.
//
// Every planner gives the same degrees. Each settles the tests that need no call first, and makes
// a call only while an undecided subscription can need it. To the naive and memo planners, which
// take one subscription at a time, a result counts only once that subscription has asked for it.
package planner

import (
	"fmt"
	"strings"
	"time"
)

// A Call numbers the distinct calls (function and arguments) of one event, from 1.
type Call uint32

// An Event evaluates tests and makes calls for one event.
type Event interface {
	// Try evaluates a test with the results at hand, and calls nothing. It returns the test's
	// degree, from 0 to 1, or else the next call that the test waits for. A planner asks once,
	// and again only after that call.
	Try(Test) (degree float64, waitsFor Call)
	// Make blocks until a call has ended, and fails only when cancelled. A cache hit takes 0.
	Make(Call) (took time.Duration, err error)
	// Cost returns the declared cost of a call's function, and its measured mean over all
	// arguments. Either is 0 when unknown.
	Cost(Call) (declared, mean time.Duration)
	// Record returns what has been learned of a test. It lives as long as the test.
	Record(Test) *Record
	// Forget drops this event's results. The naive planner calls it before each subscription.
	Forget()
}

// A Subscription is a formula to decide.
type Subscription struct {
	Formula Formula
	Cut     float64
	// Degree is set to the formula's rounded degree if that is at least Cut, and else to 0.
	Degree float64
}

// A Planner is the scratch memory of one goroutine. What it learns, it keeps in Records.
type Planner interface {
	// Decide sets the degree of each subscription. After an error, which is that of Make, the
	// degrees mean nothing, and the Planner can be used again.
	Decide(e Event, subscriptions []Subscription) error
}

// Default names the planner that New gives for an empty name.
const Default = "adaptive"

var planners = []struct {
	name  string
	fresh func() Planner
}{
	{Default, func() Planner { return new(adaptive) }},
	{"naive", func() Planner { return new(naive) }},
	{"memo", func() Planner { return new(memo) }},
	{"sequential", func() Planner { return new(sequential) }},
	{"suborder", func() Planner { return new(subOrder) }},
	{"greedy", func() Planner { return new(greedy) }},
}

// Names lists the planners, the default first.
func Names() []string {
	names := make([]string, len(planners))
	for i, planner := range planners {
		names[i] = planner.name
	}
	return names
}

// New returns a planner by its name.
func New(name string) (Planner, error) {
	if name == "" {
		name = Default
	}
	for _, planner := range planners {
		if planner.name == name {
			return planner.fresh(), nil
		}
	}
	return nil, fmt.Errorf("there is no planner %q; there are: %s", name, strings.Join(Names(), ", "))
}
