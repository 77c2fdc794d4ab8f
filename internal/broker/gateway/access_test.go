package gateway

import (
	"errors"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

func TestRolesAndTopicsBindPublishers(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	admin, publisher, subscriber := r.clientAs("", broker.Admin), r.clientAs("shop", broker.Publisher, "orders.>"), r.clientAs("alice", broker.Subscriber)
	key := nats.Header{"Idempotency-Key": {"same"}}
	for i, test := range []struct {
		client *client
		topic  string
		want   answer
	}{
		{publisher, "orders.new", answer{Accepted: 1, LastSeq: 1}},
		{admin, "orders.new", answer{Accepted: 1, LastSeq: 2}}, // A key is its owner's own.
		{publisher, "refunds", answer{Status: 403}},
		{subscriber, "orders.new", answer{Status: 403}},
	} {
		if got := test.client.ask(test.topic, "{}", key); got != test.want {
			t.Errorf("%d: got %+v, want %+v", i, got, test.want)
		}
	}
}

func TestConnectionsEndWithTheirTokens(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	anonymous := r.client("")
	admin := r.clientAs("", broker.Admin)
	await(t, anonymous.closed)

	id, secret := r.token("shop", broker.Publisher)
	first := r.client(secret)
	testkit.Check(t, testkit.Must(nats.Connect(r.gateway.Address().String(), nats.UserInfo("any", secret)))(t).Drain())
	narrower := broker.TokenSpec{Secret: secret, Grant: broker.Grant{Role: broker.Publisher, Topics: []string{"b"}}}
	_, _, err := r.CreateToken(t.Context(), narrower)
	testkit.Check(t, err)
	await(t, first.closed)

	second, third := r.client(secret), r.client(secret)
	if got := second.ask("a", "{}", nil); got.Status != 403 {
		t.Errorf("a changed token got %+v", got)
	}
	testkit.Check(t, r.RevokeToken(t.Context(), id))
	await(t, second.closed)
	await(t, third.closed)
	for _, secret := range []string{secret, "", "wrong"} {
		if _, err := r.dial(secret); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("connecting with %q: %v", secret, err)
		}
	}
	if got := admin.ask("a", "{}", nil); got.LastSeq != 1 {
		t.Errorf("another token got %+v", got)
	}
}

func TestSubjectsOutOfReach(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	admin, publisher, subscriber := r.clientAs("", broker.Admin), r.clientAs("shop", broker.Publisher), r.clientAs("alice", broker.Subscriber)
	denied := func(c *client, what string) {
		t.Helper()
		if err := await(t, c.errors); !errors.Is(err, nats.ErrPermissionViolation) {
			t.Errorf("%s: %v", what, err)
		}
	}
	for c, subjects := range map[*client][]string{
		admin:      {"hark.pub.>", "$JS.API.>", "$SYS.>"},
		publisher:  {"hark.pub.a", "hark.out.shop.a", "maths.double", ">"},
		subscriber: {"hark.pub.a", "hark.out.bob.a", "hark.out.*.a", "hark.out.alice/b.a", "hark.journal.log", "maths.double", ">"},
	} {
		for _, subject := range subjects {
			c.listen(subject)
			denied(c, "subscribing to "+subject)
		}
		for _, subject := range []string{"$JS.API.STREAM.LIST", "$SYS.REQ.ACCOUNT.PING.CONNZ", "hark.journal.log", "hark.out.alice.a"} {
			testkit.Check(t, c.Publish(subject, nil))
			denied(c, "publishing on "+subject)
		}
	}

	// The first thing that each hears is its own answer: nothing of the journal, or of the publisher.
	everything, replies := admin.listen(">"), subscriber.listen("_INBOX.>")
	publisher.ask("a", "{}", nil)
	testkit.Check(t, r.broker.Sync(t.Context()))
	for c, heard := range map[*client]chan *nats.Msg{admin: everything, subscriber: replies} {
		testkit.Check(t, c.PublishRequest("hark.pub.a", "_INBOX.own", []byte("{}")))
		if got := await(t, heard); got.Subject != "_INBOX.own" {
			t.Errorf("overheard %s on %s", got.Data, got.Subject)
		}
	}
}
