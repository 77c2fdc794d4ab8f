package planner

import "math"

// adaptive is the default planner. Like greedy, it makes the call that decides the most for its
// cost, but it also weighs OR branches, favours the subscriptions that have no cheap way to be
// decided, and now and then tries a test that it has long done without.
type adaptive struct {
	Queue
	merits []float32 // of one goal's leaves
}

// planningPays is what the calls must cost together, in nanoseconds for each leaf, for the queue
// to save more time than it takes.
const planningPays = 1500

func (p *adaptive) Decide(e Event, subscriptions []Subscription) error {
	defer p.Release()
	p.Load(e, subscriptions, true)
	if p.undecided == 0 {
		return nil
	}
	var err error
	if stake := p.survey(); len(p.wanted) == 1 || stake < planningPays*float64(len(p.Leaves)) {
		err = p.oneByOne()
	} else {
		err = p.Run(p.weigh)
	}
	for i := range p.Tests {
		if t := &p.Tests[i]; t.Uses > 0 && !t.Settled {
			t.record.skip()
		}
	}
	return err
}

// survey completes the estimates of the tests, and returns the cost of all calls that they wait for.
func (p *adaptive) survey() (stake float64) {
	for _, c := range p.wanted {
		var cost float32
		breadth := float32(math.Sqrt(float64(p.Calls[c].Users)))
		for slot := p.Calls[c].firstTest; slot != 0; slot = p.Tests[slot].next {
			t := &p.Tests[slot]
			t.breadth, t.eagerness, cost = breadth, t.record.eagerness(), max(cost, t.Cost)
		}
		stake += float64(cost)
	}
	return stake
}

// oneByOne decides each goal in turn, by its own best leaves. It keeps no queue, and a goal hears
// of results only when its turn comes.
func (p *adaptive) oneByOne() error {
	for i := range p.Goals {
		g := &p.Goals[i]
		for p.catchUp(g); g.Live > 0; p.catchUp(g) {
			c := p.soleCall(g)
			if c == 0 {
				c = p.bestCall(g)
			}
			if err := p.Call(c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *adaptive) catchUp(g *Goal) {
	leaves := p.LeavesOf(g)
	for i := range leaves {
		if l := &leaves[i]; l.Call != 0 && (p.Tests[l.Test].Settled || p.Tests[l.Test].Call != l.Call) {
			p.Update(g, l)
		}
	}
	p.Review(g)
}

func (p *adaptive) bestCall(g *Goal) (best Call) {
	var most float32
	leaves := p.LeavesOf(g)
	for i, merit := range p.rate(g) {
		if c := leaves[i].Call; c != 0 {
			if merit *= float32(p.Calls[c].Users); best == 0 || merit > most {
				best, most = c, merit
			}
		}
	}
	return best
}

// weigh gives a goal's leaves their worth: their merit times the goal's price. The price estimates
// what deciding the goal will cost, which is little if it has cheap, decisive or widely shared tests.
func (p *adaptive) weigh(g *Goal) {
	var ease float32
	leaves, merits := p.LeavesOf(g), p.rate(g)
	for i, merit := range merits {
		ease += merit * p.Tests[leaves[i].Test].breadth
	}
	price := 1 / max(ease, 1e-30)
	for i, merit := range merits {
		if l := &leaves[i]; l.Call != 0 {
			p.SetWorth(l, merit*price)
		}
	}
}

// rate returns the merit of each of a goal's leaves: the part of the goal that its test is
// expected to decide, for its cost. That of a dropped leaf is 0.
func (p *adaptive) rate(g *Goal) []float32 {
	if !g.conjunction() {
		p.rateGates(g)
	}
	p.merits = p.merits[:0]
	leaves := p.LeavesOf(g)
	for i := range leaves {
		var merit float32
		if l := &leaves[i]; l.Call != 0 {
			t := &p.Tests[l.Test]
			if g.conjunction() {
				merit = (1 - t.Pass) / t.Cost
			} else {
				gate := &p.gates[l.gate]
				merit = (1-gate.carriesOn(t.Pass))*gate.whenDecided/t.Cost + gate.whenExhausted*gate.exhaustion/gate.cost
			}
			merit *= t.eagerness
		}
		p.merits = append(p.merits, merit)
	}
	return p.merits
}

// rateGates works out what part of a goal each gate decides. An item that decides its gate gains
// all that the gate would. One that does not gains its share by cost of what exhausting the gate
// would, if the other items carry on too. In a lone AND or OR that second gain is the same for
// each unit of cost, which leaves the best order: by the chance of deciding, over the cost.
func (p *adaptive) rateGates(g *Goal) {
	const leastChance = 1e-6
	gates := p.gates
	for i := g.firstGate; i < g.endGate; i++ {
		gates[i].cost, gates[i].exhaustion = 0, 1
	}
	for _, l := range p.LeavesOf(g) {
		if l.Call != 0 {
			t, gate := &p.Tests[l.Test], &gates[l.gate]
			gate.cost += t.Cost
			gate.exhaustion *= gate.carriesOn(t.Pass)
		}
	}
	// ANDs and ORs alternate, so a gate carries on when its child is decided, and the reverse.
	for i := g.endGate - 1; i > g.firstGate; i-- {
		if child := &gates[i]; child.cost > 0 {
			gates[child.parent].cost += child.cost
			gates[child.parent].exhaustion *= max(1-child.exhaustion, leastChance)
		}
	}
	gates[g.firstGate].whenDecided, gates[g.firstGate].whenExhausted = 1, 1
	for i := g.firstGate + 1; i < g.endGate; i++ {
		if child := &gates[i]; child.cost > 0 {
			parent := &gates[child.parent]
			othersCarryOn := parent.exhaustion / max(1-child.exhaustion, leastChance)
			child.whenDecided = parent.whenExhausted * othersCarryOn * child.cost / parent.cost
			child.whenExhausted = parent.whenDecided
		}
	}
}
