package engine

import (
	"cmp"
	"time"

	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/rank"
)

// This file serves a linked site, whose ranked subscriptions have engines of their own, with a clock that runs behind.

// An Identity tells an event of another site from all others.
type Identity = rank.Identity

// CanWait reports whether a query is one for such an engine. Calls are made and stored in the order of the log.
func CanWait(query *lang.Query) bool { return query.Ranking != nil && query.Calls == nil }

// PublishNow is Publish at the clock's time, whatever the event's, for an engine whose queries all CanWait.
func (e *Engine) PublishNow(event *Event, identity Identity, notes []Notification) ([]Notification, error) {
	return e.rankOnly(event, identity, notes, e.stage.Arrive)
}

// Backdate is PublishNow for an event that should have come at an earlier time, and so expires sooner. It reaches
// only the sliding time windows of an engine with Config.Backdating, and none that began later or has the event already.
func (e *Engine) Backdate(event *Event, identity Identity, born time.Time, notes []Notification) ([]Notification, error) {
	return e.rankOnly(event, identity, notes, func(a *rank.Arrival, notes []Notification) []Notification { return e.stage.Backdate(a, born, notes) })
}

func (e *Engine) rankOnly(event *Event, identity Identity, notes []Notification, arrive func(*rank.Arrival, []Notification) []Notification) ([]Notification, error) {
	e.state.Lock()
	defer e.state.Unlock()
	m, _, err := e.index.Match(event.Topic, event.Data, nil)
	if err != nil {
		return notes, err
	}
	defer e.index.Release(m)
	notes = arrive(&rank.Arrival{Event: event, Evaluator: &m.Evaluator, Hits: m.Hits, Identity: identity}, notes)
	e.reportLosses()
	return notes, nil
}

// CopyTerms gives another engine the terms and the default cut of this one.
func (e *Engine) CopyTerms(to *Engine) error {
	e.changes.Lock()
	defer e.changes.Unlock()
	err := to.SetMinDegree(e.index.Catalog().MinDegree())
	for name, shape := range e.terms {
		err = cmp.Or(err, to.SetTerm(name, shape))
	}
	return err
}

// CopyWaiting gives a new engine of the same Config the terms, the clock, and the
// subscriptions that CanWait with all their state. It returns their ids.
func (e *Engine) CopyWaiting(to *Engine) (ids []string, err error) {
	err = e.copyStateful(to, func(s *index.Subscription) (waits bool, err error) {
		err = withQuery(s, func(query *lang.Query) error {
			if waits = CanWait(query); waits {
				ids = append(ids, s.ID)
			}
			return nil
		})
		return waits, err
	})
	// The functions were only lent, and must not be closed from there.
	for f := range e.Functions() {
		_, inUse := to.index.DeleteFunction(f.Name())
		err = cmp.Or(err, inUse)
	}
	return ids, err
}
