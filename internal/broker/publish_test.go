package broker

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/testkit"
)

func TestNotificationIsOneLine(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("cheap", "FROM listings WHERE rent <= 1000 TOP 1 BY rent PER 1h")
	r.publish("listings", `{"rent": 2000}`, "{\r\n \"rent\": 9.50e2\n}")
	n := testkit.Must(r.Read(t.Context(), ReadRequest{Channel: "cheap", Settle: time.Minute}))(t).Notifications[0]
	testkit.Equal(t, string(n.AppendJSON(nil)), fmt.Sprintf(
		`{"id":%q,"subscription":"cheap","seq":2,"topic":"listings","time":%q,"degree":1,"score":950,"rank":1,"event":{ "rent": 9.50e2}}`,
		n.ID, testkit.Must(r.Event(t.Context(), 2))(t).Time.Format(time.RFC3339Nano)))
}

func TestBadEventStoresNone(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	for reason, bad := range map[error]Event{
		ErrInvalid:  {Topic: "a", Data: []byte(`{"x":`)},
		ErrTooLarge: {Topic: "a", Data: make([]byte, event.MaxBytes+1)},
	} {
		_, err := r.Publish(t.Context(), append(eventsOn("a", "{}"), bad), PublishOptions{})
		refused(t, err, reason)
		if item, ok := errors.AsType[*ItemError](err); !ok || item.Index != 1 {
			t.Errorf("%v does not name the second event", err)
		}
	}
	refused(t, errorOf(r.Publish(t.Context(), eventsOn("a.*", "{}"), PublishOptions{})), ErrInvalid)
	refused(t, errorOf(r.Publish(t.Context(), eventsOn("a", "{}"), PublishOptions{Quiet: true})), ErrInvalid)
	testkit.Equal(t, r.publish("a", "{}"), 1)
}

func TestIdempotencyKeys(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxIdempotencyKeys: 2})
	send := func(s *Session, key string, data ...string) (Receipt, error) {
		return s.Publish(t.Context(), eventsOn("a", data...), PublishOptions{IdempotencyKey: key})
	}
	testkit.Equal(t, testkit.Must(send(r.Session, "k", "{}", "{}"))(t), Receipt{Accepted: 2, LastSeq: 2})
	testkit.Equal(t, testkit.Must(send(r.broker.Trusted("other"), "k", "{}"))(t), Receipt{Accepted: 1, LastSeq: 3})
	for _, before := range []func(){func() {}, r.restart, func() { testkit.Check(t, r.broker.Snapshot(t.Context())); r.restart() }} {
		before()
		testkit.Equal(t, testkit.Must(send(r.Session, "k", "{}", "{}"))(t), Receipt{Accepted: 2, LastSeq: 2, Repeated: true})
		refused(t, errorOf(send(r.Session, "k", "{}", `{"x":1}`)), ErrKeyReused)
		refused(t, errorOf(send(r.Session, "third", "{}")), ErrBusy)
	}
	testkit.Equal(t, r.publish("a", "{}"), 4)
}

func TestLargestEventsSpanMessages(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("all", "FROM #")
	large := `{"x":"` + strings.Repeat("x", event.MaxBytes-8) + `"}`
	r.publish("a", "{}", large, large, "{}")
	r.restart()
	page := r.read("all", "")
	testkit.Equal(t, brief(page.Notifications), "all:1 all:2 all:3 all:4")
	if string(page.Notifications[2].Event.Data) != large || string(testkit.Must(r.Event(t.Context(), 2))(t).Data) != large {
		t.Error("the large event has changed")
	}
}

// rawPublish stores a message in the log as a writer of another kind would.
func rawPublish(t *testing.T, url string, message ...byte) {
	t.Helper()
	connection := connect(t, url)
	testkit.Must(connection.Request("hark.journal.log", message, time.Minute))(t)
}

