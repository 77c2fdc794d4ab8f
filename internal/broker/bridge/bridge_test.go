package bridge

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/deliver/mqtt"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mqtttest"
)

func await(t testing.TB, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it did not happen within a minute")
		}
	}
}

func valueOf(t testing.TB, collector prometheus.Collector) float64 {
	registry := prometheus.NewRegistry()
	testkit.Check(t, registry.Register(collector))
	families, err := registry.Gather()
	testkit.Check(t, err)
	metric := families[0].GetMetric()[0]
	return metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
}

// A rig is a broker and an MQTT broker, with a device that publishes there.
type rig struct {
	t       testing.TB
	broker  *broker.Broker
	remote  *mqtttest.Server
	device  *mqtttest.Client
	options Options
	log     *os.File
	// seen is the last event that expect has read.
	seen uint64
}

func newRig(t testing.TB, config broker.Config) *rig {
	r := &rig{t: t, remote: mqtttest.New(t)}
	r.device = r.remote.Client("device")
	config.Storage.Dir = t.TempDir()
	var err error
	r.log, err = os.Create(filepath.Join(t.TempDir(), "log"))
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, r.log.Close()) })
	config.Logger = slog.New(slog.NewTextHandler(r.log, nil))
	r.options = Options{Expiry: time.Hour, Options: mqtt.Options{Server: mqtt.Server{Address: r.remote.Address}, ClientID: "hark1", Prefix: "hark/out", Logger: config.Logger}}
	r.broker, err = broker.Open(context.Background(), config)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, r.broker.Close()) })
	return r
}

func (r *rig) start(filters ...string) *Bridge {
	r.options.Filters = filters
	br := Start(r.broker, r.options)
	r.t.Cleanup(br.Stop)
	<-br.Tried()
	return br
}

// expect checks the next events, each as its topic and data.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	var got []string
	for range want {
		r.seen++
		await(r.t, func() bool { return r.broker.Stats().LastSeq >= r.seen })
		e, err := r.broker.Trusted(broker.DefaultOwner).Event(r.t.Context(), r.seen)
		testkit.Check(r.t, err)
		got = append(got, e.Topic+" "+string(e.Data))
	}
	testkit.Equal(r.t, got, want)
}

func (r *rig) logged(text string) int {
	data, err := os.ReadFile(r.log.Name())
	testkit.Check(r.t, err)
	return strings.Count(string(data), text)
}

func TestWhatIsStoredAndWhatIsCounted(t *testing.T) {
	r := newRig(t, broker.Config{})
	br := r.start("#")
	for _, payload := range []string{"21.5", "", "on", `[{}]`, `{"a":`, "{\"a\":\"\xff"} {
		r.device.Publish("sensors/boiler", payload)
	}
	r.device.Publish("sensors/boiler", fmt.Sprintf(`{"a":"%s"}`, strings.Repeat("x", 4<<20)))
	r.device.Publish(strings.Repeat("long", 100), `{}`)
	r.device.Publish("hark/out/ada/copy", `{}`)
	otherNode := mqtt.New(r.options.Options)
	defer otherNode.Close()
	channel := broker.Channel{Push: broker.Push{Settings: `{"topic":"alerts","granted":true}`}}
	testkit.Check(t, otherNode.Send(t.Context(), &deliver.Batch{Channel: channel, Notifications: []broker.Notification{{Event: broker.Event{Data: []byte(`{}`)}}}}))
	r.device.Publish("/living room/v1.2", "{\n \"celsius\": 21.50}")
	r.expect(`_.living_room.v1_2 { "celsius": 21.50}`)
	for qos := range byte(3) {
		r.device.Send(&paho.Publish{Topic: "qos", QoS: qos, Payload: fmt.Appendf(nil, `{"n":%d}`, qos)})
		r.expect(fmt.Sprintf(`qos {"n":%d}`, qos))
	}
	br.Stop()
	for outcome, want := range map[string]float64{stored: 4, notJSON: 6, tooLarge: 1, badTopic: 1, ownOutput: 2} {
		testkit.Equal(t, valueOf(t, br.metrics.messages.WithLabelValues(outcome)), want)
	}
	if lines := r.logged("is not stored"); lines == 0 || lines > 3 {
		t.Errorf("%d lines report them", lines)
	}

	// All were acknowledged, so none comes again.
	br = r.start("#")
	r.device.Publish("last", `{}`)
	r.expect("last {}")
	testkit.Equal(t, valueOf(t, br.metrics.messages.WithLabelValues(notJSON)), 0)
}

func TestNamedLevelsBecomeFields(t *testing.T) {
	r := newRig(t, broker.Config{})
	br := r.start("air/+site", "$share/g/raw/+site/+/+measure/#", "plain/+")
	for _, c := range [][3]string{
		{"air/oslo", `{"pm": 1} `, `air.oslo {"pm": 1,"site":"oslo"}`},
		{`air/St. "Å"`, "{ }", `air.St__"Å" {"site":"St. \"Å\""}`},
		{"air/oslo", `{"site": "rome"}`, `air.oslo {"site": "rome","site":"oslo"}`},
		{"raw/oslo/7/pm", "21.5\n", `raw.oslo.7.pm {"value":21.5,"site":"oslo","measure":"pm"}`},
		{"plain/oslo", `{}`, `plain.oslo {}`},
	} {
		for _, bad := range []string{"", "on", `{"a":`, `{"a":1,}`, `1,"b":2`} {
			r.device.Publish(c[0], bad)
		}
		r.device.Publish(c[0], c[1])
		r.expect(c[2])
	}
	br.Stop()
	testkit.Equal(t, valueOf(t, br.metrics.messages.WithLabelValues(notJSON)), 25)
}

