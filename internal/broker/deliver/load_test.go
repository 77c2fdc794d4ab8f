package deliver

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/testkit"
)

// many gives an owner channels that all get the events of one topic.
func (r *rig) many(owner, topic string, count int) {
	r.t.Helper()
	var bulk broker.Bulk
	for i := range count {
		id := fmt.Sprint(topic, i)
		bulk.Channels = append(bulk.Channels, broker.ChannelSpec{ID: id, Push: hook})
		bulk.Subscriptions = append(bulk.Subscriptions, broker.SubscriptionSpec{ID: id, Query: "FROM " + topic})
	}
	testkit.Must(r.broker.Trusted(owner).Apply(r.t.Context(), bulk))(r.t)
}

func TestHangingReceiversLeavePlaces(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{Partitions: 2}, Options{})
	var hanging atomic.Int64
	var failed sync.Map
	r.send = func(ctx context.Context, batch *Batch) error {
		if batch.Channel.ID == "well" {
			return nil
		}
		if _, again := failed.LoadOrStore(batch.Channel.Feed, true); !again && strings.HasPrefix(batch.Channel.ID, "failing") {
			return errDown
		}
		hanging.Add(1)
		<-ctx.Done()
		return ctx.Err()
	}
	const share = defaultPlaces * 3 / 4
	r.channel("well", hook)
	r.many(broker.DefaultOwner, "failing", 100)
	r.many("greedy", "fresh", 100)
	r.publish("failing", 1)
	r.publish("fresh", 1)
	testkit.Eventually(t, "both lanes to fill", func() bool { return hanging.Load() >= 2*share })
	r.publish("well", 10)
	r.reach("well", "idle 10 10 0 0")
	testkit.Equal(t, hanging.Load(), 2*share)
}

func TestIdleChannelsHoldNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.send = func(context.Context, *Batch) error { return nil }
	const channels = 1500
	r.many(broker.DefaultOwner, "t", channels)
	r.publish("t", 1)
	r.reach("t0", "idle 1 1 0 0")
	p, healthy := r.service.seats[0].running.Load(), &r.service.lanes[broker.Webhook].healthy
	testkit.Eventually(t, "all to be sent, and every task to end", func() (done bool) {
		p.locked(func() { done = p.book.Totals().Sent == channels && len(p.tasks)+len(p.timed) == 0 })
		healthy.mutex.Lock()
		defer healthy.mutex.Unlock()
		return done && healthy.taken+healthy.loading+len(healthy.owners) == 0
	})
}

// TestRandomFaultsLoseNothing compares what receivers took, and the counts, with the feeds.
func TestRandomFaultsLoseNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{Partitions: 2}, Options{})
	var mutex sync.Mutex
	faults, random := rand.New(rand.NewPCG(1, 2)), rand.New(rand.NewPCG(3, 4))
	contents, taken := make(map[string]string), make(map[string]bool)
	r.send = func(_ context.Context, batch *Batch) error {
		mutex.Lock()
		defer mutex.Unlock()
		content := offer{Batch: batch}.String()
		if before, seen := contents[batch.ID]; seen && before != content {
			t.Errorf("%s was %s, and is %s", batch.ID, before, content)
		}
		contents[batch.ID] = content
		err := []error{nil, nil, nil, nil, errDown, errDown, errForGood, errLeave}[faults.IntN(8)]
		for _, n := range batch.Notifications {
			taken[n.ID] = taken[n.ID] || err == nil
		}
		return err
	}
	ids := []string{"a", "b", "c", "d"}
	for _, id := range ids {
		r.channel(id, hook)
	}
	for range 200 {
		switch id, choice := ids[random.IntN(len(ids))], random.IntN(40); {
		case choice == 0:
			r.restart()
		case choice < 6:
			r.put(id, broker.Push{Kind: []broker.PushKind{broker.Webhook, broker.MQTT}[choice%2], Settings: "{}"}, choice == 5)
		case choice < 10:
			r.replay(id, Replay{Dead: true})
		case choice < 12:
			r.replay(id, Replay{After: new(""), Dead: choice == 10})
		default:
			r.publish(id, 1+random.IntN(4))
		}
	}
	for _, id := range ids {
		r.put(id, hook, false)
		testkit.Check(t, r.broker.Sync(t.Context()))
		testkit.Eventually(t, "all of "+id+" to be sent", func() bool {
			r.replay(id, Replay{Dead: true})
			report := r.report(id)
			return report.Sent == report.Matched
		})
		report, feed := r.report(id), testkit.Must(r.Read(t.Context(), broker.ReadRequest{Channel: id, Limit: broker.MaxLimit}))(t).Notifications
		testkit.Equal(t, []uint64{report.Dead, report.Gaps, uint64(len(report.Letters))}, []uint64{0, 0, 0})
		mutex.Lock()
		missing := slices.IndexFunc(feed, func(n broker.Notification) bool { return !taken[n.ID] })
		mutex.Unlock()
		if missing >= 0 || len(feed) == 0 || report.Sent < uint64(len(feed)) {
			t.Errorf("%s: %d of %d are sent, and the first that is missing is %d", id, report.Sent, len(feed), missing)
		}
	}
}

