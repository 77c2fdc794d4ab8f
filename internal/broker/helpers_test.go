package broker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/natstest"
)

// A rig is a broker under test, with a session that may do anything.
type rig struct {
	*Session
	t      testing.TB
	config Config
}

func newRig(t testing.TB, config Config) *rig {
	t.Helper()
	if config.Storage.Dir == "" {
		config.Storage.Dir = t.TempDir()
	}
	config.CatalogBytes, config.IndexEntries = 1, 40
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	r := &rig{t: t, config: config}
	r.open()
	t.Cleanup(r.close)
	return r
}

func (r *rig) open() {
	r.t.Helper()
	r.Session = testkit.Must(Open(r.t.Context(), r.config))(r.t).Trusted(DefaultOwner)
}

func (r *rig) close() {
	r.t.Helper()
	if err := r.broker.Err(); err != nil && !errors.Is(err, ErrUnavailable) {
		r.t.Errorf("the broker failed: %v", err)
	}
	testkit.Check(r.t, r.broker.Close())
}

func (r *rig) restart() {
	r.t.Helper()
	r.close()
	r.open()
}

func (r *rig) subscribe(id, query string) {
	r.t.Helper()
	r.put(SubscriptionSpec{ID: id, Query: query})
}

func (r *rig) put(spec SubscriptionSpec) {
	r.t.Helper()
	testkit.Must(r.PutSubscription(r.t.Context(), spec))(r.t)
}

func eventsOn(topic string, data ...string) (events []Event) {
	for _, text := range data {
		events = append(events, Event{Topic: topic, Data: []byte(text)})
	}
	return events
}

func (r *rig) publish(topic string, data ...string) uint64 {
	r.t.Helper()
	return testkit.Must(r.Publish(r.t.Context(), eventsOn(topic, data...), PublishOptions{}))(r.t).LastSeq
}

// read returns a page once all is matched.
func (r *rig) read(channel, after string) FeedPage {
	r.t.Helper()
	testkit.Check(r.t, r.broker.Sync(r.t.Context()))
	return testkit.Must(r.Read(r.t.Context(), ReadRequest{Channel: channel, After: after, Limit: MaxLimit}))(r.t)
}

// token makes an admin's token if need be, and returns the session of another.
func (r *rig) token(grant Grant) (*Session, Token) {
	r.t.Helper()
	if !r.broker.HasTokens() {
		_, _, err := r.CreateToken(r.t.Context(), TokenSpec{Grant: Grant{Role: Admin}})
		testkit.Check(r.t, err)
	}
	token, secret, err := r.CreateToken(r.t.Context(), TokenSpec{Grant: grant})
	testkit.Check(r.t, err)
	return testkit.Must(r.broker.Authenticate(secret))(r.t), token
}

// brief spells notifications as subscription:seq.
func brief(notifications []Notification) string {
	var parts []string
	for _, n := range notifications {
		parts = append(parts, fmt.Sprintf("%s:%d", n.Subscription, n.Event.Seq))
	}
	return strings.Join(parts, " ")
}

func errorOf[T any](_ T, err error) error { return err }

func refused(t testing.TB, err, reason error) {
	t.Helper()
	if !errors.Is(err, reason) {
		t.Fatalf("got %v, want %q", err, reason)
	}
}

// eventually waits for work in the background that nothing announces.
// A callee is a function's transport.
type callee func(ctx context.Context, request string) (result any, err error)

func (c callee) Call(ctx context.Context, request []byte) ([]byte, error) {
	result, err := c(ctx, string(request))
	return fmt.Appendf(nil, `{"result":%v}`, result), err
}

func (c callee) Close() error                            { return nil }
func (c callee) open(string) (function.Transport, error) { return c, nil }

// externalServer starts a NATS server on loopback, whose small payloads make many records span messages.
func externalServer(t testing.TB) string {
	t.Helper()
	return natstest.StartWith(t, &server.Options{MaxPayload: 34 << 10}).ClientURL()
}
