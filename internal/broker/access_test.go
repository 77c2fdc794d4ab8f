package broker

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/testkit"
)

func TestTokens(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	anyone := testkit.Must(r.broker.Authenticate(""))(t)
	_, _, err := anyone.CreateToken(ctx, TokenSpec{Grant: Grant{Role: Publisher}})
	refused(t, err, ErrConflict)
	admin, secret, err := anyone.CreateToken(ctx, TokenSpec{Grant: Grant{Role: Admin}})
	testkit.Check(t, err)
	refused(t, anyone.Valid(), ErrUnauthorized)
	refused(t, r.RevokeToken(ctx, admin.ID), ErrConflict)
	testkit.Check(t, r.broker.Snapshot(ctx))
	r.close()
	testkit.Check(t, filepath.WalkDir(r.config.Storage.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(testkit.Must(os.ReadFile(path))(t), []byte(secret)) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
	r.open()
	refused(t, errorOf(r.broker.Authenticate(secret+"x")), ErrUnauthorized)
	testkit.Equal(t, testkit.Must(testkit.Must(r.broker.Authenticate(secret))(t).For("ann"))(t).Grant(), Grant{Owner: "ann", Role: Admin})

	publisher, token := r.token(Grant{Role: Publisher, Topics: []string{"a.*"}})
	testkit.Must(publisher.Publish(ctx, eventsOn("a.b", "{}"), PublishOptions{}))(t)
	refused(t, errorOf(publisher.Publish(ctx, append(eventsOn("a.b", "{}"), eventsOn("b", "{}")...), PublishOptions{})), ErrForbidden)
	subscriber, _ := r.token(Grant{Role: Subscriber})
	for _, err := range []error{
		errorOf(publisher.Subscriptions("", Paging{})), errorOf(publisher.Event(ctx, 1)), errorOf(publisher.Watch(Trial{Query: "x"})),
		errorOf(subscriber.Publish(ctx, eventsOn("a", "{}"), PublishOptions{})), errorOf(subscriber.For("ann")), errorOf(subscriber.Tokens(Paging{})),
		errorOf(subscriber.Apply(ctx, Bulk{Terms: []Term{{Name: "t", Shape: "rising(1, 2)"}}})), subscriber.Backup(ctx, io.Discard),
	} {
		refused(t, err, ErrForbidden)
	}
	testkit.Check(t, r.RevokeToken(ctx, token.ID))
	refused(t, errorOf(publisher.Publish(ctx, eventsOn("a.b", "{}"), PublishOptions{})), ErrUnauthorized)
}

func TestTopicsBindASubscriber(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	ann, _ := r.token(Grant{Owner: "ann", Role: Subscriber, Topics: []string{"open.>", "it's"}})
	refused(t, errorOf(ann.PutSubscription(ctx, SubscriptionSpec{ID: "wide", Query: "FROM open.#"})), ErrForbidden)
	testkit.Must(ann.Apply(ctx, Bulk{Subscriptions: []SubscriptionSpec{
		{ID: "bare", Query: "x > 0 -- a comment"}, {ID: "where", Query: "WHERE x > 0"}, {ID: "pattern", Query: `{"x": [{"exists": true}]}`, IsPattern: true},
		{ID: "count", Query: "TOP 1 BY x PER 2 EVENTS"},
	}}))(t)
	testkit.Must(r.broker.Trusted("ann").PutSubscription(ctx, SubscriptionSpec{ID: "unbound", Query: "FROM #"}))(t)
	testkit.Check(t, r.broker.Snapshot(ctx))
	watch := testkit.Must(ann.Watch(Trial{Query: "x > 0"}))(t)
	r.publish("open.a", `{"x":5}`)
	r.publish("secret", `{"x":9}`, `{"x":9}`)
	r.publish("it's", `{"x":4}`)
	testkit.Equal(t, brief(testkit.Must(watch.Next(ctx, time.Minute))(t)), ":1 :4")
	testkit.Check(t, watch.Close())
	testkit.Check(t, r.broker.Sync(ctx))
	testkit.Equal(t, brief(testkit.Must(ann.Read(ctx, ReadRequest{Channel: "unbound"}))(t).Notifications), "unbound:1 unbound:4")
	testkit.Equal(t, testkit.Must(ann.Backtest(ctx, BacktestRequest{Trial: Trial{Query: "x > 0"}}))(t).Notifications, 2)
	testkit.Equal(t, len(testkit.Must(ann.Events(ctx, EventsRequest{}))(t).Events), 2)
	refused(t, errorOf(ann.Why(ctx, "bare", 2)), ErrForbidden)
	refused(t, errorOf(ann.Match(ctx, eventsOn("secret", "{}")[0], false)), ErrForbidden)
	refused(t, errorOf(r.Subscription("bare")), ErrNotFound)

	r.restart()
	r.publish("secret", `{"x":9}`)
	r.Session = r.broker.Trusted("ann")
	for channel, want := range map[string]string{"bare": "bare:1 bare:4", "where": "where:1 where:4", "pattern": "pattern:1 pattern:4", "count": "count:1"} {
		testkit.Equal(t, brief(r.read(channel, "").Notifications), want)
	}
}

func TestQuotas(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	ann, _ := r.token(Grant{Owner: "ann", Role: Subscriber, Quota: Quota{Subscriptions: 2, Cost: 20, Channels: 1}})
	put := func(id, query string) error {
		return errorOf(ann.PutSubscription(ctx, SubscriptionSpec{ID: id, Query: query}))
	}
	testkit.Check(t, put("a", "TOP 10 PER 1h"))
	refused(t, put("b", "TOP 10 PER 1h"), ErrQuota)
	testkit.Check(t, put("b", "x"))
	refused(t, put("c", "x"), ErrQuota)
	testkit.Check(t, put("a", "y"))
	_, _, err := ann.PutChannel(ctx, ChannelSpec{ID: "a"})
	testkit.Check(t, err)
	_, _, err = ann.PutChannel(ctx, ChannelSpec{ID: "z"})
	refused(t, err, ErrQuota)
	refused(t, errorOf(ann.Watch(Trial{Query: "TOP 100 PER 1h"})), ErrQuota)
	testkit.Equal(t, ann.Usage(), Quota{Subscriptions: 2, Cost: 2, Channels: 1})
	testkit.Check(t, ann.DeleteChannel(ctx, "a"))
	testkit.Equal(t, testkit.Must(r.Owners(Paging{}))(t).Items, []Owner{{Name: "ann", Usage: Quota{Subscriptions: 1, Cost: 1}}})
}

func connect(t *testing.T, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	connection := testkit.Must(nats.Connect(url, options...))(t)
	t.Cleanup(connection.Close)
	return connection
}

// A guest lets every client into one account.
type guest struct{ account *server.Account }

func (g *guest) Check(client server.ClientAuthentication) bool {
	client.RegisterUser(&server.User{Username: "guest", Account: g.account})
	return true
}

func TestListenerClientsDoNotReachTheJournal(t *testing.T) {
	t.Parallel()
	door := new(guest)
	r := newRig(t, Config{Storage: Storage{Configure: func(options *server.Options) {
		options.DontListen, options.Host, options.Port = false, "127.0.0.1", server.RANDOM_PORT
		options.Accounts, options.CustomClientAuthentication = []*server.Account{server.NewAccount("CLIENTS")}, door
	}}})
	door.account = testkit.Must(r.broker.NATS().LookupAccount("CLIENTS"))(t)
	client := connect(t, r.broker.NATS().ClientURL())
	refused(t, errorOf(client.Request("hark.journal.log", nil, time.Minute)), nats.ErrNoResponders)
	testkit.Equal(t, r.publish("a", "{}"), 1)
}

func TestQuotaBoundsImpliedChannels(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	ann, _ := r.token(Grant{Owner: "ann", Role: Subscriber, Quota: Quota{Subscriptions: 2, Channels: 1}})
	put := func(id, channel string) error {
		return errorOf(ann.PutSubscription(ctx, SubscriptionSpec{ID: id, Query: "FROM #", Channel: channel}))
	}
	channels := func() (ids []string) {
		for _, channel := range testkit.Must(ann.Channels(Paging{}))(t).Items {
			ids = append(ids, channel.ID)
		}
		return ids
	}
	for _, channel := range []string{"z1", "z2", "z3", "z4"} {
		testkit.Check(t, put("a", channel))
	}
	refused(t, put("b", "z5"), ErrQuota)
	testkit.Equal(t, channels(), []string{"z2", "z3", "z4"})
	for _, id := range []string{"b", "c", "d", "e"} {
		testkit.Check(t, put(id, ""))
		r.publish("t", "{}")
		testkit.Check(t, ann.DeleteSubscription(ctx, id))
	}
	testkit.Check(t, r.broker.Snapshot(ctx))
	testkit.Check(t, put("c", ""))
	testkit.Equal(t, channels(), []string{"c", "d", "e", "z4"})
	testkit.Equal(t, brief(testkit.Must(ann.Read(ctx, ReadRequest{Channel: "c", Settle: time.Minute}))(t).Notifications), "c:2")
}
