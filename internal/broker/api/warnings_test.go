package api

import (
	"strconv"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func messages(r reply) string {
	r.t.Helper()
	return strings.Join(convert(decode[struct{ Warnings []Remark }](r).Warnings, func(w Remark) string { return w.Message }), "\n")
}

func TestWarningsOfWhatEventsNeverHad(t *testing.T) {
	t.Parallel()
	r := plainRig(t)
	dryRun := func(query string) reply {
		return r.do(200, "POST /v1/subscriptions?dry_run=true", "SUBSCRIBE s "+query)
	}
	testkit.Equal(t, messages(dryRun("FROM lisings WHERE rnet <= 1000")), "")
	r.do(200, events, `{"rent":950,"city":"Lyon","Size":3}`)
	r.do(200, "POST /v1/topics/other/events", `{"floor":1}`)
	for query, want := range map[string]string{
		"FROM listings WHERE rent <= 1000": "",
		"floor = 1 OR rent = 1":            "",
		"FROM listings WHERE rnet <= 1000": "…no event had the field rnet (…); the nearest name seen is rent",
		"FROM listings WHERE size = 3":     "…no event had the field size (…); the nearest name seen is Size",
		"FROM listings WHERE floor = 1":    "…no event had the field floor (…)",
		"FROM listings WHERE city > 5":     `…the field city could never be read as …"Lyon"`,
		"FROM lisings WHERE rent <= 1000":  "…no topic fitted FROM lisings (…); the topics were listings, other",
	} {
		body := `{"query":` + strconv.Quote(query) + `}`
		like(t, messages(dryRun(query)), want)
		like(t, messages(r.do(200, "POST /v1/backtest", body)), want)
	}
	r.listen("/v1/watch?query=rnet%3D1").next("event: warning\n…the field rnet…")
}

func TestDryRunsSayWhatTheyLeftOut(t *testing.T) {
	t.Parallel()
	r := plainRig(t)
	r.do(200, "POST /v1/topics/listings/events?quiet=true&time=at", `{"at":"1600-01-01","x":1}{"at":"2000-01-01","x":1}`)
	result := decode[Backtest](r.do(200, "POST /v1/backtest", `{"query":"x = 1","samples":0}`))
	testkit.Equal(t, []float64{float64(len(result.Samples)), result.PerDay}, []float64{0, 2.0 / 146097})
	r.do(400, "POST /v1/backtest", `{"query":"x = 1","samples":-1}`)

	r.do(200, "POST /v1/subscriptions", "FUNCTION f(x) = http('"+r.server.URL+"/healthz'); SUBSCRIBE calling FROM listings WHERE f(x)")
	like(t, messages(r.do(200, "POST /v1/backtest", `{"query":"f(x)"}`)), "the function f (used by this query) is not called without calls=true…")
	like(t, messages(r.do(200, "POST /v1/match", `{"topic":"listings","event":{"x":1}}`)), "the function f (used by calling) is not called…")
	testkit.Equal(t, messages(r.do(200, "POST /v1/match", `{"topic":"other","event":{"x":1}}`)), "")

	admin, _ := r.with(`{"role":"admin"}`)
	ann, _ := admin.with(`{"role":"subscriber","owner":"ann","topics":["homes.*","cars"]}`)
	ann.do(200, "POST /v1/subscriptions", "SUBSCRIBE s WHERE x = 1")
	ann.do(200, "POST /v1/match", `{"event":{"x":1}}`).is(`{"count":1,…`)
	for _, query := range []string{"x = 1", "FROM cars WHERE x = 1"} {
		ann.do(200, "POST /v1/explain", `{"query":"`+query+`","event":{"x":1}}`).is(`{"matches":true,…`)
	}
}

func TestHeadersMatchInAnyCase(t *testing.T) {
	t.Parallel()
	r := plainRig(t)
	const table, key = "Rent,code\n5,a\n", "Idempotency-Key: k"
	r.do(200, events, table, key)
	r.subscribe("cheap", "rent <= 1000")
	r.do(200, events, table, key).is(`{"accepted":1,"last_seq":1}`)
	r.do(422, events, table+"6,b\n", key)
	r.do(200, events, table)
	r.do(200, events, "Rent,rent\n5,2000\n")
	r.do(200, "POST /v1/subscriptions?owner=eve", "SUBSCRIBE odd WHERE rEnt = 1 OR reNt = 1 OR renT = 1 OR rENt = 1 OR rENT = 1")
	r.do(200, events, table)
	testkit.Equal(t, r.stored(0), []string{
		`{"Rent":5,"code":"a"}`, `{"Rent":5,"rent":5,"code":"a"}`, `{"Rent":5,"rent":2000}`, `{"Rent":5,"rent":5,"renT":5,"reNt":5,"rEnt":5,"code":"a"}`,
	})
	testkit.Check(t, r.broker.Sync(t.Context()))
	r.do(200, "GET /v1/channels/cheap/notifications", "").is(`…"seq":2,…"seq":4,…`)
}

func TestOneColumnMustBeAskedFor(t *testing.T) {
	t.Parallel()
	r := plainRig(t)
	for _, body := range []string{"rent: 950\nsize: 3", "<a>\n<rent>950</rent>\n</a>\n", "rent\n950\n"} {
		r.do(400, events, body).is("…neither JSON nor a table of several columns…")
	}
	r.do(200, events+"?input=csv", "rent\n1\n")
	r.do(200, events, "rent\n2\n", "Content-Type: text/csv; charset=utf-8")
	testkit.Equal(t, r.stored(0), []string{`{"rent":1}`, `{"rent":2}`})
}
