package pipeline

import (
	"slices"
	"sync"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
)

const (
	// mostSlots bounds the events that are being called for, or wait for their turn after it.
	mostSlots = 2 * lang.MaxCallsAtOnce
	// fewNotes is how many notifications an event may keep without a slot.
	fewNotes = 16
)

// A preparer matches events and makes their calls, many at once, ahead of a sequencer.
//
// A prepared event holds a matcher's memory, so it takes one of a few slots. One that
// needed no call gives its slot back at once: where calls are rare, the preparer has to
// look thousands of events ahead for them to overlap.
type preparer struct {
	contexts
	engine Engine
	// labeller is nil if the events have been labelled and numbered.
	labeller   *labeller
	numbered   uint64
	isStateful bool
	slots      chan struct{}
}

// A ticket is the work on one event. All but event is the preparer's until done yields.
type ticket struct {
	event *engine.Event
	done  chan struct{}
	// An event is prepared, or is settled and has notes or err, or else must be matched again.
	prepared  *engine.Prepared
	isSettled bool
	notes     []engine.Notification
	err       error
}

// newPreparer returns nil where there is no call to wait for: handing an event
// from one goroutine to another costs about what matching it does.
func newPreparer(w *worker, needs Needs, threads int) *preparer {
	if needs.Calls == 0 {
		return nil
	}
	// With twice the limits, calls go on while the first in order is slow.
	slots := make(chan struct{}, min(2*needs.Calls+threads, mostSlots))
	return &preparer{contexts: w.contexts, engine: w.engine, labeller: w.labeller, isStateful: needs.Order, slots: slots}
}

// start passes batches on as soon as their events have numbers and tickets.
func (p *preparer) start(batches <-chan *batch, running *sync.WaitGroup) chan *batch {
	begun, tickets := make(chan *batch, cap(batches)), make(chan *ticket, mostEntries)
	for range cap(p.slots) {
		running.Go(func() { p.serve(tickets) })
	}
	running.Go(func() {
		defer close(begun)
		defer close(tickets)
		var issued []*ticket
		for b := range batches {
			issued = p.issue(b, issued[:0])
			begun <- b
			for _, t := range issued {
				select {
				case tickets <- t:
				case <-p.working.Done():
					return
				}
			}
		}
	})
	return begun
}

// issue validates the events, because an event must have its number before it is prepared.
func (p *preparer) issue(b *batch, issued []*ticket) []*ticket {
	for len(b.tickets) < len(b.entries) {
		b.tickets = append(b.tickets, ticket{done: make(chan struct{}, 1)})
	}
	for i := range b.entries {
		e, t := &b.entries[i], &b.tickets[i]
		if e.isEvent() && p.labeller != nil {
			if e.problem = p.labeller.scan(&e.event); e.problem == nil {
				p.numbered++
				e.event.Seq = p.numbered
			}
		}
		if e.isEvent() {
			*t = ticket{event: &e.event, done: t.done}
			issued = append(issued, t)
		}
	}
	return issued
}

// serve takes a slot before a ticket, so the earliest event never waits for a later one's slot.
func (p *preparer) serve(tickets <-chan *ticket) {
	var spare scratch
	for holdsSlot := false; ; {
		if !holdsSlot {
			select {
			case p.slots <- struct{}{}:
			case <-p.calling.Done():
			}
		}
		t, more := <-tickets
		if !more {
			return
		}
		p.prepare(t, &spare)
		holdsSlot = t.prepared == nil
		t.done <- struct{}{}
	}
}

type scratch struct {
	answers []byte
	notes   []engine.Notification
}

func (p *preparer) prepare(t *ticket, spare *scratch) {
	prepared, err := p.engine.Prepare(p.calling, *t.event)
	if err != nil {
		t.isSettled, t.err = true, err
		return
	}
	switch spare.answers = prepared.Answers(spare.answers[:0]); {
	case len(spare.answers) > 0:
		t.prepared = prepared
	case p.isStateful:
		prepared.Discard()
	default:
		spare.notes, t.err = prepared.Commit(p.calling, spare.notes[:0])
		if t.isSettled = len(spare.notes) <= fewNotes; t.isSettled {
			t.notes = slices.Clone(spare.notes)
		}
	}
}

// finish appends the notifications of an event whose ticket is done, and whose turn has come.
func (p *preparer) finish(t *ticket, notes []engine.Notification) ([]engine.Notification, error) {
	switch {
	case t.prepared != nil:
		defer func() { <-p.slots }()
		prepared := t.prepared
		t.prepared = nil
		return prepared.Commit(p.calling, notes)
	case t.isSettled:
		return append(notes, t.notes...), t.err
	}
	return p.engine.Publish(p.calling, *t.event, notes)
}
