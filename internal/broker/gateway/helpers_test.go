package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit"
)

// patience bounds a wait for what must happen.
const patience = 20 * time.Second

// A rig is a broker with a gateway, and a session that may do anything.
type rig struct {
	*broker.Session
	t       testing.TB
	config  broker.Config
	broker  *broker.Broker
	gateway *Gateway
	pushing *deliver.Service
}

func newRig(t testing.TB, config broker.Config) *rig {
	config.Storage.Dir = t.TempDir()
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	r := &rig{t: t, config: config}
	r.open()
	t.Cleanup(r.close)
	return r
}

func (r *rig) open() {
	config := r.config
	r.gateway = New(&config, Options{Listen: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}})
	r.broker = testkit.Must(broker.Open(r.t.Context(), config))(r.t)
	r.Session = r.broker.Trusted(broker.DefaultOwner)
	testkit.Check(r.t, r.gateway.Start(r.t.Context(), r.broker))
	r.pushing = deliver.Start(r.broker, deliver.Options{Senders: deliver.Senders{broker.NATS: r.gateway.Sender()}, Logger: config.Logger})
}

func (r *rig) close() {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	r.gateway.Stop(ctx)
	r.pushing.Stop(ctx)
	testkit.Check(r.t, r.broker.Close())
	r.gateway.Close()
}

func await[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

func (r *rig) token(owner string, role catalog.Role, topics ...string) (id, secret string) {
	r.t.Helper()
	token, secret, err := r.CreateToken(r.t.Context(), broker.TokenSpec{Grant: broker.Grant{Owner: owner, Role: role, Topics: topics}})
	testkit.Check(r.t, err)
	return token.ID, secret
}

type client struct {
	*nats.Conn
	t      testing.TB
	errors chan error
	closed chan struct{}
}

func (r *rig) dial(secret string) (*client, error) {
	url := r.config.Storage.URL
	if url == "" {
		url = r.gateway.Address().String()
	}
	c := &client{t: r.t, errors: make(chan error, 100), closed: make(chan struct{})}
	var err error
	c.Conn, err = nats.Connect(url, nats.Token(secret), nats.NoReconnect(),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { c.errors <- err }),
		nats.ClosedHandler(func(*nats.Conn) { close(c.closed) }))
	if err == nil {
		r.t.Cleanup(c.Close)
	}
	return c, err
}

func (r *rig) client(secret string) *client {
	r.t.Helper()
	return testkit.Must(r.dial(secret))(r.t)
}

func (r *rig) clientAs(owner string, role catalog.Role, topics ...string) *client {
	r.t.Helper()
	_, secret := r.token(owner, role, topics...)
	return r.client(secret)
}

// An answer is a receipt or a problem.
type answer struct {
	Accepted int    `json:"accepted"`
	LastSeq  uint64 `json:"last_seq"`
	Status   int    `json:"status"`
	Line     int    `json:"line"`
}

func decode[T any](t testing.TB, message *nats.Msg) (value T) {
	t.Helper()
	testkit.Check(t, json.Unmarshal(message.Data, &value))
	return value
}

func (c *client) ask(topic, body string, header nats.Header) answer {
	c.t.Helper()
	return decode[answer](c.t, testkit.Must(c.RequestMsg(&nats.Msg{Subject: "hark.pub." + topic, Data: []byte(body), Header: header}, patience))(c.t))
}

func (c *client) listen(subject string) chan *nats.Msg {
	c.t.Helper()
	messages := make(chan *nats.Msg, 10_000)
	testkit.Must(c.ChanSubscribe(subject, messages))(c.t)
	testkit.Check(c.t, c.Flush())
	return messages
}

// channel puts a nats channel with one subscription.
func (r *rig) channel(owner, id, query string, calls bool) {
	r.t.Helper()
	session := r.broker.Trusted(owner)
	_, _, err := session.PutChannel(r.t.Context(), broker.ChannelSpec{ID: id, Push: broker.Push{Kind: broker.NATS, Settings: "{}"}, Calls: &calls})
	testkit.Check(r.t, err)
	testkit.Must(session.PutSubscription(r.t.Context(), broker.SubscriptionSpec{ID: id, Query: query}))(r.t)
}

// publish stores {"n":from} to {"n":to}.
func (r *rig) publish(topic string, from, to int) {
	r.t.Helper()
	var events []broker.Event
	for n := from; n <= to; n++ {
		events = append(events, broker.Event{Topic: topic, Data: numbered(n)})
	}
	testkit.Must(r.Publish(r.t.Context(), events, broker.PublishOptions{}))(r.t)
}

func numbered(n int) []byte { return fmt.Appendf(nil, `{"n":%d}`, n) }

// expect fails unless the next notifications are of the events with n from one number to another.
func expect(t testing.TB, messages chan *nats.Msg, from, to int) {
	t.Helper()
	for n := from; n <= to; n++ {
		message := await(t, messages)
		got := decode[struct {
			ID    string
			Event struct{ N int }
		}](t, message)
		if got.Event.N != n || got.ID == "" || got.ID != message.Header.Get(nats.MsgIdHdr) {
			t.Fatalf("got %s with %v, want the event %d", message.Data, message.Header, n)
		}
	}
}
