package engine

import (
	"context"

	"github.com/hark/hark/internal/costly"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/rank"
)

// Publish is Prepare and Commit in one.
func (e *Engine) Publish(ctx context.Context, event Event, notes []Notification) ([]Notification, error) {
	return e.PublishInPlace(ctx, &event, notes)
}

// PublishInPlace is Publish without a copy of the event, which it neither changes nor keeps.
func (e *Engine) PublishInPlace(ctx context.Context, event *Event, notes []Notification) ([]Notification, error) {
	if err := e.checkOpen(ctx); err != nil {
		return notes, err
	}
	m, grown, err := e.index.Match(event.Topic, event.Data, notes)
	if err != nil {
		return notes, err
	}
	if len(m.Planned) == 0 && !m.SawState() {
		e.index.Release(m)
		e.noteTime(event.Time)
		return grown, nil
	}
	p := e.prepared.Get().(*Prepared)
	defer p.Discard()
	p.event, p.matcher = *event, m
	if grown, err = p.decide(ctx, grown); err != nil {
		return notes, err
	}
	return p.commit(ctx, grown, len(notes))
}

func (e *Engine) checkOpen(ctx context.Context) error {
	if e.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

// A Prepared is an event that has been matched, and whose calls have been made, but
// that has changed nothing yet. It must be committed or discarded, once.
type Prepared struct {
	engine  *Engine
	event   Event
	matcher *index.Matcher
	// decider is made when first needed. isDeciding says that it serves this event.
	decider    *costly.Decider
	isDeciding bool
	// notes holds the stateless matches, between Prepare and Commit.
	notes    []Notification
	arriving rank.Arrival
}

// Prepare does the part of publishing that needs no order, for any number of events
// at once. The event's Data must stay as it is until the end of Commit.
func (e *Engine) Prepare(ctx context.Context, event Event) (*Prepared, error) {
	return e.prepared.Get().(*Prepared).start(ctx, event)
}

// Replay is Prepare with the Answers of an earlier one. It calls nothing.
func (e *Engine) Replay(event Event, answers []byte) (*Prepared, error) {
	p := e.prepared.Get().(*Prepared)
	if err := p.useDecider().Answers.Load(answers); err != nil {
		p.Discard()
		return nil, err
	}
	return p.start(context.Background(), event)
}

func (p *Prepared) start(ctx context.Context, event Event) (_ *Prepared, err error) {
	if p.event, err = event, p.engine.checkOpen(ctx); err == nil {
		p.notes, err = p.match(ctx, p.notes[:0])
	}
	if err != nil {
		p.Discard()
		return nil, err
	}
	return p, nil
}

func (p *Prepared) useDecider() *costly.Decider {
	if p.isDeciding = true; p.decider == nil {
		p.decider = costly.NewDecider(p.engine.config.Planner())
	}
	return p.decider
}

// match matches the event against the index as it now is.
func (p *Prepared) match(ctx context.Context, notes []Notification) (_ []Notification, err error) {
	p.releaseMatcher()
	if p.matcher, notes, err = p.engine.index.Match(p.event.Topic, p.event.Data, notes); err != nil {
		return notes, err
	}
	return p.decide(ctx, notes)
}

func (p *Prepared) decide(ctx context.Context, notes []Notification) ([]Notification, error) {
	if len(p.matcher.Planned) == 0 && !p.isDeciding {
		return notes, nil
	}
	p.startDecider()
	return p.decider.Decide(ctx, p.matcher, notes)
}

func (p *Prepared) startDecider() {
	p.useDecider().Start(&p.matcher.Evaluator, p.engine.arrivalTime(p.event.Time))
}

// Answers appends the outcomes of the calls so far, for Replay, or nothing if there was none.
func (p *Prepared) Answers(dst []byte) []byte {
	if !p.isDeciding {
		return dst
	}
	return p.decider.Answers.Append(dst)
}

func (p *Prepared) releaseMatcher() {
	if p.matcher != nil {
		p.engine.index.Release(p.matcher)
		p.matcher = nil
	}
}

// Discard drops an event that will not be committed.
func (p *Prepared) Discard() {
	if p.releaseMatcher(); p.isDeciding {
		p.decider.End()
	}
	clear(p.notes)
	p.event, p.notes, p.isDeciding = Event{}, p.notes[:0], false
	p.engine.prepared.Put(p)
}
