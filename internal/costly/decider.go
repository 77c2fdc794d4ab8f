// Package costly decides the subscriptions that call functions. It joins a planner,
// which chooses the calls, to the evaluator, which says what each test waits for.
package costly

import (
	"context"
	"time"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/index/segment"
	"github.com/hark/hark/internal/notice"
)

// A Decider serves one event after another, on one goroutine at a time.
type Decider struct {
	// Answers holds those of the event at hand.
	Answers Answers
	// Bindings holds those of the hits, by handle.
	Bindings map[uint32]string

	planner       planner.Planner
	session       session
	subscriptions []planner.Subscription
	text          []byte
}

// NewDecider returns a Decider that has the planner to itself.
func NewDecider(chosen planner.Planner) *Decider {
	return &Decider{planner: chosen, Bindings: make(map[uint32]string)}
}

// Start begins a match of an event, which may be its second. Now is the events' clock.
func (d *Decider) Start(evaluator *eval.Evaluator, now time.Time) {
	clear(d.Bindings)
	d.Answers.recallAll()
	d.session = session{Evaluator: evaluator, now: now, answers: &d.Answers, arguments: d.session.arguments, peeked: d.session.peeked[:0]}
}

// End drops every reference to the event.
func (d *Decider) End() {
	clear(d.Bindings)
	d.Answers.reset()
	d.session.Evaluator, d.session.ctx = nil, nil
}

// Decide makes the calls that the matcher's planned records need. It adds their
// matches to the matcher's hits, or else to notes. It fails only if ctx ends.
func (d *Decider) Decide(ctx context.Context, m *index.Matcher, notes []notice.Notification) ([]notice.Notification, error) {
	d.session.ctx, d.subscriptions = ctx, d.subscriptions[:0]
	defer func() { clear(d.subscriptions) }()
	for _, record := range m.Planned {
		query := eval.PlannedOf(record.Code())
		d.subscriptions = append(d.subscriptions, planner.Subscription{Formula: query.Formula, Cut: m.Evaluator.Cut(&query.Query)})
	}
	if err := d.planner.Decide(&d.session, d.subscriptions); err != nil {
		return notes, err
	}
	for i, record := range m.Planned {
		degree := d.subscriptions[i].Degree
		if degree == 0 {
			continue
		}
		bindings, err := d.finish(eval.PlannedOf(record.Code()))
		switch {
		case err != nil:
			return notes, err
		case record.Kind()&segment.Stateful == 0:
			notes = append(notes, notice.Notification{Subscription: record.ID(), Degree: degree, Bindings: bindings})
		default:
			if m.Hits = append(m.Hits, index.Hit{Handle: record.Handle(), Degree: degree}); bindings != "" {
				d.Bindings[record.Handle()] = bindings
			}
		}
	}
	return notes, nil
}

// finish makes the calls that only a match needs: for its score, and to tell its best branch.
func (d *Decider) finish(query eval.Planned) (bindings string, err error) {
	s := &d.session
	if query.Score != 0 {
		err = s.settle(func() { s.Score(query.Score) })
	}
	if err != nil || !query.HasBindings {
		return "", err
	}
	err = s.settle(func() { d.text = s.AppendBindings(d.text[:0], query.Query) })
	return string(d.text), err
}

// SettleUntil makes the calls that an UNTIL condition needs.
func (d *Decider) SettleUntil(ctx context.Context, until eval.SharedID) error {
	d.session.ctx = ctx
	return d.session.settle(func() { d.session.Until(until) })
}

// A session is a planner.Event.
type session struct {
	*eval.Evaluator
	ctx       context.Context
	now       time.Time
	answers   *Answers
	arguments []byte
	// peeked says, by call, whether it has been looked for among what is known already.
	peeked []bool
}

// settle evaluates again until nothing is left to wait for.
func (s *session) settle(evaluate func()) error {
	for {
		mark := s.Document.Mark()
		evaluate()
		s.Document.Rewind(mark)
		call := s.Pending()
		if call == 0 {
			return nil
		}
		if !s.peek(call) {
			if _, err := s.Make(call); err != nil {
				return err
			}
		}
	}
}

// Try takes a result that is cached or recorded as given, so that no plan is made round it.
func (s *session) Try(test planner.Test) (degree float64, waitsFor planner.Call) {
	for {
		if degree, waitsFor = s.Evaluator.Try(test); waitsFor == 0 || !s.peek(waitsFor) {
			return degree, waitsFor
		}
	}
}

// Longer arguments are looked for in the cache only when their call is made, as that takes a hash.
const longestPeek = 4 << 10

// peek answers a call if that takes none.
func (s *session) peek(call planner.Call) bool {
	f := s.Function(call)
	if len(s.answers.recalled) == 0 && f.Definition().Cache == 0 {
		return false
	}
	if missing := int(call) + 1 - len(s.peeked); missing > 0 {
		s.peeked = append(s.peeked, make([]bool, missing)...)
	}
	if s.peeked[call] {
		return false
	}
	s.peeked[call] = true
	var result []byte
	found := len(s.answers.recalled) > 0
	if found {
		result, found = s.answers.recalled[s.Name(call)]
	}
	if !found && !s.answers.isFinal && s.ArgumentBytes(call) <= longestPeek {
		s.arguments = s.AppendArguments(s.arguments[:0], call)
		if result, found = f.Cached(s.arguments, s.now); found {
			s.answers.add(s.Name(call), result)
		}
	}
	if found {
		s.Answer(call, result)
	}
	return found
}

func (s *session) Make(call planner.Call) (time.Duration, error) {
	if s.answers.isFinal {
		s.Answer(call, nil)
		return 0, nil
	}
	f := s.Function(call)
	s.arguments = s.AppendArguments(s.arguments[:0], call)
	outcome, err := f.Call(s.ctx, s.arguments, s.now)
	if err == nil {
		s.answers.add(s.Name(call), outcome.Result)
		s.Answer(call, outcome.Result)
	}
	return outcome.Took, err
}

func (s *session) Cost(call planner.Call) (declared, mean time.Duration) {
	f := s.Function(call)
	return f.Definition().Cost, f.MeanCost()
}

func (s *session) Forget() {
	s.Evaluator.Forget()
	s.peeked = s.peeked[:0]
}
