package broker

import (
	"context"
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/refusal"
)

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

// RevisePush replaces the settings of a pushed channel with what revise makes of them, in one step
// that no other change can come between. It is for the server's own work. Revise may run more than once.
func (b *Broker) RevisePush(ctx context.Context, feed catalog.Feed, revise func(*Channel) (settings string, err error)) error {
	err := b.ledger.Change(ctx, func(d *catalog.Draft) error {
		channel, found := d.Pushing(feed)
		if !found {
			return ErrNotFound
		}
		settings, err := revise(&channel)
		if err != nil {
			return err
		}
		spec := ChannelSpec{ID: channel.ID, Push: Push{Kind: channel.Push.Kind, Settings: settings}, Paused: channel.Paused}
		_, err = d.PutChannel(&Grant{Owner: channel.Owner, Role: Admin}, spec)
		return err
	})
	if err == nil {
		b.announce([]catalog.Feed{feed})
	}
	return err
}
