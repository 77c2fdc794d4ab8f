package planner

import (
	"cmp"
	"math"
	"slices"
)

// subOrder is the Sub-Order algorithm, from the same paper as Sequential. It sorts each
// subscription into a chain, the test that fails most for its cost first. Of two chains that share
// a test, it is cheaper to run one first; it keeps the largest of these savings that form no cycle,
// and runs the chains in an order that honours them. It plans as if every formula were a conjunction.
type subOrder struct {
	board
	order []int32 // of goals
	// A plan takes far longer than an event, so it is kept while the same subscriptions come.
	// Any order is correct, which makes a clash of these hashes harmless.
	shape, estimates uint64
	age              int

	steps     []step  // by leaf
	stepOf    []int32 // by test: its latest leaf in the chains that have been compared
	nodes     []node  // by goal
	edges     []edge
	followers []follower
}

const (
	// partners is with how many other chains each use of a test is compared.
	partners = 32
	// maxEdges bounds a plan's memory, by lowering partners.
	maxEdges = 4 << 20
	// planLife is for how many events a plan outlasts a change in the estimates.
	planLife = 32
)

// A step has the chance that a chain reaches a leaf, and its expected cost until then.
type step struct{ reached, before float32 }

// An edge says what running one chain before another saves.
type edge struct {
	saving        float32
	first, second int32
}

type node struct {
	comparedWith  int32
	set           int32 // its parent in Kruskal's disjoint sets
	leaders       int32 // how many chains have yet to run before it
	firstFollower int32
}

type follower struct{ goal, next int32 }

func (p *subOrder) Decide(e Event, subscriptions []Subscription) error {
	defer p.release()
	p.load(e, subscriptions, true)
	shape, estimates := p.hashes()
	for i := range p.goals {
		slices.SortStableFunc(p.leavesOf(&p.goals[i]), func(x, y leaf) int {
			s, t := &p.tests[x.test], &p.tests[y.test]
			return cmp.Compare(s.cost*(1-t.pass), t.cost*(1-s.pass))
		})
	}
	p.link()
	if p.age++; len(p.order) != len(p.goals) || shape != p.shape || estimates != p.estimates && p.age >= planLife {
		p.shape, p.estimates, p.age = shape, estimates, 0
		p.plan()
	}
	for _, at := range p.order {
		leaves := p.leavesOf(&p.goals[at])
		for i := range leaves {
			for leaves[i].call != 0 {
				if err := p.advance(leaves[i].call); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *subOrder) hashes() (shape, estimates uint64) {
	const prime = 1099511628211
	for _, l := range p.leaves {
		shape = (shape ^ uint64(l.goal)<<32 ^ uint64(l.test)) * prime
	}
	for i := range p.tests {
		t := &p.tests[i]
		shape = (shape ^ uint64(t.id)) * prime
		estimates = (estimates ^ uint64(math.Float32bits(t.pass))<<32 ^ uint64(math.Float32bits(t.cost))) * prime
	}
	return shape, estimates
}

func (p *subOrder) plan() {
	p.steps, p.stepOf = reach(p.steps[:0], len(p.leaves)), reach(p.stepOf[:0], len(p.tests))
	for i := range p.stepOf {
		p.stepOf[i] = none
	}
	p.nodes, p.edges = p.nodes[:0], p.edges[:0]
	for i := range int32(len(p.goals)) {
		p.nodes = append(p.nodes, node{comparedWith: none, set: i, firstFollower: none})
		p.measure(&p.goals[i])
		p.compare(i)
	}
	p.span()
	p.sort()
}

func (p *subOrder) measure(g *goal) {
	next := step{reached: 1}
	for at := g.firstLeaf; at < g.endLeaf; at++ {
		if l := &p.leaves[at]; l.call != 0 {
			t := &p.tests[l.test]
			p.steps[at], p.stepOf[l.test] = next, at
			next = step{next.reached * t.pass, next.before + next.reached*t.cost}
		}
	}
}

// compare adds the edges between a chain and earlier ones that share a test with it.
func (p *subOrder) compare(chain int32) {
	g := &p.goals[chain]
	p.nodes[chain].comparedWith = chain
	most := int32(min(partners, max(1, maxEdges/len(p.leaves))))
	for _, l := range p.leavesOf(g) {
		if l.call == 0 {
			continue
		}
		for _, at := range p.linked[max(p.tests[l.test].firstUse, l.use-most):l.use] {
			other := p.leaves[at].goal
			if p.nodes[other].comparedWith == chain {
				continue
			}
			p.nodes[other].comparedWith = chain
			if saving := p.saving(g, &p.goals[other]); saving > 0 {
				p.edges = append(p.edges, edge{saving, chain, other})
			} else if saving < 0 {
				p.edges = append(p.edges, edge{-saving, other, chain})
			}
		}
	}
}

// saving is what running the chain that was measured last before another one saves.
func (p *subOrder) saving(last, other *goal) (sum float32) {
	for at := other.firstLeaf; at < other.endLeaf; at++ {
		if l := &p.leaves[at]; l.call != 0 && p.stepOf[l.test] >= last.firstLeaf {
			one, two := p.steps[p.stepOf[l.test]], p.steps[at]
			sum += (1 - p.tests[l.test].pass) * (one.reached*two.before - two.reached*one.before)
		}
	}
	return sum
}

// span is Kruskal's algorithm.
func (p *subOrder) span() {
	slices.SortFunc(p.edges, func(x, y edge) int { return cmp.Compare(y.saving, x.saving) })
	p.followers = p.followers[:0]
	for _, e := range p.edges {
		if one, two := p.setOf(e.first), p.setOf(e.second); one != two {
			p.nodes[max(one, two)].set = min(one, two)
			p.nodes[e.second].leaders++
			p.followers = append(p.followers, follower{e.second, p.nodes[e.first].firstFollower})
			p.nodes[e.first].firstFollower = int32(len(p.followers) - 1)
		}
	}
}

func (p *subOrder) setOf(at int32) int32 {
	for p.nodes[at].set != at {
		p.nodes[at].set = p.nodes[p.nodes[at].set].set
		at = p.nodes[at].set
	}
	return at
}

// sort puts the chains in topological order.
func (p *subOrder) sort() {
	p.order = p.order[:0]
	for i := range p.nodes {
		if p.nodes[i].leaders == 0 {
			p.order = append(p.order, int32(i))
		}
	}
	for done := 0; done < len(p.order); done++ {
		for at := p.nodes[p.order[done]].firstFollower; at != none; at = p.followers[at].next {
			next := p.followers[at].goal
			if p.nodes[next].leaders--; p.nodes[next].leaders == 0 {
				p.order = append(p.order, next)
			}
		}
	}
}
