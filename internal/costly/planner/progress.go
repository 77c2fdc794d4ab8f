package planner

// Link lets each test find its leaves, as Advance needs.
func (b *Board) Link() {
	var total int32
	for i := range b.Tests {
		t := &b.Tests[i]
		t.FirstUse, t.endUse, total = total, total, total+t.Uses
	}
	b.Linked = reach(b.Linked, int(total))
	for i := range b.Leaves {
		if l := &b.Leaves[i]; l.Call != 0 {
			t := &b.Tests[l.Test]
			l.Use, b.Linked[t.endUse] = t.endUse, int32(i)
			t.endUse++
		}
	}
}

// Advance makes a call, and brings every goal up to date. It lists those that changed in touched.
func (b *Board) Advance(c Call) error {
	b.touched = b.touched[:0]
	if err := b.Call(c); err != nil {
		return err
	}
	for _, at := range b.touched {
		b.Goals[at].touched = false
		b.Review(&b.Goals[at])
	}
	return nil
}

// Call makes a call, and tries the tests that waited for it. Only linked leaves hear of it.
func (b *Board) Call(c Call) error {
	took, err := b.event.Make(c)
	if err != nil {
		return err
	}
	next := b.Calls[c].firstTest
	b.Calls[c].firstTest = 0
	for next != 0 {
		slot, t := next, &b.Tests[next]
		next = t.next
		t.spent += float32(took)
		if b.try(t); !t.Settled {
			b.want(t.Call)
			b.enlist(slot)
		} else if b.learns {
			t.record.observe(t.degree, t.spent)
		}
		for _, at := range b.Linked[t.FirstUse:t.endUse] {
			if l := &b.Leaves[at]; l.Call != 0 {
				g := &b.Goals[l.Goal]
				b.Update(g, l)
				if !g.touched {
					g.touched, b.touched = true, append(b.touched, l.Goal)
				}
			}
		}
	}
	return nil
}

// Update tells a live leaf that its test is settled, or waits for another call. A Review of its
// goal must follow.
func (b *Board) Update(g *Goal, l *Leaf) {
	b.drop(g, l)
	t := &b.Tests[l.Test]
	if !t.Settled {
		l.Call = t.Call
		b.Calls[l.Call].Users++
		b.Calls[l.Call].worth += float64(l.worth)
		g.Live++
		return
	}
	degree := cutOff(t.degree, g.cut)
	if g.conjunction() {
		g.ceiling = min(g.ceiling, degree)
	} else {
		b.gates[l.gate].fold(degree)
	}
}

func (b *Board) drop(g *Goal, l *Leaf) {
	c := &b.Calls[l.Call]
	c.Users--
	c.worth -= float64(l.worth)
	l.Call = 0
	g.Live--
}

// Review drops the leaves that can no longer change a goal's degree, and sets that if none is left.
func (b *Board) Review(g *Goal) {
	if !g.conjunction() {
		b.reviewTree(g)
		return
	}
	if g.ceiling == 0 {
		leaves := b.LeavesOf(g)
		for i := range leaves {
			if leaves[i].Call != 0 {
				b.drop(g, &leaves[i])
			}
		}
	}
	if g.Live == 0 {
		b.decide(g, g.ceiling)
	}
}

func (b *Board) decide(g *Goal, degree float64) {
	b.subscriptions[g.subscription].Degree = degree
	b.undecided--
}

// soleCall returns the call that all of an undecided goal's live leaves wait for, or else 0.
func (b *Board) soleCall(g *Goal) (sole Call) {
	leaves := b.LeavesOf(g)
	for i := range leaves {
		if c := leaves[i].Call; c != 0 && c != sole {
			if sole != 0 {
				return 0
			}
			sole = c
		}
	}
	return sole
}
