package crash

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/mailtest"
	"github.com/hark/hark/internal/testkit/mqtttest"
)

var churnFor = flag.Duration("churn", 3*customerInterval, "let customers come and go for this `long`; from 15m, levels are judged")

const (
	// judgedFrom leaves a first quarter in which retention, the windows and the bounded caches fill up.
	judgedFrom = 15 * time.Minute
	// A customer comes at each customerInterval. The pace is fixed, so that levels do not follow the machine's speed.
	customerInterval = 1250 * time.Millisecond
	churnSecret      = "the-secret-of-the-admin-of-the-churn"
)

// stay is the time from a customer's coming to that of the one who takes its place.
func stay() time.Duration { return min(16*customerInterval, *churnFor) }

// A churn is a server whose customers come and go, each with names that it has never seen, and what it pushes to.
type churn struct {
	*site
	// receiver takes webhooks, and serves functions.
	receiver *httptest.Server
	relay    *mailtest.Server
	device   *mqtttest.Client
	// arrived has a key "way mark" for each marked event that came some way.
	arrived   sync.Map
	customers atomic.Int64
}

var marks = regexp.MustCompile(`mark-\d+-\d+`)

func (c *churn) note(way, text string) {
	for _, mark := range marks.FindAllString(text, -1) {
		c.arrived.Store(way+" "+mark, true)
	}
}

func (c *churn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch way, fate := strings.Split(r.URL.Path, "/")[1], rand.IntN(40); {
	case err != nil:
	case way == "function":
		fmt.Fprintf(w, `{"result":%d}`, len(body))
	case way == "broken" || fate < 3:
		w.WriteHeader(http.StatusServiceUnavailable)
	case fate == 3:
		panic(http.ErrAbortHandler)
	case fate == 4:
		<-r.Context().Done()
	default:
		c.note(way, string(body))
	}
}

// newChurn sets each limit so low that the first quarter of a long run reaches it.
func newChurn(t *testing.T) *churn {
	mosquitto := mqtttest.New(t)
	c := &churn{relay: mailtest.New(t, mailtest.Plain), device: mosquitto.Client("device", "hark/out/#")}
	c.receiver = httptest.NewServer(c)
	t.Cleanup(c.receiver.Close)
	secretFile := filepath.Join(t.TempDir(), "admin.token")
	testkit.Check(t, os.WriteFile(secretFile, []byte(churnSecret), 0o600))
	c.site = newSite(t, "--admin-token-file", secretFile, "--metrics", "public", "--nats-listen", "127.0.0.1:0",
		"--partitions", "1", "--call-partitions", "1",
		"--retention-age", "1m", "--retention-size", "128MiB", "--snapshot-interval", "20s", "--upkeep-interval", "2s", "--max-repeat-keys", "2000",
		"--allow-webhook", "127.0.0.1/32", "--webhook-timeout", "1s", "--retry-waits", "50ms,200ms", "--retry-for", "20s", "--dead-letter-size", "1MiB",
		"--smtp", "smtp+plain://"+c.relay.Address, "--mail-from", "alerts@hark.test", "--mail-spacing", "2s",
		"--mqtt", "mqtt://"+mosquitto.Address, "--mqtt-topic", "shop/#").start()
	eventually(t, "the bridge", func() bool { return c.metric("hark_mqtt_filters") == 1 })
	return c
}

// every does a job at once and then once a period, in a test of its own, until ctx ends.
func (c *churn) every(ctx context.Context, group *sync.WaitGroup, name string, period time.Duration, job func(t *testing.T)) {
	group.Go(func() {
		c.t.Run(name, func(t *testing.T) {
			for ticks, again := time.Tick(period), true; again; again = ctx.Err() == nil && !c.t.Failed() {
				job(t)
				select {
				case <-ticks:
				case <-ctx.Done():
				}
			}
		})
	})
}

// settleIn makes what stays for the whole run, and sees every customer's events. Each of their keys is new.
func (c *churn) settleIn(admin caller) {
	admin.put("/v1/functions/weigh", `{"declaration": "weigh(key) = http('%s/function') CACHE 10s"}`, c.receiver.URL)
	admin.put("/v1/channels/resident", `{"webhook": {"url": "%s/resident"}}`, c.receiver.URL)
	admin.put("/v1/channels/broken", `{"webhook": {"url": "%s/broken"}}`, c.receiver.URL)
	admin.put("/v1/channels/calling", `{"calls": true}`)
	admin.do(http.MethodPost, "/v1/subscriptions?channel=calling", "SUBSCRIBE cached WHERE x > 95 AND weigh(key) > 0")
	admin.do(http.MethodPost, "/v1/subscriptions?channel=broken", "SUBSCRIBE doomed WHERE x > 90")
	admin.do(http.MethodPost, "/v1/subscriptions?channel=resident", `
		SUBSCRIBE topics FROM shop.*.marks.#;
		SUBSCRIBE sliding TOP 5 BY x PER 10s;
		SUBSCRIBE counted TOP 5 BY x PER 500 EVENTS;
		SUBSCRIBE distinct TOP 5 DISTINCT key BY x HALF LIFE 5s PER 10s;
		SUBSCRIBE latest TOP 5 LATEST key BY x PER 10s;
		SUBSCRIBE digest TOP 5 DISTINCT key BY x EVERY 3s ONCE PER key FOR 10s;
		SUBSCRIBE cooled WHERE x > 90 ONCE PER key FOR 10s;
		SUBSCRIBE once WHERE x > 80 ONCE PER key;
		SUBSCRIBE alarm WHERE x > 80 ONCE PER key UNTIL x < 10`)
}

