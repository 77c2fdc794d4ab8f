package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/hark/hark/internal/server"
	"github.com/hark/hark/internal/testkit/browser"
)

// A rig is a whole server on loopback, and a client of it.
type rig struct {
	t          *testing.T
	url, token string
	flags      map[string]string
	ready      chan string
	stop       func()
}

func newRig(t *testing.T, flags map[string]string) *rig {
	t.Helper()
	r := &rig{t: t, flags: map[string]string{"listen": "127.0.0.1:0", "data": t.TempDir(), "log-format": "json"}, ready: make(chan string, 1), stop: func() {}}
	maps.Copy(r.flags, flags)
	t.Cleanup(func() { r.stop() })
	r.start()
	return r
}

// start uses the same address and data each time.
func (r *rig) start() {
	r.t.Helper()
	config, err := server.Load("", r.flags, func(string) string { return "" })
	if err != nil {
		r.t.Fatal(err)
	}
	config.LogTo(r)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- server.Run(ctx, config) }()
	select {
	case r.url = <-r.ready:
	case err := <-ended:
		cancel()
		r.t.Fatal(err)
	}
	r.flags["listen"] = strings.TrimPrefix(r.url, "http://")
	r.stop = sync.OnceFunc(func() {
		if cancel(); <-ended != nil {
			r.t.Error("the server did not stop cleanly")
		}
	})
}

// Write hears the server's log.
func (r *rig) Write(line []byte) (int, error) {
	var record struct{ Msg, URL string }
	err := json.Unmarshal(line, &record)
	if record.Msg == "ready" {
		r.ready <- record.URL
	}
	return len(line), err
}

// call sends a request such as "GET /v1/me", and returns the body of its answer, which must be a success.
func (r *rig) call(line, body string) string {
	r.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	answer, err := io.ReadAll(response.Body)
	if response.Body.Close() != nil || err != nil || response.StatusCode >= http.StatusMultipleChoices {
		r.t.Fatalf("%s: %s %s %v", line, response.Status, answer, err)
	}
	return string(answer)
}

// expect checks that the answer to a GET holds a text.
func (r *rig) expect(path, text string) {
	r.t.Helper()
	if answer := r.call("GET "+path, ""); !strings.Contains(answer, text) {
		r.t.Fatalf("%s lacks %s:\n%s", path, text, answer)
	}
}

func (r *rig) apply(statements string) {
	r.t.Helper()
	r.call("POST /v1/subscriptions", statements)
}

func (r *rig) publish(events string) {
	r.t.Helper()
	r.call("POST /v1/topics/listings/events", events)
}

func (r *rig) newToken(grant string) (token struct{ ID, Secret string }) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.call("POST /v1/tokens", grant)), &token); err != nil {
		r.t.Fatal(err)
	}
	return token
}

func (r *rig) open(path string) *browser.Page {
	r.t.Helper()
	return browser.Open(r.t, r.url+path)
}

// flats are 100 listings, one an hour. The nth is n × 100 m from downtown, and its rent is 500 + n × 10.
func flats() string {
	var lines strings.Builder
	for n := 1; n <= 100; n++ {
		fmt.Fprintf(&lines, `{"title": "Flat %d", "downtown": %d, "rent": %d, "listed": %d}`+"\n", n, 100*n, 500+10*n, 1_700_000_000+3600*n)
	}
	return lines.String()
}

const central = "TERM close = falling(2km, 6km); SUBSCRIBE central FROM listings WHERE downtown IS close;"

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
