package api

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

const bulk = "POST /v1/subscriptions"

func TestASubscriptionsLife(t *testing.T) {
	r := plainRig(t)
	const one = " /v1/subscriptions/a@b"
	r.do(200, "PUT"+one, `{"query":"ref LIKE 'refs/*'","channel":"c","expires":"2999-01-01T01:00:00+01:00"}`).is(`…"outcome":"created","warnings":[{"message":…`)
	shown := r.do(200, "GET"+one, "").is(`{"id":"a@b","query":"ref LIKE 'refs/*'","channel":"c","paused":false,"expires":"2999-01-01T00:00:00Z","cost":1}`)
	r.do(200, "PUT"+one, shown.body).is(`…"outcome":"unchanged"…`)
	r.do(200, "PUT"+one, "{\"pattern\":{\n\"a\": [1]},\"paused\":true}").is(`{"id":"a@b","pattern":{"a":[1]},"channel":"a@b","paused":true,…"replaced"}`)
	for body, want := range map[string]string{
		`{"query":"FROM a\nWHERE rent <"}`:       `…"line":2,"column":13,"excerpt":…`,
		`{"querry":"a = 1"}`:                     `…no key \"querry\"…query, pattern, channel…`,
		`{"query":1}`:                            `…\"query\" must be text…`,
		`{"query":"a = 1","expires":"tomorrow"}`: `…\"expires\" must be a time…`,
		`{"query":"a = 1","id":"b"}`:             `…the body is about…`,
		`{"query":"a = 1"`:                       `…not JSON…`,
		`{}`:                                     `…either…`,
		`a = 1`:                                  `…must be a JSON object…`,
	} {
		r.do(400, "PUT"+one, body).is(want)
	}
	r.do(204, "DELETE"+one, "")
	r.do(404, "DELETE"+one, "")
	r.do(404, "GET"+one, "")
}

func TestChannelsKeepTheirPushSettings(t *testing.T) {
	r := plainRig(t)
	r.do(200, "PUT /v1/channels/c", `{"calls":true}`).is(`…"outcome":"created"}`)
	for _, push := range []string{`"webhook":{"url":"http://127.0.0.1/in","secret":"s"}`, `"email":{"to":"a@example.com"}`, `"nats":{}`, `"mqtt":{"topic":"a/b"}`} {
		want := `{"id":"c",` + push + `,"paused":true,"calls":true,"declared":true,"subscriptions":0}`
		r.do(200, "PUT /v1/channels/c", `{`+push+`,"paused":true}`).is(strings.TrimSuffix(want, "}") + `,"outcome":"replaced"…}`)
		r.do(200, "PUT /v1/channels/c", r.do(200, "GET /v1/channels/c", "").is(want).body)
		r.do(200, "GET /v1/channels", "").is(`{"items":[` + want + `]}`)
	}
	for _, body := range []string{`{"nats":{},"mqtt":{"topic":"a"}}`, `{"email":{"to":"a@example.com\nBcc: b"}}`, `{"mqtt":{"topic":"#"}}`, `{"nats":{"a":1}}`} {
		r.do(400, "PUT /v1/channels/c", body)
	}
	r.do(409, "PUT /v1/channels/c", `{"calls":false}`)
}

func TestBulkIsAllOrNothingAndPlacesItsMistakes(t *testing.T) {
	r := plainRig(t)
	for body, want := range map[string]string{
		"SUBSCRIBE a x = 1;\nSUBSCRIBE b x = ;\nSUBSCRIBE c x <;":              `…"line":2,"column":17,…"errors":[{…"line":2,…},{…"line":3,…}]}`,
		"SUBSCRIBE a x = 1;\n\n  SUBSCRIBE b WHERE x IS odd;":                  `…"line":3,"column":26,…`,
		"SUBSCRIBE a x = 1;\nSUBSCRIBE b\nWHERE x = 1\n AND x IS odd;":         `…"line":4,"column":11,…`,
		`{"id":"a","query":"x = 1"}` + "\n\n" + `{"id":"b","query":"x <"}`:     `…"line":3,"excerpt":…`,
		`{"id":"a","query":"x = 1"}` + "\n" + `{"id":"a","query":"x = 2"}`:     `…already on line 1","line":2}`,
		`[{"id":"a","query":"x = 1"},` + "\n" + `{"query":"x = 2","term":{}}]`: `…"line":2}`,
		`[{"id":"a","query":"x = 1"}`:                                          `…not JSON…`,
		`{"id":"a","query":"x = 1"}` + "\n" + `{"id":"b"`:                      `…not JSON…"line":2}`,
		"-- nothing": `…nothing to apply…`,
	} {
		r.do(400, bulk, body).is(want)
	}
	r.do(403, bulk, "SUBSCRIBE a x = 1;\nFUNCTION f(x) = exec('true');").is(`…"line":2}`)
	r.do(200, bulk+"?dry_run", "\nSUBSCRIBE a x LIKE 'refs/*'").is(`{"dry_run":true,"created":1,…"warnings":[{…"line":2,"column":20,…`)
	r.do(400, bulk+"?dryrun", "SUBSCRIBE a x = 1")
	r.do(200, "GET /v1/subscriptions", "").is(`{"items":[]}`)
}