func TestWhereBatchesEnd(t *testing.T) {
	// A word is a step. Each of its letters is a subscription's notification of 10 bytes, ranked if it is a capital.
	for _, c := range []struct {
		plan       Plan
		feed, want string
	}{
		{Plan{Notifications: 2}, "a a a", "2 1"},
		{Plan{Notifications: 2}, "a abc a", "1 3 1"},
		{Plan{Notifications: 2, Divisible: true}, "a abc a", "2 2 1"},
		{Plan{Notifications: 2, Divisible: true}, "a AAABB a", "1 3 2 1"},
		{Plan{Notifications: 1, Divisible: true}, "A A", "1 1"},
		{Plan{Bytes: 25}, "a a a", "2 1"},
		{Plan{Bytes: 5}, "a a", "1 1"},
		{Plan{Notifications: 1}, strings.Repeat("a", maxBatchNotifications+1), "10000 1"},
	} {
		var notes []output.Note
		for step, word := range strings.Fields(c.feed) {
			for i, letter := range word {
				note := output.Note{Place: output.Place{Step: uint64(step)}, Subscription: string(letter), Bindings: "0123456789"}
				if letter < 'a' {
					note.Rank = int32(1 + strings.Count(word[:i], string(letter)))
				}
				notes = append(notes, note)
			}
		}
		var sizes []string
		for len(notes) > 0 {
			batch := cutter{plan: c.plan}
			for i := 0; i < len(notes) && batch.take(&notes[i]); i++ {
			}
			sizes, notes = append(sizes, fmt.Sprint(len(batch.notes))), notes[len(batch.notes):]
		}
		testkit.Equal(t, strings.Join(sizes, " "), c.want)
	}
}

func TestADigestIsOneBatch(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{}, Options{})
	r.plans.Store(hook.Settings, Plan{Notifications: 1, Divisible: true})
	r.put("a", hook, false)
	testkit.Must(r.PutSubscription(t.Context(), broker.SubscriptionSpec{ID: "a", Query: "TOP 5 BY x EVERY 1s"}))(t)
	r.publish("a", 4)
	testkit.Equal(t, len(r.next("*").Notifications), 4)
}

func TestWaitsGrowAndVary(t *testing.T) {
	waits := []time.Duration{time.Second, time.Hour}
	for failures, want := range map[uint64]time.Duration{1: time.Second, 2: time.Hour, 9: time.Hour} {
		a, b := retryWait(waits, failures), retryWait(waits, failures)
		if a == b || min(a, b) < want*8/10 || max(a, b) > want*12/10 {
			t.Errorf("after %d failures: %v and %v", failures, a, b)
		}
	}
}

func TestAnErrorIsOneShortLine(t *testing.T) {
	testkit.Equal(t, plainText(" a\r\n\tb\x1b[0m\u202ec\xff "), "a b [0m c\ufffd")
	testkit.Equal(t, plainText(strings.Repeat("é", 1000)), strings.Repeat("é", maxErrorBytes/2)+"…")
}
