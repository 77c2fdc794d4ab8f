package broker

import (
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/lang"
)

// The kinds of item in a Bulk, as an ItemError names them.
const (
	KindSettings     = "settings"
	KindTerm         = "term"
	KindFunction     = "function"
	KindChannel      = "channel"
	KindSubscription = "subscription"
)

// A Bulk is many things to put at once, in the order of its fields.
type Bulk struct {
	// Settings, Terms and Functions need an admin. A function is the text after the word FUNCTION.
	Settings      *Settings
	Terms         []Term
	Functions     []string
	Channels      []ChannelSpec
	Subscriptions []SubscriptionSpec
	// Delete has the ids of subscriptions to remove. One that is not there is passed over.
	Delete []string
	// Settle, unless nil, decides what is stored of each channel's push.
	Settle Settler
	// DryRun checks everything, and stores nothing.
	DryRun bool
}

// Applied is the answer to a Bulk.
type Applied struct {
	// These have an outcome for each item.
	Settings, Terms, Functions, Channels, Subscriptions []Outcome
	Deleted                                             int
	// Warnings are by the index of the subscription, for the first 100 that have any.
	Warnings map[int][]*lang.Diagnostic
}

const maxWarned = 100

// Apply stores all of a bulk, between one event and the next, or nothing. Its first mistake is an *ItemError.
func (s *Session) Apply(ctx context.Context, bulk Bulk) (Applied, error) {
	applied, err := s.apply(ctx, bulk)
	if err == nil {
		s.doubts(ctx, bulk.Subscriptions, func(i int, warnings []*lang.Diagnostic) {
			applied.Warnings[i] = append(applied.Warnings[i], warnings...)
		})
	}
	return applied, err
}

func (s *Session) apply(ctx context.Context, bulk Bulk) (Applied, error) {
	role := Subscriber
	if len(bulk.Terms)+len(bulk.Functions) > 0 || bulk.Settings != nil {
		role = Admin
	}
	plan := func(d *catalog.Draft) (Applied, error) { return s.draftBulk(d, &bulk) }
	if !bulk.DryRun {
		return change(ctx, s, role, plan)
	}
	if err := s.may(role); err != nil {
		return Applied{}, err
	}
	return plan(s.broker.catalog().Draft(time.Now()))
}

func (s *Session) draftBulk(d *catalog.Draft, bulk *Bulk) (applied Applied, err error) {
	if bulk.Settings != nil {
		if applied.Settings = []Outcome{Replaced}; bulk.Settings.MinDegree == d.MinDegree {
			applied.Settings[0] = Unchanged
		}
		if err := d.SetMinDegree(bulk.Settings.MinDegree); err != nil {
			return Applied{}, &ItemError{Kind: KindSettings, Err: err}
		}
	}
	if applied.Terms, err = putEach(KindTerm, bulk.Terms, func(_ int, term Term) (Outcome, error) { return d.PutTerm(term) }); err != nil {
		return Applied{}, err
	}
	applied.Functions, err = putEach(KindFunction, bulk.Functions, func(_ int, text string) (Outcome, error) { return s.broker.draftFunction(d, text, false) })
	if err != nil {
		return Applied{}, err
	}
	applied.Channels, err = putEach(KindChannel, bulk.Channels, func(_ int, spec ChannelSpec) (Outcome, error) { return s.draftChannel(d, spec, bulk.Settle) })
	if err != nil {
		return Applied{}, err
	}
	applied.Warnings = make(map[int][]*lang.Diagnostic)
	applied.Subscriptions, err = putEach(KindSubscription, bulk.Subscriptions, func(i int, spec SubscriptionSpec) (Outcome, error) {
		outcome, warnings, err := d.PutSubscription(&s.grant, spec)
		warnings = append(warnings, s.callWarnings(d, spec.ID)...)
		if warnings != nil && len(applied.Warnings) < maxWarned {
			applied.Warnings[i] = warnings
		}
		return outcome, err
	})
	if err != nil {
		return Applied{}, err
	}
	for _, id := range bulk.Delete {
		if d.DeleteSubscription(s.grant.Owner, id) == nil {
			applied.Deleted++
		}
	}
	d.DropLeftovers(&s.grant)
	return applied, nil
}

func putEach[T any](kind string, items []T, put func(int, T) (Outcome, error)) (outcomes []Outcome, err error) {
	outcomes = make([]Outcome, len(items))
	for i, item := range items {
		if outcomes[i], err = put(i, item); err != nil {
			return nil, &ItemError{Kind: kind, Index: i, Err: err}
		}
	}
	return outcomes, nil
}
