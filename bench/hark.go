package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/testkit/workload"
)

// subscription is as a caller would bring it: two strings of its own.
type subscription struct{ id, query string }

func newSubscription(id int, query workload.Query) subscription {
	return subscription{"s" + strconv.Itoa(id), query.String()}
}

// loadEngine times subscribing, up to a compacted index. All text is made beforehand: merges in the
// background would otherwise get that time for free.
func loadEngine(subscriptions []subscription) (*hark.Engine, time.Duration, error) {
	engine, start := hark.New(), time.Now()
	for _, s := range subscriptions {
		if err := engine.Subscribe(s.id, s.query); err != nil {
			return nil, 0, fmt.Errorf("hark refuses %s: %w", s.query, err)
		}
	}
	engine.Compact()
	return engine, time.Since(start), nil
}

// publisher is one goroutine's way into an engine.
type publisher struct {
	engine *hark.Engine
	notes  []hark.Notification
	_      [128]byte // keeps two publishers off one cache line
}

func (p *publisher) publish(event workload.Event) (err error) {
	p.notes, err = p.engine.Publish(context.Background(), hark.Event{Topic: event.Topic, Data: event.Data}, p.notes[:0])
	return err
}

// match is a subscription that an event reached.
type match struct {
	id     int
	degree float64
}

// matches publishes an event, and returns what it reached in order of id.
func (p *publisher) matches(event workload.Event) ([]match, error) {
	if err := p.publish(event); err != nil {
		return nil, err
	}
	matches := make([]match, len(p.notes))
	for i := range p.notes {
		id, err := strconv.Atoi(p.notes[i].Subscription[1:])
		if err != nil {
			return nil, err
		}
		matches[i] = match{id, p.notes[i].Degree}
	}
	slices.SortFunc(matches, func(a, b match) int { return a.id - b.id })
	return matches, nil
}
