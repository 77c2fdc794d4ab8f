package matcher

import (
	"cmp"
	"container/heap"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/notice"
)

// A link is what a machine gains when a link delay is first set. Its ranked subscriptions move to two
// inner machines, whose clock runs that much behind. Those get events in the order of their original
// times, and each change at its own time among them.
type link struct {
	delay time.Duration
	// horizon is the clock of the inner machines.
	horizon time.Time
	queue   queue
	// travelling has the subscriptions that other sites rank for, and ranked has the rest.
	ranked, travelling *Machine

	overdue, hurried atomic.Uint64

	// mutex lets other goroutines see a subscription in just one place.
	mutex sync.Mutex
	// pending counts the queued changes of each name. coming has the newest version of those, and sees no events.
	pending map[string]int
	coming  *Machine
}

func (m *Machine) newLink() (*link, error) {
	l := &link{pending: make(map[string]int)}
	for _, inner := range []**Machine{&l.ranked, &l.travelling, &l.coming} {
		config := m.config
		config.Backdating = inner == &l.travelling
		made, err := NewMachine(config, nil)
		if err != nil {
			return nil, err
		}
		*inner, made.output = made, m.output
	}
	return l, nil
}

func (l *link) inner() [2]*Machine { return [...]*Machine{l.ranked, l.travelling} }

func (m *Machine) setLinkDelay(step *ledger.Step, delay time.Duration) error {
	if l := m.link.Load(); l != nil {
		l.delay = delay
		l.release(step.Number, step.Time)
		return nil
	}
	l, err := m.newLink()
	if err != nil {
		return err
	}
	names, err := m.Engine.CopyWaiting(l.ranked.Engine)
	if err = cmp.Or(err, m.Engine.CopyTerms(l.travelling.Engine), m.Engine.CopyTerms(l.coming.Engine)); err != nil {
		return err
	}
	moved := make(map[string]bool, len(names))
	for _, name := range names {
		moved[name] = true
		if a, found := m.aliases.Load(name); found {
			l.ranked.aliases.Store(name, a)
		}
	}
	m.expiries.move(moved, &l.ranked.expiries)
	l.delay = delay
	l.advance(step.Number, step.Time)
	m.link.Store(l)
	for _, name := range names {
		m.remove(name)
	}
	return nil
}

// follow takes the machine's change as far as it concerns the inner ones. It leaves in c what remains to be done at once.
func (l *link) follow(m *Machine, step *ledger.Step, c *catalog.Change) (err error) {
	later := *c
	switch c.Kind {
	case catalog.SetSubscription:
		if c.Before != nil && m.has(c.Before) {
			later.Before = nil
		} else {
			c.Before = nil
		}
		if c.After != nil && m.canWait(c.After) {
			c.After = nil
		} else {
			later.After = nil
		}
		if later.Before == nil && later.After == nil {
			return nil
		}
		err = l.expect(&later)
	case catalog.PutTerm, catalog.DeleteTerm, catalog.SetMinDegree:
		err = l.coming.apply(c)
	case catalog.DeleteChannel:
		if l.isIdle() {
			return nil
		}
	default:
		return nil
	}
	l.enqueue(step, &waiting{at: step.Time, step: step.Number, change: &later})
	return err
}

func (m *Machine) has(s *catalog.Subscription) bool {
	name, _ := nameOf(s)
	_, found := m.Engine.Query(name)
	return found
}

func (m *Machine) canWait(s *catalog.Subscription) bool {
	if s.IsPattern || s.Cost == 1 { // Each place of a TOP costs 1 more.
		return false
	}
	query, err := m.Engine.Check(s.Source())
	return err == nil && engine.CanWait(query)
}

// expect shows a queued change of a subscription to other goroutines.
func (l *link) expect(c *catalog.Change) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.count(c, 1)
	return errors.Join(l.coming.Replace(c.Before, nil), l.coming.Replace(nil, c.After))
}

func (l *link) count(c *catalog.Change, by int) {
	for _, s := range [...]*catalog.Subscription{c.Before, c.After} {
		if s == nil {
			continue
		}
		name, _ := nameOf(s)
		if l.pending[name] += by; l.pending[name] == 0 {
			delete(l.pending, name)
			l.coming.remove(name)
			l.coming.expiries.remove(s.Expires, name)
		}
	}
}

func (l *link) isIdle() bool {
	return len(l.pending) == 0 && l.ranked.Engine.Len()+l.travelling.Engine.Len() == 0
}

