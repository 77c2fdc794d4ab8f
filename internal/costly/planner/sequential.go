package planner

// sequential is the Sequential algorithm of Liu, Parthasarathy, Ranganathan and Yang, "Scalable
// Event Matching for Overlapping Subscriptions in Pub/Sub Systems". It takes an undecided
// subscription, and evaluates each of its tests that any undecided subscription uses. Going on
// past the first false one is what keeps its cost within d times the least, where d is the length
// of the longest conjunction and costs are equal.
type sequential struct{ board }

func (p *sequential) Decide(e Event, subscriptions []Subscription) error {
	defer p.release()
	p.load(e, subscriptions, false)
	p.link()
	for i := range p.goals {
		if p.goals[i].live == 0 {
			continue
		}
		for _, l := range p.leavesOf(&p.goals[i]) {
			for t := &p.tests[l.test]; t.uses > 0 && !t.settled && p.calls[t.call].users > 0; {
				if err := p.advance(t.call); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
