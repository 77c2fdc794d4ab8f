package promises

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/testkit"
)

// The sample's clock stands at these times, so its windows and keys last until the wall clock gets there.
const earlyTime, lateTime, furtherTime = "2080-01-01T12:00:00Z", "2080-01-01T13:00:00Z", "2080-01-04T00:00:00Z"

// A writer fills a folder through the real binary, and makes its transcript.
type writer struct {
	*rig
	transcript
	// These are learnt on the way, and used once the folder has been opened again.
	subscriber, publisher, revoked, confirmPath, openBatch, deadLetter string
	cursors                                                            map[string]string
}

func writeSample(t *testing.T) {
	path := archivePath(journal.Format)
	if _, err := os.Stat(path); err == nil && !*afresh {
		t.Fatalf("%s exists, and a release may have written it; raise journal.Format", path)
	}
	s := sample{folder: t.TempDir()}
	w := &writer{rig: newRig(t, s.path(folderName)), cursors: make(map[string]string)}
	// The webhook's address is stored. No server that reads the sample may post to this host, which takes Linux.
	w.receivers = newReceivers(t, "127.0.0.2")
	w.fillInThePresent()
	w.setClock(earlyTime)
	w.fillEarly()
	w.setClock(lateTime)
	w.fillLate()
	w.recordAllThereIs()
	testkit.Check(t, os.WriteFile(s.path(backupName), []byte(w.ask(request{Do: "GET /v1/backup"}).(string)), 0o600))
	w.kill()

	w.rig, w.Admin = newRig(t, t.TempDir()), w.admin
	w.admin = w.Admin
	testkit.Check(t, os.CopyFS(w.data, os.DirFS(s.path(folderName))))
	w.withJournal(func(j *journal.Journal, log *journal.Stream) {
		if at := testkit.Must(j.Snapshots(t.Context()))(t)[ledger.Part].Output; at == 0 || at >= log.Last() {
			t.Fatalf("the snapshot is at %d, and the log at %d", at, log.Last())
		}
	})
	w.start()
	w.goOnPushing()
	w.goOnMatching()

	w.Formats = currentFormats(t)
	testkit.Check(t, os.WriteFile(s.path(transcriptName), testkit.Must(json.MarshalIndent(w.transcript, "", " "))(t), 0o600))
	testkit.Check(t, os.WriteFile(s.path(engineName), saveEngine(t), 0o600))
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	testkit.Check(t, archive.AddFS(os.DirFS(s.folder)))
	testkit.Check(t, archive.Close())
	testkit.Check(t, os.WriteFile(path, data.Bytes(), 0o644))
}

func putting(path, body string) request { return request{Do: "PUT /v1/" + path, Body: body} }
func getting(path string) request       { return request{Do: "GET /v1/" + path} }

func publishing(topic, key string, events ...string) request {
	return request{Do: "POST /v1/topics/" + topic + "/events", Key: key, Body: strings.Join(events, "\n")}
}

func ordering(number int) request {
	return publishing("orders", "", fmt.Sprintf(`{"title": "order-%d"}`, number))
}

func (w *writer) token(body string) node {
	return w.ask(request{Do: "POST /v1/tokens", Body: body}).(node)
}

func (w *writer) addPush(channel, body string) {
	w.ask(putting("channels/"+channel, body))
	w.ask(putting("subscriptions/to-"+channel, `{"query": "FROM orders", "channel": "`+channel+`"}`))
}

func (w *writer) awaitPush(channel, want string) node {
	w.t.Helper()
	w.await(getting("channels/"+channel+"/deliveries"), want)
	return w.ask(getting("channels/" + channel + "/deliveries")).(node)
}

// fillInThePresent stores what needs a clock that runs: a dead letter, and an event from another site.
func (w *writer) fillInThePresent() {
	w.retryTime = "1ms"
	away := w.startLinked()
	w.retryTime = century
	w.admin = w.token(`{"role": "admin", "name": "first"}`)["secret"].(string)
	w.failing.Store(true)
	w.addPush("shop", `{"webhook": {"url": "WEBHOOK", "batch": 5, "secret": "`+oldSecret+`"}}`)
	w.ask(ordering(1))
	w.deadLetter = items(w.awaitPush("shop", `{"dead": 1}`), "dead_letters")[0].(node)["id"].(string)
	w.failing.Store(false)

	w.ask(putting("subscriptions/abroad", `{"query": "FROM listings WHERE city = 'Gent'"}`))
	w.await(getting("subscriptions/abroad/sites"), `{"ready": ["away"]}`)
	away.ask(publishing("listings", "", listing("z", "Gent", 990, 60)))
	w.await(getting("events/2"), `{"origin": {"site": "away"}}`)
	away.kill()
}