// burst sends a few large events, many small ones in one request, and so many subscriptions that the catalog moves to disk.
func (c *churn) burst(admin caller) {
	large := fmt.Sprintf(`{"x":99,"key":%d,"text":%q}`+"\n", rand.Int64(), strings.Repeat("large ", 100_000))
	admin.do(http.MethodPost, "/v1/topics/burst/events", strings.Repeat(large, 4))
	admin.do(http.MethodPost, "/v1/topics/burst/events", strings.Repeat(`{"x":85}`+"\n", 5000))
	var statements strings.Builder
	channel := fmt.Sprint("ballast", rand.Int64())
	for i := range 2200 {
		fmt.Fprintf(&statements, "SUBSCRIBE %s-%d FROM %[1]s -- %[3]s\nWHERE x = %[2]d;\n", channel, i, strings.Repeat("ballast ", 500))
	}
	admin.do(http.MethodPost, "/v1/subscriptions?channel="+channel, statements.String())
	time.Sleep(stay() / 4)
	admin.do(http.MethodDelete, "/v1/channels/"+channel, "")
}

// collector returns a job that notes the mail and the MQTT messages that have come since it last ran.
func (c *churn) collector() func(*testing.T) {
	mails, messages := 0, 0
	return func(*testing.T) {
		for _, mail := range c.relay.Mails()[mails:] {
			mails++
			c.note("email", mail.Text)
		}
		for _, message := range c.device.Await(0)[messages:] {
			messages++
			c.note("mqtt", string(message.Payload))
		}
	}
}

// follow reads one stream for the whole run.
func (c *churn) follow(admin caller) {
	body := admin.listen(admin.t.Context(), "/v1/channels/resident/notifications")
	go func() { _, _ = io.Copy(io.Discard, body) }()
}

func TestAServerLevelsOffUnderChurn(t *testing.T) {
	t.Parallel()
	c := newChurn(t)
	admin := caller{c.site, t, churnSecret}
	c.settleIn(admin)
	c.follow(admin)
	before := c.metrics()

	var customers, others sync.WaitGroup
	coming, stopComing := context.WithTimeout(t.Context(), *churnFor)
	defer stopComing()
	staying, leave := context.WithCancel(t.Context())
	defer leave()
	c.every(coming, &customers, "bursts", 30*time.Second, func(t *testing.T) { c.burst(caller{c.site, t, churnSecret}) })
	c.every(staying, &others, "collector", 100*time.Millisecond, c.collector())
	var all levels
	ticks := time.Tick(customerInterval)
	for tick := 0; (coming.Err() == nil && !t.Failed()) || tick < 4; tick++ {
		if tick < int(stay()/customerInterval) {
			c.every(coming, &customers, "customers", stay(), c.serveCustomer)
		}
		all.sample(c.site)
		// Else the server would hold as many as the client ever needed at once.
		c.http.CloseIdleConnections()
		<-ticks
	}
	customers.Wait()
	leave()
	others.Wait()

	after := c.metrics()
	t.Logf("%d customers, %.0f events, %.0f notifications, %.0f trims, %.0f%% of a core\n%v", c.customers.Load(), after["hark_events_accepted_total"],
		after["hark_notifications_total"], after["hark_trims_total"], 100*after["process_cpu_seconds_total"]/churnFor.Seconds(), all)
	if failures := after["hark_upkeep_failures_total"] + after["hark_partition_failures_total"]; failures > 0 {
		t.Errorf("the server counts %v failures", failures)
	}
	for _, l := range all {
		if *churnFor >= judgedFrom && l.grows() {
			t.Errorf("this does not level off: %s", l.name)
		}
	}
	if t.Failed() {
		return
	}
	for _, name := range []string{
		"hark_subscriptions", "hark_partition_subscriptions", "hark_terms", "hark_functions", "hark_tokens", "hark_watches", "hark_http_streams", "hark_delivery_channels",
	} {
		eventually(t, name+" to be as before the customers came", func() bool { return c.metric(name) <= before[name] })
	}
}

// A caller is a client with a token, which fails its own test.
type caller struct {
	site   *site
	t      *testing.T
	secret string
}

func (c caller) request(method, path, body string) request {
	return request{method, path, body, http.Header{"Authorization": {"Bearer " + c.secret}}}
}

func (c caller) send(r request) answer {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	return testkit.Must(c.site.insist(ctx, r))(c.t)
}

func (c caller) do(method, path, body string) answer {
	c.t.Helper()
	a := c.send(c.request(method, path, body))
	if err := a.decode(nil); err != nil {
		c.t.Fatalf("%s %s: %v", method, path, err)
	}
	return a
}

func (c caller) put(path, format string, arguments ...any) {
	c.t.Helper()
	c.do(http.MethodPut, path, fmt.Sprintf(format, arguments...))
}

// listen opens server-sent events, which are dropped when ctx ends.
func (c caller) listen(ctx context.Context, path string) io.Reader {
	c.t.Helper()
	r := c.request(http.MethodGet, path, "")
	r.header.Set("Accept", "text/event-stream")
	response, err := c.site.open(ctx, r)
	testkit.Check(c.t, err)
	context.AfterFunc(ctx, func() { _ = response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		testkit.Check(c.t, errors.New(path+": "+response.Status))
	}
	return response.Body
}
