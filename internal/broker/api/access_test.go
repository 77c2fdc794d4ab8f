package api

import (
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

func TestWithoutTokensOtherSitesAreRefused(t *testing.T) {
	r := newRig(t, broker.Config{}, Options{Hosts: []string{"hark.test:7070"}})
	// These are only headers: every request goes to the test's own listener.
	for _, header := range []string{
		"Host: example.com", "Host: localhost.example.com", "Host: 127.0.0.1.example.com:7070", "Host: 192.0.2.1",
		"Origin: https://example.com", "Origin: null", "Origin: http://127.0.0.1:1", "Sec-Fetch-Site: cross-site", "Sec-Fetch-Site: same-site",
	} {
		r.do(403, events, `{}`, header)
		r.do(403, "GET /v1/watch?query=a=1", "", header)
	}
	testkit.Equal(t, r.stored(0), []string{})
	for _, header := range []string{"Host: localhost", "Host: LOCALHOST.:7070", "Host: [::1]:7070", "Host: hark.test", "Origin: " + r.server.URL, "Sec-Fetch-Site: same-origin"} {
		r.do(200, events, `{}`, header)
	}
	r.do(200, "GET /", "", "Sec-Fetch-Site: cross-site")

	admin, _ := r.with(`{"role":"admin"}`)
	testkit.Equal(t, admin.do(200, events, `{}`, "Host: example.com", "Origin: https://example.org").header.Get("Access-Control-Allow-Origin"), "")
	r.do(401, events, `{}`, "Cookie: token="+admin.token)
	r.do(400, events+"?access_token="+admin.token, `{}`)
}

// TestEveryRouteOfTheDocument asks the served document for the routes, and tries each with each role.
func TestEveryRouteOfTheDocument(t *testing.T) {
	nobody := plainRig(t)
	admin, _ := nobody.with(`{"role":"admin"}`)
	publisher, _ := admin.with(`{"role":"publisher"}`)
	subscriber, _ := admin.with(`{"role":"subscriber"}`)
	served := nobody.do(200, "GET /openapi.json", "")
	document := decode[struct {
		Paths map[string]map[string]struct {
			Description string
			Security    []any
		}
		Components struct{ Schemas map[string]any }
	}](served)
	for _, reference := range regexp.MustCompile(`#/components/schemas/(\w+)`).FindAllStringSubmatch(served.body, -1) {
		if document.Components.Schemas[reference[1]] == nil {
			t.Errorf("%s leads nowhere", reference[0])
		}
	}
	var public []string
	operations := 0
	for path, methods := range document.Paths {
		path = regexp.MustCompile(`{\w+}`).ReplaceAllString(path, "1")
		allowed := nobody.do(405, "PATCH "+path, "").header.Get("Allow")
		testkit.Equal(t, len(strings.Fields(strings.Replace(allowed, ", HEAD", "", 1))), len(methods))
		if strings.HasSuffix(path, "/why") {
			path += "?seq=1"
		}
		for method, operation := range methods {
			operations++
			line := strings.ToUpper(method) + " " + path
			// These are public, and know no such key or file.
			if strings.HasPrefix(path, "/mail/") || strings.HasPrefix(path, "/console/") {
				nobody.do(404, line, "")
				continue
			}
			if operation.Security == nil {
				nobody.do(200, line, "")
				public = append(public, path)
				continue
			}
			testkit.Equal(t, nobody.do(401, line, "").header.Get("WWW-Authenticate"), `Bearer realm="hark"`)
			nobody.do(401, line, "", "Authorization: Bearer hark_wrong")
			for role, client := range map[string]rig{"publisher": publisher, "subscriber": subscriber} {
				if operation.Description == "Role: any." {
					client.do(200, line, "").is(`{"role":"` + role + `",…`)
				} else if operation.Description != "Role: "+role+"." {
					client.do(403, line, "")
				}
			}
		}
	}
	testkit.Equal(t, operations, len(new(server).routes()))
	testkit.Equal(t, len(public), len([]string{"/", "/openapi.json", "/healthz", "/readyz"}))
	nobody.do(404, "GET /v2", "")
}

func TestOwnersTopicsAndQuotas(t *testing.T) {
	r := plainRig(t)
	r.do(409, "POST /v1/tokens", `{"role":"subscriber"}`)
	admin, _ := r.with(`{"role":"admin"}`)
	ann, _ := admin.with(`{"role":"subscriber","owner":"ann","topics":["listings"],"quota":{"subscriptions":1}}`)
	publisher, _ := admin.with(`{"role":"publisher","topics":["listings"]}`)
	publisher.do(200, events, `{"a":1}`)
	publisher.do(403, "POST /v1/topics/secrets/events", `{"a":1}`)
	admin.do(200, "POST /v1/topics/secrets/events", `{"a":2}`)
	admin.subscribe("mine", "a = 1")

	ann.subscribe("all", "a > 0")
	ann.do(403, "PUT /v1/subscriptions/more", `{"query":"a = 1"}`).is(`…"code":"quota"…`)
	ann.do(404, "GET /v1/subscriptions/mine", "")
	ann.do(403, "GET /v1/subscriptions/mine?owner=default", "")
	ann.do(403, "POST /v1/backtest", `{"query":"FROM secrets"}`)
	ann.do(403, "GET /v1/watch?query=FROM+secrets", "")
	ann.do(403, bulk, "TERM low = falling(1, 2)")
	testkit.Equal(t, ann.stored(0), []string{`{"a":1}`})
	ann.do(200, "GET /v1/me", "").is(`{"role":"subscriber","owner":"ann","topics":["listings"],"quota":{"subscriptions":1},"usage":{"subscriptions":1,…"tokens":true,…`)
	admin.do(200, "GET /v1/subscriptions?owner=ann&format=jsonl", "").is(`{"settings":…{"id":"all","query":"a > 0","topics":["listings"]}`)
	admin.do(200, "GET /v1/owners", "").is(`{"items":[{"name":"ann",…{"name":"default",…`)
	if listed := admin.do(200, "GET /v1/tokens", "").body; strings.Contains(listed, ann.token) || strings.Count(listed, `"role"`) != 3 {
		t.Errorf("the tokens are listed as %s", listed)
	}
}

func TestStreamsEndWithTheirAccess(t *testing.T) {
	const ended = `event: problem…"code":"unauthorized"…`
	r := plainRig(t)
	r.subscribe("all", "FROM listings")
	tokenless := r.listen(feed)
	admin, _ := r.with(`{"role":"admin"}`)
	tokenless.next(ended)

	reader, id := admin.with(`{"role":"subscriber"}`)
	ticketed := decode[Ticket](reader.do(200, "POST /v1/tickets", `{"url":"`+feed+`"}`)).URL
	reader.do(400, "POST /v1/tickets", `{"url":"/v1/backup"}`)
	r.do(401, "GET "+strings.Replace(ticketed, "/all/", "/other/", 1), "")
	r.do(401, "GET "+ticketed+"&owner=other", "")
	r.do(401, "GET "+feed+"?ticket=AAAA", "")
	streams := []listener{reader.listen(feed), reader.listen("/v1/watch?query=a=1"), r.listen(ticketed)}
	admin.do(200, events, `{"a":1}`)
	for _, stream := range streams {
		stream.next(`…{"a":1}}`)
	}
	admin.do(204, "DELETE /v1/tokens/"+id, "")
	for _, stream := range streams {
		stream.next(ended)
		stream.next("")
	}
	r.do(401, "GET "+ticketed, "")
}

func TestATicketExpires(t *testing.T) {
	seal, target, expires := newTicketSeal(make([]byte, 32)), &url.URL{Path: feed}, time.Unix(1e9, 0)
	ticket := sealTicket(seal, target, "secret", expires)
	if secret, valid := openTicket(seal, target, ticket, expires); !valid || secret != "secret" {
		t.Errorf("in time it gives %q, %t", secret, valid)
	}
	if _, valid := openTicket(seal, target, ticket, expires.Add(time.Second)); valid {
		t.Error("it is still valid")
	}
}

func TestPublicMetricsWithAnotherCollector(t *testing.T) {
	extra := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "extra", Help: "Extra."}, func() float64 { return 7 })
	r := newRig(t, broker.Config{}, Options{PublicMetrics: true, Collectors: []prometheus.Collector{extra}})
	r.with(`{"role":"admin"}`)
	testkit.Equal(t, r.metric("extra "), 7)
}

