package planner

// link lets each test find its leaves, as advance needs.
func (b *board) link() {
	var total int32
	for i := range b.tests {
		t := &b.tests[i]
		t.firstUse, t.endUse, total = total, total, total+t.uses
	}
	b.linked = reach(b.linked, int(total))
	for i := range b.leaves {
		if l := &b.leaves[i]; l.call != 0 {
			t := &b.tests[l.test]
			l.use, b.linked[t.endUse] = t.endUse, int32(i)
			t.endUse++
		}
	}
}

// advance makes a call, and brings every goal up to date. It lists those that changed in touched.
func (b *board) advance(c Call) error {
	b.touched = b.touched[:0]
	if err := b.call(c); err != nil {
		return err
	}
	for _, at := range b.touched {
		b.goals[at].touched = false
		b.review(&b.goals[at])
	}
	return nil
}

// call makes a call, and tries the tests that waited for it. Only linked leaves hear of it.
func (b *board) call(c Call) error {
	took, err := b.event.Make(c)
	if err != nil {
		return err
	}
	next := b.calls[c].firstTest
	b.calls[c].firstTest = 0
	for next != 0 {
		slot, t := next, &b.tests[next]
		next = t.next
		t.spent += float32(took)
		if b.try(t); !t.settled {
			b.want(t.call)
			b.enlist(slot)
		} else if b.learns {
			t.record.observe(t.degree, t.spent)
		}
		for _, at := range b.linked[t.firstUse:t.endUse] {
			if l := &b.leaves[at]; l.call != 0 {
				g := &b.goals[l.goal]
				b.update(g, l)
				if !g.touched {
					g.touched, b.touched = true, append(b.touched, l.goal)
				}
			}
		}
	}
	return nil
}

// update tells a live leaf that its test is settled, or waits for another call. A review of its
// goal must follow.
func (b *board) update(g *goal, l *leaf) {
	b.drop(g, l)
	t := &b.tests[l.test]
	if !t.settled {
		l.call = t.call
		b.calls[l.call].users++
		b.calls[l.call].worth += float64(l.worth)
		g.live++
		return
	}
	degree := cutOff(t.degree, g.cut)
	if g.conjunction() {
		g.ceiling = min(g.ceiling, degree)
	} else {
		b.gates[l.gate].fold(degree)
	}
}

func (b *board) drop(g *goal, l *leaf) {
	c := &b.calls[l.call]
	c.users--
	c.worth -= float64(l.worth)
	l.call = 0
	g.live--
}

// review drops the leaves that can no longer change a goal's degree, and sets that if none is left.
func (b *board) review(g *goal) {
	if !g.conjunction() {
		b.reviewTree(g)
		return
	}
	if g.ceiling == 0 {
		leaves := b.leavesOf(g)
		for i := range leaves {
			if leaves[i].call != 0 {
				b.drop(g, &leaves[i])
			}
		}
	}
	if g.live == 0 {
		b.decide(g, g.ceiling)
	}
}

func (b *board) decide(g *goal, degree float64) {
	b.subscriptions[g.subscription].Degree = degree
	b.undecided--
}

// soleCall returns the call that all of an undecided goal's live leaves wait for, or else 0.
func (b *board) soleCall(g *goal) (sole Call) {
	leaves := b.leavesOf(g)
	for i := range leaves {
		if c := leaves[i].call; c != 0 && c != sole {
			if sole != 0 {
				return 0
			}
			sole = c
		}
	}
	return sole
}
