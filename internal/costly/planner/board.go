package planner

import (
	"slices"

	"github.com/hark/hark/internal/fuzzy"
)

// A board is the state of one event: the subscriptions that cheap tests left undecided, and the
// tests and calls that they wait for. Its parts refer to each other by index, and keep their
// memory from event to event.
type board struct {
	event         Event
	subscriptions []Subscription
	learns        bool // whether tests are estimated from their Records, and observed

	goals  []goal
	leaves []leaf
	gates  []gate
	tests  []test  // in the order of their first Try, from 1
	slots  []int32 // the index in tests of each Test, or 0
	calls  []call  // by Call
	linked []int32 // the live leaves, test by test
	wanted []Call  // the calls that tests have waited for

	undecided int     // goals
	touched   []int32 // the goals that the last call changed
}

const none = -1

// A goal is a subscription that cheap tests did not decide.
type goal struct {
	// ceiling is the least degree among the settled tests of a conjunction.
	ceiling            float64
	cut                float64
	subscription       int32
	firstLeaf, endLeaf int32
	firstGate, endGate int32 // A conjunction has no gates.
	live               int32 // how many leaves are live; 0 once the goal is decided
	touched            bool
}

func (g *goal) conjunction() bool { return g.firstGate == g.endGate }

// A leaf is one use of a waiting test. It is live while it can change its goal's degree.
type leaf struct {
	test, goal, gate int32
	use              int32   // its index in linked
	call             Call    // what it waits for; 0 unless it is live
	worth            float32 // its part of the call's worth
}

type test struct {
	record           *Record
	degree           float64 // rounded, once settled
	id               Test
	call             Call  // what it waits for, or once settled what it last waited for
	next             int32 // the next test that waits for the same call
	firstUse, endUse int32 // its part of linked, which is empty until link
	uses             int32 // how many leaves were live at the start
	// pass and cost are estimates. Costs are in nanoseconds.
	pass, cost, spent float32
	// The adaptive planner's: a bonus for exploring, and the root of how many leaves share the call.
	eagerness, breadth float32
	settled            bool
}

type call struct {
	worth     float64 // the sum over its live leaves
	users     int32   // how many live leaves wait for it
	firstTest int32
	place     int32 // in the queue, from 1
	wanted    bool
}

// load starts an event. It tries the tests, and decides the subscriptions that need no call.
func (b *board) load(e Event, subscriptions []Subscription, learns bool) {
	for i := range b.tests {
		b.slots[b.tests[i].id] = 0
	}
	for _, c := range b.wanted {
		b.calls[c] = call{}
	}
	b.event, b.subscriptions, b.learns = e, subscriptions, learns
	b.goals, b.leaves, b.gates, b.wanted = b.goals[:0], b.leaves[:0], b.gates[:0], b.wanted[:0]
	b.slots, b.undecided = reach(b.slots, 0), 0
	b.tests = append(b.tests[:0], test{settled: true})
	for i := range subscriptions {
		b.add(int32(i))
	}
}

// release lets go of what belongs to the caller.
func (b *board) release() { b.event, b.subscriptions = nil, nil }

// reach lengthens a slice with zeros until it has the index.
func reach[T any](s []T, index int) []T {
	if index < len(s) {
		return s
	}
	longer := slices.Grow(s, index+1-len(s))[:index+1]
	clear(longer[len(s):])
	return longer
}

func (b *board) add(subscription int32) {
	s := &b.subscriptions[subscription]
	g := goal{subscription: subscription, firstLeaf: int32(len(b.leaves)), firstGate: int32(len(b.gates)), cut: s.Cut}
	degree, constant := b.readGate(s.Formula, none, false, s.Cut)
	if constant {
		s.Degree = degree
		return
	}
	if len(b.gates) == int(g.firstGate)+1 {
		g.ceiling, b.gates = degree, b.gates[:g.firstGate]
	}
	g.endLeaf, g.endGate = int32(len(b.leaves)), int32(len(b.gates))
	g.live = g.endLeaf - g.firstLeaf
	b.undecided++
	leaves := b.leavesOf(&g)
	for i := range leaves {
		b.want(leaves[i].call)
		b.calls[leaves[i].call].users++
	}
	if !g.conjunction() {
		if b.reviewTree(&g); g.live == 0 {
			b.gates, b.leaves = b.gates[:g.firstGate], b.leaves[:g.firstLeaf]
			return
		}
	}
	for i := range leaves {
		if l := &leaves[i]; l.call != 0 {
			t := &b.tests[l.test]
			if t.uses++; t.uses == 1 {
				b.enlist(l.test)
			}
		}
	}
	b.goals = append(b.goals, g)
}

