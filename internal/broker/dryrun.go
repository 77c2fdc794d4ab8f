package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/eval"
)

// A Match is a subscription that an event passes.
type Match struct {
	Subscription, Channel string
	Degree                float64
	// Ranked says that the event gets there only if it is among the best.
	Ranked bool
	Score  float64
	// Bindings is a JSON object, or "".
	Bindings string
}

func (s *Session) checkEvent(event Event) error {
	return cmp.Or(s.may(Subscriber), s.checkTopic(event.Topic), checkData(event.Data))
}

// Match returns who of the owner's would get an event, best degree first and then by id, as if
// no window or repeat key held anything yet. It takes time in step with the owner's subscriptions.
func (s *Session) Match(ctx context.Context, event Event, calls bool) ([]Match, error) {
	if err := s.checkEvent(event); err != nil {
		return nil, err
	}
	ctx, end, err := s.broker.beginDryRun(ctx)
	if err != nil {
		return nil, err
	}
	defer end()
	event.Time = time.Now()
	state := s.broker.catalog()
	var matches []Match
	for after, more := "", true; more && err == nil; more = after != "" {
		matches, after, err = s.matchSome(ctx, state, after, &event, calls, matches)
	}
	if err != nil {
		return nil, err
	}
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(b.Degree, a.Degree), strings.Compare(a.Subscription, b.Subscription))
	})
	return matches, nil
}

// matchSome appends the matches among the next subscriptions, and returns the last of those if there may be more.
func (s *Session) matchSome(ctx context.Context, state *catalog.State, after string, event *Event, calls bool, matches []Match) (_ []Match, last string, err error) {
	const atOnce = 20_000
	x, err := s.broker.newScratch(state, calls)
	if err != nil {
		return nil, "", err
	}
	defer func() { err = errors.Join(err, x.Engine.Close()) }()
	x.Advance(1, event.Time)
	for sub := range state.Subscriptions(s.grant.Owner, after) {
		if sub.Paused || sub.ExpiredAt(event.Time) {
			continue
		}
		if err := cmp.Or(context.Cause(ctx), x.add(&sub)); err != nil {
			return nil, "", err
		}
		if x.Engine.Len() == atOnce {
			last = sub.ID
			break
		}
	}
	if err := x.publish(ctx, 1, event); err != nil {
		return nil, "", err
	}
	x.Flush(1, event.Time)
	err = x.Output.Drain(func(n *output.Note) {
		sub, _ := state.Subscription(s.grant.Owner, n.Subscription)
		matches = append(matches, Match{sub.ID, sub.Channel, n.Degree, n.Rank > 0, n.Score, n.Bindings})
	})
	return matches, last, err
}

// Explain says why an event passes a trial's FROM and WHERE, or does not.
func (s *Session) Explain(ctx context.Context, trial Trial, event Event) (_ eval.Explanation, err error) {
	if err := s.checkEvent(event); err != nil {
		return eval.Explanation{}, err
	}
	x, err := s.try(s.broker.catalog(), trial)
	if err != nil {
		return eval.Explanation{}, err
	}
	defer func() { err = errors.Join(err, x.Engine.Close()) }()
	if event.Time = time.Now(); trial.Calls && !trial.IsPattern {
		return x.Engine.Explain(ctx, x.subscription.Source(), event, true)
	}
	return x.explain(event, nil)
}

// explain calls nothing: it has the functions' answers.
func (x *scratch) explain(event Event, answers []byte) (eval.Explanation, error) {
	if !x.subscription.IsPattern {
		return x.Engine.ExplainWithAnswers(x.subscription.Source(), event, answers)
	}
	names := eval.NewCatalog().View()
	return eval.Explain(&names, x.subscription.Query, x.query, event.Topic, event.Data, nil)
}
