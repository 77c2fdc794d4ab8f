package planner

// A Queue is a board that makes the call of the greatest worth next. Its heap is lazy: a key may
// be above its call's worth, and is lowered when it comes to the top.
type Queue struct {
	Board
	heap []entry // from 1
	// forced are calls without which some goal cannot be decided. Making them first costs
	// nothing, and may decide others.
	forced []Call
}

type entry struct {
	key  float64
	call Call
}

// Run decides all goals. Weigh sets the worth of a goal's leaves: at the start, and whenever a
// Call has changed the goal and left it a choice.
func (q *Queue) Run(weigh func(*Goal)) error {
	q.Link()
	q.heap, q.forced = append(q.heap[:0], entry{}), q.forced[:0]
	for i := range q.Goals {
		if g := &q.Goals[i]; !q.force(g) {
			weigh(g)
		}
	}
	for _, c := range q.wanted {
		q.offer(c)
	}
	for c := q.next(); c != 0; c = q.next() {
		if err := q.Advance(c); err != nil {
			return err
		}
		for _, at := range q.touched {
			g := &q.Goals[at]
			if g.Live == 0 || q.force(g) {
				continue
			}
			weigh(g)
			for _, l := range q.LeavesOf(g) {
				if l.Call != 0 {
					q.offer(l.Call)
				}
			}
		}
	}
	return nil
}

func (q *Queue) force(g *Goal) bool {
	c := q.soleCall(g)
	if c != 0 {
		q.forced = append(q.forced, c)
	}
	return c != 0
}

// SetWorth changes the worth of a live leaf.
func (b *Board) SetWorth(l *Leaf, worth float32) {
	b.Calls[l.Call].worth += float64(worth) - float64(l.worth)
	l.worth = worth
}

// offer queues a call, or moves it up if its worth has risen.
func (q *Queue) offer(c Call) {
	at, worth := q.Calls[c].place, q.Calls[c].worth
	if at == 0 {
		at, q.heap = int32(len(q.heap)), append(q.heap, entry{})
	} else if worth <= q.heap[at].key {
		return
	}
	for ; at > 1 && q.heap[at/2].key < worth; at /= 2 {
		q.put(at, q.heap[at/2])
	}
	q.put(at, entry{worth, c})
}

// next returns the call to make, or 0 when none is needed.
func (q *Queue) next() Call {
	for len(q.forced) > 0 {
		c := q.forced[len(q.forced)-1]
		q.forced = q.forced[:len(q.forced)-1]
		if q.Calls[c].Users > 0 {
			return c
		}
	}
	for q.undecided > 0 {
		top := q.heap[1]
		switch c := &q.Calls[top.call]; {
		case c.Users == 0:
			c.place = 0
			last := q.heap[len(q.heap)-1]
			q.heap = q.heap[:len(q.heap)-1]
			q.sink(last)
		case c.worth < top.key:
			q.sink(entry{c.worth, top.call})
		default:
			return top.call
		}
	}
	return 0
}

// sink replaces the top of the heap.
func (q *Queue) sink(e entry) {
	at := int32(1)
	for child := 2 * at; int(child) < len(q.heap); at, child = child, 2*child {
		if int(child)+1 < len(q.heap) && q.heap[child+1].key > q.heap[child].key {
			child++
		}
		if q.heap[child].key <= e.key {
			break
		}
		q.put(at, q.heap[child])
	}
	q.put(at, e)
}

func (q *Queue) put(at int32, e entry) { q.heap[at], q.Calls[e.call].place = e, at }
