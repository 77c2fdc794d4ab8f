package engine

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/hark/hark/internal/costly"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/rank"
)

// Publish is Prepare and Commit in one.
func (e *Engine) Publish(ctx context.Context, event Event, notes []Notification) ([]Notification, error) {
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
	p.event, p.matcher = event, m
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

// arrivalTime is the clock's time for an event that is late.
func (e *Engine) arrivalTime(t time.Time) time.Time {
	if latest := e.latestTime(); latest.After(t) {
		return latest
	}
	return t
}

// Answers appends the outcomes of the calls so far, for Replay, or nothing if there was none.
func (p *Prepared) Answers(dst []byte) []byte {
	if !p.isDeciding {
		return dst
	}
	return p.decider.Answers.Append(dst)
}

// Commit moves the clock to the event's time, and appends what falls due by then
// and the event's own notifications. If it fails, nothing has changed.
func (p *Prepared) Commit(ctx context.Context, notes []Notification) ([]Notification, error) {
	defer p.Discard()
	return p.commit(ctx, append(notes, p.notes...), len(notes))
}

// CommitWithAnswers is Commit, and then Answers. Only that has all of them: an UNTIL
// makes its calls here, as it does so only for a key that is remembered.
func (p *Prepared) CommitWithAnswers(ctx context.Context, notes []Notification, answers []byte) (_ []Notification, _ []byte, err error) {
	defer p.Discard()
	notes, err = p.commit(ctx, append(notes, p.notes...), len(notes))
	return notes, p.Answers(answers), err
}

// commit takes notes that hold the event's stateless matches from start on.
func (p *Prepared) commit(ctx context.Context, notes []Notification, start int) (_ []Notification, err error) {
	e := p.engine
	if !p.matcher.SawState() && !e.index.Stateful() {
		e.noteTime(p.event.Time)
		return notes, nil
	}
	// Calls are made without the lock, and meanwhile the subscriptions and the alarms may change
	// again. The last of a few rounds keeps the lock, so that it is the last.
	const rounds = 8
	e.state.Lock()
	defer e.state.Unlock()
	for round := 1; ; round++ {
		var waiting []eval.SharedID
		isCurrent := e.index.IsCurrent(p.matcher)
		if isCurrent {
			if waiting = e.stage.WaitingAlarms(p.arrival()); waiting == nil {
				return p.arrive(notes, start)
			}
		}
		unlocks := round < rounds && (round == 1 || p.isDeciding || isCurrent)
		if unlocks {
			e.state.Unlock()
		}
		if isCurrent {
			err = p.settle(ctx, waiting)
		} else {
			notes, err = p.match(ctx, notes[:start])
		}
		if unlocks {
			e.state.Lock()
		}
		if err != nil {
			return notes[:start], err
		}
	}
}

func (p *Prepared) settle(ctx context.Context, alarms []eval.SharedID) error {
	if !p.isDeciding {
		p.startDecider()
	}
	for _, until := range alarms {
		if err := p.decider.SettleUntil(ctx, until); err != nil {
			return err
		}
	}
	return nil
}

func (p *Prepared) arrival() *rank.Arrival {
	p.arriving = rank.Arrival{Event: &p.event, Evaluator: &p.matcher.Evaluator, Hits: p.matcher.Hits}
	if p.isDeciding {
		p.arriving.Bindings = p.decider.Bindings
	}
	return &p.arriving
}

func (p *Prepared) arrive(notes []Notification, start int) ([]Notification, error) {
	e := p.engine
	if err := e.stage.CheckTime(p.event.Time); err != nil {
		return notes[:start], err
	}
	e.noteTime(p.event.Time)
	own := len(notes)
	if notes = e.stage.Advance(p.event.Time, notes); own > start && len(notes) > own {
		// What fell due goes first.
		slices.Reverse(notes[start:own])
		slices.Reverse(notes[own:])
		slices.Reverse(notes[start:])
	}
	notes = e.stage.Arrive(&p.arriving, notes)
	e.reportLosses()
	return notes, nil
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

// noteTime leaves out a time that nanoseconds cannot count, such as the zero one.
func (e *Engine) noteTime(t time.Time) {
	const mostSeconds = math.MaxInt64/int64(time.Second) - 1
	if seconds := t.Unix(); seconds < -mostSeconds || seconds > mostSeconds {
		return
	}
	for now := t.UnixNano(); ; {
		if latest := e.latest.Load(); latest >= now || e.latest.CompareAndSwap(latest, now) {
			return
		}
	}
}

func (e *Engine) latestTime() time.Time {
	if latest := e.latest.Load(); latest != math.MinInt64 {
		return time.Unix(0, latest).UTC()
	}
	return time.Time{}
}

// catchUp sets the stage's clock by the events that it has not seen, as it had no subscription.
func (e *Engine) catchUp() {
	if !e.index.Stateful() {
		e.stage.Advance(e.latestTime(), nil)
	}
}

// Advance moves the clock, and appends what falls due, in order of time. Within one moment,
// each subscription's notifications stand together, best first.
func (e *Engine) Advance(now time.Time, notes []Notification) []Notification {
	e.state.Lock()
	defer e.state.Unlock()
	e.noteTime(now)
	notes = e.stage.Advance(now, notes)
	e.reportLosses()
	return notes
}

// NextDue returns a time before which Advance delivers nothing, or false if it never will.
func (e *Engine) NextDue() (time.Time, bool) {
	e.state.Lock()
	defer e.state.Unlock()
	return e.stage.NextDue()
}

// Flush appends what every open digest holds, as at the end of its period.
func (e *Engine) Flush(notes []Notification) []Notification {
	e.state.Lock()
	defer e.state.Unlock()
	return e.stage.Flush(notes)
}
