package planner

// greedy makes the call that is expected to fail the most undecided subscriptions for its cost.
// It plans as if every formula were a conjunction.
type greedy struct{ queue }

func (p *greedy) Decide(e Event, subscriptions []Subscription) error {
	defer p.release()
	p.load(e, subscriptions, true)
	return p.run(p.weigh)
}

func (p *greedy) weigh(g *goal) {
	leaves := p.leavesOf(g)
	for i := range leaves {
		if l := &leaves[i]; l.call != 0 {
			t := &p.tests[l.test]
			p.setWorth(l, (1-t.pass)/t.cost)
		}
	}
}
