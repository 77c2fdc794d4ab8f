package api

import (
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/lang"
)

// A Push says where a feed is sent. It has at most one of its fields.
type Push struct {
	Webhook *Webhook `json:"webhook,omitzero"`
	Email   *Email   `json:"email,omitzero"`
	NATS    *NATS    `json:"nats,omitzero"`
	MQTT    *MQTT    `json:"mqtt,omitzero"`
}

// The settings of each way to push.
type (
	Webhook struct {
		URL    string `json:"url"`
		Secret string `json:"secret,omitzero" doc:"whsec_ and 24 to 64 bytes in base64. Without one, the channel keeps its secret or gets a new one. Another begins a rotation."`
		Batch  int    `json:"batch,omitzero" doc:"The most notifications in one request, but for a digest. The default is 100."`
	}
	NATS struct{}
	MQTT struct {
		Topic string `json:"topic"`
	}
)

func (p Push) check() error {
	if p.Email != nil {
		if err := p.Email.check(); err != nil {
			return err
		}
	}
	if p.MQTT != nil && (p.MQTT.Topic == "" || strings.ContainsAny(p.MQTT.Topic, "+#\x00")) {
		return invalid(`an MQTT channel needs a "topic" without wildcards`)
	}
	return nil
}

// stored relies on the keys of a Push being the broker's kinds.
func (p Push) stored() (push broker.Push, err error) {
	data, err := json.Marshal(p)
	if err != nil {
		return push, err
	}
	var byKind map[broker.PushKind]Object
	if err := json.Unmarshal(data, &byKind); err != nil {
		return push, err
	}
	if len(byKind) > 1 {
		return push, invalid("a channel pushes in one way: webhook, email, nats or mqtt")
	}
	for kind, settings := range byKind {
		push = broker.Push{Kind: kind, Settings: string(settings)}
	}
	return push, p.check()
}

func (c *call) pushOf(stored broker.Push) (push Push) {
	if stored = c.Deliveries.Senders().Show(stored); stored.Kind != broker.NoPush {
		_ = json.Unmarshal([]byte(`{"`+string(stored.Kind)+`":`+stored.Settings+`}`), &push) // It was stored from a Push.
	}
	return push
}

// A ChannelRequest is a channel as a client asks for it.
type ChannelRequest struct {
	Push
	Paused bool  `json:"paused,omitzero" doc:"Stops pushing. The feed goes on."`
	Calls  *bool `json:"calls,omitzero" doc:"Lets its subscriptions call functions. It is fixed when the channel is made."`
}

func (r ChannelRequest) spec(id string) (broker.ChannelSpec, error) {
	push, err := r.stored()
	return broker.ChannelSpec{ID: id, Push: push, Paused: r.Paused, Calls: r.Calls}, err
}

// A Channel is a recipient with one feed.
type Channel struct {
	ID string `json:"id"`
	Push
	Paused        bool   `json:"paused"`
	Calls         bool   `json:"calls"`
	Declared      bool   `json:"declared" doc:"It was put, and not merely named by a subscription."`
	Subscriptions uint64 `json:"subscriptions"`
}

func (c *call) channelOf(stored broker.Channel) Channel {
	return Channel{stored.ID, c.pushOf(stored.Push), stored.Paused, stored.Feed.Calls(), stored.Declared, stored.Subscriptions}
}

func getChannel(c *call) error { return getting("id", (*broker.Session).Channel, c.channelOf)(c) }

func listChannels(c *call) error { return listing((*broker.Session).Channels, c.channelOf)(c) }

func (c *call) pushWarnings(push broker.Push) []*lang.Diagnostic {
	if warning := c.Deliveries.Senders().Warning(push); warning != "" {
		return []*lang.Diagnostic{{Message: warning}}
	}
	return nil
}

// A SavedChannel answers a PUT.
type SavedChannel struct {
	Channel
	Saved
}

func putChannel(c *call) error {
	// What a GET gave can be put back.
	request, err := readJSON[struct {
		ChannelRequest
		ID            string `json:"id"`
		Declared      bool   `json:"declared"`
		Subscriptions uint64 `json:"subscriptions"`
	}](c)
	if err != nil {
		return err
	}
	spec, err := request.spec(c.request.PathValue("id"))
	if err != nil {
		return err
	}
	if err := checkSameID(request.ID, spec.ID); err != nil {
		return err
	}
	if err := c.Deliveries.MayRedirect(c.context(), c.session, spec); err != nil {
		return err
	}
	channel, outcome, err := c.session.SettleChannel(c.context(), spec, c.Deliveries.Senders().Settle)
	if err != nil {
		return err
	}
	// The log says nothing of a put that changes nothing, which must still lift a stop.
	if outcome == broker.Unchanged && channel.Push.Kind != broker.NoPush && c.Deliveries != nil {
		if _, err := c.Deliveries.Replay(c.context(), c.session, channel.ID, deliver.Replay{}); err != nil {
			return err
		}
	}
	return c.answer(SavedChannel{c.channelOf(channel), savedOf(outcome, c.pushWarnings(channel.Push))})
}
