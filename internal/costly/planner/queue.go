package planner

// A queue is a board that makes the call of the greatest worth next. Its heap is lazy: a key may
// be above its call's worth, and is lowered when it comes to the top.
type queue struct {
	board
	heap []entry // from 1
	// forced are calls without which some goal cannot be decided. Making them first costs
	// nothing, and may decide others.
	forced []Call
}

type entry struct {
	key  float64
	call Call
}

// run decides all goals. Weigh sets the worth of a goal's leaves: at the start, and whenever a
// call has changed the goal and left it a choice.
func (q *queue) run(weigh func(*goal)) error {
	q.link()
	q.heap, q.forced = append(q.heap[:0], entry{}), q.forced[:0]
	for i := range q.goals {
		if g := &q.goals[i]; !q.force(g) {
			weigh(g)
		}
	}
	for _, c := range q.wanted {
		q.offer(c)
	}
	for c := q.next(); c != 0; c = q.next() {
		if err := q.advance(c); err != nil {
			return err
		}
		for _, at := range q.touched {
			g := &q.goals[at]
			if g.live == 0 || q.force(g) {
				continue
			}
			weigh(g)
			for _, l := range q.leavesOf(g) {
				if l.call != 0 {
					q.offer(l.call)
				}
			}
		}
	}
	return nil
}

func (q *queue) force(g *goal) bool {
	c := q.soleCall(g)
	if c != 0 {
		q.forced = append(q.forced, c)
	}
	return c != 0
}

// setWorth changes the worth of a live leaf.
func (b *board) setWorth(l *leaf, worth float32) {
	b.calls[l.call].worth += float64(worth) - float64(l.worth)
	l.worth = worth
}

// offer queues a call, or moves it up if its worth has risen.
func (q *queue) offer(c Call) {
	at, worth := q.calls[c].place, q.calls[c].worth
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
func (q *queue) next() Call {
	for len(q.forced) > 0 {
		c := q.forced[len(q.forced)-1]
		q.forced = q.forced[:len(q.forced)-1]
		if q.calls[c].users > 0 {
			return c
		}
	}
	for q.undecided > 0 {
		top := q.heap[1]
		switch c := &q.calls[top.call]; {
		case c.users == 0:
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
func (q *queue) sink(e entry) {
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

func (q *queue) put(at int32, e entry) { q.heap[at], q.calls[e.call].place = e, at }
