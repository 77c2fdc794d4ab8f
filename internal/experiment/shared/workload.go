package shared

import (
	"slices"
	"sort"
	"time"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/gen/draw"
)

// A Shape describes a workload of conjunctions over shared predicates.
type Shape struct {
	Subscriptions int  `json:"subscriptions"`
	Predicates    int  `json:"predicates"`
	Longest       int  `json:"longest"`    // lengths are uniform from 3 to this
	Zipf          bool `json:"zipf"`       // popularity has exponent 1, or else is uniform
	Unequal       bool `json:"unequal"`    // costs are log-uniform from 1 to 100, or else 1
	Correlated    bool `json:"correlated"` // predicates tend to hold together, in four groups
}

// Name says what kind of workload it is, without its sizes.
func (s Shape) Name() string {
	name := "uniform"
	if s.Zipf {
		name = "Zipf"
	}
	if s.Unequal {
		name += ", unequal"
	}
	if s.Correlated {
		name += ", correlated"
	}
	return name
}

const (
	shortest = 3
	// matchRate is the share of subscriptions that an event matches, if predicates are independent.
	matchRate = 0.002
	// unit is the time that a cost of 1 stands for.
	unit = time.Millisecond
	// A correlated predicate follows its group's luck in half of the events, and else its own.
	groups, loyalty = 4, 0.5
)

// A workload's predicates are numbered by popularity.
type workload struct {
	Shape
	conjunctions  [][]int32
	subscriptions []planner.Subscription
	passRates     []float64
	costs         []time.Duration
}

func newWorkload(shape Shape, random draw.Source) *workload {
	w := &workload{Shape: shape}
	w.drawConjunctions(random)
	for range shape.Predicates {
		w.passRates = append(w.passRates, 1-random.Fraction())
		cost := draw.Power(100, random.Fraction())
		if !shape.Unequal {
			cost = 1
		}
		w.costs = append(w.costs, time.Duration(cost*float64(unit)))
	}
	w.scaleRates()
	return w
}

func (w *workload) drawConjunctions(random draw.Source) {
	exponent := 0.0
	if w.Zipf {
		exponent = 1
	}
	popularity := draw.Zipf(w.Predicates, exponent, 1)
	for range w.Subscriptions {
		length := min(random.Whole(shortest, w.Longest), w.Predicates)
		var conjunction []int32
		formula, start := planner.OpenAnd(nil)
		for len(conjunction) < length {
			if p := int32(popularity.Draw(random)); !slices.Contains(conjunction, p) {
				conjunction, formula = append(conjunction, p), planner.AppendTest(formula, planner.Test(p))
			}
		}
		w.conjunctions = append(w.conjunctions, conjunction)
		w.subscriptions = append(w.subscriptions, planner.Subscription{Formula: planner.Formula(planner.Close(formula, start))})
	}
}

// scaleRates multiplies all pass rates by the factor that gives matchRate.
func (w *workload) scaleRates() {
	const steps, largest = 1 << 20, 4
	factor := func(step int) float64 { return largest * float64(step) / steps }
	scale := factor(sort.Search(steps, func(step int) bool {
		var matches float64
		for _, conjunction := range w.conjunctions {
			chance := 1.0
			for _, p := range conjunction {
				chance *= min(1, w.passRates[p]*factor(step))
			}
			matches += chance
		}
		return matches >= matchRate*float64(w.Subscriptions)
	}))
	for i, rate := range w.passRates {
		w.passRates[i] = min(1, rate*scale)
	}
}

// drawEvent sets which predicates hold.
func (w *workload) drawEvent(random draw.Source, holds []bool) {
	var groupLuck [groups]float64
	for i := range groupLuck {
		groupLuck[i] = random.Fraction()
	}
	for p, rate := range w.passRates {
		luck := random.Fraction()
		if w.Correlated && random.Happens(loyalty) {
			luck = groupLuck[p%groups]
		}
		holds[p] = luck < rate
	}
}

func matches(conjunction []int32, holds []bool) bool {
	return !slices.ContainsFunc(conjunction, func(p int32) bool { return !holds[p] })
}

func (w *workload) countMatches(holds []bool) (count int) {
	for _, conjunction := range w.conjunctions {
		if matches(conjunction, holds) {
			count++
		}
	}
	return count
}

func inUnits(cost time.Duration) float64 { return float64(cost) / float64(unit) }
