package crash

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	// This makes go test run again when the binary's source changes.
	_ "github.com/hark/hark/internal/cli"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/process"
)

// patience bounds every wait. It is no speed target.
const patience = time.Minute

// binaryVariable hands the binary to a test that runs in a process of its own.
const binaryVariable = "CRASH_TEST_BINARY"

var binary = os.Getenv(binaryVariable)

func TestMain(m *testing.M) {
	if binary != "" {
		m.Run()
		return
	}
	folder, err := os.MkdirTemp("", "hark-crash")
	if err == nil {
		if binary, err = process.Build(folder); err == nil {
			m.Run()
		}
		err = errors.Join(err, os.RemoveAll(folder))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// sameLines shows the first difference.
func sameLines(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= min(len(got), len(want)) || got[i] != want[i] {
			t.Errorf("%s: %d lines, want %d; from line %d:\n got %.300q\nwant %.300q",
				what, len(got), len(want), i+1, got[i:min(i+2, len(got))], want[i:min(i+2, len(want))])
			return
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// A site is a data folder, the server that now runs on it, and a client of that.
type site struct {
	t      *testing.T
	data   string
	flags  []string
	server *process.Server
	http   http.Client
	// url is nil while no server is ready, so that nothing is sent to a port that is no longer ours.
	url        atomic.Pointer[string]
	announcing sync.WaitGroup
}

func newSite(t *testing.T, flags ...string) *site {
	s := &site{t: t, data: filepath.Join(t.TempDir(), "data"), flags: flags, http: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}}
	t.Cleanup(func() {
		if s.server != nil {
			s.kill()
		}
	})
	return s
}

// launch does not wait for the server.
func (s *site) launch() {
	s.t.Helper()
	server := testkit.Must(process.Start(binary, s.data, s.flags...))(s.t)
	s.server = server
	s.announcing.Go(func() {
		if address, err := server.Await(context.Background()); err == nil {
			s.url.Store(&address)
		}
	})
}

func (s *site) start() *site {
	s.t.Helper()
	s.launch()
	s.await()
	return s
}

func (s *site) await() {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	testkit.Must(s.server.Await(ctx))(s.t)
	s.announcing.Wait()
}

func (s *site) kill() {
	s.t.Helper()
	server := s.server
	s.server = nil
	s.url.Store(nil)
	err := server.Kill()
	s.announcing.Wait()
	s.url.Store(nil)
	s.http.CloseIdleConnections()
	testkit.Check(s.t, err)
	if complaints := server.Complaints(); complaints != "" {
		s.t.Logf("the server said:\n%.1500s", complaints)
	}
}

type request struct {
	method, path, body string
	header             http.Header
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

func (s *site) open(ctx context.Context, r request) (*http.Response, error) {
	address := s.url.Load()
	if address == nil {
		return nil, errors.New("the server is down")
	}
	outgoing, err := http.NewRequestWithContext(ctx, r.method, *address+r.path, strings.NewReader(r.body))
	if err != nil {
		return nil, err
	}
	if r.header != nil {
		outgoing.Header = r.header
	}
	return s.http.Do(outgoing)
}

func (s *site) try(ctx context.Context, r request) (answer, error) {
	response, err := s.open(ctx, r)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, body}, err
}

// insist sends a request until the answer is final.
func (s *site) insist(ctx context.Context, r request) (answer, error) {
	for {
		a, err := s.try(ctx, r)
		if err == nil && a.status != http.StatusServiceUnavailable && a.status != http.StatusTooManyRequests {
			return a, nil
		}
		select {
		case <-time.After(10 * time.Millisecond):
		case <-ctx.Done():
			return a, errors.Join(fmt.Errorf("%s %s: %w; the last answer was %q", r.method, r.path, context.Cause(ctx), a.body), err)
		}
	}
}

// decode fails unless the request succeeded. Into may be nil.
func (a answer) decode(into any) error {
	if a.status/100 != 2 {
		return fmt.Errorf("status %d: %s", a.status, a.body)
	}
	if into == nil {
		return nil
	}
	return json.Unmarshal(a.body, into)
}

func (s *site) do(r request, into any) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	testkit.Check(s.t, testkit.Must(s.insist(ctx, r))(s.t).decode(into))
}

type subscription struct {
	Query   string `json:"query"`
	Channel string `json:"channel,omitempty"`
	Paused  bool   `json:"paused,omitempty"`
}

func putting(id string, sub subscription) request {
	body, _ := json.Marshal(sub) // Text and booleans cannot fail.
	return request{method: http.MethodPut, path: "/v1/subscriptions/" + id, body: string(body)}
}

func publishing(topic, key string, events ...string) request {
	return request{http.MethodPost, "/v1/topics/" + topic + "/events", strings.Join(events, "\n"), http.Header{"Idempotency-Key": {key}}}
}

type receipt struct {
	Accepted int
	LastSeq  uint64 `json:"last_seq"`
}

type notification struct {
	ID, Subscription, Topic string
	Seq                     uint64
	Time                    time.Time
	Degree, Score           float64
	Rank                    int
	Cleared                 bool
	Bindings, Event         json.RawMessage
}

// String has all but the id.
func (n notification) String() string {
	return fmt.Sprintln(n.Subscription, n.Seq, n.Topic, n.Time.UnixNano(), n.Degree, n.Score, n.Rank, n.Cleared, string(n.Bindings), string(n.Event))
}

func withIDs(feed []notification) (lines []string) {
	for _, n := range feed {
		lines = append(lines, n.ID+" "+n.String())
	}
	return lines
}

type page struct {
	Notifications []notification
	Cursor        string
	Gap           bool
}

func paging(channel, cursor string, limit int) request {
	query := url.Values{"limit": {fmt.Sprint(limit)}}
	if cursor != "" {
		query.Set("after", cursor)
	}
	return request{method: http.MethodGet, path: "/v1/channels/" + channel + "/notifications?" + query.Encode()}
}

// feed reads all that is kept.
func (s *site) feed(channel string) (all []notification) {
	s.t.Helper()
	for cursor := ""; ; {
		var p page
		if s.do(paging(channel, cursor, 10_000), &p); len(p.Notifications) == 0 && !p.Gap {
			return all
		}
		if p.Gap {
			all = nil // Retention has overtaken the reading.
		}
		all, cursor = append(all, p.Notifications...), p.Cursor
	}
}

// A stream is a feed as server-sent events.
type stream struct {
	io.Closer
	lines *bufio.Reader
}

var errGap = errors.New("the stream told of a gap")

func (s *site) stream(ctx context.Context, channel, cursor string) (*stream, error) {
	header := http.Header{"Accept": {"text/event-stream"}}
	if cursor != "" {
		header.Set("Last-Event-ID", cursor)
	}
	response, err := s.open(ctx, request{method: http.MethodGet, path: "/v1/channels/" + channel + "/notifications", header: header})
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(errors.New(response.Status), response.Body.Close())
	}
	return &stream{response.Body, bufio.NewReader(response.Body)}, nil
}

// next returns a notification with the ID of its frame, which is what a browser would resume from.
func (s *stream) next() (n notification, err error) {
	for fields := make(map[string]string); ; {
		line, err := s.lines.ReadString('\n')
		if err != nil {
			return n, err
		}
		switch name, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": "); {
		case line != "\n":
			fields[name] = value
		case fields["event"] == "gap":
			return n, errGap
		case fields["data"] != "" && (fields["event"] == "" || fields["event"] == "notification"):
			err := json.Unmarshal([]byte(fields["data"]), &n)
			n.ID = fields["id"]
			return n, err
		default:
			clear(fields)
		}
	}
}

// seriesCount is where metrics puts the number of series.
const seriesCount = "series"

// metrics sums the series of each name.
func (s *site) metrics() map[string]float64 {
	s.t.Helper()
	sums := make(map[string]float64)
	for line := range strings.Lines(string(testkit.Must(s.try(s.t.Context(), request{method: http.MethodGet, path: "/metrics"}))(s.t).body)) {
		if words := strings.Fields(line); words[0] != "#" {
			name, _, _ := strings.Cut(words[0], "{")
			sums[name] += testkit.Must(strconv.ParseFloat(words[len(words)-1], 64))(s.t)
			sums[seriesCount]++
		}
	}
	return sums
}

func (s *site) metric(name string) float64 {
	s.t.Helper()
	sum, found := s.metrics()[name]
	if !found {
		s.t.Fatalf("there is no metric %s", name)
	}
	return sum
}

// isSettled reports whether all of the log is matched and can be read.
func (s *site) isSettled() bool {
	return s.metric("hark_partition_lag_bytes") == 0 && s.metric("hark_partition_unindexed_records") == 0
}