func TestNothingDoesNotPassForEverything(t *testing.T) {
	admin, _ := plainRig(t).with(`{"role":"admin"}`)
	for _, limit := range []string{`"topics":[]`, `"quota":{"subscriptions":0}`, `"quota":{"cost":0}`, `"quota":{"cost":5,"channels":0}`} {
		admin.do(400, "POST /v1/tokens", `{"role":"subscriber",`+limit+`}`).is(`…leave it out for no limit…`)
	}
	admin.do(400, "PUT /v1/subscriptions/a", `{"query":"x = 1","topics":[]}`).is(`…leave it out for no limit…`)
}

func TestAnExportKeepsTopicsAndSettings(t *testing.T) {
	admin, _ := plainRig(t).with(`{"role":"admin"}`)
	ann, _ := admin.with(`{"role":"subscriber","owner":"ann","topics":["listings"]}`)
	ann.do(200, bulk, `{"id":"p","pattern":{"x":[1]}} {"id":"q","query":"x = 1"}`)
	const export, records = "GET /v1/subscriptions?format=jsonl", `{"id":"p","pattern":{"x":[1]},"topics":["listings"]}` + "\n" + `{"id":"q","query":"x = 1","topics":["listings"]}`
	ann.do(200, bulk, ann.do(200, export, "").is(records).body).is(`{"created":0,"replaced":0,"unchanged":2,…`)
	ann.do(403, bulk, `{"id":"p","pattern":{"x":[1]},"topics":["#"]}`)
	ann.do(403, bulk, `{"settings":{"min_degree":0.1}}`)
	admin.do(400, bulk, `{"id":"q","query":"FROM other","topics":["listings"]}`)
	admin.do(400, bulk, `{"settings":{"min_degree":2}}`).is(`…"line":1}`)

	admin.do(200, "PUT /v1/settings", `{"min_degree":0.7}`)
	exported := admin.do(200, export+"&owner=ann", "").is(`{"settings":{"min_degree":0.7}}` + "\n" + records).body
	admin.do(200, bulk+"?owner=ann", exported).is(`{"created":0,"replaced":0,"unchanged":3,…`)
	other := plainRig(t)
	other.do(200, bulk, exported).is(`{"created":2,"replaced":1,…`)
	testkit.Equal(t, other.do(200, export, "").body, exported)
	other.do(200, "POST /v1/topics/secrets/events", `{"x":1}`)
	other.do(200, events, `{"x":1}`)
	testkit.Equal(t, convert(decode[Feed](other.do(200, "GET /v1/channels/p/notifications", "")).Notifications, func(n Notification) uint64 { return n.Seq }), []uint64{2})
}

func TestAnEmptyBatchIsCheckedLikeAnyOther(t *testing.T) {
	admin, _ := plainRig(t).with(`{"role":"admin"}`)
	r, _ := admin.with(`{"role":"publisher","topics":["listings"]}`)
	r.do(403, "POST /v1/topics/secrets/events", `[]`)
	r.do(200, events, `{}`, "Idempotency-Key: full")
	r.do(422, events, `[]`, "Idempotency-Key: full")
	r.do(200, events, `[]`, "Idempotency-Key: empty").is(`{"accepted":0,"last_seq":1}`)
	r.do(422, events, `{}`, "Idempotency-Key: empty")
	r.do(200, events, `{}`)
	r.do(200, events, `[]`, "Idempotency-Key: empty").is(`{"accepted":0,"last_seq":1}`)
	testkit.Equal(t, admin.stored(0), []string{`{}`, `{}`})
}
