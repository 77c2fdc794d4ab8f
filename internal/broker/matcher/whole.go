package matcher

import (
	"errors"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/notice"
)

// This file asks a machine as a whole, with the inner machines of its link.

type earliest struct {
	at    time.Time
	found bool
}

func (e *earliest) add(at time.Time, found bool) {
	if found && (!e.found || at.Before(e.at)) {
		*e = earliest{at, true}
	}
}

// NextDue returns a time before which Advance delivers nothing, or false if it never will.
func (m *Machine) NextDue() (time.Time, bool) {
	var first earliest
	if l := m.link.Load(); l != nil {
		if first.add(l.innerDue()); len(l.queue.all) > 0 {
			first.add(l.queue.all[0].at, true)
		}
		first.at = first.at.Add(l.delay)
	}
	first.add(m.Engine.NextDue())
	return first.at, first.found
}

// Members returns a ranked subscription's current top, which at a linked site is that of one link delay ago.
func (m *Machine) Members(s *catalog.Subscription) []notice.Notification {
	name, _ := nameOf(s)
	members, found := m.Engine.Members(name)
	if l := m.link.Load(); l != nil && !found && !s.Paused {
		for _, inner := range l.inner() {
			if text, _ := inner.Engine.Query(name); lang.SameQuery(text, s.Source()) {
				return inner.Members(s)
			}
		}
	}
	return members
}

// Candidates visits the subscriptions whose filter an event may pass. It calls nothing and changes nothing.
func (m *Machine) Candidates(event notice.Event, visit func(feed catalog.Feed, id string)) error {
	err := m.candidatesBut(nil, event, visit)
	l := m.link.Load()
	if l == nil || err != nil {
		return err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return errors.Join(
		l.coming.candidatesBut(nil, event, visit), l.ranked.candidatesBut(l.pending, event, visit), l.travelling.candidatesBut(l.pending, event, visit))
}

func (m *Machine) candidatesBut(outdated map[string]int, event notice.Event, visit func(feed catalog.Feed, id string)) error {
	names, err := m.Engine.Candidates(event)
	for _, name := range names {
		if feed, id, known := m.route(name); known && outdated[name] == 0 {
			visit(feed, id)
		}
	}
	return err
}

func (m *Machine) engines() []*engine.Engine {
	if l := m.link.Load(); l != nil {
		return []*engine.Engine{m.Engine, l.coming.Engine, l.ranked.Engine, l.travelling.Engine}
	}
	return []*engine.Engine{m.Engine}
}

// Paths returns the paths that subscriptions use, some perhaps more than once.
func (m *Machine) Paths() (paths []event.Path) {
	for _, e := range m.engines() {
		paths = append(paths, e.Paths()...)
	}
	return paths
}

// Close closes the engines.
func (m *Machine) Close() (err error) {
	for _, e := range m.engines() {
		err = errors.Join(err, e.Close())
	}
	return err
}

// count fills in what the machine knows.
func (m *Machine) count(stats *Stats) {
	stats.Stats, stats.Subscriptions = m.Engine.Stats(), m.Engine.Len()
	l := m.link.Load()
	if l == nil {
		return
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	stats.Overdue, stats.Hurried = l.overdue.Load(), l.hurried.Load()
	stats.Subscriptions += l.coming.Engine.Len()
	for _, inner := range l.inner() {
		own := inner.Engine.Stats()
		stats.DroppedEvents += own.DroppedEvents
		stats.ForgottenKeys += own.ForgottenKeys
		stats.Subscriptions += inner.Engine.Len()
		for name := range l.pending {
			if _, found := inner.Engine.Query(name); found {
				stats.Subscriptions--
			}
		}
	}
}
