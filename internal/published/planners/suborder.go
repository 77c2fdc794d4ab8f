package planners

import (
	"cmp"
	"math"
	"slices"

	"github.com/hark/hark/internal/costly/planner"
)

// subOrder is the Sub-Order algorithm, from the same paper as Sequential. It sorts each
// subscription into a chain, the test that fails most for its cost first. Of two chains that share
// a test, it is cheaper to run one first; it keeps the largest of these savings that form no cycle,
// and runs the chains in an order that honours them. It plans as if every formula were a conjunction.
type subOrder struct {
	planner.Board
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
	none     = -1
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

func (p *subOrder) Decide(e planner.Event, subscriptions []planner.Subscription) error {
	defer p.Release()
	p.Load(e, subscriptions, true)
	shape, estimates := p.hashes()
	for i := range p.Goals {
		slices.SortStableFunc(p.LeavesOf(&p.Goals[i]), func(x, y planner.Leaf) int {
			s, t := &p.Tests[x.Test], &p.Tests[y.Test]
			return cmp.Compare(s.Cost*(1-t.Pass), t.Cost*(1-s.Pass))
		})
	}
	p.Link()
	if p.age++; len(p.order) != len(p.Goals) || shape != p.shape || estimates != p.estimates && p.age >= planLife {
		p.shape, p.estimates, p.age = shape, estimates, 0
		p.plan()
	}
	for _, at := range p.order {
		leaves := p.LeavesOf(&p.Goals[at])
		for i := range leaves {
			for leaves[i].Call != 0 {
				if err := p.Advance(leaves[i].Call); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *subOrder) hashes() (shape, estimates uint64) {
	const prime = 1099511628211
	for _, l := range p.Leaves {
		shape = (shape ^ uint64(l.Goal)<<32 ^ uint64(l.Test)) * prime
	}
	for i := range p.Tests {
		t := &p.Tests[i]
		shape = (shape ^ uint64(t.ID)) * prime
		estimates = (estimates ^ uint64(math.Float32bits(t.Pass))<<32 ^ uint64(math.Float32bits(t.Cost))) * prime
	}
	return shape, estimates
}

func (p *subOrder) plan() {
	p.steps, p.stepOf = zeros(p.steps, len(p.Leaves)), zeros(p.stepOf, len(p.Tests))
	for i := range p.stepOf {
		p.stepOf[i] = none
	}
	p.nodes, p.edges = p.nodes[:0], p.edges[:0]
	for i := range int32(len(p.Goals)) {
		p.nodes = append(p.nodes, node{comparedWith: none, set: i, firstFollower: none})
		p.measure(&p.Goals[i])
		p.compare(i)
	}
	p.span()
	p.sort()
}

// zeros returns so many, in the memory of s where that has room.
func zeros[T any](s []T, count int) []T {
	s = slices.Grow(s[:0], count)[:count]
	clear(s)
	return s
}

func (p *subOrder) measure(g *planner.Goal) {
	next := step{reached: 1}
	for at := g.FirstLeaf; at < g.EndLeaf; at++ {
		if l := &p.Leaves[at]; l.Call != 0 {
			t := &p.Tests[l.Test]
			p.steps[at], p.stepOf[l.Test] = next, at
			next = step{next.reached * t.Pass, next.before + next.reached*t.Cost}
		}
	}
}

// compare adds the edges between a chain and earlier ones that share a test with it.
func (p *subOrder) compare(chain int32) {
	g := &p.Goals[chain]
	p.nodes[chain].comparedWith = chain
	most := int32(min(partners, max(1, maxEdges/len(p.Leaves))))
	for _, l := range p.LeavesOf(g) {
		if l.Call == 0 {
			continue
		}
		for _, at := range p.Linked[max(p.Tests[l.Test].FirstUse, l.Use-most):l.Use] {
			other := p.Leaves[at].Goal
			if p.nodes[other].comparedWith == chain {
				continue
			}
			p.nodes[other].comparedWith = chain
			if saving := p.saving(g, &p.Goals[other]); saving > 0 {
				p.edges = append(p.edges, edge{saving, chain, other})
			} else if saving < 0 {
				p.edges = append(p.edges, edge{-saving, other, chain})
			}
		}
	}
}

// saving is what running the chain that was measured last before another one saves.
func (p *subOrder) saving(last, other *planner.Goal) (sum float32) {
	for at := other.FirstLeaf; at < other.EndLeaf; at++ {
		if l := &p.Leaves[at]; l.Call != 0 && p.stepOf[l.Test] >= last.FirstLeaf {
			one, two := p.steps[p.stepOf[l.Test]], p.steps[at]
			sum += (1 - p.Tests[l.Test].Pass) * (one.reached*two.before - two.reached*one.before)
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
