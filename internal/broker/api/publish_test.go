package api

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/testkit"
)

func zipped(t testing.TB, text string) string {
	var buffer bytes.Buffer
	writer := testkit.Must(gzip.NewWriterLevel(&buffer, gzip.BestSpeed))(t)
	testkit.Must(io.WriteString(writer, text))(t)
	testkit.Check(t, writer.Close())
	return buffer.String()
}

func TestEveryFormatGivesTheSameEvents(t *testing.T) {
	r := plainRig(t)
	const lines = "{\"rent\":950}\n{\"rent\":1200.5}\n"
	for i, body := range []string{
		lines, "\ufeff" + lines, `[{"rent":950},{"rent":1200.5}]`, `{"rent":950}{"rent":1200.5}`, "{\"rent\":950}\r\n\r\n{\"rent\":1200.5}",
		"rent,note\n950,\n1200.5,\n", "sep=;\nrent;note\n950;\n1200,5;\n", zipped(t, lines), zipped(t, "rent,note\n950,\n1200.5,"),
	} {
		r.do(200, events, body).is(fmt.Sprintf(`{"accepted":2,"last_seq":%d…}`, 2*i+2))
		testkit.Equal(t, r.stored(uint64(2*i)), strings.Fields(lines))
	}
	r.do(200, events, zipped(t, zipped(t, lines)), "Content-Encoding: gzip").is(`{"accepted":2,"last_seq":20}`)
	r.do(200, events, `[]`).is(`{"accepted":0,"last_seq":20}`)
	r.do(200, events+"?decimal=comma&delimiter=%3B", "rent;x\n1,234;\n")
	r.do(200, events, `{"n": 1.50, "text": "\u00e9<b>"}`)
	testkit.Equal(t, r.stored(20), []string{`{"rent":1.234}`, `{"n":1.50,"text":"\u00e9<b>"}`})
}

func TestABadBodyStoresNothing(t *testing.T) {
	r := plainRig(t)
	whole := zipped(t, strings.Repeat("{\"a\":1}\n", 1000))
	for body, want := range map[string]string{
		"{\"a\":1}\n\n{\"a\":}\n{\"a\":3}\n": `…"detail":"line 3: …"line":3}`,
		"[{\"a\":1},\n7]":                    `…"line":2}`,
		`{"a":1`:                             `…"line":1}`,
		`[{"a":1}`:                           `…"code":"invalid"…`,
		`{rent: 950}`:                        `…"code":"invalid"…`,
		`'{"rent": 950}'`:                    `…"code":"invalid"…`,
		`rent=[950]`:                         `…no event…`,
		"":                                   `…no event…`,
		zipped(t, whole):                     `…within a zipped file…`,
		"rent=950":                           `…no event…`,
		whole[:len(whole)-4]:                 `…cannot be read…`,
	} {
		r.do(400, events, body).is(want)
	}
	r.do(400, "POST /v1/topics/a..b/events", `{}`)
	r.do(400, events+"?decimal=dot.", `{}`).is(`…"detail":"decimal: …`)
	r.do(400, events+"?quite=true", `{}`).is(`…no parameter \"quite\"…quiet…`)
	r.do(415, events, `{}`, "Content-Encoding: br")
	r.do(413, events, zipped(t, strings.Repeat("\n", MaxEventsBytes+1))).is(`…64 MiB…`)
	r.do(413, "PUT /v1/subscriptions/a", zipped(t, strings.Repeat(" ", MaxJSONBytes+1))).is(`…8 MiB…`)
	testkit.Equal(t, r.stored(0), []string{})
}

func TestABodyThatIsTooLongOrStallsIsRefused(t *testing.T) {
	r := newRig(t, broker.Config{}, Options{StallTimeout: 200 * time.Millisecond})
	for length, want := range map[int]string{100: `HTTP/1.1 408 …"timeout"…`, MaxEventsBytes + 1: `HTTP/1.1 413 …"too_large"…`} {
		connection := testkit.Must(net.Dial("tcp", r.server.Listener.Addr().String()))(t)
		fmt.Fprintf(connection, "%s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n{\"a\":1}\n", events, length)
		answer, _ := io.ReadAll(connection) // The server may reset a connection that it has not read out.
		like(t, string(answer), want)
		testkit.Check(t, connection.Close())
	}
	testkit.Equal(t, r.stored(0), []string{})
}

