package api

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/broker/deliver/webhook"
	"github.com/hark/hark/internal/testkit"
)

// A pushingRig sends webhooks to a receiver that answers with a status.
type pushingRig struct {
	rig
	hook   string
	status *atomic.Int64
}

func newPushingRig(t *testing.T, options deliver.Options) pushingRig {
	r := pushingRig{rig: plainRig(t), status: new(atomic.Int64)}
	r.status.Store(http.StatusOK)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(int(r.status.Load()))
		_, _ = io.WriteString(w, "<b>so\nsorry</b>")
	}))
	r.hook = `{"webhook":{"url":"` + receiver.URL + `"}}`
	options.Senders = deliver.Senders{broker.Webhook: webhook.New(webhook.Options{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}})}
	options.Logger = slog.New(slog.DiscardHandler)
	service := deliver.Start(r.broker, options)
	r.server = httptest.NewServer(New(r.broker, Options{Deliveries: service, Collectors: []prometheus.Collector{service}}))
	t.Cleanup(func() {
		r.server.Close()
		service.Stop(context.Background())
		receiver.Close()
	})
	return r
}

// reach waits for the record of the channel c to start in some way.
func (r rig) reach(start string) reply {
	r.t.Helper()
	var last reply
	await(r.t, func() bool {
		last = r.do(200, "GET /v1/channels/c/deliveries", "")
		return strings.HasPrefix(last.body, `{"kind":"webhook",`+start)
	})
	return last
}

func TestAPushIsAccountedFor(t *testing.T) {
	t.Parallel()
	r := newPushingRig(t, deliver.Options{RetryWaits: []time.Duration{time.Millisecond}, RetryFor: time.Nanosecond})
	r.subscribe("c", "x > 0")
	r.do(200, "GET /v1/channels/c/deliveries", "").is(`{"state":"off","matched":0,…`)
	r.do(409, "POST /v1/channels/c/replay", "")
	r.do(404, "GET /v1/channels/none/deliveries", "")
	r.do(200, "PUT /v1/channels/c", r.hook)
	r.do(200, events, `{"x":1}`)
	r.reach(`"state":"idle","matched":1,"sent":1,`)
	r.status.Store(500)
	r.do(200, events, `{"x":2}`)
	const failure = `"status":500,"error":"the receiver answered 500 Internal Server Error: <b>so sorry</b>"`
	r.reach(`"state":"idle","matched":2,"sent":1,"waiting":0,"dead":1,`).
		is(`…"attempts":[{"id":"msg_…"outcome":"dead",` + failure + `},…"dead_letters":[{"id":"msg_…` + failure + `,"notifications":[{…"event":{"x":2}}]}]}`)
	r.status.Store(410)
	r.do(200, events, `{"x":3}`)
	r.reach(`"state":"stopped","matched":3,"sent":1,"waiting":1,"dead":1,`)

	for seq, want := range map[string]string{"1": `"sent"`, "2": `"dead","error":"…500…","dead_letter":"msg_…"`, "3": `"waiting","detail":"the channel is stopped","error":"…410…"`} {
		r.do(200, "GET /v1/subscriptions/c/why?seq="+seq, "").is(`…"delivery":{"kind":"webhook","state":` + want + `}}`)
	}
	r.do(200, "GET /v1/deliveries", "").
		is(`{"matched":3,"sent":1,"waiting":1,"dead":1,"failing_channels":1,"failing":[{"owner":"default","channel":"c","kind":"webhook","since":"…","attempts":4,"error":"…","stopped":true,"waiting":1}]}`)
	r.do(200, "GET /v1/deliveries?owner=ann", "").is(`{"matched":0,"sent":0,"waiting":0,"dead":0,"failing_channels":0,"failing":[]}`)
	testkit.Equal(t, convert([]string{"matched_total{", "sent_total{", "waiting{", "dead{"}, func(name string) float64 { return r.metric("hark_delivery_" + name) }), []float64{3, 1, 1, 1})

	r.status.Store(204)
	r.do(200, "PUT /v1/channels/c", r.hook).is(`…"outcome":"unchanged"}`)
	r.reach(`"state":"idle","matched":3,"sent":2,`)
	r.do(200, "POST /v1/channels/c/replay", `{"dead":true}`).is(`{"replayed":1,"waiting":1}`)
	r.reach(`"state":"idle","matched":3,"sent":3,`)
	r.do(200, "POST /v1/channels/c/replay?after=", "").is(`{"replayed":3,"waiting":3}`)
	r.do(400, "POST /v1/channels/c/replay", `{"after":"soon"}`)
	r.do(400, "POST /v1/channels/c/replay", `{"cursor":""}`)
}

