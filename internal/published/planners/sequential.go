package planners

import "github.com/hark/hark/internal/costly/planner"

// sequential is the Sequential algorithm of Liu, Parthasarathy, Ranganathan and Yang, "Scalable
// Event Matching for Overlapping Subscriptions in Pub/Sub Systems". It takes an undecided
// subscription, and evaluates each of its tests that any undecided subscription uses. Going on
// past the first false one is what keeps its cost within d times the least, where d is the length
// of the longest conjunction and costs are equal.
type sequential struct{ planner.Board }

func (p *sequential) Decide(e planner.Event, subscriptions []planner.Subscription) error {
	defer p.Release()
	p.Load(e, subscriptions, false)
	p.Link()
	for i := range p.Goals {
		if p.Goals[i].Live == 0 {
			continue
		}
		for _, l := range p.LeavesOf(&p.Goals[i]) {
			for t := &p.Tests[l.Test]; t.Uses > 0 && !t.Settled && p.Calls[t.Call].Users > 0; {
				if err := p.Advance(t.Call); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
