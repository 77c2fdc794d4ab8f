package catalog

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/wire"
)

// maxPushBytes bounds a channel's settings.
const maxPushBytes = 16 << 10

// A Draft gathers the changes of some requests. After an error it must be dropped.
type Draft struct {
	// State includes the changes so far.
	*State
	// Changes are for DecodeChange.
	Changes [][]byte
	// Bytes is their size.
	Bytes int

	now     time.Time
	encoder wire.Encoder
}

// Draft starts a draft.
func (s *State) Draft(now time.Time) *Draft { return &Draft{State: s.Fork(), now: now} }

func (d *Draft) add(change Change) {
	d.encoder.Data = d.encoder.Data[:0]
	change.encode(&d.encoder)
	d.Changes, d.Bytes = append(d.Changes, bytes.Clone(d.encoder.Data)), d.Bytes+len(d.encoder.Data)
	d.Apply(&change, 0, d.now)
}

// An Outcome is what putting something did.
type Outcome uint8

// The outcomes.
const (
	Created Outcome = iota
	Replaced
	Unchanged
)

func (o Outcome) String() string { return [...]string{"created", "replaced", "unchanged"}[o] }

// put adds a change unless it would leave things the same.
func (d *Draft) put(change Change, existed, same bool) Outcome {
	if existed && same {
		return Unchanged
	}
	if d.add(change); existed {
		return Replaced
	}
	return Created
}

// A SubscriptionSpec is a subscription as a user asks for it.
type SubscriptionSpec struct {
	ID string
	// Query is an EventBridge pattern if IsPattern.
	Query     string
	IsPattern bool
	// Channel is made if it does not exist. The default is the subscription's id.
	Channel string
	Paused  bool
	// Expires is zero for never.
	Expires time.Time
	// Topics, unless nil, bind it as a token's would. They must be within the token's.
	Topics []string
}

// PutSubscription adds or replaces a subscription, and returns the query's warnings.
func (d *Draft) PutSubscription(grant *Grant, spec SubscriptionSpec) (Outcome, []*lang.Diagnostic, error) {
	spec.Channel = cmp.Or(spec.Channel, spec.ID)
	if err := lang.CheckID(spec.ID); err != nil {
		return 0, nil, refusal.Invalid(err)
	}
	if err := lang.CheckID(spec.Channel); err != nil {
		return 0, nil, refusal.New(refusal.ErrInvalid, "the channel: %w", err)
	}
	after, query, err := d.compileSpec(grant, &spec)
	if err != nil {
		return 0, nil, err
	}
	after.ID, after.Channel, after.Paused, after.Expires = spec.ID, spec.Channel, spec.Paused, spec.Expires
	if after.ExpiredAt(d.now) {
		return 0, nil, refusal.New(refusal.ErrInvalid, "the time of expiry, %s, has passed", spec.Expires.Format(time.RFC3339))
	}
	calls := len(query.Functions) > 0
	channel, found := d.Channel(grant.Owner, spec.Channel)
	if !found {
		channel = d.newChannel(grant.Owner, spec.Channel, calls && spec.Channel == spec.ID)
		d.add(Change{Kind: PutChannel, Channel: channel})
	}
	if after.Feed = channel.Feed; calls && !channel.Feed.Calls() {
		return 0, nil, refusal.New(refusal.ErrConflict,
			`the query calls %s, which needs a channel made with "calls": true; name such a channel, or delete the channel %s first`, query.Functions[0], channel.ID)
	}

	change, usage := Change{Kind: SetSubscription, After: &after}, d.Usage(grant.Owner)
	before, existed := d.Subscription(grant.Owner, spec.ID)
	if existed {
		change.Before = &before
	}
	d.decideTravel(change.Before, &after, query)
	same := before.Query == after.Query && before.IsPattern == after.IsPattern && before.Feed == after.Feed && before.Paused == after.Paused &&
		before.Expires.Equal(after.Expires) && slices.Equal(before.Topics, after.Topics) && slices.Equal(before.needs, after.needs)
	outcome := d.put(change, existed && !before.ExpiredAt(d.now), same)
	return outcome, query.Warnings, d.checkQuota(grant, usage)
}

