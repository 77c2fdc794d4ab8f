package broker

import (
	"cmp"
	"context"
	"slices"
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
			return Applied{}, &ItemError{Kind: "settings", Err: err}
		}
	}
	if applied.Terms, err = putEach("term", bulk.Terms, func(_ int, term Term) (Outcome, error) { return d.PutTerm(term) }); err != nil {
		return Applied{}, err
	}
	applied.Functions, err = putEach("function", bulk.Functions, func(_ int, text string) (Outcome, error) { return s.broker.draftFunction(d, text, false) })
	if err != nil {
		return Applied{}, err
	}
	applied.Channels, err = putEach("channel", bulk.Channels, func(_ int, spec ChannelSpec) (Outcome, error) { return s.draftChannel(d, spec, bulk.Settle) })
	if err != nil {
		return Applied{}, err
	}
	applied.Warnings = make(map[int][]*lang.Diagnostic)
	applied.Subscriptions, err = putEach("subscription", bulk.Subscriptions, func(i int, spec SubscriptionSpec) (Outcome, error) {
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

// PutChannel adds a channel, or replaces its settings. It checks only that those are a JSON object.
func (s *Session) PutChannel(ctx context.Context, spec ChannelSpec) (Channel, Outcome, error) {
	return s.SettleChannel(ctx, spec, nil)
}

// A Settler turns the push that a client wants into the settings to store. It may be
// called again for one request, and no other change of the channel comes in between.
type Settler func(grant Grant, channel string, before, wanted Push) (settings string, err error)

func (s *Session) draftChannel(d *catalog.Draft, spec ChannelSpec, settle Settler) (_ Outcome, err error) {
	if settle != nil && spec.Push.Kind != NoPush {
		before, _ := d.Channel(s.grant.Owner, spec.ID)
		if spec.Push.Settings, err = settle(s.grant, spec.ID, before.Push, spec.Push); err != nil {
			return 0, err
		}
		// A nats channel is heard token by token, each within its topics.
		if s.grant.Topics != nil && spec.Push.Kind != NATS && spec.Push != before.Push && !s.coversAll(d, before) {
			return 0, refusal.New(ErrForbidden, "the channel %s has a subscription beyond the token's topics, and a push would carry that too", spec.ID)
		}
	}
	return d.PutChannel(&s.grant, spec)
}

// coversAll reports whether a channel's subscriptions are all within the token's topics.
func (s *Session) coversAll(d *catalog.Draft, channel Channel) bool {
	for sub := range d.Members(channel, "") {
		topics := sub.Topics
		if query, err := d.Parse(sub.Query, sub.IsPattern); err == nil && query.From != nil {
			topics = query.From
		}
		if topics == nil || slices.ContainsFunc(topics, func(pattern string) bool { return !s.grant.Covers(pattern) }) {
			return false
		}
	}
	return true
}

// SettleChannel is PutChannel with a Settler.
func (s *Session) SettleChannel(ctx context.Context, spec ChannelSpec, settle Settler) (Channel, Outcome, error) {
	var channel Channel
	outcome, err := change(ctx, s, Subscriber, func(d *catalog.Draft) (Outcome, error) {
		outcome, err := s.draftChannel(d, spec, settle)
		channel, _ = d.Channel(s.grant.Owner, spec.ID)
		return outcome, err
	})
	if err != nil {
		return Channel{}, 0, err
	}
	return channel, outcome, nil
}

// Channel returns one of the owner's.
func (s *Session) Channel(id string) (Channel, error) {
	return find(s, "channel", id, func(state *catalog.State) (Channel, bool) { return state.Channel(s.grant.Owner, id) })
}

// Channels lists the owner's, the implied ones too.
func (s *Session) Channels(paging Paging) (Page[Channel], error) {
	if err := s.may(Subscriber); err != nil {
		return Page[Channel]{}, err
	}
	return pageOf(s.broker.catalog().Channels(s.grant.Owner, paging.After), paging.Limit, func(c Channel) (string, int) { return c.ID, len(c.Push.Settings) })
}

// DeleteChannel erases a channel, its subscriptions and its feed.
func (s *Session) DeleteChannel(ctx context.Context, id string) error {
	return s.edit(ctx, Subscriber, func(d *catalog.Draft) error { return d.DeleteChannel(s.grant.Owner, id) })
}
