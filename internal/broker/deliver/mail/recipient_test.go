package mail

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
)

func TestWhoMaySetWhichStatus(t *testing.T) {
	var s Sender
	const none, admin, subscriber = Status(""), broker.Admin, broker.Subscriber
	for _, c := range []struct {
		role         broker.Role
		before       Status
		to           string
		wanted, want Status
	}{
		{admin, none, "a", none, Confirmed},
		{admin, none, "a", Unconfirmed, Unconfirmed},
		{admin, none, "a", Unsubscribed, Unsubscribed},
		{admin, Unconfirmed, "a", none, Unconfirmed},
		{admin, Unconfirmed, "a", Confirmed, Confirmed},
		{admin, Unsubscribed, "a", Confirmed, Unsubscribed},
		{admin, Unsubscribed, "b", none, Confirmed},
		{subscriber, none, "a", none, Unconfirmed},
		{subscriber, none, "a", Confirmed, Unconfirmed},
		{subscriber, Unconfirmed, "a", Confirmed, Unconfirmed},
		{subscriber, Confirmed, "A", none, Confirmed},
		{subscriber, Confirmed, "a", Unconfirmed, Confirmed},
		{subscriber, Confirmed, "b", Confirmed, Unconfirmed},
		{subscriber, Confirmed, "a", Unsubscribed, Unsubscribed},
		{subscriber, Unsubscribed, "a", none, Unsubscribed},
		{subscriber, Unsubscribed, "a", Confirmed, Unsubscribed},
		{subscriber, Unsubscribed, "a", Unconfirmed, Unconfirmed},
	} {
		request := deliver.Request{Grant: broker.Grant{Role: c.role}, Wanted: fmt.Sprintf(`{"to":"Ada <%s@hark.test>","status":%q}`, c.to, c.wanted)}
		if c.before != none {
			request.Before = channelTo("a@hark.test", c.before).Push.Settings
		}
		stored, err := s.Settle(request)
		testkit.Check(t, err)
		if got := s.Show(stored); got != fmt.Sprintf(`{"to":"%s@hark.test","status":%q}`, strings.ToLower(c.to), c.want) {
			t.Errorf("%v: got %s", c, got)
		}
		plan := s.Plan(&broker.Channel{Push: broker.Push{Settings: stored}})
		testkit.Equal(t, []bool{plan.Hold == "", plan.Invitation != ""}, []bool{c.want == Confirmed, c.want == Unconfirmed})
		for _, again := range []string{request.Wanted, s.Show(stored)} {
			same, err := s.Settle(deliver.Request{Grant: request.Grant, Before: stored, Wanted: again})
			testkit.Check(t, err)
			testkit.Equal(t, same, stored)
		}
	}
	// These were not settled.
	testkit.Equal(t, recipientOf(`{"to":"a@hark.test","status":"confirmed"}`).Is, Unconfirmed)
	for _, wanted := range []string{
		`{}`, `{"to":"ada"}`, `{"to":"a@hark.test, b@hark.test"}`, `{"to":"a@hark.test\r\n"}`, `{"to":"\"a> b\"@hark.test"}`,
		`{"to":"a@hark.test","is":"confirmed"}`, `{"to":"a@hark.test","status":"yes"}`, `{"to":"` + strings.Repeat("a", 250) + `@hark.test"}`,
	} {
		if _, err := s.Settle(deliver.Request{Wanted: wanted}); !errors.Is(err, broker.ErrInvalid) {
			t.Errorf("%s: got %v", wanted, err)
		}
	}
}

