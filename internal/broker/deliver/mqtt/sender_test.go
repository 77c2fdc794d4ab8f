package mqtt

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit/mqtttest"
)

func newSender(t *testing.T, address string) *Sender {
	s := New(Options{Server: Server{Address: address}, ClientID: "hark1", Prefix: "hark/out", Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(s.Close)
	return s
}

func batchOf(topic string, count int) *deliver.Batch {
	batch := &deliver.Batch{Channel: broker.Channel{Owner: "ada", Push: broker.Push{Settings: outlet{topic, true}.String()}}}
	for i := range count {
		batch.Notifications = append(batch.Notifications, broker.Notification{ID: strconv.Itoa(i), Event: broker.Event{Topic: "a", Data: []byte(`{}`)}})
	}
	return batch
}

func wantFailure(t *testing.T, err error, fate deliver.Fate, status int) {
	t.Helper()
	if failure, ok := errors.AsType[*deliver.Failure](err); !ok || failure.Fate != fate || failure.Status != status {
		t.Fatalf("got %#v: %v", failure, err)
	}
}

func TestChannelsShareAConnectionAndKeepTheirOrder(t *testing.T) {
	const channels, each = 4, 300
	m := mqtttest.New(t)
	s, listener := newSender(t, m.Address), m.Client("listener", "#")
	var sending sync.WaitGroup
	for i := range channels {
		sending.Go(func() {
			batch := batchOf(fmt.Sprint("alerts/", i), each)
			batch.Gap = true
			if err := s.Send(t.Context(), batch); err != nil {
				t.Error(err)
			}
		})
	}
	sending.Wait()
	next, notifications := make(map[string]int), batchOf("", each).Notifications
	for _, message := range listener.Await(channels * each) {
		at := next[message.Topic]
		if want := notifications[at].AppendJSON(nil); string(message.Payload) != string(want) || message.QoS != 1 || message.Retain ||
			!s.options.IsOutput(message) || (message.Properties.User.Get("hark-gap") != "") != (at == 0) {
			t.Fatalf("got %v, want %s", message, want)
		}
		next[message.Topic]++
	}
}

func TestRefusals(t *testing.T) {
	rules := filepath.Join(t.TempDir(), "rules")
	if err := os.WriteFile(rules, []byte("topic alerts/#\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, limit := range []string{"max_packet_size 1000", "message_size_limit 1000"} {
		m := mqtttest.New(t, limit, "acl_file "+rules)
		s, listener := newSender(t, m.Address), m.Client("listener", "alerts/#")
		wantFailure(t, s.Send(t.Context(), batchOf("secrets", 1)), deliver.Retry, 0x87)
		batch := batchOf("alerts/a", 3)
		batch.Notifications[1].Event.Data = fmt.Appendf(nil, `{"a":"%01000d"}`, 0)
		wantFailure(t, s.Send(t.Context(), batch), deliver.Bury, packetTooLarge)
		if last := listener.Await(2)[1].Payload; !strings.HasPrefix(string(last), `{"id":"2"`) {
			t.Errorf("%s: after the large one came %s", limit, last)
		}
	}
}

func TestABrokerThatIsKilledMidway(t *testing.T) {
	m := mqtttest.New(t)
	s, listener := newSender(t, m.Address), m.Client("listener", "#")
	sent := make(chan error)
	go func() {
		var err error
		for err == nil {
			err = s.Send(t.Context(), batchOf("alerts", 1000))
		}
		sent <- err
	}()
	listener.Await(10)
	m.Kill()
	if failure, ok := errors.AsType[*deliver.Failure](<-sent); ok && failure.Fate != deliver.Wait {
		t.Fatalf("got %#v", failure)
	}
	wantFailure(t, s.Send(t.Context(), batchOf("alerts", 1)), deliver.Wait, 0)
	channel := batchOf("alerts", 0).Channel
	if plan := s.Plan(&channel); plan.Away == "" || plan.Hold != "" {
		t.Errorf("without the broker: %+v", plan)
	}
	m.Start()
	listener = m.Client("later", "#")
	time.Sleep(redialPause)
	if err := s.Send(t.Context(), batchOf("alerts", 5)); err != nil {
		t.Fatal(err)
	}
	listener.Await(5)
	if plan := s.Plan(&channel); plan.Away != "" {
		t.Errorf("with the broker back: %+v", plan)
	}
}

func TestWhoMayPublishWhere(t *testing.T) {
	s := newSender(t, "")
	granted := outlet{"doors/open", true}.String()
	for _, c := range []struct {
		role           broker.Role
		before, wanted string
		want           error
	}{
		{broker.Subscriber, "", `{"topic":"hark/out/ada/flats"}`, nil},
		{broker.Subscriber, "", `{"topic":"hark/out/adam/flats"}`, broker.ErrForbidden},
		{broker.Subscriber, "", `{"topic":"doors/open"}`, broker.ErrForbidden},
		{broker.Subscriber, "", granted, broker.ErrForbidden},
		{broker.Subscriber, `{"topic":"doors/open"}`, `{"topic":"doors/open"}`, broker.ErrForbidden},
		{broker.Subscriber, granted, `{"topic":"doors/open"}`, nil},
		{broker.Subscriber, granted, `{"topic":"doors/shut"}`, broker.ErrForbidden},
		{broker.Admin, "", `{"topic":"doors/open"}`, nil},
		{broker.Admin, "", `{"topic":"$SYS/a"}`, broker.ErrInvalid},
		{broker.Admin, "", `{"topic":"a/#"}`, broker.ErrInvalid},
		{broker.Admin, "", `{"topic":"a\nb"}`, broker.ErrInvalid},
		{broker.Admin, "", `{"topic":"a\uffff"}`, broker.ErrInvalid},
		{broker.Admin, "", `{"topic":"` + strings.Repeat("/", 64) + `"}`, broker.ErrInvalid},
		{broker.Admin, "", `{}`, broker.ErrInvalid},
	} {
		stored, err := s.Settle(deliver.Request{Grant: broker.Grant{Owner: "ada", Role: c.role}, Before: c.before, Wanted: c.wanted})
		if !errors.Is(err, c.want) || err == nil && (s.Show(stored) != c.wanted || s.Plan(&broker.Channel{Owner: "ada", Push: broker.Push{Settings: stored}}).Hold != "") {
			t.Errorf("%v: got %s, %v", c, stored, err)
		}
	}
	unsettled := broker.Channel{Owner: "ada", Push: broker.Push{Settings: `{"topic":"doors/open"}`}}
	if s.Plan(&unsettled).Hold == "" {
		t.Error("a topic that no admin granted is not held")
	}
}
