package broker

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/testkit"
)

func TestBulkIsAllOrNothing(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	r.subscribe("same", "x")
	r.subscribe("other", "x")
	bulk := Bulk{
		Terms:         []Term{{Name: "high", Shape: "rising(1, 2)"}},
		Subscriptions: []SubscriptionSpec{{ID: "same", Query: "x"}, {ID: "other", Query: "x IS high"}, {ID: "new", Query: "x IS low"}},
	}
	_, err := r.Apply(ctx, bulk)
	item, _ := errors.AsType[*ItemError](err)
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); !ok || diagnostic.Column != 6 || item.Index != 2 {
		t.Fatalf("got %v", err)
	}
	bulk.Subscriptions[2].Query = "x LIKE 'refs/*'"
	for _, bulk.DryRun = range []bool{true, false} {
		refused(t, errorOf(r.Term("high")), ErrNotFound)
		applied := testkit.Must(r.Apply(ctx, bulk))(t)
		testkit.Equal(t, applied.Subscriptions, []Outcome{Unchanged, Replaced, Created})
		testkit.Equal(t, len(applied.Warnings[2]), 1)
	}
	refused(t, r.DeleteTerm(ctx, "high"), ErrConflict)
	testkit.Check(t, r.DeleteSubscription(ctx, "other"))
	testkit.Check(t, r.DeleteTerm(ctx, "high"))
}

func TestListsArePaged(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	for _, id := range []string{"e", "c", "a", "d", "b"} {
		r.put(SubscriptionSpec{ID: id, Query: "x", Channel: "c"})
	}
	r.subscribe("own", "x")
	testkit.Must(r.broker.Trusted(DefaultOwner+"2").PutSubscription(t.Context(), SubscriptionSpec{ID: "foreign", Query: "x"}))(t)
	for channel, want := range map[string]string{"": "ab|cd|eown|", "c": "ab|cd|e|", "own": "own|"} {
		got := ""
		for paging := (Paging{Limit: 2}); got == "" || paging.After != ""; got += "|" {
			page := testkit.Must(r.Subscriptions(channel, paging))(t)
			for _, sub := range page.Items {
				got += sub.ID
			}
			paging.After = page.Next
		}
		testkit.Equal(t, got, want)
	}
}

func TestChannelsOutliveSubscriptionsUntilDeleted(t *testing.T) {
	t.Parallel()
	r, ctx := newRig(t, Config{}), t.Context()
	once := SubscriptionSpec{ID: "once", Query: "ONCE PER id"}
	r.put(once)
	r.publish("a", `{"id":1}`)
	r.put(once)
	r.publish("a", `{"id":1}`)
	once.Channel = "moved"
	r.put(once)
	r.publish("a", `{"id":1}`)
	testkit.Equal(t, brief(r.read("once", "").Notifications), "once:1")
	testkit.Equal(t, brief(r.read("moved", "").Notifications), "once:3")

	push := Push{Kind: Webhook, Settings: `{"url": "http://127.0.0.1/", "secret": "s"}`}
	_, _, err := r.PutChannel(ctx, ChannelSpec{ID: "moved", Push: push, Paused: true})
	testkit.Check(t, err)
	r.restart()
	channel := testkit.Must(r.Channel("moved"))(t)
	testkit.Equal(t, fmt.Sprint(channel.Push, channel.Paused, channel.Subscriptions), fmt.Sprint(push, true, 1))
	testkit.Check(t, r.DeleteChannel(ctx, "moved"))
	refused(t, errorOf(r.Subscription("once")), ErrNotFound)
	r.put(once)
	testkit.Equal(t, brief(r.read("moved", "").Notifications), "")
	// The erasure is first in the index's buffer, and then in its database.
	for range 2 {
		entries := 0
		_, _, err = r.broker.readFeed(ctx, channel.Feed, output.Place{}, func(*output.Note) bool { entries++; return true })
		testkit.Check(t, err)
		testkit.Equal(t, entries, 0)
		r.restart()
	}
}

func TestExpiredSubscriptionsAndTheirChannelsGo(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{RetentionAge: time.Millisecond, UpkeepInterval: 10 * time.Millisecond})
	refused(t, errorOf(r.PutSubscription(t.Context(), SubscriptionSpec{ID: "past", Query: "x", Expires: time.Unix(1, 0)})), ErrInvalid)
	r.put(SubscriptionSpec{ID: "brief", Query: "x", Expires: time.Now().Add(500 * time.Millisecond)})
	r.subscribe("lasting", "x")
	testkit.Eventually(t, "the channel to go", func() bool { return r.broker.Stats().Channels == 1 })
	testkit.Equal(t, r.broker.Stats().Subscriptions, 1)
	testkit.Must(r.Subscription("lasting"))(t)
}
