package mail

import (
	"errors"
	"log/slog"
	"net/mail"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
)

func contains(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Fatalf("no %q in\n%s", want, got)
		}
	}
}

func fateOf(t testing.TB, err error) deliver.Fate {
	t.Helper()
	if err == nil {
		t.Fatal("it was sent")
	}
	if failure, ok := errors.AsType[*deliver.Failure](err); ok {
		return failure.Fate
	}
	return deliver.Retry
}

func openBroker(t *testing.T) *broker.Broker {
	b, err := broker.Open(t.Context(), broker.Config{Storage: broker.Storage{Dir: t.TempDir()}, Logger: slog.New(slog.DiscardHandler)})
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, b.Close()) })
	return b
}

// A rig is a sender with a relay of its own.
type rig struct {
	*Sender
	t     *testing.T
	relay *mailtest.Server
}

func newRig(t *testing.T, b *broker.Broker, mode mailtest.Mode, changes ...func(*Options)) rig {
	relay := mailtest.New(t, mode)
	templates, err := LoadTemplates("")
	testkit.Check(t, err)
	options := Options{
		Relay: Relay{Address: relay.Address, Security: Plain, TLS: relay.TLS, Rate: 1e6, Connections: 2},
		From:  &mail.Address{Name: "Flat alerts", Address: "alerts@hark.test"}, PublicURL: "https://hark.test", Templates: templates, Cap: 20,
	}
	if mode != mailtest.Plain {
		options.Relay.Security = map[mailtest.Mode]Security{mailtest.StartTLS: StartTLS, mailtest.ImplicitTLS: ImplicitTLS}[mode]
		options.Relay.User, options.Relay.Password = mailtest.User, mailtest.Password
	}
	for _, change := range changes {
		change(&options)
	}
	r := rig{New(b, options), t, relay}
	t.Cleanup(r.Close)
	return r
}

func channelTo(address string, status Status) broker.Channel {
	return broker.Channel{Owner: "default", ID: "ada", Feed: 2, Push: broker.Push{Kind: broker.Email, Settings: recipient{To: address, Is: status}.stored()}}
}

func (r rig) send(notifications ...broker.Notification) error {
	return r.Send(r.t.Context(), &deliver.Batch{ID: "batch", Channel: channelTo("ada@hark.test", Confirmed), Notifications: notifications})
}

// mailOf sends, and returns what came.
func (r rig) mailOf(notifications ...broker.Notification) mailtest.Mail {
	r.t.Helper()
	before := len(r.relay.Mails())
	testkit.Check(r.t, r.send(notifications...))
	return r.relay.Await(before + 1)
}

func note(subscription string, seq uint64, degree float64, data string) broker.Notification {
	at := time.Date(2026, 3, 4, 9, 30, 0, 0, time.UTC)
	return broker.Notification{Subscription: subscription, Time: at, Degree: degree, Event: broker.Event{Seq: seq, Topic: "listings", Time: at, Data: []byte(data)}}
}

var anyNote = note("cheap", 1, 1, `{"rent":950}`)