func (w *writer) fillEarly() {
	w.ask(putting("settings", `{"min_degree": 0.3}`))
	w.ask(putting("terms/low", `{"shape": "falling(800, 1400)"}`))
	w.ask(putting("functions/rooms", `{"declaration": "rooms(size) = nats('rooms.count') COST 5ms TIMEOUT 60s"}`))
	w.ask(putting("functions/crowd", `{"declaration": "crowd(image) = http('https://example.invalid/crowd') CACHE 10m"}`))
	for _, id := range slices.Sorted(maps.Keys(plainSubscriptions)) {
		w.ask(putting("subscriptions/"+id, plainSubscriptions[id]))
	}
	for _, q := range puttingStateful("") {
		w.ask(q)
	}
	w.subscriber = w.token(`{"role": "subscriber", "owner": "ann", "topics": ["listings"], "quota": {"subscriptions": 2, "channels": 3, "cost": 40}}`)["secret"].(string)
	w.ask(request{Do: "PUT /v1/subscriptions/exact", Token: w.subscriber, Body: `{"query": "rent < 900", "channel": "inbox"}`})
	w.ask(putting("channels/spare", `{"calls": true}`))
	w.addPush("bus", `{"nats": {}}`)
	w.addPush("devices", `{"mqtt": {"topic": "alerts/orders"}}`)
	w.addPush("ada", `{"email": {"to": "ada@example.com"}}`)
	w.addPush("bob", `{"email": {"to": "bob@example.com", "status": "unconfirmed"}}`)
	w.confirmPath = regexp.MustCompile(`/mail/confirm\S+`).FindString(w.relay.Await(1).Text)

	w.ask(publishing("listings", "early", earlyListings...))
	w.ask(request{Do: "POST /v1/topics/listings/events?quiet=true&time=listed", Body: `{"rent": 500, "listed": "2024-05-01"}`})
	w.ask(ordering(2))
	for _, channel := range []string{"shop", "bus", "ada"} {
		w.awaitPush(channel, `{"sent": 1}`)
	}
	w.ask(request{Do: "SETTLE"})
}

func puttingStateful(prefix string) (all []request) {
	queries := statefulQueries()
	for _, id := range slices.Sorted(maps.Keys(queries)) {
		all = append(all, putting("subscriptions/"+prefix+id, fmt.Sprintf(`{"query": %q}`, queries[id])))
	}
	return all
}

func (w *writer) fillLate() {
	w.ask(putting("terms/low", `{"shape": "falling(900, 1500)"}`))
	w.ask(putting("terms/roomy", `{"shape": "rising(50, 80)"}`))
	w.ask(putting("subscriptions/late", `{"query": "FROM listings WHERE size IS roomy", "channel": "spare"}`))
	w.ask(request{Do: "DELETE /v1/subscriptions/abroad"})
	w.publisher = w.token(`{"role": "publisher", "topics": ["listings"]}`)["secret"].(string)
	revoked := w.token(`{"role": "admin"}`)
	w.revoked = revoked["secret"].(string)
	w.ask(request{Do: "DELETE /v1/tokens/" + revoked["id"].(string)})
	w.ask(publishing("listings", "late", lateListings...))
	w.ask(publishing("sensors.roof", "", `{"celsius": 21.50, "note": "né"}`))

	w.failing.Store(true)
	w.ask(putting("channels/shop", `{"webhook": {"url": "WEBHOOK", "batch": 5, "secret": "`+newSecret+`"}}`))
	w.ask(putting("channels/bus", `{"nats": {}, "paused": true}`))
	w.ask(putting("channels/ada", `{"email": {"to": "ada@example.com"}, "paused": true}`))
	w.ask(ordering(3))
	w.openBatch = items(w.awaitPush("shop", `{"state": "retrying", "failing": {"attempts": 1}}`), "attempts")[0].(node)["id"].(string)
	for channel, waiting := range map[string]int{"bus": 1, "ada": 1, "bob": 2, "devices": 2} {
		w.awaitPush(channel, fmt.Sprintf(`{"waiting": %d}`, waiting))
	}
}

// record adds a request to the transcript, with the answer that it gets but for prose and the named fields.
func (w *writer) record(q request, status int, blurred ...string) node {
	w.t.Helper()
	got, answer := w.send(q)
	if got != status {
		w.t.Fatalf("%s: %d %v", q.Do, got, answer)
	}
	object, isObject := answer.(node)
	if !isObject {
		answer = anything
	}
	w.Steps = append(w.Steps, step{q, status, blur(answer, append(blurred, "detail", "warnings", "version")...)})
	return object
}

