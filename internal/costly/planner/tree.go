package planner

// A gate is an AND or an OR of a goal that is no plain conjunction. It stands after its parent,
// and the first is an AND.
type gate struct {
	known     float64 // the minimum or maximum of its settled leaves
	low, high float64
	parent    int32
	or        bool
	// The rest is for the adaptive planner. An item decides its gate by failing in an AND or passing
	// in an OR, and otherwise carries on. When all carry on, the gate is exhausted.
	cost                       float32 // of all live leaves below it
	exhaustion                 float32 // its chance
	whenDecided, whenExhausted float32 // the part of the goal that is gained
}

// carriesOn is the chance that an item with some pass rate does not decide the gate.
func (g *gate) carriesOn(pass float32) float32 {
	if g.or {
		return 1 - pass
	}
	return pass
}

// neutral is the degree of a gate without items.
func neutral(or bool) float64 {
	if or {
		return 0
	}
	return 1
}

func (g *gate) join(x, y float64) float64 {
	if (x < y) == g.or {
		return y
	}
	return x
}

func (g *gate) fold(degree float64) { g.known = g.join(g.known, degree) }

// closed reports whether no further item can change the gate's degree.
func (g *gate) closed() bool { return g.known == neutral(!g.or) }

// reviewTree is Review for a goal with gates. As in alpha-beta search, a leaf matters while the
// bounds of all the gates above it have more than a point in common. So a leaf that was dropped
// may count as anything, and is left out.
func (b *Board) reviewTree(g *Goal) {
	gates, leaves := b.gates, b.LeavesOf(g)
	for i := g.firstGate; i < g.endGate; i++ {
		gates[i].low, gates[i].high = gates[i].known, gates[i].known
	}
	for i := range leaves {
		if leaves[i].Call != 0 {
			gates[leaves[i].gate].widen(0, 1)
		}
	}
	for i := g.endGate - 1; i > g.firstGate; i-- {
		gates[gates[i].parent].widen(gates[i].low, gates[i].high)
	}
	for i := g.firstGate + 1; i < g.endGate; i++ {
		parent := &gates[gates[i].parent]
		gates[i].low, gates[i].high = max(gates[i].low, parent.low), min(gates[i].high, parent.high)
	}
	for i := range leaves {
		if l := &leaves[i]; l.Call != 0 && gates[l.gate].low >= gates[l.gate].high {
			b.drop(g, l)
		}
	}
	if g.Live == 0 {
		b.decide(g, gates[g.firstGate].low)
	}
}

// widen joins an item's bounds to the gate's.
func (g *gate) widen(low, high float64) { g.low, g.high = g.join(g.low, low), g.join(g.high, high) }
