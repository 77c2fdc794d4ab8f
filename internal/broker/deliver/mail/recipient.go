package mail

import (
	"cmp"
	"errors"
	"net/mail"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/refusal"
)

// A Status says whether an address wants mail.
type Status string

// The statuses.
const (
	Unconfirmed  Status = "unconfirmed"
	Confirmed    Status = "confirmed"
	Unsubscribed Status = "unsubscribed"
)

// Settings are a channel's, as clients put and see them.
type Settings struct {
	To     string `json:"to"`
	Status Status `json:"status,omitzero"`
}

// Check returns the address without a name, or ErrInvalid.
func (s Settings) Check() (address string, err error) {
	if !slices.Contains([]Status{"", Unconfirmed, Confirmed, Unsubscribed}, s.Status) {
		return "", refusal.New(broker.ErrInvalid, `an address's "status" is unconfirmed, confirmed or unsubscribed, not %.40q`, s.Status)
	}
	address, err = bareAddress(s.To)
	return address, refusal.Invalid(err)
}

// A recipient is what is stored. Its status has a key that clients cannot put, so that
// settings which were stored without passing through Settle count as unconfirmed.
type recipient struct {
	To string `json:"to"`
	Is Status `json:"is"`
	// Round counts the times that consent has ended. Each round has an invitation of its own.
	Round uint64 `json:"round,omitzero"`
}

func recipientOf(stored string) recipient {
	r := recipient{Is: Unconfirmed}
	_ = json.Unmarshal([]byte(stored), &r) // What cannot be read has no address, which Send refuses.
	return r
}

func (r recipient) stored() string {
	data, _ := json.Marshal(r) // Its address is valid UTF-8.
	return string(data)
}

func (r recipient) unsubscribed() recipient {
	if r.Is == Unsubscribed {
		return r
	}
	return recipient{r.To, Unsubscribed, r.Round + 1}
}

// maxAddressBytes is SMTP's limit.
const maxAddressBytes = 254

// bareAddress returns one address as SMTP spells it, without a name or brackets.
func bareAddress(text string) (string, error) {
	parsed, err := mail.ParseAddress(text)
	if err != nil || strings.ContainsFunc(text, unicode.IsControl) {
		return "", errors.New(`an e-mail channel needs one address in "to", such as ada@example.com`)
	}
	bracketed := (&mail.Address{Address: parsed.Address}).String()
	address := bracketed[1 : len(bracketed)-1]
	if len(address) > maxAddressBytes || strings.ContainsAny(address, "<>") || strings.ContainsFunc(address, unicode.IsSpace) {
		return "", errors.New("an e-mail address has at most 254 bytes, and no spaces or angle brackets")
	}
	return address, nil
}

// Settle lets only an admin vouch for an address. From an unsubscription, the only way is back to an invitation.
func (*Sender) Settle(request deliver.Request) (string, error) {
	var wanted Settings
	if err := json.Unmarshal([]byte(request.Wanted), &wanted, json.RejectUnknownMembers(true)); err != nil {
		return "", refusal.New(broker.ErrInvalid, `an e-mail channel has the texts "to" and, if need be, "status"`)
	}
	address, err := wanted.Check()
	if err != nil {
		return "", err
	}
	r := recipientOf(request.Before)
	if !strings.EqualFold(r.To, address) {
		if request.Before != "" {
			r.Round++
		}
		r.To, r.Is, wanted.Status = address, Unconfirmed, cmp.Or(wanted.Status, Confirmed)
	}
	switch {
	case wanted.Status == Unsubscribed:
		r = r.unsubscribed()
	case wanted.Status == Unconfirmed && r.Is == Unsubscribed:
		r.Is = Unconfirmed
	case wanted.Status == Confirmed && r.Is == Unconfirmed && request.Grant.Role == broker.Admin:
		r.Is = Confirmed
	}
	return r.stored(), nil
}

// Show leaves out the round.
func (*Sender) Show(stored string) string {
	r := recipientOf(stored)
	data, _ := json.Marshal(Settings{r.To, r.Is}) // Both were read from JSON.
	return string(data)
}

// A mail sums up at most this much of a feed, beside what fell due together.
const (
	batchNotifications = 10_000
	batchBytes         = 4 << 20
)

// Plan holds the feed of an address that has not agreed to get it.
func (s *Sender) Plan(channel *broker.Channel) deliver.Plan {
	plan := deliver.Plan{Notifications: batchNotifications, Bytes: batchBytes, Spacing: s.options.Spacing}
	switch r := recipientOf(channel.Push.Settings); r.Is {
	case Confirmed:
	case Unsubscribed:
		plan.Hold = "the recipient has unsubscribed"
	default:
		plan.Hold, plan.Invitation = "the address is not confirmed yet", strconv.FormatUint(r.Round, 10)+" "+r.To
	}
	return plan
}
