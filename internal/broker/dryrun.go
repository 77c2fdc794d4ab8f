package broker

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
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

// Matched is the answer to Match.
type Matched struct {
	Matches []Match
	// Warnings names a subscription on the event's topic whose functions were not called, if there is one.
	Warnings []*lang.Diagnostic
}

// DefaultTopic is for the event of a dry run that names none: one that the trial, if any, and the token both allow.
func (s *Session) DefaultTopic(trial *Trial) string {
	const usual = "events"
	patterns := s.grant.Topics
	if trial != nil {
		if query, err := s.broker.catalog().Parse(trial.Query, trial.IsPattern); err == nil && query.From != nil {
			patterns = query.From
		}
	}
	if len(patterns) == 0 || fitsAny(patterns, usual) {
		return usual
	}
	words := strings.Split(patterns[0], ".")
	for i, word := range words {
		if word == topic.AnyWord || word == topic.OneOrMore || word == topic.ZeroOrMore {
			words[i] = usual
		}
	}
	return strings.Join(words, ".")
}

func (s *Session) checkEvent(event Event) error {
	return cmp.Or(s.may(Subscriber), s.checkTopic(event.Topic), checkData(event.Data))
}

// Match returns who of the owner's would get an event, best degree first and then by id, as if
// no window or repeat key held anything yet.
func (s *Session) Match(ctx context.Context, event Event, calls bool) (matched Matched, err error) {
	if err := s.checkEvent(event); err != nil {
		return matched, err
	}
	ctx, end, err := s.beginDryRun(ctx)
	if err != nil {
		return matched, err
	}
	defer end()
	event.Time = time.Now()
	view := s.broker.ledger.View()
	// Trying so few takes less time than waiting for the partitions might.
	const few = 100
	candidates := view.Catalog.Subscriptions(s.grant.Owner, "")
	if view.Catalog.Usage(s.grant.Owner).Subscriptions > few {
		candidates = s.candidates(ctx, view, event)
	}
	noted := func(yield func(Subscription) bool) {
		candidates(func(sub Subscription) bool {
			if !calls && matched.Warnings == nil && !sub.Paused && !sub.ExpiredAt(event.Time) && sub.Functions() != nil {
				if query, err := view.Catalog.Parse(sub.Source(), false); err == nil && fitsAny(query.From, event.Topic) {
					matched.Warnings = append(matched.Warnings, uncalled(query.Functions[0], sub.ID))
				}
			}
			return yield(sub)
		})
	}
	matched.Matches, err = s.matchAmong(ctx, view.Catalog, noted, event, calls)
	return matched, err
}

// candidates asks the partitions which of the owner's subscriptions an event may pass. Of one that is behind, all may.
func (s *Session) candidates(ctx context.Context, view *ledger.View, event Event) iter.Seq[Subscription] {
	b := s.broker
	var found []Subscription
	behind := make([]bool, len(b.partitions))
	for number, ids := range gather(ctx, b, b.ask.candidates, probe{s.grant.Owner, view.Step, event}) {
		if behind[number] = ids.err != nil; behind[number] {
			continue
		}
		for _, id := range ids.value {
			if sub, exists := view.Catalog.Subscription(s.grant.Owner, id); exists && b.layout.Of(sub.Feed) == number {
				found = append(found, sub)
			}
		}
	}
	return func(yield func(Subscription) bool) {
		for _, sub := range found {
			if !yield(sub) {
				return
			}
		}
		if slices.Contains(behind, true) {
			view.Catalog.Subscriptions(s.grant.Owner, "")(func(sub Subscription) bool { return !behind[b.layout.Of(sub.Feed)] || yield(sub) })
		}
	}
}

// matchAmong tries subscriptions in machines of their own, whose windows are empty and which call only their functions.
func (s *Session) matchAmong(ctx context.Context, state *catalog.State, candidates iter.Seq[Subscription], event Event, calls bool) (matches []Match, err error) {
	const atOnce = 20_000
	next, stop := iter.Pull(candidates)
	defer stop()
	for more := true; more; {
		var lot []Subscription
		for more && len(lot) < atOnce {
			var sub Subscription
			if sub, more = next(); more && !sub.Paused && !sub.ExpiredAt(event.Time) {
				lot = append(lot, sub)
			}
		}
		if matches, err = s.matchLot(ctx, state, lot, &event, calls, matches); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(matches, func(a, b Match) int {
		return cmp.Or(cmp.Compare(b.Degree, a.Degree), strings.Compare(a.Subscription, b.Subscription))
	})
	return matches, nil
}

func (s *Session) matchLot(ctx context.Context, state *catalog.State, lot []Subscription, event *Event, calls bool, matches []Match) (_ []Match, err error) {
	x, err := s.broker.newScratch(state, calls)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, x.Engine.Close()) }()
	x.Advance(1, event.Time)
	for i := range lot {
		if err := cmp.Or(context.Cause(ctx), x.add(&lot[i])); err != nil {
			return nil, err
		}
	}
	if err := x.publish(ctx, 1, event); err != nil {
		return nil, err
	}
	x.Flush(1, event.Time)
	err = x.Output.Drain(func(n *output.Note) {
		sub, _ := state.Subscription(s.grant.Owner, n.Subscription)
		matches = append(matches, Match{sub.ID, sub.Channel, n.Degree, n.Rank > 0, n.Score, n.Bindings})
	})
	return matches, err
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
	return engine.ExplainPattern(x.subscription.Query, event)
}
