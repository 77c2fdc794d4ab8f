package api

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

const feed = "/v1/channels/all/notifications"

func TestPagesAndStreamsGiveTheSameFeed(t *testing.T) {
	r := plainRig(t)
	r.subscribe("all", "FROM listings")
	const count = 3*streamPage + 7
	var body strings.Builder
	for i := range count {
		fmt.Fprintf(&body, "{\"n\":%d,\"text\":\"\\n\\nevent: gap\\ndata: <script>\"}\n", i)
	}
	r.do(200, events, body.String())
	testkit.Check(t, r.broker.Sync(t.Context()))
	stream, seen := r.listen(feed), uint64(0)
	for cursor, more := "", true; more; {
		page := decode[Feed](r.do(200, "GET "+feed+"?limit=1000&after="+cursor, ""))
		for _, n := range page.Notifications {
			seen++
			testkit.Equal(t, n.Seq, seen)
			testkit.Equal(t, stream.block(), fmt.Sprintf("id: %s\ndata: %s", n.ID, testkit.Must(json.Marshal(n, asSpelled))(t)))
		}
		cursor, more = page.Cursor, len(page.Notifications) > 0
	}
	testkit.Equal(t, seen, count)

	r.do(400, "GET "+feed+"?limit=10001", "")
	r.do(400, "GET "+feed+"?after=x", "", "Accept: "+typeStream)
	r.do(404, "GET /v1/channels/none/notifications", "", "Accept: "+typeStream)

	for name, want := range map[string]float64{
		"hark_events_accepted_total ": count, "hark_notifications_total ": count, "hark_partition_notifications_total{": count, "hark_partition_lag_events{": 0,
		"hark_http_notifications_sent_total{": 2 * count, "hark_http_streams ": 1, `hark_http_requests_total{code="400",route="readFeed"}`: 2,
	} {
		if got := r.metric(name); got != want {
			t.Errorf("%s is %v, want %v", name, got, want)
		}
	}
}

func TestAStreamGoesOnLiveAndResumes(t *testing.T) {
	stopping, stop := context.WithCancel(t.Context())
	defer stop()
	r := newRig(t, broker.Config{}, Options{Stopping: stopping, Heartbeat: 20 * time.Millisecond})
	r.subscribe("all", "FROM listings")
	r.do(200, events, `{"n":1}`)
	stream := r.listen(feed + "?after=end")
	start := stream.next("id: …")
	testkit.Equal(t, stream.block(), ":")
	r.do(200, events, `{"n":2}{"n":3}`)
	second := stream.next(`id: …"event":{"n":2}}`)
	r.listen(feed+"?after=end", "Last-Event-ID: "+start).next(`…{"n":2}}`)
	resumed := r.listen(feed+"?after="+start, "Last-Event-ID: "+second)
	resumed.next(`…{"n":3}}`)

	r.do(204, "DELETE /v1/channels/all", "")
	resumed.next(`event: problem…"code":"not_found"…`)
	resumed.next("")

	watching := r.listen("/v1/watch?query=" + url.QueryEscape("n > 4 OR ref LIKE 'refs/*'"))
	watching.next(`event: warning…"line":1…`)
	watching.next(`event: warning…no event had the field ref…`)
	r.do(200, events, `{"n":4}{"n":5}`)
	watching.next(`data: {…"seq":5,…{"n":5}}`)
	r.do(400, "GET /v1/watch?query=n+%3E", "").is(`…"line":1,"column":4…`)
	stop()
	watching.next(`event: problem…stopping…`)
	watching.next("")
	r.do(503, "GET /readyz", "")
	r.do(503, "GET /v1/events?after=5&wait=50", "")
	r.do(200, events, `{}`)
}

func TestAStalledReaderIsDroppedAndResumes(t *testing.T) {
	r := newRig(t, broker.Config{}, Options{StallTimeout: time.Second})
	const readers, count = 200, 4 // Many subscriptions fill the socket's buffers from few events.
	var statements strings.Builder
	for i := range readers {
		fmt.Fprintf(&statements, "SUBSCRIBE s%d FROM listings;\n", i)
	}
	r.do(200, "POST /v1/subscriptions?channel=all", statements.String())
	stalled := r.listen(feed)
	r.do(200, events, strings.Repeat(`{"text":"`+strings.Repeat("x", 40<<10)+"\"}\n", count))
	await(t, func() bool { return r.metric("hark_http_streams_stalled_total") == 1 })

	got, last := 0, ""
	for id := ""; ; {
		line, err := stalled.ReadString('\n')
		if err != nil {
			break
		}
		if after, isID := strings.CutPrefix(line, "id: "); isID {
			id = strings.TrimSpace(after)
		} else if line == "\n" && id != last {
			got, last = got+1, id
		}
	}
	if got == 0 || got == readers*count {
		t.Fatalf("the stalled reader got %d", got)
	}
	resumed := r.listen(feed, "Last-Event-ID: "+last)
	for ; got < readers*count; got++ {
		if block := resumed.block(); !strings.Contains(block, fmt.Sprintf(`"seq":%d,`, got/readers+1)) {
			t.Fatalf("notification %d is %.200s", got, block)
		}
	}
}

func TestACursorFromAfterTheBackupIsToldOfTheGap(t *testing.T) {
	r := plainRig(t)
	r.subscribe("all", "FROM listings")
	r.do(200, events, `{"n":1}`)
	backup := r.do(200, "GET /v1/backup", "").body
	r.do(200, events, `{"n":2}`)
	testkit.Check(t, r.broker.Sync(t.Context()))
	page := decode[Feed](r.do(200, "GET "+feed, ""))

	config := broker.Config{Storage: broker.Storage{Dir: t.TempDir()}}
	testkit.Check(t, broker.Restore(t.Context(), config, strings.NewReader(backup)))
	r = newRig(t, config, Options{})
	testkit.Equal(t, decode[Feed](r.do(200, "GET "+feed, "")).Notifications, page.Notifications[:1])
	r.do(200, "GET "+feed+"?after="+page.Cursor, "").is(`{"notifications":[],"cursor":"…","gap":true}`)
	stream := r.listen(feed, "Last-Event-ID: "+page.Cursor)
	stream.next("id: …\nevent: gap\ndata: {\"after\":\"" + page.Cursor + `"}`)
	r.do(200, events, `{"n":3}`)
	stream.next(`id: …{"n":3}}`)
}

func TestTooManyWatchesSayWhenToTryAgain(t *testing.T) {
	r := newRig(t, broker.Config{MaxWatches: 1}, Options{})
	first := r.listen("/v1/watch?query=a=1")
	testkit.Equal(t, r.do(429, "GET /v1/watch?query=a=1", "").header.Get("Retry-After"), "1")
	testkit.Check(t, first.Close())
	await(t, func() bool { return r.metric("hark_watches ")+r.metric("hark_http_streams ") == 0 })
}

func TestAResultOnSeveralLinesStaysOneEvent(t *testing.T) {
	r := plainRig(t)
	declaration, _ := doubler(t)
	r.do(200, bulk, "FUNCTION "+declaration+"; SUBSCRIBE all double(x) AS ?result")
	r.do(200, events, "{\r\n\"x\": 1\n\n}")
	_, data, _ := strings.Cut(r.listen(feed).nextBlock(), "\ndata: ")
	var n Notification
	testkit.Check(t, json.Unmarshal([]byte(data), &n))
	testkit.Equal(t, strings.ReplaceAll(string(n.Bindings)+string(n.Event), " ", ""), `{"result":{"twice":[2]}}{"x":1}`)
}