// readGate adds a gate with the leaves and gates below it, and returns the degree of its settled
// items. If that is the gate's own degree, it is constant and nothing is added.
func (b *board) readGate(items Formula, parent int32, or bool, cut float64) (known float64, constant bool) {
	at, firstLeaf := int32(len(b.gates)), len(b.leaves)
	b.gates = append(b.gates, gate{parent: parent, or: or, known: neutral(or)})
	b.readItems(items, at, cut)
	known = b.gates[at].known
	if constant = b.gates[at].closed() || len(b.leaves) == firstLeaf; constant {
		b.gates, b.leaves = b.gates[:at], b.leaves[:firstLeaf]
	}
	return known, constant
}

func (b *board) readItems(items Formula, at int32, cut float64) {
	for len(items) > 0 && !b.gates[at].closed() {
		switch tag := items.Uint(); {
		case tag >= firstTestTag:
			id := Test(tag - firstTestTag)
			if int(id) >= len(b.slots) || b.slots[id] == 0 {
				b.meet(id)
			}
			slot := b.slots[id]
			if t := &b.tests[slot]; t.settled {
				b.gates[at].fold(cutOff(t.degree, cut))
			} else {
				b.leaves = append(b.leaves, leaf{test: slot, goal: int32(len(b.goals)), gate: at, call: t.call})
			}
		case (tag == orTag) == b.gates[at].or:
			b.readItems(items.Chunk(), at, cut)
		default:
			if degree, constant := b.readGate(items.Chunk(), at, tag == orTag, cut); constant {
				b.gates[at].fold(degree)
			}
		}
	}
}

// cutOff applies a cut to one test. Rounding and cutting keep the order of degrees, so it is all
// one whether they come before the minima and maxima or after.
func cutOff(degree, cut float64) float64 {
	if degree < cut {
		return 0
	}
	return degree
}

// meet tries a test for the first time.
func (b *board) meet(id Test) {
	b.slots = reach(b.slots, int(id))
	b.slots[id] = int32(len(b.tests))
	b.tests = append(b.tests, test{id: id})
	b.try(&b.tests[len(b.tests)-1])
}

func (b *board) try(t *test) {
	if degree, waitsFor := b.event.Try(t.id); waitsFor != 0 {
		t.call = waitsFor
	} else {
		t.degree, t.settled = fuzzy.Round(degree), true
	}
}

func (b *board) want(c Call) {
	if b.calls = reach(b.calls, int(c)); !b.calls[c].wanted {
		b.calls[c].wanted = true
		b.wanted = append(b.wanted, c)
	}
}

const (
	// leastCost stands for a call that is free: trying its tests again takes so long.
	leastCost = 100
	// guessedCost stands for a function of which nothing is known. Were it taken as free,
	// the first event would make all of its calls before any other.
	guessedCost = 1e6
)

// enlist puts a test on the list of the call that it waits for, and estimates it.
func (b *board) enlist(slot int32) {
	t := &b.tests[slot]
	t.next, b.calls[t.call].firstTest = b.calls[t.call].firstTest, slot
	if !b.learns {
		return
	}
	declared, mean := b.event.Cost(t.call)
	learned := float32(mean)
	if declared == 0 && mean == 0 {
		learned = guessedCost
	}
	// A Record has the cost of all of a test's calls, which says little once one is made.
	if t.record == nil {
		t.record = b.event.Record(t.id)
		k := t.record.load()
		t.pass = k.passRate()
		if k.seen > 0 {
			learned = k.cost
		}
	}
	t.cost = max(float32(declared), learned, leastCost)
}

func (b *board) leavesOf(g *goal) []leaf { return b.leaves[g.firstLeaf:g.endLeaf] }