func TestRetainedMessages(t *testing.T) {
	r := newRig(t, broker.Config{})
	retain := func(topic, payload string) {
		r.device.Send(&paho.Publish{Topic: topic, QoS: 1, Retain: true, Payload: []byte(payload)})
	}
	retain("a", `{"old":1}`)
	retain("b", `{"old":2}`)
	br := r.start("a")
	retain("a", `{"live":1}`)
	r.expect(`a {"live":1}`)
	br.Stop()

	r.options.Retained = true
	br = r.start("a", "b")
	r.expect(`b {"old":2}`)
	br.Stop()
	r.start("a", "b")
	r.device.Publish("a", `{}`)
	r.expect("a {}")
}

func TestTheSessionOutlivesHarkAndFollowsItsFilters(t *testing.T) {
	r := newRig(t, broker.Config{})
	r.start("a/+", "b").Stop()
	var want []string
	for i := range 3 * mqtt.Window {
		r.device.Publish("a/1", fmt.Sprintf(`{"n":%d}`, i))
		want = append(want, fmt.Sprintf(`a.1 {"n":%d}`, i))
	}
	before := r.broker.Ledger().View().Position
	br := r.start("a/+", "b")
	r.expect(want...)
	if records := r.broker.Ledger().View().Position - before; records > uint64(len(want))/2 {
		t.Errorf("%d messages that had waited took %d syncs", len(want), records)
	}
	br.Stop()

	br = r.start("a/#")
	r.device.Publish("b", `{}`)
	r.device.Publish("a/1", `{}`)
	r.device.Publish("a/2", `{}`)
	r.expect("a.1 {}", "a.2 {}")

	testkit.Equal(t, r.logged("no longer has hark's session"), 0)
	r.remote.Kill()
	await(t, func() bool { return valueOf(t, br.metrics.filters) == 0 })
	r.remote.Start()
	await(t, func() bool { return valueOf(t, br.metrics.filters) == 1 })
	r.device.Connect()
	r.device.Publish("a/3", `{}`)
	r.expect("a.3 {}")
	testkit.Equal(t, []int{r.logged("no longer has hark's session"), int(valueOf(t, br.metrics.lostSessions))}, []int{1, 1})
}

func TestABusyLogLosesNothing(t *testing.T) {
	r := newRig(t, broker.Config{MaxLagBytes: 1, Patience: time.Nanosecond})
	br := r.start("#")
	var want []string
	for i := 0; i < 500 || valueOf(t, br.metrics.waits) < 3; i++ {
		if i == 100_000 {
			t.Fatal("the log was never busy")
		}
		r.device.Publish("a", fmt.Sprintf(`{"n":%d}`, i))
		want = append(want, fmt.Sprintf(`a {"n":%d}`, i))
	}
	r.expect(want...)
}

func TestNothingIsAcknowledgedBeforeTheLogHasIt(t *testing.T) {
	r := newRig(t, broker.Config{})
	r.options.Filters = []string{"#"}
	full := start(r.broker, r.options, func(context.Context, []broker.Event, broker.PublishOptions) (broker.Receipt, error) {
		return broker.Receipt{}, broker.ErrFull
	})
	<-full.Tried()
	r.device.Publish("a", `{"n":1}`)
	await(t, func() bool { return valueOf(t, full.metrics.waits) > 1 })
	full.Stop()

	// The log stores the batch each time, and its answer is lost three times.
	answers := 0
	unsure := start(r.broker, r.options, func(ctx context.Context, events []broker.Event, options broker.PublishOptions) (broker.Receipt, error) {
		receipt, err := r.broker.Trusted(broker.DefaultOwner).Publish(ctx, events, options)
		if answers++; answers <= 3 {
			err = broker.ErrUnavailable
		}
		return receipt, err
	})
	defer unsure.Stop()
	r.expect(`a {"n":1}`)
	r.device.Publish("a", `{"n":2}`)
	r.expect(`a {"n":1}`, `a {"n":2}`)
}

// BenchmarkBacklog stores messages that waited in the MQTT broker.
func BenchmarkBacklog(b *testing.B) {
	const backlog = 20_000
	r := newRig(b, broker.Config{})
	r.start("#").Stop()
	for b.Loop() {
		b.StopTimer()
		for i := range backlog {
			r.device.Publish("sensors/boiler", fmt.Sprintf(`{"n":%d,"celsius":61.5,"unit":"boiler-7"}`, i))
		}
		r.seen += backlog
		b.StartTimer()
		br := r.start("#")
		await(b, func() bool { return r.broker.Stats().LastSeq >= r.seen })
		br.Stop()
	}
	b.ReportMetric(float64(r.seen)/b.Elapsed().Seconds(), "events/s")
}
