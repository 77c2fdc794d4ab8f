package gateway

import (
	"errors"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit"
)

func TestChannelsReachTheirOwnersWithinTheirTopics(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	all := r.clientAs("", broker.Admin).listen("hark.out.>")
	whole := r.clientAs("a@b.org", broker.Subscriber).listen("hark.out.a@b/org.*")
	narrow := r.clientAs("a@b.org", broker.Subscriber, "open").listen("hark.out.a@b/org./x//y")
	other := r.clientAs("bob", broker.Subscriber).listen("hark.out.bob.>")
	r.channel("a@b.org", ".x..y", "n > 0", false)
	r.channel("bob", ".x..y", "n < 0", false)
	r.publish("closed", 1, 1000)
	r.publish("open", 1001, 1002)
	expect(t, all, 1, 1002)
	expect(t, whole, 1, 1002)
	expect(t, narrow, 1001, 1002)
	r.publish("open", -1, -1)
	expect(t, other, -1, -1)
}

func TestPauseAndAbsenceKeepNotifications(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	r.channel("default", "a", "n > 0", false)
	r.channel("default", "marker", "n < 0", false)
	r.publish("t", 1, 3)
	testkit.Check(t, r.broker.Sync(t.Context()))
	out := r.client("").listen("hark.out.default.*")
	expect(t, out, 1, 3)

	pause := func(paused bool) {
		_, _, err := r.PutChannel(t.Context(), broker.ChannelSpec{ID: "a", Push: broker.Push{Kind: broker.NATS, Settings: "{}"}, Paused: paused})
		testkit.Check(t, err)
	}
	pause(true)
	r.publish("t", 4, 5)
	testkit.Check(t, r.broker.Sync(t.Context()))
	for range 2 {
		r.publish("t", -1, -1)
		expect(t, out, -1, -1)
	}
	pause(false)
	expect(t, out, 4, 5)
}

func TestRestartGoesOnFromTheCursor(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{})
	listen := func(from, to int) {
		t.Helper()
		expect(t, r.client("").listen("hark.out.default.a"), from, to)
	}
	r.channel("default", "a", "n > 0", false)
	r.publish("t", 1, 3)
	listen(1, 3)
	r.close()
	r.open()
	r.publish("t", 4, 5)
	listen(4, 5)

	testkit.Check(t, r.DeleteChannel(t.Context(), "a"))
	r.channel("default", "a", "n > 0", false)
	r.close()
	r.open()
	r.publish("t", 6, 7)
	report := testkit.Must(r.pushing.Report(t.Context(), r.Session, "a", 0, 1))(t)
	if report.State != deliver.Held || report.Failures > 0 || report.Attempts != nil {
		t.Errorf("without a listener: %+v", report)
	}
	listen(6, 7)
}

func TestGapIsToldOf(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{RetentionBytes: 64 << 10, UpkeepInterval: 5 * time.Millisecond, Patience: patience})
	r.channel("default", "a", "n > 0", false)
	c := r.client("")
	first := testkit.Must(c.SubscribeSync("hark.out.default.a"))(t)
	r.publish("t", 1, 1)
	testkit.Must(first.NextMsg(patience))(t)
	testkit.Check(t, errors.Join(first.Unsubscribe(), c.Flush()))
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		r.publish("t", 2, 200)
		if page := testkit.Must(r.Read(t.Context(), broker.ReadRequest{Channel: "a", Limit: 1}))(t); len(page.Notifications) > 0 && page.Notifications[0].Event.Seq > 2 {
			break
		}
	}
	if got := await(t, c.listen("hark.out.default.a")); got.Header.Get(gapHeader) != "true" {
		t.Errorf("%s came with %v", got.Data, got.Header)
	}
}
