package shared

import (
	"time"

	"github.com/hark/hark/internal/costly/planner"
)

// A simulation is a planner.Event that counts costs instead of waiting. Each predicate is one call
// of the same function, with arguments of its own. The function declares no cost.
type simulation struct {
	costs   []time.Duration
	records []planner.Record
	holds   []bool

	madeIn []uint64 // by predicate: the era of its last call
	era    uint64   // changes when results are forgotten
	calls  int
	spent  float64 // in units
	mean   time.Duration
}

// newSimulation gives the planner the true rates and costs, or leaves it to learn them.
func newSimulation(w *workload, holds []bool, known bool) *simulation {
	s := &simulation{
		costs: w.costs, holds: holds,
		records: make([]planner.Record, w.Predicates), madeIn: make([]uint64, w.Predicates),
	}
	if known {
		for p := range s.records {
			s.records[p].Preset(w.passRates[p], w.costs[p])
		}
	}
	return s
}

// decide runs a planner on the event that holds now describes.
func (s *simulation) decide(p planner.Planner, subscriptions []planner.Subscription) error {
	s.Forget()
	s.mean = time.Duration(s.spent / float64(max(s.calls, 1)) * float64(unit))
	return p.Decide(s, subscriptions)
}

func (s *simulation) Try(t planner.Test) (degree float64, waitsFor planner.Call) {
	switch {
	case s.madeIn[t] != s.era:
		return 0, planner.Call(t + 1)
	case s.holds[t]:
		return 1, 0
	}
	return 0, 0
}

func (s *simulation) Make(c planner.Call) (time.Duration, error) {
	s.madeIn[c-1] = s.era
	s.calls++
	s.spent += inUnits(s.costs[c-1])
	return s.costs[c-1], nil
}

func (s *simulation) Cost(planner.Call) (declared, mean time.Duration) { return 0, s.mean }
func (s *simulation) Record(t planner.Test) *planner.Record            { return &s.records[t] }
func (s *simulation) Forget()                                          { s.era++ }
