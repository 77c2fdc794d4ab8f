package webhook

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/refusal"
)

const (
	secretPrefix = "whsec_"
	// The sizes of a key. The least and the most are the specification's.
	minKeyBytes, newKeyBytes, maxKeyBytes = 24, 32, 64

	defaultBatch, maxBatch = 100, 10_000
	// batchBytes ends a batch early.
	batchBytes = 256 << 10
)

// shown is the settings that a client puts and sees.
type shown struct {
	URL    string `json:"url"`
	Secret string `json:"secret,omitzero"`
	Batch  int    `json:"batch,omitzero"`
}

type settings struct {
	shown
	// Old is the secret before this one, which also signs until a time.
	Old      string    `json:"old_secret,omitzero"`
	OldUntil time.Time `json:"old_until,omitzero"`
}

// parse gives zero settings for none, and for those that cannot be read.
func parse(stored string) (s settings) {
	if json.Unmarshal([]byte(stored), &s) != nil {
		return settings{}
	}
	return s
}

func spell(settings any) string {
	data, _ := json.Marshal(settings) // Its texts came from JSON.
	return string(data)
}

func checkSecret(secret string) error {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, secretPrefix))
	if err != nil || len(key) < minKeyBytes || len(key) > maxKeyBytes {
		return refusal.New(broker.ErrInvalid, `a webhook's "secret" is %s and then %d to %d random bytes in base64; leave it out to get one`, secretPrefix, minKeyBytes, maxKeyBytes)
	}
	return nil
}

func (s *shown) check() error {
	address, err := url.Parse(s.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return refusal.New(broker.ErrInvalid, `a webhook needs a "url" that starts with https:// or http://`)
	}
	if port, err := strconv.ParseUint(address.Port(), 10, 16); address.Port() != "" && (err != nil || port == 0) {
		return refusal.New(broker.ErrInvalid, "a webhook's port is from 1 to 65535")
	}
	if s.Batch < 0 || s.Batch > maxBatch {
		return refusal.New(broker.ErrInvalid, `a webhook's "batch" is from 1 to %d`, maxBatch)
	}
	return checkSecret(s.Secret)
}

// Settle keeps the secret, or makes one, unless the request has its own. Another than before begins a rotation.
func (s *Sender) Settle(request deliver.Request) (string, error) {
	var wanted settings
	if err := json.Unmarshal([]byte(request.Wanted), &wanted.shown, json.RejectUnknownMembers(true)); err != nil {
		return "", refusal.Invalid(err)
	}
	before := parse(request.Before)
	unusable := checkSecret(before.Secret)
	switch {
	case unusable == nil && (wanted.Secret == "" || wanted.Secret == before.Secret):
		wanted.Secret, wanted.Old, wanted.OldUntil = before.Secret, before.Old, before.OldUntil
	case unusable == nil:
		wanted.Old, wanted.OldUntil = before.Secret, time.Now().Add(s.options.Rotation).UTC()
	case wanted.Secret == "":
		key := make([]byte, newKeyBytes)
		_, _ = rand.Read(key) // It never fails.
		wanted.Secret = secretPrefix + base64.StdEncoding.EncodeToString(key)
	}
	return spell(wanted), wanted.check()
}

// Show leaves out the old secret.
func (s *Sender) Show(stored string) string { return spell(parse(stored).shown) }

// Warning tells of an address that is sure to be refused. It looks no name up.
func (s *Sender) Warning(stored string) string {
	address, err := url.Parse(parse(stored).URL)
	if err != nil {
		return ""
	}
	hosts := []string{address.Hostname()}
	if strings.EqualFold(hosts[0], "localhost") {
		hosts = []string{"::1", "127.0.0.1"}
	}
	for _, host := range hosts {
		literal, failure := netip.ParseAddr(host)
		if err = s.guard.check(literal); failure != nil || err == nil {
			return ""
		}
	}
	return "this webhook will get nothing: " + err.Error()
}

// Plan holds a channel that was stored without being settled.
func (s *Sender) Plan(channel *broker.Channel) deliver.Plan {
	stored := parse(channel.Push.Settings)
	plan := deliver.Plan{Notifications: cmp.Or(stored.Batch, defaultBatch), Bytes: batchBytes, Divisible: true}
	if err := stored.check(); err != nil {
		plan.Hold = "put the channel again: " + err.Error()
	}
	return plan
}
