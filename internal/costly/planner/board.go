package planner

import (
	"slices"

	"github.com/hark/hark/internal/fuzzy"
)

// A Board is the state of one event: the subscriptions that cheap tests left undecided, and the
// tests and calls that they wait for. Its parts refer to each other by index, and keep their
// memory from event to event.
type Board struct {
	event         Event
	subscriptions []Subscription
	learns        bool // whether tests are estimated from their Records, and observed

	Goals  []Goal
	Leaves []Leaf
	gates  []gate
	Tests  []TestState // in the order of their first Try, from 1
	slots  []int32     // the index in Tests of each Test, or 0
	Calls  []CallState // by Call
	Linked []int32     // the live leaves, test by test
	wanted []Call      // the calls that tests have waited for

	undecided int     // goals
	touched   []int32 // the goals that the last call changed
}

const none = -1

// A Goal is a subscription that cheap tests did not decide.
type Goal struct {
	// ceiling is the least degree among the settled tests of a conjunction.
	ceiling            float64
	cut                float64
	subscription       int32
	FirstLeaf, EndLeaf int32
	firstGate, endGate int32 // A conjunction has no gates.
	Live               int32 // how many leaves are live; 0 once the goal is decided
	touched            bool
}

func (g *Goal) conjunction() bool { return g.firstGate == g.endGate }

// A Leaf is one use of a waiting test. It is live while it can change its goal's degree.
type Leaf struct {
	Test, Goal, gate int32
	Use              int32   // its index in Linked
	Call             Call    // what it waits for; 0 unless it is live
	worth            float32 // its part of the call's worth
}

// A TestState is what an event has found of a test.
type TestState struct {
	record           *Record
	degree           float64 // rounded, once settled
	ID               Test
	Call             Call  // what it waits for, or once settled what it last waited for
	next             int32 // the next test that waits for the same call
	FirstUse, endUse int32 // its part of Linked, which is empty until Link
	Uses             int32 // how many leaves were live at the start
	// Pass and Cost are estimates. Costs are in nanoseconds.
	Pass, Cost, spent float32
	// The adaptive planner's: a bonus for exploring, and the root of how many leaves share the call.
	eagerness, breadth float32
	Settled            bool
}

// A CallState says who waits for a call.
type CallState struct {
	worth     float64 // the sum over its live leaves
	Users     int32   // how many live leaves wait for it
	firstTest int32
	place     int32 // in the queue, from 1
	wanted    bool
}

// Load starts an event. It tries the tests, and decides the subscriptions that need no call.
func (b *Board) Load(e Event, subscriptions []Subscription, learns bool) {
	for i := range b.Tests {
		b.slots[b.Tests[i].ID] = 0
	}
	for _, c := range b.wanted {
		b.Calls[c] = CallState{}
	}
	b.event, b.subscriptions, b.learns = e, subscriptions, learns
	b.Goals, b.Leaves, b.gates, b.wanted = b.Goals[:0], b.Leaves[:0], b.gates[:0], b.wanted[:0]
	b.slots, b.undecided = reach(b.slots, 0), 0
	b.Tests = append(b.Tests[:0], TestState{Settled: true})
	for i := range subscriptions {
		b.add(int32(i))
	}
}

// Release lets go of what belongs to the caller.
func (b *Board) Release() { b.event, b.subscriptions = nil, nil }

// reach lengthens a slice with zeros until it has the index.
func reach[T any](s []T, index int) []T {
	if index < len(s) {
		return s
	}
	longer := slices.Grow(s, index+1-len(s))[:index+1]
	clear(longer[len(s):])
	return longer
}

