package webhook

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver"
	"github.com/hark/hark/internal/testkit"
)

var loopback = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}

func settle(t *testing.T, s *Sender, before string, wanted shown) string {
	t.Helper()
	stored, err := s.Settle(deliver.Request{Before: before, Wanted: spell(wanted)})
	testkit.Check(t, err)
	return stored
}

func batchFor(settings string) *deliver.Batch {
	notification := broker.Notification{
		ID: "1-2-3-4", Subscription: "s", Time: time.Unix(1, 0), Degree: 1, Event: broker.Event{Seq: 7, Topic: "t", Data: []byte(`{"a":"<b>\r\nX: 1.0","n":1.50}`)},
	}
	return &deliver.Batch{
		ID: "msg_1", Gap: true, Notifications: []broker.Notification{notification},
		Channel: broker.Channel{Owner: "ann", ID: "c", Push: broker.Push{Kind: broker.Webhook, Settings: settings}},
	}
}

func serve(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func verifies(t *testing.T, secret string, body []byte, header http.Header) bool {
	verifier, err := standardwebhooks.NewWebhook(secret)
	testkit.Check(t, err)
	return verifier.Verify(body, header) == nil
}

func TestTheVerifierTakesBothSecretsDuringARotation(t *testing.T) {
	s, requests, bodies := New(Options{Allow: loopback}), make(chan *http.Request, 1), make(chan []byte, 1)
	address := strings.Replace(serve(t, func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- r
		bodies <- body
	}), "//", "//ann:word@", 1)
	first := settle(t, s, "", shown{URL: address})
	old, next := parse(first).Secret, secretPrefix+strings.Repeat("abcd", 8)
	rotating := settle(t, s, first, shown{URL: address, Secret: next})
	if settle(t, s, rotating, shown{URL: address, Secret: next}) != rotating || settle(t, s, rotating, shown{URL: address}) != rotating || strings.Contains(s.Show(rotating), old) {
		t.Errorf("the rotation does not stay as it is, or shows: %s", rotating)
	}
	over := parse(rotating)
	if left := time.Until(over.OldUntil); left < 23*time.Hour || left > 24*time.Hour {
		t.Errorf("the old secret signs for %v", left)
	}
	over.OldUntil = time.Now()

	const want = `{"type":"hark.notifications","timestamp":"1970-01-01T00:00:01Z","data":{"owner":"ann","channel":"c","gap":true,"notifications":[` +
		`{"id":"1-2-3-4","subscription":"s","seq":7,"topic":"t","time":"1970-01-01T00:00:01Z","degree":1,"event":{"a":"<b>\r\nX: 1.0","n":1.50}}]}}`
	for settings, accepted := range map[string][2]bool{first: {true, false}, rotating: {true, true}, spell(over): {false, true}} {
		testkit.Check(t, s.Send(t.Context(), batchFor(settings)))
		r, body := <-requests, <-bodies
		if got := [2]bool{verifies(t, old, body, r.Header), verifies(t, next, body, r.Header)}; got != accepted {
			t.Errorf("with %s, the old and the new secret verify: %v", settings, got)
		}
		if user, password, _ := r.BasicAuth(); string(body) != want || user+password != "annword" || r.Header.Get("Webhook-Id") != "msg_1" || r.Header["Idempotency-Key"] != nil {
			t.Errorf("got %v\n%s", r.Header, body)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, wanted := range []string{
		`{}`, `{"url":"ftp://127.0.0.1"}`, `{"url":"http://"}`, `{"url":"http://127.0.0.1:99999"}`, `{"url":"http://127.0.0.1/\r\nX: y"}`,
		`{"url":"http://127.0.0.1","secret":"word"}`, `{"url":"http://127.0.0.1","secret":"` + strings.Repeat("abcd", 22) + `"}`,
		`{"url":"http://127.0.0.1","batch":-1}`, `{"url":"http://127.0.0.1","batch":10001}`, `{"url":"http://127.0.0.1","old_secret":"x"}`,
	} {
		if _, err := New(Options{}).Settle(deliver.Request{Wanted: wanted}); !errors.Is(err, broker.ErrInvalid) {
			t.Errorf("%s: %v", wanted, err)
		}
	}
	if New(Options{}).Plan(&batchFor(`{"url":"http://127.0.0.1"}`).Channel).Hold == "" {
		t.Error("a webhook without a secret would be sent")
	}
}

func TestAnswers(t *testing.T) {
	var redirected atomic.Bool
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case "/gone":
			w.WriteHeader(http.StatusGone)
		case "/busy":
			w.Header().Set("Retry-After", "120")
			w.WriteHeader(http.StatusTooManyRequests)
		case "/moved":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		case "/elsewhere":
			redirected.Store(true)
		case "/endless":
			w.WriteHeader(http.StatusInternalServerError)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat("x", 4096))
			}
		case "/headers":
			w.Header().Set("X", strings.Repeat("x", 2*maxReplyBytes))
		case "/stalls":
			_ = http.NewResponseController(w).Flush()
			fallthrough
		case "/hangs":
			<-r.Context().Done()
		}
	})
	for path, want := range map[string]struct {
		text string
		deliver.Failure
	}{
		"/gone":    {"the receiver answered 410 Gone", deliver.Failure{Status: 410, Fate: deliver.Stop}},
		"/busy":    {"the receiver answered 429 Too Many Requests", deliver.Failure{Status: 429, After: 2 * time.Minute}},
		"/moved":   {"redirects are not followed", deliver.Failure{Status: 307}},
		"/endless": {"Error: " + strings.Repeat("x", 200), deliver.Failure{Status: 500}},
		"/headers": {text: "exceeded 65536 bytes; aborted"},
		"/hangs":   {text: "no answer within 50ms"},
		"/stalls":  {},
	} {
		s := New(Options{Allow: loopback, Timeout: time.Minute})
		if path == "/hangs" {
			s.options.Timeout = 50 * time.Millisecond
		}
		err := s.Send(t.Context(), batchFor(settle(t, s, "", shown{URL: address + path})))
		got := &deliver.Failure{}
		if (err == nil) != (want.text == "") || err != nil && !strings.HasSuffix(err.Error(), want.text) {
			t.Errorf("%s: %v", path, err)
		}
		if errors.As(err, &got); got.Status != want.Status || got.Fate != want.Fate || got.After != want.After || redirected.Load() {
			t.Errorf("%s: %d, %d, %v", path, got.Status, got.Fate, got.After)
		}
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "7": 7 * time.Second, "-1": 0, "soon": 0, "99999999999999999999": (1<<32 - 1) * time.Second,
		"Thu, 01 Jan 2026 00:01:00 GMT": time.Minute, "Wed, 31 Dec 2025 00:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: %v, want %v", header, got, want)
		}
	}
}

