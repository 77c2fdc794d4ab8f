package api

import "testing"

func TestEventsNameTheirTopics(t *testing.T) {
	r := plainRig(t)
	const mixed = "POST /v1/topics/other/events?topic_field=to.kind"
	r.do(200, mixed, `{"to":{"kind":"a.b"}} {"to":{}} {"to":{"kind":7}}`).is(`{"accepted":3,"last_seq":3}`)
	r.do(200, "GET /v1/events", "").is(`…"topic":"a.b"…"topic":"other"…"topic":"7"…`)
	for _, kind := range []string{`"a..b"`, `""`, `["a","b"]`, `{"a":1}`} {
		r.do(400, mixed, "{}\n"+`{"to":{"kind":`+kind+`}}`).is(`…"line":2}`)
	}
	r.do(400, "POST /v1/topics/a..b/events?topic_field=kind", `{"kind":"a"}`)
	r.do(400, "POST /v1/topics/a/events?topic_field=1%2B", `{}`)

	admin, _ := r.with(`{"role":"admin"}`)
	publisher, _ := admin.with(`{"role":"publisher","topics":["a.b"]}`)
	publisher.do(403, mixed, `{"to":{"kind":"a.b"}} {"to":{"kind":"c"}}`)
	publisher.do(403, mixed, `{"to":{"kind":"a.b"}} {}`)
	publisher.do(200, mixed, `{"to":{"kind":"a.b"}}`).is(`{"accepted":1,"last_seq":4}`)
}

func TestSpreadsheetDates(t *testing.T) {
	r := plainRig(t)
	const sheet = "Listed,zip\n45322,45322\n"
	r.do(400, events+"?quiet&time=Listed", sheet).is(`…?date_columns…`)
	r.do(200, events+"?quiet&time=Listed&date_columns=listed", sheet)
	r.do(200, "GET /v1/events/1", "").is(`…"time":"2024-01-31T00:00:00Z"…{"Listed":"2024-01-31","zip":45322}…`)
}

func TestSpellingColumns(t *testing.T) {
	r := plainRig(t)
	r.subscribe("a", "rent < 5 AND size > 5 AND secret = 1")
	r.do(200, "POST /v1/columns", `{"names":["Rent","size","floor"]}`).is(`{"names":["rent"]}`)
}
