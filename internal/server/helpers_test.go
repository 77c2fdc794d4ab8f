package server

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

const patience = 20 * time.Second

// A running server is known by what it logs.
type running struct {
	t         *testing.T
	url, nats string
	ready     chan struct{}
	stop      func() error
	client    *http.Client
	// warnings are those about running without NATS.
	warnings []string
}

func (r *running) Write(line []byte) (int, error) {
	var record struct{ Level, Msg, URL, Address string }
	err := json.Unmarshal(line, &record)
	if record.Level == "WARN" && strings.Contains(record.Msg, "--nats-listen") {
		r.warnings = append(r.warnings, record.Msg)
	}
	switch record.Msg {
	case "taking NATS clients":
		r.nats = record.Address
	case "ready":
		r.url = record.URL
		close(r.ready)
	}
	return len(line), err
}

func configure(t *testing.T, dir string, flags map[string]string) *Config {
	all := map[string]string{"listen": "localhost:0", "data": dir, "log-format": "json"}
	maps.Copy(all, flags)
	config := testkit.Must(Load("", all, noEnvironment))(t)
	config.LogTo(io.Discard)
	return config
}

func start(t *testing.T, dir string, flags map[string]string) *running {
	t.Helper()
	r := &running{t: t, ready: make(chan struct{}), client: &http.Client{Transport: new(http.Transport), Timeout: patience}}
	config := configure(t, dir, flags)
	config.LogTo(r)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, config) }()
	r.stop = sync.OnceValue(func() error {
		cancel()
		return <-ended
	})
	select {
	case <-r.ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(func() { testkit.Check(t, r.stop()) })
	return r
}

// expect sends a request such as "GET /readyz", and returns the body of an answer with the status.
func (r *running) expect(status int, route, secret, body string) string {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := testkit.Must(http.NewRequest(method, r.url+path, strings.NewReader(body)))(r.t)
	request.Header.Set("Authorization", "Bearer "+secret)
	response, err := r.client.Do(request)
	testkit.Check(r.t, err)
	defer func() { testkit.Check(r.t, response.Body.Close()) }()
	answer := string(testkit.Must(io.ReadAll(response.Body))(r.t))
	if response.StatusCode != status {
		r.t.Fatalf("%s: got %s %s, want %d", route, response.Status, answer, status)
	}
	return answer
}