func TestPruneAndPages(t *testing.T) {
	r := plainRig(t)
	r.do(200, bulk, "SUBSCRIBE a x = 1; SUBSCRIBE b x = 2; SUBSCRIBE c x = 3")
	r.do(200, bulk+"?channel=team&prune", "SUBSCRIBE d x = 4; SUBSCRIBE e x = 5").is(`{"created":2,"replaced":0,"unchanged":0,"deleted":0,…`)
	r.do(200, bulk+"?channel=team&prune", "SUBSCRIBE d x = 4").is(`…"deleted":1,"changes":[{"kind":"subscription","id":"e","outcome":"deleted"}]}`)
	r.do(200, "GET /v1/subscriptions?limit=3", "").is(`{"items":[{"id":"a",…"id":"c",…],"next":"c"}`)
	r.do(200, "GET /v1/subscriptions?limit=3&after=c", "").is(`{"items":[{"id":"d","query":"x = 4","channel":"team","paused":false,"cost":1}]}`)
	r.do(400, bulk+"?prune", `{"declare_channel":{"id":"z"}}`).is(`…delete them all…`)
	for _, dry := range []string{"true", "false"} {
		r.do(200, bulk+"?prune&dry_run="+dry, "SUBSCRIBE a x = 1; SUBSCRIBE b x = 0").is(`{…"created":0,"replaced":1,"unchanged":1,"deleted":2,…`)
	}
	r.do(200, "GET /v1/subscriptions?format=jsonl", "").is(`{"settings":{"min_degree":0.5}}` + "\n" + `{"id":"a","query":"x = 1"}` + "\n" + `{"id":"b","query":"x = 0"}`)
}

// doubler serves a function whose result is spread over lines, and counts its calls.
func doubler(t *testing.T) (declaration string, calls *atomic.Int32) {
	calls = new(atomic.Int32)
	function := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		_, _ = io.WriteString(w, "{\"result\": {\n\n\"twice\": [\r\n2]}}")
	}))
	t.Cleanup(function.Close)
	return fmt.Sprintf("double(x) = http('%s')", function.URL), calls
}

func TestAnExportAppliesToAnEmptyServer(t *testing.T) {
	r := plainRig(t)
	declaration, _ := doubler(t)
	r.do(200, "PUT /v1/channels/team", `{"calls":true,"email":{"to":"a@example.com"}}`)
	r.do(200, bulk+"?channel=team", "SUBSCRIBE a double(x).twice = 2 AND x IS low;\nTERM low = falling(1, 2);\nFUNCTION "+declaration).is(`{"created":3,…`)
	r.do(200, bulk, "SUBSCRIBE z double(x).twice = 2")
	r.do(200, bulk, `{"id":"b","pattern":{"x":[1]},"paused":true,"channel":"z","expires":"2999-01-01T00:00:00Z"}`)
	exported := r.do(200, "GET /v1/subscriptions", "", "Accept: "+typeJSONLines).body
	testkit.Equal(t, strings.Count(exported, "\n"), 8)

	other := plainRig(t)
	other.do(200, bulk, exported).is(`{"created":7,…`)
	other.do(200, bulk+"?prune", exported).is(`{"created":0,"replaced":0,"unchanged":8,"deleted":0,"changes":[],"warnings":[…without --smtp…]}`)
	testkit.Equal(t, other.do(200, "GET /v1/subscriptions?format=jsonl", "").body, exported)
	testkit.Equal(t, other.do(200, "GET /v1/subscriptions", "").body, r.do(200, "GET /v1/subscriptions", "").body)
}

func TestDryRunsCallFunctionsOnlyWhenAsked(t *testing.T) {
	r := plainRig(t)
	declaration, calls := doubler(t)
	r.do(400, "PUT /v1/functions/other", `{"declaration":"`+declaration+`"}`)
	r.do(200, "PUT /v1/functions/double", `{"declaration":"`+declaration+`"}`).is(`{"name":"double",…"arguments":1,"configured":false,"outcome":"created"}`)
	r.do(200, "GET /v1/functions", "").is(`{"items":[{"name":"double",…`)
	r.do(200, events, `{"x":1}`)
	const query = `"query":"double(x).twice = 2"`
	r.do(200, "PUT /v1/subscriptions/a", `{`+query+`}`)
	runs := [][4]string{
		{"match", `{"topic":"t","event":{"x":1}}`, `{"count":0,…`, `{"count":1,"matches":[{"subscription":"a","channel":"a","degree":1}]}`},
		{"explain", `{` + query + `,"seq":1}`, `{"matches":false,…"unknown":true…`, `{"matches":true,…`},
		{"backtest", `{` + query + `}`, `…"notifications":0,…`, `…"notifications":1,…`},
	}
	for _, run := range runs {
		r.do(200, "POST /v1/"+run[0], run[1]).is(run[2])
	}
	testkit.Equal(t, calls.Load(), 0)
	for _, run := range runs {
		r.do(200, "POST /v1/"+run[0]+"?calls=true", run[1]).is(run[3])
	}
	r.do(409, "DELETE /v1/functions/double", "")
	r.do(204, "DELETE /v1/subscriptions/a", "")
	r.do(204, "DELETE /v1/functions/double", "")
	r.do(404, "GET /v1/functions/double", "")
}