// TestTheGuard connects to nothing.
func TestTheGuard(t *testing.T) {
	listing := guard{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("fd00::/64")}
	for want, addresses := range map[[2]bool]string{
		{true, true}:  "93.184.215.14 2606:2800:21f::1 ::ffff:93.184.215.14",
		{false, true}: "10.1.2.3 ::ffff:10.1.2.3 fd00::1",
		{false, false}: "0.0.0.0 127.0.0.1 127.8.8.8 10.2.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.2.1 198.18.0.1 224.0.0.1 255.255.255.255 " +
			":: ::1 ::ffff:127.0.0.1 ::127.0.0.1 fe80::1%eth0 fd01::1 ff02::1 64:ff9b::a00:1 2002:a00:1:: 2001::1 2001:db8::1 2001:db8::1%eth0",
	} {
		for text := range strings.FieldsSeq(addresses) {
			address := net.JoinHostPort(text, "8080")
			if got := [2]bool{guard(nil).control("tcp", address, nil) == nil, listing.control("tcp", address, nil) == nil}; got != want {
				t.Errorf("%s is allowed without and with a list: %v", text, got)
			}
		}
	}
}

func TestLoopbackIsRefusedUnlessListed(t *testing.T) {
	var connections atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.Start()
	defer server.Close()
	strict, lenient := New(Options{}), New(Options{Allow: loopback})
	settings := settle(t, strict, "", shown{URL: server.URL})
	if err := strict.Send(t.Context(), batchFor(settings)); err == nil || !strings.Contains(err.Error(), "--allow-webhook") || connections.Load() > 0 {
		t.Errorf("got %v, after %d connections", err, connections.Load())
	}
	testkit.Check(t, lenient.Send(t.Context(), batchFor(settings)))
	for _, settings := range []string{settings, `{"url":"http://localhost"}`} {
		if strict.Warning(settings) == "" || lenient.Warning(settings) != "" {
			t.Errorf("%s has the warnings %q and %q", settings, strict.Warning(settings), lenient.Warning(settings))
		}
	}
}
