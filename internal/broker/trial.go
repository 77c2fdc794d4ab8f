package broker

import (
	"context"
	"errors"
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

// A Trial is a query to try without saving it. The token's topics and its quota of cost bind it.
type Trial struct {
	// Query is an EventBridge pattern if IsPattern.
	Query     string
	IsPattern bool
	// Calls lets it call functions. Otherwise their results are unknown.
	Calls bool
	// Terms and MinDegree stand in for the broker's, to see the effect of a change.
	Terms     []Term
	MinDegree *float64
}

// A scratch is a machine of its own, which sends nothing. It runs the same code as a partition.
type scratch struct {
	*matcher.Machine
	state *catalog.State
	calls bool
	// has holds the terms and functions that the machine has.
	has map[string]bool
	// subscription and query are a trial's.
	subscription Subscription
	query        *lang.Query
}

func (b *Broker) newScratch(state *catalog.State, calls bool) (*scratch, error) {
	config := b.config.Engine
	config.MinDegree, config.Report = state.MinDegree, nil
	machine, err := matcher.NewMachine(config, b.define)
	return &scratch{Machine: machine, state: state, calls: calls, has: make(map[string]bool)}, err
}

// add adds a subscription, and the terms and functions that it uses.
func (x *scratch) add(sub *Subscription) (err error) {
	for _, name := range sub.Terms() {
		if term, _ := x.state.Term(name); !x.has["TERM "+name] {
			x.has["TERM "+name], err = true, errors.Join(err, x.Engine.SetTerm(name, term.Shape))
		}
	}
	for _, name := range sub.Functions() {
		if function, _ := x.state.Function(name); !x.has[name] {
			x.has[name], err = true, errors.Join(err, x.SetFunction(function))
		}
	}
	return errors.Join(err, x.Replace(nil, sub))
}

// try returns a scratch that has the trial as its one subscription. The caller closes it.
func (s *Session) try(state *catalog.State, trial Trial) (*scratch, error) {
	if err := s.may(Subscriber); err != nil {
		return nil, err
	}
	d := state.Draft(s.broker.ledger.View().Clock)
	_, err := putEach(KindTerm, trial.Terms, func(_ int, term Term) (Outcome, error) { return d.PutTerm(term) })
	if err == nil && trial.MinDegree != nil {
		err = d.SetMinDegree(*trial.MinDegree)
	}
	if err != nil {
		return nil, err
	}
	sub, query, err := d.Compile(&s.grant, trial.Query, trial.IsPattern)
	if err != nil {
		return nil, err
	}
	if quota := s.grant.Quota.Cost; s.grant.Role == Subscriber && quota > 0 && sub.Cost > quota {
		return nil, refusal.New(ErrQuota, "this query costs %d, and the token's quota is %d", sub.Cost, quota)
	}
	x, err := s.broker.newScratch(d.State, trial.Calls)
	if err != nil {
		return nil, err
	}
	x.subscription, x.query = sub, query
	if err := x.add(&sub); err != nil {
		return nil, errors.Join(err, x.Engine.Close())
	}
	return x, nil
}

// sees reports whether a topic is one of the trial's.
func (x *scratch) sees(name string) bool {
	if x.query.From == nil {
		return fitsAny(x.subscription.Topics, name)
	}
	return fitsAny(x.query.From, name)
}

// fitsAny takes nil for every topic.
func fitsAny(patterns []string, name string) bool {
	return patterns == nil || slices.ContainsFunc(patterns, func(pattern string) bool { return topic.Fits(pattern, name) })
}

// publish matches an event, whose time the clock has reached.
func (x *scratch) publish(ctx context.Context, step uint64, event *Event) (err error) {
	var prepared *engine.Prepared
	if x.calls {
		prepared, err = x.Engine.Prepare(ctx, *event)
	} else {
		prepared, err = x.Engine.Replay(*event, nil)
	}
	if err != nil {
		return err
	}
	return x.Commit(ctx, step, event, prepared)
}
