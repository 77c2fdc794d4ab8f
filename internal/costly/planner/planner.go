// Package planner decides subscriptions whose tests wait for costly calls, and chooses the calls
// so that they cost little. It knows formulas over numbered tests, and nothing of the language.
//
// Every planner gives the same degrees. Each settles the tests that need no call first, and makes
// a call only while an undecided subscription can need it. The default one is here, and those of
// package published/planners work on the same Board.
package planner

import "time"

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

// New returns the default planner.
func New() Planner { return new(adaptive) }
