package matcher

import (
	"bufio"
	"bytes"
	"cmp"
	"container/heap"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/frame"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/notice"
)

// maxQueueBytes bounds what waits for the link delay. Past it, the oldest goes on early.
const maxQueueBytes = 256 << 20

// A waiting is an event or a change that the inner machines have yet to take. It never changes.
type waiting struct {
	at   time.Time
	step uint64
	// change is nil for an event.
	change   *catalog.Change
	event    notice.Event
	identity engine.Identity
	isLate   bool
}

func (w *waiting) weight() int {
	const overhead = 256
	weight := overhead + len(w.event.Data)
	if c := w.change; c != nil {
		weight += 3*overhead + len(c.Term.Shape)
		for _, s := range [...]*catalog.Subscription{c.Before, c.After} {
			if s != nil {
				weight += len(s.Query)
			}
		}
	}
	return weight
}

func (w *waiting) compare(other *waiting) int {
	return cmp.Or(w.at.Compare(other.at), cmp.Compare(w.step, other.step))
}

// A queue is a heap, by original time and then by step.
type queue struct {
	all    []*waiting
	weight int
}

func (q *queue) isOverfull() bool   { return q.weight > maxQueueBytes }
func (q *queue) Len() int           { return len(q.all) }
func (q *queue) Less(i, j int) bool { return q.all[i].compare(q.all[j]) < 0 }
func (q *queue) Swap(i, j int)      { q.all[i], q.all[j] = q.all[j], q.all[i] }

func (q *queue) Push(item any) {
	w := item.(*waiting)
	q.all, q.weight = append(q.all, w), q.weight+w.weight()
}

func (q *queue) Pop() any {
	last := len(q.all) - 1
	w := q.all[last]
	q.all, q.weight = slices.Delete(q.all, last, last+1), q.weight-w.weight()
	return w
}

func (w *waiting) encode(e *frame.Writer) {
	e.Time(w.at)
	e.Uint(w.step)
	if e.Bool(w.change != nil); w.change != nil {
		e.Bytes(w.change.Encode())
		return
	}
	e.Text(w.event.Topic)
	e.Time(w.event.Time)
	e.Bytes(w.event.Data)
	e.Uint(w.event.Seq)
	e.Text(w.identity.Site)
	e.Uint(w.identity.Seq)
	e.Bool(w.isLate)
}

func decodeWaiting(d *frame.Reader) *waiting {
	w := &waiting{at: d.Time(), step: d.Uint()}
	if d.Bool() {
		change, err := catalog.DecodeChange(d.Bytes())
		w.change = &change
		d.Check(err == nil)
		return w
	}
	w.event = notice.Event{Topic: d.Text(), Time: d.Time(), Data: bytes.Clone(d.Bytes()), Seq: d.Uint()}
	w.identity, w.isLate = engine.Identity{Site: d.Text(), Seq: d.Uint()}, d.Bool()
	return w
}

// snapshot is what follows the state of a linked machine: a frame with the delay, the horizon and the length of the queue,
// one for each thing in that, and the two inner machines, each saved as one without a link is.
// The horizon and the queued events are the same in all partitions that have ranked subscriptions.
func (l *link) snapshot() func(io.Writer) error {
	delay, horizon, all := l.delay, l.horizon, slices.Clone(l.queue.all)
	ranked, travelling := l.ranked.snapshotOwn(), l.travelling.snapshotOwn()
	return func(to io.Writer) error {
		return cmp.Or(writeQueue(to, delay, horizon, all), ranked(to), travelling(to))
	}
}

func writeQueue(to io.Writer, delay time.Duration, horizon time.Time, all []*waiting) error {
	w := frame.NewWriter(to)
	w.Uint(uint64(delay))
	w.Time(horizon)
	w.Count(len(all))
	slices.SortFunc(all, (*waiting).compare)
	for _, item := range all {
		if err := w.End(); err != nil {
			return err
		}
		item.encode(w)
	}
	return w.End()
}

func (m *Machine) restoreLink(from *bufio.Reader) error {
	if _, err := from.Peek(1); errors.Is(err, io.EOF) {
		return nil
	}
	l, err := m.newLink()
	if err != nil {
		return err
	}
	r := frame.NewReader(from)
	r.Next()
	l.delay, l.horizon = time.Duration(r.Uint()), r.Time()
	err = m.Engine.CopyTerms(l.coming.Engine)
	for count := r.Uint(); count > 0 && r.Next(); count-- {
		w := decodeWaiting(r)
		if heap.Push(&l.queue, w); r.Err == nil && w.change != nil && w.change.Kind == catalog.SetSubscription {
			_ = l.expect(w.change) // A version that has been replaced may use a term that has gone.
		}
	}
	if err = cmp.Or(r.Err, err); err != nil {
		return err
	}
	m.link.Store(l)
	return cmp.Or(l.ranked.restoreOwn(from), l.travelling.restoreOwn(from))
}