func TestALinkIsBoundToItsChannelAndAddress(t *testing.T) {
	b := openBroker(t)
	r, session := newRig(t, b, mailtest.Plain), b.Trusted("ada")
	put := func(id, wanted string) broker.Channel {
		before, _ := session.Channel(id)
		settings, err := r.Settle(deliver.Request{Before: before.Push.Settings, Wanted: wanted})
		testkit.Check(t, err)
		channel, _, err := session.PutChannel(t.Context(), broker.ChannelSpec{ID: id, Paused: true, Push: broker.Push{Kind: broker.Email, Settings: settings}})
		testkit.Check(t, err)
		return channel
	}
	follow := func(link Link, valid bool, want Status) {
		t.Helper()
		page, err := link.Follow(t.Context(), b)
		testkit.Check(t, err)
		channel, err := session.Channel("flats")
		testkit.Check(t, err)
		testkit.Equal(t, []any{page.Valid, page.Done, recipientOf(channel.Push.Settings).Is, channel.Paused}, []any{valid, valid, want, true})
	}
	const ada = `{"to":"ada@hark.test"}`
	channel := put("flats", ada)
	testkit.Equal(t, fateOf(t, r.Send(t.Context(), &deliver.Batch{Channel: channel, Notifications: []broker.Notification{anyNote}})), deliver.Retry)
	testkit.Check(t, r.Send(t.Context(), &deliver.Batch{Channel: channel}))
	confirm := Link{Confirm, regexp.MustCompile(`/mail/confirm\?key=(\S+)`).FindStringSubmatch(r.relay.Await(1).Text)[1]}
	unsubscribe := Link{Unsubscribe, keyOf(b, Unsubscribe, &channel)}

	testkit.Equal(t, confirm.Look(b), Page{Action: Confirm, Valid: true, To: "ada@hark.test", Owner: "ada", Channel: "flats"})
	other := put("other", ada)
	for _, key := range []string{"", "!", unsubscribe.Key, confirm.Key[:len(confirm.Key)-1], confirm.Key[:2] + keyOf(b, Confirm, &other)[2:]} {
		follow(Link{Confirm, key}, false, Unconfirmed)
	}
	follow(confirm, true, Confirmed)
	follow(confirm, true, Confirmed)
	follow(unsubscribe, true, Unsubscribed)
	follow(unsubscribe, true, Unsubscribed)
	follow(confirm, false, Unsubscribed)

	again := put("flats", `{"to":"ada@hark.test","status":"unconfirmed"}`)
	testkit.Equal(t, r.Plan(&again).Invitation == r.Plan(&channel).Invitation, false)
	follow(confirm, false, Unconfirmed)
	follow(Link{Confirm, keyOf(b, Confirm, &again)}, true, Confirmed)
	follow(unsubscribe, true, Unsubscribed)

	put("flats", `{"to":"bob@hark.test"}`)
	follow(unsubscribe, false, Unconfirmed)
	testkit.Check(t, session.DeleteChannel(t.Context(), "flats"))
	put("flats", ada)
	follow(confirm, false, Unconfirmed)
}

func TestInvitationsCannotFlood(t *testing.T) {
	r := newRig(t, openBroker(t), mailtest.Plain)
	invite := func(address string) error {
		return r.Send(t.Context(), &deliver.Batch{Channel: channelTo(address, Unconfirmed)})
	}
	r.relay.Kill()
	for range 2 * maxInvitations {
		testkit.Equal(t, fateOf(t, invite("ada@hark.test")), deliver.Retry)
	}
	r.relay.Start()
	for i := range maxInvitations {
		testkit.Check(t, invite(fmt.Sprintf("A.da+%d@Hark.test", i)))
	}
	failure, _ := errors.AsType[*deliver.Failure](invite("ada@hark.test"))
	if failure == nil || failure.After < 23*time.Hour {
		t.Fatalf("one too many: %#v", failure)
	}
	testkit.Check(t, invite("bob@hark.test"))
	testkit.Equal(t, len(r.relay.Mails()), maxInvitations+1)
	testkit.Equal(t, r.invitations.take("ada@hark.test", time.Now().Add(invitationPeriod)), 0)
	testkit.Equal(t, len(r.invitations.sent), 1)
}
