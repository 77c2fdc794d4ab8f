package deliver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

const patience = time.Minute

// An offer is a batch that is being sent, until the test answers.
type offer struct {
	*Batch
	answer chan<- error
}

// String has the events' numbers, after "gap" if there is one.
func (o offer) String() string {
	var words []string
	if o.Gap {
		words = append(words, "gap")
	}
	for _, n := range o.Notifications {
		words = append(words, fmt.Sprint(n.Event.Seq))
	}
	return strings.Join(words, " ")
}

// A puppet is a sender that the test works by hand, unless it has a send.
type puppet struct {
	offers chan offer
	send   func(context.Context, *Batch) error
	// plans are by a channel's settings.
	plans sync.Map
}

func (*puppet) Settle(request Request) (string, error) { return request.Wanted, nil }
func (*puppet) Show(settings string) string            { return settings }

func (p *puppet) Plan(channel *broker.Channel) Plan {
	if plan, found := p.plans.Load(channel.Push.Settings); found {
		return plan.(Plan)
	}
	return Plan{Notifications: 3}
}

func (p *puppet) Send(ctx context.Context, batch *Batch) error {
	if p.send != nil {
		return p.send(ctx, batch)
	}
	answer := make(chan error, 1)
	select {
	case p.offers <- offer{batch, answer}:
	case <-ctx.Done():
	}
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A rig is a broker whose webhook and mqtt channels go to a puppet.
type rig struct {
	*broker.Session
	*puppet
	t       testing.TB
	config  broker.Config
	options Options
	broker  *broker.Broker
	service *Service
}

func newRig(t testing.TB, config broker.Config, options Options) *rig {
	config.Storage.Dir, config.Partitions, config.CallPartitions = t.TempDir(), max(1, config.Partitions), 1
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	r := &rig{t: t, config: config, options: options, puppet: &puppet{offers: make(chan offer)}}
	r.options.Senders, r.options.Logger = Senders{broker.Webhook: r.puppet, broker.MQTT: r.puppet}, config.Logger
	if r.options.RetryWaits == nil {
		r.options.RetryWaits = []time.Duration{time.Millisecond}
	}
	r.open()
	t.Cleanup(r.close)
	return r
}

func (r *rig) openBroker() {
	r.broker = testkit.Must(broker.Open(r.t.Context(), r.config))(r.t)
	r.Session = r.broker.Trusted(broker.DefaultOwner)
}

func (r *rig) open() {
	r.openBroker()
	r.service = Start(r.broker, r.options)
}

// halt waits for no attempt.
func (r *rig) halt() {
	over, cancel := context.WithCancel(context.Background())
	cancel()
	r.service.Stop(over)
}

func (r *rig) close() {
	r.halt()
	testkit.Check(r.t, r.broker.Close())
}

func (r *rig) restart() {
	r.close()
	r.open()
}

var hook = broker.Push{Kind: broker.Webhook, Settings: "{}"}

func (r *rig) put(id string, push broker.Push, paused bool) {
	r.t.Helper()
	_, _, err := r.PutChannel(r.t.Context(), broker.ChannelSpec{ID: id, Push: push, Paused: paused})
	testkit.Check(r.t, err)
}

// channel puts one that gets the events of the topic with its name.
func (r *rig) channel(id string, push broker.Push) {
	r.t.Helper()
	r.put(id, push, false)
	testkit.Must(r.PutSubscription(r.t.Context(), broker.SubscriptionSpec{ID: id, Query: "FROM " + id}))(r.t)
}

func (r *rig) publishData(topic string, count int, data string) {
	r.t.Helper()
	events := make([]broker.Event, count)
	for i := range events {
		events[i] = broker.Event{Topic: topic, Data: []byte(data)}
	}
	testkit.Must(r.Publish(r.t.Context(), events, broker.PublishOptions{}))(r.t)
}

func (r *rig) publish(topic string, count int) {
	r.t.Helper()
	r.publishData(topic, count, `{"x":1}`)
}

// queue pauses a channel while it gets some events, so that its batches do not depend on timing.
func (r *rig) queue(id string, count int) {
	r.t.Helper()
	push := testkit.Must(r.Channel(id))(r.t).Push
	r.put(id, push, true)
	matched := r.report(id).Matched
	r.publish(id, count)
	testkit.Eventually(r.t, "the events to be counted", func() bool { return r.report(id).Matched == matched+uint64(count) })
	r.put(id, push, false)
}

// next takes an offer, which must be as described.
func (r *rig) next(want string) (o offer) {
	r.t.Helper()
	select {
	case o = <-r.offers:
	case <-time.After(patience):
		r.t.Fatalf("no batch came, want %q", want)
	}
	if want != "*" {
		testkit.Equal(r.t, o.String(), want)
	}
	return o
}

// answer returns the batch's id.
func (r *rig) answer(want string, err error) string {
	r.t.Helper()
	o := r.next(want)
	o.answer <- err
	return o.ID
}

func (r *rig) report(id string) (report Report) {
	r.t.Helper()
	testkit.Eventually(r.t, "a report", func() bool {
		var err error
		if report, err = r.service.Report(r.t.Context(), r.Session, id, 0, broker.MaxLimit); !errors.Is(err, broker.ErrUnavailable) {
			testkit.Check(r.t, err)
		}
		return err == nil
	})
	return report
}

// reach waits for a state, followed by the counts of matched, sent, waiting and dead.
func (r *rig) reach(id, want string) (report Report) {
	r.t.Helper()
	got := ""
	defer func() {
		if got != want {
			r.t.Logf("the last was %s", got)
		}
	}()
	testkit.Eventually(r.t, want, func() bool {
		report = r.report(id)
		got = fmt.Sprint(report.State, " ", report.Matched, report.Sent, report.Waiting(), report.Dead)
		return got == want
	})
	return report
}

func (r *rig) replay(id string, replay Replay) Replayed {
	r.t.Helper()
	return testkit.Must(r.service.Replay(r.t.Context(), r.Session, id, replay))(r.t)
}

// fates returns the state of each notification in a feed.
func (r *rig) fates(id string) string {
	r.t.Helper()
	var states []string
	for _, n := range testkit.Must(r.Read(r.t.Context(), broker.ReadRequest{Channel: id, Settle: patience}))(r.t).Notifications {
		states = append(states, testkit.Must(r.service.Delivery(r.t.Context(), r.Session, id, n.ID))(r.t).State)
	}
	return strings.Join(states, " ")
}
