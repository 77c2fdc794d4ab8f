//go:build unix

package online_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func numbered(from, to int) string {
	var lines strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintf(&lines, `{"n":%d}`+"\n", n)
	}
	return lines.String()
}

func expectNumbered(t *testing.T, notifications string, from, to int) {
	t.Helper()
	want := from
	for line := range strings.Lines(notifications) {
		var got struct{ Event struct{ N int } }
		if err := json.Unmarshal([]byte(line), &got); err != nil || got.Event.N != want {
			t.Fatalf("got %s (%v), want the event %d", line, err, want)
		}
		want++
	}
	if want != to+1 {
		t.Fatalf("the last event is %d, want %d", want-1, to)
	}
}

func serveAll(t *testing.T) *site {
	t.Parallel()
	s := serve(t)
	s.run(0, "SUBSCRIBE all WHERE n > 0;", "apply", "-")
	return s
}

func TestFaultsNeitherLoseNorDouble(t *testing.T) {
	const events = 12_000
	s := serveAll(t)
	var requests atomic.Int64
	s.meddle.Store(new(meddler(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		switch requests.Add(1) % 8 {
		case 2:
			w.WriteHeader(http.StatusTooManyRequests)
		case 4:
			// The server does its part, and half of its answer is lost.
			answer := httptest.NewRecorder()
			server.ServeHTTP(answer, r)
			w.Header().Set("Content-Length", fmt.Sprint(answer.Body.Len()))
			_, _ = w.Write(answer.Body.Next(answer.Body.Len() / 2))
		case 6:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			server.ServeHTTP(w, r)
		}
	})))
	_, said := s.run(0, numbered(1, events), "pub", "t")
	expectText(t, said, "unexpected EOF; trying again")
	expectText(t, said, "published 12,000 events, the last as seq 12000\n")
	requests.Store(0)
	feed, said := s.run(0, "", "sub", "all", "--to-end")
	expectText(t, said, "unexpected EOF; trying again")
	expectNumbered(t, feed, 1, events)
}

func TestLivePipeAndFeedOutlastKill(t *testing.T) {
	s := serveAll(t)
	s.run(0, `{"n":99}`, "pub", "t")
	sub, watch, pub := s.launch("sub", "all", "--from", "now", "-n", "51"), s.launch("sub", "-q", "n > 0", "-n", "2"), s.launch("pub", "t")
	sub.await(sub.stderr, "from now on")
	watch.await(watch.stderr, "from now on")
	pub.send(numbered(1, 1))
	sub.await(sub.stdout, `{"n":1}`)
	watch.await(watch.stdout, `{"n":1}`)

	s.kill()
	pub.send(numbered(2, 50))
	pub.await(pub.stderr, "trying again")
	s.start()
	watch.await(watch.stderr, "a watch cannot resume")
	watch.await(watch.stderr, "from now on")
	pub.send(numbered(51, 51))
	rest, _ := sub.finish(0)
	expectNumbered(t, rest, 2, 51)
	watch.finish(1)

	testkit.Check(t, pub.Process.Signal(os.Interrupt))
	_, said := pub.finish(130)
	expectText(t, said, "published 51 events")
}

func TestPubGivesUpOnSilentPipe(t *testing.T) {
	s := serveAll(t)
	pub := s.launch("pub", "t", "--retry", "100ms")
	pub.send(numbered(1, 1))
	s.run(0, "", "sub", "all", "-n", "1")
	s.meddle.Store(new(meddler(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.WriteHeader(http.StatusServiceUnavailable)
	})))
	pub.send(numbered(2, 2))
	_, said := pub.finish(1)
	expectText(t, said, "published 1 event,")
	expectText(t, said, "gave up after 100ms: the server answered 503 Service Unavailable; the server may or may not have stored 1 event more")
}

func TestEventThatOnlyTheServerRefusesCostsNoOther(t *testing.T) {
	s := serveAll(t)
	s.meddle.Store(new(meddler(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("true"), []byte("oops"))))
		server.ServeHTTP(w, r)
	})))
	_, said := s.run(1, numbered(1, 2)+`{"n":true}`+"\n"+numbered(3, 4), "pub", "t")
	expectText(t, said, "event 3: ")
	feed, _ := s.run(0, "", "sub", "all", "--to-end")
	expectNumbered(t, feed, 1, 4)
}

func TestSubResumesFromItsLastWord(t *testing.T) {
	s := serveAll(t)
	s.run(0, numbered(1, 5), "pub", "t")
	first, said := s.run(0, "", "sub", "all", "-n", "2")
	expectNumbered(t, first, 1, 2)
	_, cursor, _ := strings.Cut(strings.TrimSpace(said), "--from ")
	rest, _ := s.run(0, "", "sub", "all", "--from", cursor, "--to-end")
	expectNumbered(t, rest, 3, 5)
}

func TestNoServer(t *testing.T) {
	// The port stays taken, so nothing else can answer there.
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	s := site{t: t, url: broken.URL}
	for _, args := range [][]string{{"pub", "t"}, {"sub", "c"}, {"sub", "-q", "n"}, {"apply", "-"}, {"export"}} {
		_, said := s.run(1, "", args...)
		expectText(t, said, "hark: no answer from "+broken.URL)
	}
}

func TestLargeFileIsCheckedWholeAndSentInChunks(t *testing.T) {
	t.Parallel()
	s := serve(t)
	var file strings.Builder
	for n := range 2500 {
		fmt.Fprintf(&file, `{"id":"s%d","channel":"c","query":"f(n) > %[1]d AND n IS near"}`+"\n", n)
	}
	file.WriteString(`{"term":{"name":"near","shape":"falling(1, 5)"}}
{"function":"f(x) = http('` + s.url + `/f')"}
{"declare_channel":{"id":"c","calls":true}}
`)
	var stores atomic.Int64
	s.meddle.Store(new(meddler(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Get("dry_run") == "false" {
			stores.Add(1)
		}
		server.ServeHTTP(w, r)
	})))
	apply := func(status int, more, want string, wantStores int64) {
		t.Helper()
		stdout, stderr := s.run(status, file.String()+more, "apply", "-")
		if expectText(t, stdout+stderr, want); stores.Swap(0) != wantStores {
			t.Errorf("%q did not take %d requests", want, wantStores)
		}
	}
	apply(2, `{"id":"last","query":"n","chanel":"c"}`, `stdin:2504: there is no key "chanel"`, 0)
	apply(0, "", "2503 added, 0 changed, 0 kept", 3)
	apply(0, `{"id":"last","query":"n"}`, "1 added, 0 changed, 2503 kept", 1)
}