// Sees reports whether a step is an event to Prepare and Commit. One that came Late is only for Hold.
func Sees(step *ledger.Step) bool {
	return step.Kind == ledger.Event && (step.Origin == nil || !step.Origin.Late)
}

// RankingTime is an event's place in the order in which the ranked subscriptions of a linked site take events.
func RankingTime(step *ledger.Step, delay time.Duration) time.Time {
	// A clock that is far ahead must not keep events waiting.
	if step.Origin == nil || step.Origin.Time.After(step.Time.Add(delay)) {
		return step.Time
	}
	return step.Origin.Time
}

// Hold takes an event, whose time the clock has reached, for the ranked subscriptions of a linked site.
// It comes after the event's Commit, if there is one.
func (m *Machine) Hold(step *ledger.Step) {
	l := m.link.Load()
	if l == nil || l.isIdle() {
		return
	}
	w := &waiting{at: RankingTime(step, l.delay), step: step.Number, event: step.Event}
	if origin := step.Origin; origin != nil {
		w.identity, w.isLate = engine.Identity{Site: origin.Site, Seq: origin.Seq}, origin.Late
		if w.at.Before(l.horizon) && !w.isLate {
			l.overdue.Add(1)
		}
	}
	l.enqueue(step, w)
}

func (l *link) enqueue(step *ledger.Step, w *waiting) {
	for heap.Push(&l.queue, w); l.queue.isOverfull(); {
		l.hurried.Add(1)
		l.takeFirst(step.Number, step.Time)
	}
	l.release(step.Number, step.Time)
}

// release brings the inner machines to where they should be when the log's clock shows now.
func (l *link) release(step uint64, now time.Time) {
	until := now.Add(-l.delay)
	for len(l.queue.all) > 0 && (!l.queue.all[0].at.After(until) || !l.queue.all[0].at.After(l.horizon)) {
		l.takeFirst(step, now)
	}
	l.advance(step, until)
}

func (l *link) advance(step uint64, to time.Time) {
	for l.horizon.Before(to) {
		// The two take turns, so that a feed stays in order of time.
		next := to
		if due, found := l.innerDue(); found && due.Before(to) {
			next = due
		}
		for _, inner := range l.inner() {
			inner.Advance(step, next)
		}
		l.horizon = next
	}
}

func (l *link) innerDue() (time.Time, bool) {
	var first earliest
	for _, inner := range l.inner() {
		first.add(inner.Engine.NextDue())
	}
	return first.at, first.found
}

func (l *link) takeFirst(step uint64, now time.Time) {
	w := heap.Pop(&l.queue).(*waiting)
	if w.at.Before(now) {
		now = w.at
	}
	l.advance(step, now)
	var err error
	if w.change != nil {
		err = l.change(w.change)
	} else {
		err = l.publish(step, w)
	}
	if report := l.ranked.config.Report; err != nil && report != nil {
		report(err)
	}
}

func (l *link) change(c *catalog.Change) error {
	switch c.Kind {
	case catalog.DeleteChannel: // Its subscriptions have delivered since it was first erased.
		return l.ranked.apply(c)
	case catalog.SetSubscription:
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.count(c, -1)
		return errors.Join(l.ranked.Replace(part(c, false)), l.travelling.Replace(part(c, true)))
	}
	return errors.Join(l.ranked.apply(c), l.travelling.apply(c))
}

// part returns the versions of a subscription that travel, or else those that do not.
func part(c *catalog.Change, travels bool) (before, after *catalog.Subscription) {
	if c.Before != nil && c.Before.Travels == travels {
		before = c.Before
	}
	if c.After != nil && c.After.Travels == travels {
		after = c.After
	}
	return before, after
}

// publish takes a Late event as soon as it can. Until the moment at which its origin promoted it,
// k better events of that site are in the window, so it becomes a member no sooner than it should.
func (l *link) publish(step uint64, w *waiting) (failure error) {
	for _, inner := range l.inner() {
		var notes []notice.Notification
		var err error
		switch {
		case inner.Engine.Len() == 0:
		case !w.isLate:
			notes, err = inner.Engine.PublishNow(&w.event, w.identity, inner.notes[:0])
		case inner == l.travelling:
			notes, err = inner.Engine.Backdate(&w.event, w.identity, w.at, inner.notes[:0])
		}
		if failure = cmp.Or(failure, err); len(notes) > 0 {
			inner.notes = notes
			inner.collect(step, l.horizon, &w.event)
		}
	}
	return failure
}