func (b *Board) add(subscription int32) {
	s := &b.subscriptions[subscription]
	g := Goal{subscription: subscription, FirstLeaf: int32(len(b.Leaves)), firstGate: int32(len(b.gates)), cut: s.Cut}
	degree, constant := b.readGate(s.Formula, none, false, s.Cut)
	if constant {
		s.Degree = degree
		return
	}
	if len(b.gates) == int(g.firstGate)+1 {
		g.ceiling, b.gates = degree, b.gates[:g.firstGate]
	}
	g.EndLeaf, g.endGate = int32(len(b.Leaves)), int32(len(b.gates))
	g.Live = g.EndLeaf - g.FirstLeaf
	b.undecided++
	leaves := b.LeavesOf(&g)
	for i := range leaves {
		b.want(leaves[i].Call)
		b.Calls[leaves[i].Call].Users++
	}
	if !g.conjunction() {
		if b.reviewTree(&g); g.Live == 0 {
			b.gates, b.Leaves = b.gates[:g.firstGate], b.Leaves[:g.FirstLeaf]
			return
		}
	}
	for i := range leaves {
		if l := &leaves[i]; l.Call != 0 {
			t := &b.Tests[l.Test]
			if t.Uses++; t.Uses == 1 {
				b.enlist(l.Test)
			}
		}
	}
	b.Goals = append(b.Goals, g)
}

// readGate adds a gate with the leaves and gates below it, and returns the degree of its settled
// items. If that is the gate's own degree, it is constant and nothing is added.
func (b *Board) readGate(items Formula, parent int32, or bool, cut float64) (known float64, constant bool) {
	at, firstLeaf := int32(len(b.gates)), len(b.Leaves)
	b.gates = append(b.gates, gate{parent: parent, or: or, known: neutral(or)})
	b.readItems(items, at, cut)
	known = b.gates[at].known
	if constant = b.gates[at].closed() || len(b.Leaves) == firstLeaf; constant {
		b.gates, b.Leaves = b.gates[:at], b.Leaves[:firstLeaf]
	}
	return known, constant
}

func (b *Board) readItems(items Formula, at int32, cut float64) {
	for len(items) > 0 && !b.gates[at].closed() {
		switch tag := items.Uint(); {
		case tag >= firstTestTag:
			id := Test(tag - firstTestTag)
			if int(id) >= len(b.slots) || b.slots[id] == 0 {
				b.meet(id)
			}
			slot := b.slots[id]
			if t := &b.Tests[slot]; t.Settled {
				b.gates[at].fold(cutOff(t.degree, cut))
			} else {
				b.Leaves = append(b.Leaves, Leaf{Test: slot, Goal: int32(len(b.Goals)), gate: at, Call: t.Call})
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
func (b *Board) meet(id Test) {
	b.slots = reach(b.slots, int(id))
	b.slots[id] = int32(len(b.Tests))
	b.Tests = append(b.Tests, TestState{ID: id})
	b.try(&b.Tests[len(b.Tests)-1])
}

func (b *Board) try(t *TestState) {
	if degree, waitsFor := b.event.Try(t.ID); waitsFor != 0 {
		t.Call = waitsFor
	} else {
		t.degree, t.Settled = fuzzy.Round(degree), true
	}
}

func (b *Board) want(c Call) {
	if b.Calls = reach(b.Calls, int(c)); !b.Calls[c].wanted {
		b.Calls[c].wanted = true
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
func (b *Board) enlist(slot int32) {
	t := &b.Tests[slot]
	t.next, b.Calls[t.Call].firstTest = b.Calls[t.Call].firstTest, slot
	if !b.learns {
		return
	}
	declared, mean := b.event.Cost(t.Call)
	learned := float32(mean)
	if declared == 0 && mean == 0 {
		learned = guessedCost
	}
	// A Record has the cost of all of a test's calls, which says little once one is made.
	if t.record == nil {
		t.record = b.event.Record(t.ID)
		k := t.record.load()
		t.Pass = k.passRate()
		if k.seen > 0 {
			learned = k.cost
		}
	}
	t.Cost = max(float32(declared), learned, leastCost)
}

// LeavesOf returns the part of Leaves that is a goal's.
func (b *Board) LeavesOf(g *Goal) []Leaf { return b.Leaves[g.FirstLeaf:g.EndLeaf] }
