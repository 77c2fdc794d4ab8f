package mqtt

import (
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/refusal"
)

// CheckText refuses a topic or filter for which an MQTT broker may end the connection.
func CheckText(text string) error {
	const maxBytes, maxLevels = 1024, 64
	unfit := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Noncharacter_Code_Point, r) }
	if text == "" || len(text) > maxBytes || strings.Count(text, "/") >= maxLevels || !utf8.ValidString(text) || strings.ContainsFunc(text, unfit) {
		return errors.New("an MQTT topic has from 1 to 1024 bytes in at most 64 levels, and no control characters")
	}
	return nil
}

// CheckTopic returns why nothing can be published on a topic, or nil.
func CheckTopic(topic string) error {
	if strings.ContainsAny(topic, "+#") || strings.HasPrefix(topic, "$") {
		return errors.New("an MQTT topic to publish on holds no + or #, and does not start with $")
	}
	return CheckText(topic)
}

// An outlet is what is stored for a channel.
type outlet struct {
	Topic string `json:"topic"`
	// Granted marks an admin's choice outside the owner's topics. Clients cannot put it, so
	// settings that were stored without passing through Settle stay within those.
	Granted bool `json:"granted,omitzero"`
}

func outletOf(stored string) (o outlet) {
	_ = json.Unmarshal([]byte(stored), &o) // What cannot be read has no topic, which is refused.
	return o
}

func (o outlet) String() string {
	data, _ := json.Marshal(o) // Its topic was read from JSON.
	return string(data)
}

// home starts the topics of an owner, whose name holds no slash.
func (s *Sender) home(owner string) string { return s.options.Prefix + "/" + owner + "/" }

func (s *Sender) check(o outlet, owner string) error {
	if err := CheckTopic(o.Topic); err != nil {
		return refusal.Invalid(err)
	}
	if !o.Granted && !strings.HasPrefix(o.Topic, s.home(owner)) {
		return refusal.New(broker.ErrForbidden, "the MQTT topic must start with %s, unless an admin puts the channel", s.home(owner))
	}
	return nil
}

// Settle keeps a subscriber within its owner's topics, or on the one that an admin gave the channel.
func (s *Sender) Settle(request deliver.Request) (string, error) {
	o, before := outletOf(request.Wanted), outletOf(request.Before)
	outside := !strings.HasPrefix(o.Topic, s.home(request.Grant.Owner))
	o.Granted = outside && (request.Grant.Role == broker.Admin || before.Granted && before.Topic == o.Topic)
	if err := s.check(o, request.Grant.Owner); err != nil {
		return "", err
	}
	return o.String(), nil
}

// Show gives only the topic.
func (*Sender) Show(stored string) string { return outlet{Topic: outletOf(stored).Topic}.String() }

// Plan holds a channel whose topic is not allowed, as after a change of the prefix.
func (s *Sender) Plan(channel *broker.Channel) deliver.Plan {
	plan := deliver.Plan{Notifications: 1000, Bytes: 1 << 20, Divisible: true}
	if err := s.check(outletOf(channel.Push.Settings), channel.Owner); err != nil {
		plan.Hold = err.Error()
	}
	if s.away.Load() {
		// The error itself would show subscribers the broker's address.
		plan.Away = "the MQTT broker cannot be reached or refuses the login; the server's log says which"
	}
	return plan
}
