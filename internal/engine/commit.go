package engine

import (
	"context"
	"slices"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/rank"
)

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
	e.state.Lock()
	defer e.state.Unlock()
	// The event may have to be matched again, or to make the calls of UNTIL. Other events go on meanwhile,
	// and may change what it needs once more. So that it gets through, it lets them only a few times.
	const mostYields = 7
	for yields := 0; err == nil; yields++ {
		if !e.index.IsCurrent(p.matcher) {
			// Without calls, matching is so quick that once is enough.
			e.outsideLockIf(yields == 0 || p.isDeciding && yields < mostYields, func() { notes, err = p.match(ctx, notes[:start]) })
		} else if alarms := e.stage.WaitingAlarms(p.arrival()); alarms != nil {
			e.outsideLockIf(yields < mostYields, func() { err = p.settle(ctx, alarms) })
		} else {
			return p.arrive(notes, start)
		}
	}
	return notes[:start], err
}

// outsideLockIf is for a caller that holds the state's lock.
func (e *Engine) outsideLockIf(yields bool, work func()) {
	if yields {
		e.state.Unlock()
		defer e.state.Lock()
	}
	work()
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