func (d *Draft) compileSpec(grant *Grant, spec *SubscriptionSpec) (Subscription, *lang.Query, error) {
	if spec.Topics == nil {
		return d.Compile(grant, spec.Query, spec.IsPattern)
	}
	if err := checkTopics(spec.Topics); err != nil {
		return Subscription{}, nil, err
	}
	for _, pattern := range spec.Topics {
		if !grant.Covers(pattern) {
			return Subscription{}, nil, refusal.New(refusal.ErrForbidden, "%s goes beyond the token's topics: %s", pattern, strings.Join(grant.Topics, ", "))
		}
	}
	sub, query, err := d.Compile(&Grant{Owner: grant.Owner, Topics: spec.Topics}, spec.Query, spec.IsPattern)
	if errors.Is(err, refusal.ErrForbidden) {
		err = refusal.New(refusal.ErrInvalid, `the query's FROM goes beyond "topics"; leave one of them out`)
	}
	return sub, query, err
}

func (d *Draft) newChannel(owner, id string, calls bool) Channel {
	return Channel{Owner: owner, ID: id, Feed: Feed((d.feeds+1)<<1 | flags(calls))}
}

// checkQuota lets an owner that is over a quota still shrink.
func (d *Draft) checkQuota(grant *Grant, before Quota) error {
	if grant.Role != Subscriber {
		return nil
	}
	after := d.Usage(grant.Owner)
	check := func(what string, quota, before, after uint64) error {
		if quota > 0 && after > max(quota, before) {
			return refusal.New(refusal.ErrQuota, "this would bring the %s to %d, and the token's quota is %d", what, after, quota)
		}
		return nil
	}
	return cmp.Or(
		check("number of subscriptions", grant.Quota.Subscriptions, before.Subscriptions, after.Subscriptions),
		check("cost of all subscriptions", grant.Quota.Cost, before.Cost, after.Cost),
		check("number of channels", grant.Quota.Channels, before.Channels, after.Channels),
	)
}

// Missing is the error for something that does not exist.
func Missing(what, name string) error {
	return refusal.New(refusal.ErrNotFound, "there is no %s %.200q", what, name)
}

// DeleteSubscription removes a subscription. Its channel stays, with what was delivered.
func (d *Draft) DeleteSubscription(owner, id string) error {
	before, found := d.Subscription(owner, id)
	if !found {
		return Missing("subscription", id)
	}
	d.add(Change{Kind: SetSubscription, Before: &before})
	return nil
}

// A ChannelSpec is a channel as a user asks for it.
type ChannelSpec struct {
	ID     string
	Push   Push
	Paused bool
	// Calls lets subscriptions call functions. It is fixed when the channel is made, and nil leaves it as it is.
	Calls *bool
}

// PutChannel adds a channel, or replaces its settings.
func (d *Draft) PutChannel(grant *Grant, spec ChannelSpec) (Outcome, error) {
	if err := cmp.Or(refusal.Invalid(lang.CheckID(spec.ID)), spec.Push.check()); err != nil {
		return 0, err
	}
	before, existed := d.Channel(grant.Owner, spec.ID)
	after, usage := before, d.Usage(grant.Owner)
	if !existed {
		after = d.newChannel(grant.Owner, spec.ID, spec.Calls != nil && *spec.Calls)
	}
	if spec.Calls != nil && *spec.Calls != after.Feed.Calls() {
		return 0, refusal.New(refusal.ErrConflict, `"calls" is fixed when a channel is made; delete the channel %s first`, spec.ID)
	}
	after.Push, after.Paused, after.Declared = spec.Push, spec.Paused, true
	outcome := d.put(Change{Kind: PutChannel, Channel: after}, existed, before == after)
	return outcome, d.checkQuota(grant, usage)
}

func (p Push) check() error {
	switch settings := jsontext.Value(p.Settings); {
	case p == Push{}:
		return nil
	case !slices.Contains([]PushKind{Webhook, Email, NATS, MQTT}, p.Kind):
		return refusal.New(refusal.ErrInvalid, "a channel pushes by webhook, email, nats or mqtt, not %.40q", p.Kind)
	case len(settings) > maxPushBytes:
		return refusal.New(refusal.ErrTooLarge, "a channel's settings are at most %d KiB", maxPushBytes>>10)
	case !settings.IsValid() || !strings.HasPrefix(strings.TrimSpace(p.Settings), "{"):
		return refusal.New(refusal.ErrInvalid, "the settings of %s must be a JSON object", p.Kind)
	}
	return nil
}

// DeleteChannel removes a channel with its subscriptions and its feed.
func (d *Draft) DeleteChannel(owner, id string) error {
	channel, found := d.Channel(owner, id)
	if !found {
		return Missing("channel", id)
	}
	for _, member := range slices.Collect(d.Members(channel, "")) {
		d.add(Change{Kind: SetSubscription, Before: &member})
	}
	d.add(Change{Kind: DeleteChannel, Channel: channel})
	return nil
}
