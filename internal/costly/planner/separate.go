package planner

// naive evaluates each subscription from left to right, and shares nothing among them.
type naive struct{ memo }

func (p *naive) Decide(e Event, subscriptions []Subscription) error {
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
type memo struct{ board }

func (p *memo) Decide(e Event, subscriptions []Subscription) error {
	defer p.release()
	p.load(e, subscriptions, false)
	for i := range p.goals {
		g := &p.goals[i]
		leaves := p.leavesOf(g)
		for at := range leaves {
			for leaves[at].call != 0 {
				if err := p.ask(g, leaves[at:]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// ask gets the result that the first of a goal's remaining leaves waits for.
func (p *memo) ask(g *goal, leaves []leaf) error {
	t := &p.tests[leaves[0].test]
	c := t.call
	if !t.settled {
		if err := p.call(c); err != nil {
			return err
		}
	}
	for i := range leaves {
		if l := &leaves[i]; l.call != 0 && (l.call == c || p.tests[l.test].call == c || i == 0) {
			p.update(g, l)
		}
	}
	p.review(g)
	return nil
}