func TestIdempotencyKey(t *testing.T) {
	r := plainRig(t)
	const key, receipt = "Idempotency-Key: k", `{"accepted":1,"last_seq":1}`
	testkit.Equal(t, r.do(200, events, `{"a":1}`, key).is(receipt).header.Get("Idempotent-Replayed"), "")
	testkit.Equal(t, r.do(200, events, `{"a":1}`, key).is(receipt).header.Get("Idempotent-Replayed"), "true")
	r.do(422, events, `{"a":2}`, key)
	r.do(200, events+"?owner=other", `{"a":2}`, key)
	testkit.Equal(t, r.stored(0), []string{`{"a":1}`, `{"a":2}`})
}

func TestOnlyBacktestsSeeABackfill(t *testing.T) {
	r := plainRig(t)
	r.subscribe("all", "FROM listings")
	r.do(200, events+"?quiet&time=day,hour&date_order=dmy", "day,hour,rent\n03/04/2024,10:00,900\n05/04/2024,10:00,800\n")
	r.do(400, events+"?quiet=true&time=at", "{\"at\":\"2024-04-06\"}\n{}").is(`…"line":2}`)
	r.do(400, events+"?quiet=true", `{}`)
	r.do(400, events+"?time=at", `{"at":1}`)
	r.do(200, "GET /v1/channels/all/notifications", "").is(`{"notifications":[],…`)
	r.do(200, "GET /v1/events/1", "").is(`{"seq":1,"topic":"listings","time":"2024-04-03T10:00:00Z","quiet":true,…`)
	r.do(200, "POST /v1/backtest", `{"query":"rent < 1000","samples":1}`).is(
		`{"events":2,…"notifications":2,"per_day":1,"days":[{"day":"2024-04-03","notifications":1},{"day":"2024-04-05","notifications":1}],"samples":[{"seq":2,…`)
}

func TestCloudEvents(t *testing.T) {
	r := plainRig(t)
	const envelope = `{"data":{"rent":950},"datacontenttype":"application/json","id":"1","source":"/é x","specversion":"1.0","type":"listed"}`
	binary := func(more ...string) []string {
		return append([]string{"ce-specversion: 1.0", "ce-id: 1", "ce-source: /%C3%A9%20x", `ce-type: "listed"`}, more...)
	}
	r.do(200, events, envelope, "Content-Type: application/cloudevents+json; charset=utf-8")
	r.do(200, events, "["+envelope+","+envelope+"]", "Content-Type: application/cloudevents-batch+json")
	r.do(200, events, "{\n\"rent\": 950}", binary("Content-Type: application/json")...)
	r.do(200, events, `{"rent":950}`, binary()...)
	testkit.Equal(t, r.stored(0), []string{envelope, envelope, envelope, envelope, envelope})

	r.do(200, events, "a\n\"b\"", binary("Content-Type: text/plain")...)
	r.do(200, events, "\xff\x00", binary("Content-Type: image/png")...)
	r.do(200, events, "\x1f\x8b\x00", binary("Content-Type: application/gzip")...)
	like(t, strings.Join(r.stored(5), " "), `{"data":"a\n\"b\"",…} {"data_base64":"/wA=",…} {"data_base64":"H4sA",…}`)

	r.do(400, events, "["+envelope+",\n{\"specversion\":\"1.0\"}]", "Content-Type: application/cloudevents-batch+json").is(`…needs an id…"line":2}`)
	r.do(400, events, `{`, binary("Content-Type: application/json")...)
	r.do(400, events, `{}`, binary("ce-specversion: 0.3")...)
	r.do(400, events, `{}`, binary("ce-data: x")...)
	r.do(415, events, `x`, "Content-Type: application/cloudevents+avro")
	testkit.Equal(t, r.stored(8), []string{})
}

func FuzzLoneEventIsWhatAReaderGives(f *testing.F) {
	for _, seed := range []string{
		`{"rent": 950}`, "{ \"a\" : [1, {\"b\": \"é\"}] } \n", `{}`, `{"a":1}{"a":2}`, "{\"a\":\"\xff\"}", `{"a":"Ã©,;"}`,
		`{"type":"FeatureCollection","features":[{"type":"Feature","properties":{"a":1}}]}`, `{"type":"Feature","properties":{"a":1}}`,
		`{"type":"\u0046eatureCollection","\u0066eatures":[]}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if !isLoneEvent(body) {
			return
		}
		var b batch
		testkit.Check(t, b.read(body, input.Options{Complete: true}, true, holdAny))
		testkit.Equal(t, b.events, []broker.Event{{Data: bytes.TrimSpace(body)}})
	})
}
