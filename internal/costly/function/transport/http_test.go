package transport

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/costly/function"
)

// A subject is a function under test, and what it has reported.
type subject struct {
	*function.Function
	t       testing.TB
	reports transcript
}

type transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (l *transcript) add(line string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.text.WriteString(line + "\n")
}

func (l *transcript) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.text.String()
}

func newSubject(t testing.TB, definition function.Definition) *subject {
	s := &subject{t: t}
	s.Function = function.New("f", definition, func(err error) { s.reports.add(err.Error()) })
	t.Cleanup(s.close)
	return s
}

func (s *subject) close() {
	if err := s.Close(); err != nil {
		s.t.Error(err)
	}
}

func (s *subject) call(args string) string {
	outcome, err := s.Call(s.t.Context(), []byte(args), time.Time{})
	if err != nil {
		s.t.Error(err)
	}
	return string(outcome.Result)
}

func (s *subject) wantEcho(args string) {
	s.t.Helper()
	if got := s.call(args); got != args {
		s.t.Errorf("%.60s gave %.60q; reports: %s", args, got, &s.reports)
	}
}

func (s *subject) wantFailure(args, report string) {
	s.t.Helper()
	if got := s.call(args); got != "" || !strings.Contains(s.reports.String(), report) {
		s.t.Errorf("%.60s gave %.60q and the reports %q, want %q", args, got, &s.reports, report)
	}
}

// wantEchoes makes calls that all differ, from several callers at once.
func (s *subject) wantEchoes(mode string, callers, each int) {
	var all sync.WaitGroup
	for caller := range callers {
		all.Go(func() {
			for i := range each {
				s.wantEcho(fmt.Sprintf("[%q,%d,%d]", mode, caller, i))
			}
		})
	}
	all.Wait()
}

// wantRest makes as many failing calls as it takes to begin a rest.
func (s *subject) wantRest(args string, rests bool) {
	s.t.Helper()
	for range 20 {
		s.call(args)
	}
	if stats := s.Stats(); stats.Resting != rests || stats.Failures != 20 {
		s.t.Errorf("%s gave %+v", args, stats)
	}
}

func echoOf(request []byte) []byte {
	return bytes.Replace(request, []byte("args"), []byte("result"), 1)
}

// modeOf returns the first argument, which tells a test's function how to behave.
func modeOf(request []byte) string {
	mode, _, _ := bytes.Cut(bytes.TrimPrefix(request, []byte(`{"args":["`)), []byte(`"`))
	return string(mode)
}

func flood(w io.Writer) {
	for chunk, err := bytes.Repeat([]byte("x"), 1<<16), error(nil); err == nil; {
		_, err = w.Write(chunk)
	}
}

func serve(w http.ResponseWriter, r *http.Request) {
	request, _ := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
		w.WriteHeader(http.StatusBadRequest)
	}
	switch modeOf(request) {
	case "hang":
		<-r.Context().Done()
	case "stall":
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	case "crash":
		panic(http.ErrAbortHandler)
	case "cut":
		w.Header().Set("Content-Length", "100")
		fmt.Fprint(w, `{"result":1}`)
	case "flood":
		flood(w)
	case "status":
		http.Error(w, `{"result":"sorry"}`, http.StatusInternalServerError)
	case "400", "404", "429", "500", "502", "503", "504":
		status, _ := strconv.Atoi(modeOf(request))
		http.Error(w, `{"error":"no"}`, status)
	case "error":
		fmt.Fprint(w, `{"error":"no"}`)
	case "redirect":
		http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
	case "nonsense":
		fmt.Fprint(w, "<html>\x1b[2J")
	default:
		_, _ = w.Write(echoOf(request))
	}
}

func overHTTP(t testing.TB, timeout time.Duration) (s *subject, server *httptest.Server, connections *atomic.Int64) {
	server, connections = httptest.NewUnstartedServer(http.HandlerFunc(serve)), new(atomic.Int64)
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	transport, err := HTTP(server.URL + "/f?key=secret")
	if err != nil {
		t.Fatal(err)
	}
	return newSubject(t, function.Definition{Transport: transport, Timeout: timeout}), server, connections
}

func TestHTTPKeepsItsConnections(t *testing.T) {
	s, _, connections := overHTTP(t, 0)
	s.wantEchoes("echo", function.DefaultLimit, 30)
	// A call may dial and then be served by a connection that fell idle.
	if connections.Load() > 3*function.DefaultLimit {
		t.Errorf("%d connections", connections.Load())
	}
}

func TestHTTPFailures(t *testing.T) {
	for mode, report := range map[string]string{
		"crash":    "closed the connection without a reply",
		"cut":      "the reply broke off",
		"flood":    "at most 4 MiB",
		"status":   `HTTP status 500: {"result":"sorry"}`,
		"redirect": "HTTP status 307",
		"nonsense": `not a JSON object: <html>\x1b[2J`,
	} {
		s, _, _ := overHTTP(t, 0)
		s.wantFailure(fmt.Sprintf("[%q]", mode), report)
		s.wantEcho("[1]")
	}
	for _, args := range []string{`["hang"]`, `["stall"]`} {
		s, _, _ := overHTTP(t, 30*time.Millisecond)
		s.wantFailure(args, "no reply within 30ms")
	}
}

func TestHTTPRestsOnlyWhenTheServerIsDown(t *testing.T) {
	s, server, _ := overHTTP(t, 0)
	for range 30 {
		s.call(`["status"]`)
	}
	s.wantEcho("[1]")
	server.Close()
	for range 30 {
		s.call("[1]")
	}
	if reports := s.reports.String(); !strings.Contains(reports, "resting for 1s") || strings.Contains(reports, "secret") {
		t.Error(reports)
	}
}

func TestBadURLs(t *testing.T) {
	for address, want := range map[string]string{
		"":                        "does not start with http://",
		"localhost:9000/f":        "does not start with http://",
		"file:///f":               "does not start with http://",
		"http:///f":               "has no host",
		"http://127.0.0.1:99999/": "a port is from 1 to 65535",
		"http://127.0.0.1/\n":     "control character",
	} {
		if _, err := HTTP(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", address, err, want)
		}
	}
}

func BenchmarkHTTP(b *testing.B) {
	s, _, _ := overHTTP(b, 0)
	for b.Loop() {
		s.wantEcho("[1]")
	}
}

func TestOnlyAServiceInTroubleRests(t *testing.T) {
	for mode, rests := range map[string]bool{
		"nonsense": true, "429": true, "502": true, "503": true, "504": true,
		"error": false, "400": false, "404": false, "500": false,
	} {
		s, _, _ := overHTTP(t, 0)
		s.wantRest(fmt.Sprintf("[%q]", mode), rests)
	}
}