func TestAWebhookKeepsItsSecretThroughAnExport(t *testing.T) {
	t.Parallel()
	r, other := newPushingRig(t, deliver.Options{}), newPushingRig(t, deliver.Options{})
	r.do(200, bulk, `{"declare_channel":{"id":"c",`+r.hook[1:]+`}`).is(`{"created":1,…`)
	first := decode[Channel](r.do(200, "GET /v1/channels/c", "")).Webhook.Secret
	like(t, first, "whsec_…=")
	r.do(200, "PUT /v1/channels/c", r.hook).is(`…"secret":"` + first + `"}…"unchanged"}`)
	second := "whsec_" + strings.Repeat("abcd", 8)
	r.do(200, "PUT /v1/channels/c", strings.Replace(r.hook, `"}`, `","secret":"`+second+`","batch":5}`, 1))
	exported := r.do(200, "GET /v1/subscriptions?format=jsonl", "").is(`…"secret":"` + second + `","batch":5}…`).body
	r.do(200, bulk, exported).is(`{"created":0,"replaced":0,…`)
	other.do(200, bulk, exported).is(`{"created":1,…`)
	testkit.Equal(t, other.do(200, "GET /v1/subscriptions?format=jsonl", "").body, exported)

	r.do(400, bulk, "\n"+`{"declare_channel":{"id":"d","webhook":{"url":"ftp://127.0.0.1"}}}`).is(`…"line":2…`)
	r.do(200, "PUT /v1/channels/m", `{"email":{"to":"a@example.com","status":"confirmed"}}`).is(`…"email":{"to":"a@example.com"},…without --smtp…`)
}

func TestAPushGivesATokenNothingBeyondItsTopics(t *testing.T) {
	t.Parallel()
	r := newPushingRig(t, deliver.Options{RetryWaits: []time.Duration{time.Millisecond}, RetryFor: time.Nanosecond})
	r.status.Store(500)
	admin, _ := r.with(`{"role":"admin"}`)
	wide, _ := admin.with(`{"role":"subscriber","owner":"ann"}`)
	narrow, _ := admin.with(`{"role":"subscriber","owner":"ann","topics":["cars"]}`)
	stranger, _ := admin.with(`{"role":"subscriber","owner":"bob"}`)
	narrow.subscribe("own", "x > 0")
	narrow.do(200, "PUT /v1/channels/own", r.hook)
	for _, query := range []string{"x > 0", "FROM cars, listings"} {
		wide.subscribe("c", query)
		narrow.do(403, "PUT /v1/channels/c", r.hook)
	}
	wide.do(200, "PUT /v1/channels/c", r.hook)
	admin.do(200, events, `{"x":1}`)
	narrow.reach(`"state":"idle","matched":1,"sent":0,`).is(`…"notifications":[]}]}`)
	narrow.do(403, "POST /v1/channels/c/replay", `{"dead":true}`)
	narrow.do(403, "POST /v1/channels/c/replay", `{"after":""}`)
	stranger.do(404, "GET /v1/channels/c/deliveries", "")
	stranger.do(200, "GET /v1/deliveries", "").is(`{"matched":0,…"failing":[]}`)
	for _, client := range []rig{wide, admin} {
		client.do(200, "GET /v1/deliveries", "").is(`{"matched":1,…"owner":"ann",…`)
	}
}

func TestAQueueCannotBeRedirectedPastATokensTopics(t *testing.T) {
	t.Parallel()
	r := newPushingRig(t, deliver.Options{})
	admin, _ := r.with(`{"role":"admin"}`)
	wide, _ := admin.with(`{"role":"subscriber","owner":"ann"}`)
	narrow, _ := admin.with(`{"role":"subscriber","owner":"ann","topics":["cars"]}`)
	paused, elsewhere := `{"paused":true,`+r.hook[1:], strings.Replace(r.hook, `"}}`, `/elsewhere"}}`, 1)
	wide.do(200, "PUT /v1/channels/c", paused)
	wide.subscribe("c", "x > 0")
	admin.do(200, events, `{"x":1}`)
	wide.reach(`"state":"paused","matched":1,`)
	narrow.subscribe("c", "FROM cars")

	narrow.do(403, "PUT /v1/channels/c", elsewhere)
	narrow.do(403, bulk, `{"declare_channel":{"id":"c",`+elsewhere[1:]+`}`)
	narrow.do(200, "PUT /v1/channels/c", r.hook)
	narrow.reach(`"state":"idle","matched":1,"sent":1,`)
	narrow.do(200, "PUT /v1/channels/c", elsewhere)
}