func TestTermsTopAndWhy(t *testing.T) {
	r := plainRig(t)
	r.do(400, "PUT /v1/terms/low", `{"shape":"falling(1,"}`).is(`…"line":1,…`)
	r.do(200, "PUT /v1/terms/low", `{"shape":"falling(0, 10)"}`)
	r.do(200, "GET /v1/terms", "").is(`{"items":[` + strings.TrimSpace(r.do(200, "GET /v1/terms/low", "").body) + `]}`)
	r.do(400, "PUT /v1/settings", `{}`)
	r.do(200, "PUT /v1/settings", `{"min_degree":0.4}`)
	r.do(200, "GET /v1/settings", "").is(`{"min_degree":0.4}`)
	r.subscribe("best", "FROM listings WHERE x IS low TOP 1 BY 5 - x PER 100 EVENTS")
	r.do(200, events, `{"x":5}{"x":6}{"x":9}{"x":20}`)
	testkit.Check(t, r.broker.Sync(t.Context()))
	r.do(200, "GET /v1/subscriptions/best/top", "").is(`{"members":[{"subscription":"best","seq":1,…"degree":0.5,"score":0,"rank":1,"event":{"x":5}}]}`)
	r.do(200, "GET /v1/channels/best/notifications", "").is(`…"degree":0.5,"score":0,"rank":1,…`)
	for i, reason := range []string{"delivered", "rank", "degree", "test"} {
		r.do(200, fmt.Sprint("GET /v1/subscriptions/best/why?seq=", i+1), "").is(fmt.Sprintf(`{"delivered":%t,"reason":"%s",…`, i == 0, reason))
	}
	r.do(400, "GET /v1/subscriptions/best/why", "")
	r.do(404, "GET /v1/subscriptions/best/why?seq=9", "")
	r.do(200, "POST /v1/backtest", `{"query":"x IS low","terms":[{"name":"low","shape":"falling(0, 100)"}],"min_degree":0.85}`).is(`…"notifications":3,…`)
	r.do(409, "DELETE /v1/terms/low", "")
}

func FuzzSource(f *testing.F) {
	for _, seed := range []string{
		"TERM low = falling(1, 2);\nSUBSCRIBE a\n x IS low", "FUNCTION f(x) = http('http://127.0.0.1'); SUBSCRIBE a f(x) = 1",
		`[{"id":"a","pattern":{"x":[1]}},{"term":{"name":"a","shape":"b"}}] {"declare_channel":{"id":"a","nats":{}}}`, `{"function":"f(x)"}]`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s := parseSource(text, "", func(string) (int, bool) { return 0, false })
		if s.mistakes != nil {
			return
		}
		for kind, count := range map[string]int{broker.KindTerm: len(s.Terms), broker.KindFunction: len(s.Functions), broker.KindChannel: len(s.Channels), broker.KindSubscription: len(s.Subscriptions)} {
			testkit.Equal(t, len(s.origins[kind]), count)
			for _, from := range s.origins[kind] {
				if line := s.place(from, Remark{Line: 1, Column: 1}).Line; line < from.line || line > strings.Count(text, "\n")+1 {
					t.Fatalf("%s is placed on line %d", from.id, line)
				}
			}
		}
	})
}

func TestFunctionMetricsAddUp(t *testing.T) {
	r := plainRig(t)
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(broken.Close)
	r.do(200, bulk, "FUNCTION f(x) = http('"+broken.URL+"'); SUBSCRIBE a f(x) = 1")
	var body strings.Builder
	for i := range 300 {
		fmt.Fprintf(&body, `{"x":%d}`, i)
	}
	r.do(200, events, body.String())
	testkit.Check(t, r.broker.Sync(t.Context()))
	count := func(name string) float64 { return r.metric("hark_partition_function_" + name) }
	testkit.Equal(t, []float64{count("failures"), count("refusals")}, []float64{count("calls"), 300 - count("calls")})
	testkit.Equal(t, count("refusals") > 0, true)
}