// expect adds a request with what its answer must have.
func (w *writer) expect(q request, want string, values ...any) {
	w.t.Helper()
	want = fmt.Sprintf(want, values...)
	w.await(q, want)
	w.Steps = append(w.Steps, step{q, http.StatusOK, decoded([]byte(want))})
}

func (w *writer) recordAllThereIs() {
	const ok = http.StatusOK
	w.record(request{Do: "SETTLE"}, ok)
	for _, path := range []string{"settings", "terms", "functions", "tokens", "owners", "subscriptions", "events", "deliveries"} {
		w.record(getting(path), ok)
	}
	for _, path := range []string{"me", "subscriptions", "channels", "channels/inbox/notifications"} {
		w.record(request{Do: "GET /v1/" + path, Token: w.subscriber}, ok, "cursor")
	}
	w.record(request{Do: "GET /v1/me", Token: w.revoked}, http.StatusUnauthorized)
	for _, channel := range items(w.record(getting("channels"), ok), "items") {
		id := channel.(node)["id"].(string)
		// A cursor may be spelled anew, as long as the old one keeps its meaning.
		w.cursors[id] = w.record(getting("channels/"+id+"/notifications"), ok, "cursor")["cursor"].(string)
	}
	for _, id := range []string{"shop", "bus", "devices", "ada", "bob"} {
		w.record(getting("channels/"+id+"/deliveries"), ok, "cursor", "reason")
	}
	for _, id := range slices.Sorted(maps.Keys(statefulQueries())) {
		if strings.Contains(statefulQueries()[id], "TOP") {
			w.record(getting("subscriptions/"+id+"/top"), ok)
		}
	}
	// These come from the stored answers of the function, and from the term as it was.
	w.record(getting("subscriptions/calling/why?seq=3"), ok)
	w.record(getting("subscriptions/vague/why?seq=4"), ok)
}

func (w *writer) goOnPushing() {
	const ok = http.StatusOK
	w.record(putting("channels/shop", `{"webhook": {"url": "WEBHOOK", "batch": 5}}`), ok, "url")
	w.record(putting("channels/bus", `{"nats": {}}`), ok)
	w.record(putting("channels/ada", `{"email": {"to": "ada@example.com"}}`), ok)
	w.record(request{Do: "POST " + w.confirmPath}, ok)
	sent := func(counts ...int) {
		for i, channel := range []string{"shop", "bus", "ada", "bob"} {
			w.expect(getting("channels/"+channel+"/deliveries"), `{"sent": %d, "waiting": 0}`, counts[i])
		}
	}
	sent(2, 2, 2, 2)
	w.record(request{Do: "POST /v1/channels/shop/replay", Body: `{"dead": true}`}, ok, "waiting")
	sent(3, 2, 2, 2)
	w.record(ordering(4), ok)
	sent(4, 3, 3, 3)
	w.expect(request{Do: "RECEIVED"}, `{
		"webhook": [{"orders": "order-3", "id": %q, "signatures": 2}, {"orders": "order-1", "id": %q}, {"orders": "order-4"}],
		"nats": [{"orders": "order-3"}, {"orders": "order-4"}],
		"ada@example.com": [{"orders": "order-3"}, {"orders": "order-4"}],
		"bob@example.com": [{"orders": "order-2 order-3"}, {"orders": "order-4"}]}`, w.openBatch, w.deadLetter)
}

func (w *writer) goOnMatching() {
	const ok = http.StatusOK
	w.expect(publishing("listings", "early", earlyListings...), `{"last_seq": 6}`)
	w.expect(publishing("listings", "late", lateListings...), `{"last_seq": 11}`)
	w.record(publishing("listings", "early", lateListings...), http.StatusUnprocessableEntity)
	// Twins that start now show that what follows depends on what was stored.
	for _, q := range puttingStateful("twin-") {
		w.ask(q)
	}
	further := publishing("listings", "", furtherListings...)
	further.Token = w.publisher
	w.record(further, ok)
	w.record(request{Do: "SETTLE"}, ok)
	w.record(request{Do: "CLOCK " + furtherTime}, ok)
	w.record(publishing("listings", "early", lateListings[0]), ok)
	w.record(request{Do: "SETTLE"}, ok)
	for _, id := range slices.Sorted(maps.Keys(w.cursors)) {
		feed := w.record(getting("channels/"+id+"/notifications?after="+w.cursors[id]), ok, "cursor", "id")
		if statefulQueries()[id] == "" {
			continue
		}
		if twin := w.ask(getting("channels/twin-" + id + "/notifications")); difference("", blur(feed, "cursor", "id", "subscription"), twin) == "" {
			w.t.Errorf("%s gives the same without its stored state", id)
		}
	}
}
