package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

// A rig is a client of a real broker on loopback. It checks every answer against the OpenAPI document.
type rig struct {
	t      testing.TB
	broker *broker.Broker
	server *httptest.Server
	token  string
	// operations are by their ServeMux pattern.
	operations map[string]*huma.Operation
	schemas    huma.Registry
}

func newRig(t testing.TB, config broker.Config, options Options) rig {
	t.Helper()
	if config.Storage.Dir == "" {
		config.Storage.Dir = t.TempDir()
	}
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	options.Logger = config.Logger
	r := rig{t: t, broker: testkit.Must(broker.Open(t.Context(), config))(t), operations: make(map[string]*huma.Operation)}
	r.server = httptest.NewServer(New(r.broker, options))
	t.Cleanup(func() {
		r.server.Close()
		testkit.Check(t, r.broker.Close())
	})
	document := describe(new(server).routes(), "")
	r.schemas = document.Components.Schemas
	for path, item := range document.Paths {
		for _, operation := range []*huma.Operation{item.Get, item.Put, item.Post, item.Delete} {
			if operation != nil {
				r.operations[operation.Method+" "+path] = operation
			}
		}
	}
	return r
}

func plainRig(t testing.TB) rig { return newRig(t, broker.Config{}, Options{}) }

// like compares with a text in which … stands for anything.
func like(t testing.TB, got, want string) {
	t.Helper()
	if !regexp.MustCompile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + `$`).MatchString(strings.TrimSpace(got)) {
		t.Fatalf("got\n%.3000s\nwant\n%s", got, want)
	}
}

// request takes a line such as "GET /v1/me", and headers such as "Accept: text/csv". Its content type is curl's.
func (r rig) request(line, body string, headers ...string) *http.Request {
	method, path, _ := strings.Cut(line, " ")
	ctx, cancel := context.WithTimeout(r.t.Context(), 2*time.Minute)
	r.t.Cleanup(cancel)
	request := testkit.Must(http.NewRequestWithContext(ctx, method, r.server.URL+path, strings.NewReader(body)))(r.t)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	return request
}

type reply struct {
	t      testing.TB
	header http.Header
	body   string
}

func (r rig) do(status int, line, body string, headers ...string) reply {
	r.t.Helper()
	request := r.request(line, body, headers...)
	response, err := r.server.Client().Do(request)
	testkit.Check(r.t, err)
	data := testkit.Must(io.ReadAll(response.Body))(r.t)
	testkit.Check(r.t, response.Body.Close())
	if response.StatusCode != status {
		r.t.Fatalf("%s: got %d %.500s, want %d", line, response.StatusCode, data, status)
	}
	r.checkDocumented(request, response, data)
	return reply{r.t, response.Header, string(data)}
}

func (r rig) checkDocumented(request *http.Request, response *http.Response, data []byte) {
	r.t.Helper()
	_, pattern := r.server.Config.Handler.(*http.ServeMux).Handler(request)
	documented := r.operations["GET /"].Responses["default"]
	if response.StatusCode < http.StatusBadRequest {
		if documented = r.operations[strings.TrimSuffix(pattern, "{$}")].Responses[strconv.Itoa(response.StatusCode)]; documented == nil {
			r.t.Fatalf("%s: the status %d is not documented", pattern, response.StatusCode)
		}
	}
	if len(data) == 0 {
		return
	}
	mediaType := mediaTypeOf(response.Header.Get("Content-Type"))
	if documented.Content[mediaType] == nil {
		r.t.Fatalf("%s: the type %s is not documented", pattern, mediaType)
	}
	if !strings.HasSuffix(mediaType, "json") {
		return
	}
	for line := range strings.Lines(string(data)) {
		var value any
		testkit.Check(r.t, json.Unmarshal([]byte(line), &value))
		var result huma.ValidateResult
		huma.Validate(r.schemas, documented.Content[mediaType].Schema, huma.NewPathBuffer(nil, 0), huma.ModeReadFromServer, value, &result)
		if result.Errors != nil {
			r.t.Fatalf("%s: %.500s does not fit its schema: %v", pattern, line, result.Errors)
		}
	}
}

func (r reply) is(want string) reply {
	r.t.Helper()
	like(r.t, r.body, want)
	return r
}

func decode[T any](r reply) (value T) {
	r.t.Helper()
	testkit.Check(r.t, json.Unmarshal([]byte(r.body), &value))
	return value
}

const events = "POST /v1/topics/listings/events"

func (r rig) subscribe(id, query string) {
	r.t.Helper()
	r.do(200, "PUT /v1/subscriptions/"+id, `{"query":`+strconv.Quote(query)+`}`)
}

// stored returns the data of the events after a number.
func (r rig) stored(after uint64) []string {
	r.t.Helper()
	log := decode[Events](r.do(200, "GET /v1/events?limit=10000&after="+strconv.FormatUint(after, 10), ""))
	return convert(log.Events, func(e Event) string { return string(e.Event) })
}

// with returns a client with a new token, and that token's id.
func (r rig) with(grant string) (rig, string) {
	r.t.Helper()
	token := decode[Token](r.do(201, "POST /v1/tokens", grant))
	r.token = token.Secret
	return r, token.ID
}

// A listener reads server-sent events.
type listener struct {
	t testing.TB
	*bufio.Reader
	io.Closer
}

func (r rig) listen(path string, headers ...string) listener {
	r.t.Helper()
	response, err := r.server.Client().Do(r.request("GET "+path, "", append(headers, "Accept: "+typeStream)...)) //nolint:bodyclose // The request's context ends with the test.
	testkit.Check(r.t, err)
	testkit.Equal(r.t, response.Status+" "+response.Header.Get("Content-Type"), "200 OK "+typeStream)
	return listener{r.t, bufio.NewReader(response.Body), response.Body}
}

// block returns the lines up to the next empty one, or "" at a clean end.
func (l listener) block() (block string) {
	l.t.Helper()
	for {
		line, err := l.ReadString('\n')
		if line == "\n" || errors.Is(err, io.EOF) {
			return strings.TrimSpace(block + line)
		}
		testkit.Check(l.t, err)
		block += line
	}
}

// nextBlock passes over heartbeats.
func (l listener) nextBlock() string {
	l.t.Helper()
	block := l.block()
	for block == ":" {
		block = l.block()
	}
	return block
}

// next checks the next block, and returns its id.
func (l listener) next(want string) (id string) {
	l.t.Helper()
	block := l.nextBlock()
	like(l.t, block, want)
	id, _, _ = strings.Cut(strings.TrimPrefix(block, "id: "), "\n")
	return id
}

// metric returns the sum of the series that start with a text.
func (r rig) metric(prefix string) (sum float64) {
	r.t.Helper()
	for line := range strings.Lines(r.do(200, "GET /metrics", "").body) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			sum += testkit.Must(strconv.ParseFloat(fields[len(fields)-1], 64))(r.t)
		}
	}
	return sum
}

// await polls for what the server does after it has answered, or by its own clock.
func await(t testing.TB, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it did not happen within a minute")
		}
	}
}
