package planners

import "github.com/hark/hark/internal/costly/planner"

// naive evaluates each subscription from left to right, and shares nothing among them.
type naive struct{ memo }

func (p *naive) Decide(e planner.Event, subscriptions []planner.Subscription) error {
	for i := range subscriptions {
		e.Forget()
		if err := p.memo.Decide(e, subscriptions[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

// memo is naive with a cache of the event's results. It does not look ahead: a subscription
// learns of a cached result when it comes to that call.
type memo struct{ planner.Board }

func (p *memo) Decide(e planner.Event, subscriptions []planner.Subscription) error {
	defer p.Release()
	p.Load(e, subscriptions, false)
	for i := range p.Goals {
		g := &p.Goals[i]
		leaves := p.LeavesOf(g)
		for at := range leaves {
			for leaves[at].Call != 0 {
				if err := p.ask(g, leaves[at:]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// ask gets the result that the first of a goal's remaining leaves waits for.
func (p *memo) ask(g *planner.Goal, leaves []planner.Leaf) error {
	t := &p.Tests[leaves[0].Test]
	c := t.Call
	if !t.Settled {
		if err := p.Call(c); err != nil {
			return err
		}
	}
	for i := range leaves {
		if l := &leaves[i]; l.Call != 0 && (l.Call == c || p.Tests[l.Test].Call == c || i == 0) {
			p.Update(g, l)
		}
	}
	p.Review(g)
	return nil
}