func TestUnclosedRecordDoesNotCount(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Storage: Storage{URL: externalServer(t)}})
	r.subscribe("all", "FROM #")
	// A whole request of one event, as the first piece of a record. Then a closing message that names another piece.
	request := []byte{10, 1, 0, 0, 0, 1, 1, 'a', 2, '{', '}'}
	rawPublish(t, r.config.Storage.URL, append([]byte{journal.Format, byte(journal.FirstPiece), 9}, request...)...)
	testkit.Equal(t, r.publish("a", "{}"), 1)
	rawPublish(t, r.config.Storage.URL, append([]byte{journal.Format, byte(journal.Closing), 9, 1, 1}, request...)...)
	testkit.Equal(t, r.publish("a", "{}"), 2)
	rawPublish(t, r.config.Storage.URL, append([]byte{journal.Format, byte(journal.Whole), 9}, request...)...)
	testkit.Check(t, r.broker.Snapshot(t.Context()))
	r.restart()
	testkit.Equal(t, brief(r.read("all", "").Notifications), "all:1 all:2 all:3")
	testkit.Equal(t, len(testkit.Must(r.Events(t.Context(), EventsRequest{}))(t).Events), 3)
}

func TestNewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Storage: Storage{URL: externalServer(t)}})
	r.close()
	rawPublish(t, r.config.Storage.URL, journal.Format+1, 0, 0)
	refused(t, errorOf(Open(t.Context(), r.config)), ErrNewerFormat)
}

func TestFolderAndLayoutAreGuarded(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{Partitions: 3})
	refused(t, errorOf(Open(t.Context(), r.config)), ErrLocked)
	r.close()
	refused(t, errorOf(r.Publish(t.Context(), eventsOn("a", "{}"), PublishOptions{})), ErrUnavailable)
	r.config.Partitions = 4
	if _, err := Open(t.Context(), r.config); err == nil || !strings.Contains(err.Error(), "made with 3 partitions") {
		t.Fatalf("got %v", err)
	}
	r.config.Partitions = 0
	r.open()
	testkit.Equal(t, len(r.broker.Stats().Partitions), 5)
}

func TestFullDiskRefusesAndStillReads(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("all", "FROM #")
	r.publish("a", "{}")
	testkit.Check(t, r.broker.Sync(t.Context()))
	r.config.Storage.ReserveBytes = math.MaxInt64
	r.restart()
	_, err := r.Publish(t.Context(), eventsOn("a", "{}"), PublishOptions{})
	if refused(t, err, ErrFull); !secondOf(RetryAfter(err)) {
		t.Error("a full disk is worth trying again")
	}
	refused(t, r.broker.Ready(t.Context()), ErrFull)
	refused(t, r.DeleteSubscription(t.Context(), "all"), ErrFull)
	testkit.Equal(t, brief(r.read("all", "").Notifications), "all:1")
	r.config.Storage.ReserveBytes = 0
	r.restart()
	testkit.Equal(t, r.publish("a", "{}"), 2)
}

func secondOf[A, B any](_ A, b B) B { return b }

func TestMatcherBehindRefusesAndLosesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{MaxLagBytes: 1000, Patience: time.Nanosecond})
	var bulk Bulk
	for i := range 50 {
		bulk.Subscriptions = append(bulk.Subscriptions, SubscriptionSpec{ID: fmt.Sprint("s", i), Query: "FROM #"})
	}
	testkit.Must(r.Apply(t.Context(), bulk))(t)
	testkit.Check(t, r.broker.Sync(t.Context()))
	accepted := 0
	testkit.Eventually(t, "a refusal", func() bool {
		receipt, err := r.Publish(t.Context(), eventsOn("a", strings.Fields(strings.Repeat("{} ", 2000))...), PublishOptions{})
		if accepted += receipt.Accepted; err != nil {
			refused(t, err, ErrBusy)
		}
		return err != nil
	})
	testkit.Check(t, r.broker.Sync(t.Context()))
	stats := r.broker.Stats()
	testkit.Equal(t, []uint64{stats.EventsAccepted, stats.LastSeq, stats.Notifications / 50, stats.RequestsBusy}, []uint64{uint64(accepted), uint64(accepted), uint64(accepted), 1})
}
