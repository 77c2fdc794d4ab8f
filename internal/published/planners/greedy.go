package planners

import "github.com/hark/hark/internal/costly/planner"

// greedy makes the call that is expected to fail the most undecided subscriptions for its cost.
// It plans as if every formula were a conjunction.
type greedy struct{ planner.Queue }

func (p *greedy) Decide(e planner.Event, subscriptions []planner.Subscription) error {
	defer p.Release()
	p.Load(e, subscriptions, true)
	return p.Run(p.weigh)
}

func (p *greedy) weigh(g *planner.Goal) {
	leaves := p.LeavesOf(g)
	for i := range leaves {
		if l := &leaves[i]; l.Call != 0 {
			t := &p.Tests[l.Test]
			p.SetWorth(l, (1-t.Pass)/t.Cost)
		}
	}
}
