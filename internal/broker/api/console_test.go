package api

import (
	"io"
	"strings"
	"testing"

	"github.com/hark/hark/internal/broker/console"
	"github.com/hark/hark/internal/testkit"
)

func TestConsoleFiles(t *testing.T) {
	admin, _ := plainRig(t).with(`{"role": "admin"}`)
	r := admin
	r.token = ""
	testkit.Equal(t, r.do(200, "GET /", "").is("<!doctype html>…").header.Get("Content-Security-Policy"), console.Policy)
	script := r.do(200, "GET /console/dom.js", "")
	testkit.Equal(t, script.header.Get("Content-Type"), "text/javascript; charset=utf-8")
	r.do(200, "GET /console/base.css", "", "If-None-Match: "+script.header.Get("ETag"))
	for _, name := range []string{"lost.js", "index.html", "..%2Fconsole.go"} {
		r.do(404, "GET /console/"+name, "")
	}
	response, err := r.server.Client().Do(r.request("GET /console/dom.js", "", "If-None-Match: "+script.header.Get("ETag")))
	testkit.Check(t, err)
	testkit.Equal(t, response.Status+string(testkit.Must(io.ReadAll(response.Body))(t)), "304 Not Modified")
	testkit.Check(t, response.Body.Close())
}

func TestOverviewKeepsToTheToken(t *testing.T) {
	r := plainRig(t)
	r.do(200, "GET /v1/topics", "").is(`{"items":[]}`)
	admin, _ := r.with(`{"role": "admin"}`)
	ann, _ := admin.with(`{"role": "subscriber", "owner": "ann", "topics": ["listings"]}`)
	publisher, _ := admin.with(`{"role": "publisher"}`)
	ann.subscribe("cheap", "rent < 1000")
	admin.subscribe("all", "FROM #")
	admin.do(200, events, `[{"rent": 700}, {"rent": 950, "tags": ["quiet"]}]`)
	admin.do(200, "POST /v1/topics/wages/events", `{"pay": 1}`)
	testkit.Check(t, r.broker.Sync(t.Context()))

	const listings = `{"name":"listings","last_seq":2,"sampled":2,"fields":[` +
		`{"path":"rent","types":["number"],"events":2,"example":"950","least":700,"most":950},` +
		`{"path":"tags","types":["text"],"list":true,"events":1,"example":"quiet"}]}`
	ann.do(200, "GET /v1/topics", "").is(`{"items":[` + listings + `]}`)
	admin.do(200, "GET /v1/topics?limit=1", "").is(`{"items":[` + listings + `],"next":"listings"}`)
	admin.do(200, "GET /v1/topics?after=listings", "").is(`{"items":[{"name":"wages",…}]}`)

	for _, busiest := range []reply{ann.do(200, "GET /v1/busiest", ""), admin.do(200, "GET /v1/busiest?owner=ann", "")} {
		testkit.Equal(t, strings.Count(busiest.is(`…"subscriptions":[{"id":"cheap",…"notifications":2}]}`).body, `"id"`), 1)
	}
	ann.do(403, "GET /v1/busiest?owner=default", "")
	ann.do(403, "GET /v1/latency", "")
	admin.do(200, "GET /v1/latency", "")

	ann.do(200, "GET /v1/channels/cheap/latest?limit=1", "").is(`{"notifications":[{"id":"…","subscription":"cheap","seq":2,…}],"cursor":"…"}`)
	ann.do(404, "GET /v1/channels/all/latest", "")
	for _, path := range []string{"topics", "busiest", "channels/all/latest"} {
		publisher.do(403, "GET /v1/"+path, "")
	}
}
