package deliver

import (
	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/refusal"
)

// Senders has the ways in which this server pushes. A channel of another kind is stored, and keeps its queue.
type Senders map[broker.PushKind]Sender

// Settle is a broker.Settler.
func (s Senders) Settle(grant broker.Grant, channel string, before, wanted broker.Push) (settings string, err error) {
	if before.Kind != wanted.Kind {
		before.Settings = ""
	}
	if sender := s[wanted.Kind]; sender != nil {
		return sender.Settle(Request{grant, channel, before.Settings, wanted.Settings})
	}
	if wanted.Kind != broker.Email {
		return wanted.Settings, nil
	}
	// Nobody has checked the rest, and a server that sends mail would later believe it.
	var address struct {
		To string `json:"to"`
	}
	if err := json.Unmarshal([]byte(wanted.Settings), &address); err != nil {
		return "", refusal.Invalid(err)
	}
	data, err := json.Marshal(address)
	return string(data), err
}

// Show returns a push as a client may see it.
func (s Senders) Show(push broker.Push) broker.Push {
	if sender := s[push.Kind]; sender != nil {
		push.Settings = sender.Show(push.Settings)
	}
	return push
}

var flagsFor = map[broker.PushKind]string{broker.Email: "--smtp", broker.NATS: "--nats-listen or --nats", broker.MQTT: "--mqtt"}

// Warning says why this server would not push a channel, or is "".
func (s Senders) Warning(push broker.Push) string {
	sender := s[push.Kind]
	if wary, ok := sender.(Wary); ok {
		return wary.Warning(push.Settings)
	}
	if sender != nil || push.Kind == broker.NoPush {
		return ""
	}
	warning := string(push.Kind) + " channels send nothing"
	if flags := flagsFor[push.Kind]; flags != "" {
		warning += ", as this server runs without " + flags
	}
	return warning
}
