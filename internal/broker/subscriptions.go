package broker

import (
	"cmp"
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/lang"
)

// Saved is the answer to PutSubscription.
type Saved struct {
	Subscription Subscription
	Outcome      Outcome
	// Warnings point out likely slips in the query, and what it asks for that recent events did not have.
	Warnings []*lang.Diagnostic
}

// PutSubscription adds a subscription, or replaces all of it. The same query on
// the same channel keeps its window and repeat keys.
//
// Under a token with topics, a FROM that goes beyond them is ErrForbidden, and a
// query without FROM gets them as its FROM.
func (s *Session) PutSubscription(ctx context.Context, spec SubscriptionSpec) (Saved, error) {
	saved, err := change(ctx, s, Subscriber, func(d *catalog.Draft) (saved Saved, err error) {
		saved.Outcome, saved.Warnings, err = d.PutSubscription(&s.grant, spec)
		saved.Warnings = append(saved.Warnings, s.callWarnings(d, spec.ID)...)
		d.DropLeftovers(&s.grant)
		saved.Subscription, _ = d.Subscription(s.grant.Owner, spec.ID)
		return saved, err
	})
	if err == nil {
		s.doubts(ctx, []SubscriptionSpec{spec}, func(_ int, warnings []*lang.Diagnostic) { saved.Warnings = append(saved.Warnings, warnings...) })
	}
	return saved, err
}

// Subscription returns one of the owner's.
func (s *Session) Subscription(id string) (Subscription, error) {
	return find(s, "subscription", id, func(state *catalog.State) (Subscription, bool) {
		sub, found := state.Subscription(s.grant.Owner, id)
		return sub, found && !sub.ExpiredAt(time.Now())
	})
}

// Subscriptions lists the owner's, or with a channel's id those of that channel.
func (s *Session) Subscriptions(channelID string, paging Paging) (page Page[Subscription], err error) {
	if err := s.may(Subscriber); err != nil {
		return page, err
	}
	state, now := s.broker.catalog(), time.Now()
	all := state.Subscriptions(s.grant.Owner, paging.After)
	if channelID != "" {
		channel, found := state.Channel(s.grant.Owner, channelID)
		if !found {
			return page, catalog.Missing("channel", channelID)
		}
		all = state.Members(channel, paging.After)
	}
	current := func(yield func(Subscription) bool) {
		all(func(sub Subscription) bool { return sub.ExpiredAt(now) || yield(sub) })
	}
	return pageOf(current, paging.Limit, func(sub Subscription) (string, int) { return sub.ID, len(sub.Query) })
}

// DeleteSubscription removes a subscription. What it delivered stays in its
// channel's feed. An implied channel goes once it has been empty for RetentionAge, or sooner under a quota.
func (s *Session) DeleteSubscription(ctx context.Context, id string) error {
	return s.edit(ctx, Subscriber, func(d *catalog.Draft) error { return d.DeleteSubscription(s.grant.Owner, id) })
}

// Top returns the members of a ranked subscription, best first, or what its
// digest would deliver now. They have no ID, and their Time is the event's.
func (s *Session) Top(ctx context.Context, id string) ([]Notification, error) {
	b := s.broker
	sub, err := s.Subscription(id)
	if err != nil {
		return nil, err
	}
	if _, query, err := b.catalog().Compile(&Grant{}, sub.Query, sub.IsPattern); err != nil || query.Ranking == nil {
		return nil, cmp.Or(err, refusal.New(ErrInvalid, "the subscription %s has no TOP, and so no members", id))
	}
	b.catchUp(ctx, sub.Feed, b.ledger.View().Step, settleTime)
	members, err := b.ask.members(ctx, b.layout.Of(sub.Feed), sub)
	if err != nil {
		return nil, err
	}
	var top []Notification
	for _, m := range members {
		if s.grant.Covers(m.Event.Topic) {
			top = append(top, Notification{
				Subscription: id, Time: m.Event.Time, Degree: m.Degree, Score: m.Score, Rank: int(m.Rank), Bindings: m.Bindings, Event: *m.Event,
			})
		}
	}
	return top, nil
}
