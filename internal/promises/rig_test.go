package promises

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/process"
)

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "hark-promises")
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

// century keeps the wall clock from trimming, retrying or snapshotting anything.
const century = "36500d"

// A rig is a data folder, the real binary on it, and all that this may talk to.
type rig struct {
	*receivers
	t         *testing.T
	data, url string
	server    *process.Server
	nats      *nats.Conn
	// admin is the token of the requests that name none.
	admin string
	// retryTime is the wait after a failed push, and also how long one may fail.
	retryTime string
}

func newRig(t *testing.T, data string) *rig {
	r := &rig{t: t, data: data, retryTime: century, receivers: newReceivers(t, "127.0.0.1")}
	t.Cleanup(r.kill)
	return r
}

func (r *rig) start(flags ...string) {
	r.t.Helper()
	testkit.Check(r.t, r.tryStart(flags...))
}

func (r *rig) tryStart(flags ...string) (err error) {
	config := filepath.Join(r.t.TempDir(), "hark.toml")
	testkit.Check(r.t, os.WriteFile(config, []byte(`functions = ["unused(text) = exec('go', 'version') LIMIT 2"]`), 0o600))
	server := testkit.Must(process.Start(binary, r.data, append([]string{
		"--config", config, "--nats-listen", "127.0.0.1:0", "--allow-webhook", r.host,
		"--smtp", "smtp+plain://" + r.relay.Address, "--mail-from", "hark@example.com", "--mail-spacing", "1ms",
		"--retention-age", century, "--snapshot-interval", century, "--retry-waits", r.retryTime, "--retry-for", r.retryTime, "--webhook-rotation", century,
	}, flags...)...))(r.t)
	ctx, cancel := context.WithTimeout(r.t.Context(), testkit.Patience)
	defer cancel()
	if r.url, err = server.Await(ctx); err != nil {
		return errors.Join(err, server.Kill())
	}
	r.server = server
	if r.nats, err = nats.Connect(server.NATSAddress(), nats.Token(r.admin), nats.NoReconnect(), nats.Timeout(testkit.Patience)); err != nil {
		return err
	}
	return r.listenOn(r.nats)
}

// startLinked starts the server as a site, and returns another that exports its listings.
func (r *rig) startLinked(flags ...string) *rig {
	key, address := filepath.Join(r.t.TempDir(), "key"), freeUDPAddress(r.t)
	testkit.Check(r.t, os.WriteFile(key, []byte("a key that only these two sites ever have\n"), 0o600))
	r.start(append(flags, "--site", "home", "--link-key", key, "--link-listen", address)...)
	away := newRig(r.t, r.t.TempDir())
	away.start("--site", "away", "--link-key", key, "--link", address, "--link-export", "listings")
	return away
}

func freeUDPAddress(t *testing.T) string {
	socket := testkit.Must(net.ListenPacket("udp", "127.0.0.1:0"))(t)
	testkit.Check(t, socket.Close())
	return socket.LocalAddr().String()
}

func (r *rig) kill() { r.end((*process.Server).Kill) }

// stop leaves a snapshot.
func (r *rig) stop() { r.end((*process.Server).Stop) }

func (r *rig) end(how func(*process.Server) error) {
	if server := r.server; server != nil {
		r.server, r.url = nil, ""
		r.nats.Close()
		testkit.Check(r.t, how(server))
	}
}

func (r *rig) withJournal(use func(*journal.Journal, *journal.Stream)) {
	j := testkit.Must(journal.Open(r.t.Context(), journal.Options{Dir: r.data}, slog.New(slog.DiscardHandler)))(r.t)
	defer func() { testkit.Check(r.t, j.Close()) }()
	use(j, testkit.Must(j.Stream(r.t.Context(), ledger.Part))(r.t))
}

// setClock restarts the server with a tick of that time in its log. The log's clock never
// goes back, so a time in the future stops it there: nothing expires, and nothing falls due.
func (r *rig) setClock(to string) {
	r.stop()
	r.withJournal(func(j *journal.Journal, log *journal.Stream) {
		filler := testkit.Must(j.Fill(r.t.Context(), ledger.Part, log.Last()+1))(r.t)
		testkit.Must(filler.Append(r.t.Context(), testkit.Must(time.Parse(time.RFC3339, to))(r.t), nil))(r.t)
		testkit.Check(r.t, filler.Finish(r.t.Context()))
	})
	r.start()
}

// A request is for the server, as in "GET /v1/me", or else "CLOCK time", "SETTLE" or "RECEIVED".
type request struct {
	Do    string `json:"do"`
	Token string `json:"token,omitempty"`
	Key   string `json:"key,omitempty"`
	// WEBHOOK in the body stands for the receiver's URL.
	Body string `json:"body,omitempty"`
}

// send returns the answer as decoded JSON, or else as text.
func (r *rig) send(q request) (status int, answer any) {
	r.t.Helper()
	method, path, _ := strings.Cut(q.Do, " ")
	switch method {
	case "CLOCK":
		r.setClock(path)
		return http.StatusOK, nil
	case "SETTLE":
		testkit.Eventually(r.t, "matching", func() bool { return !unsettled.MatchString(r.ask(request{Do: "GET /metrics"}).(string)) })
		return http.StatusOK, nil
	case "RECEIVED":
		return http.StatusOK, decoded(testkit.Must(json.Marshal(r.received()))(r.t))
	}
	outgoing := testkit.Must(http.NewRequestWithContext(r.t.Context(), method, r.url+path, strings.NewReader(strings.ReplaceAll(q.Body, "WEBHOOK", r.webhook.URL))))(r.t)
	if token := cmp.Or(q.Token, r.admin); token != "" {
		outgoing.Header.Set("Authorization", "Bearer "+token)
	}
	if q.Key != "" {
		outgoing.Header.Set("Idempotency-Key", q.Key)
	}
	response, err := (&http.Client{Timeout: testkit.Patience}).Do(outgoing)
	testkit.Check(r.t, err)
	defer func() { testkit.Check(r.t, response.Body.Close()) }()
	return response.StatusCode, decoded(testkit.Must(io.ReadAll(response.Body))(r.t))
}

var unsettled = regexp.MustCompile(`(?m)^hark_partition_(lag_bytes|unindexed_records)\S* [^0]`)

func decoded(body []byte) (value any) {
	if json.Unmarshal(body, &value) != nil {
		return string(body)
	}
	return value
}

// ask is send for a request that must succeed.
func (r *rig) ask(q request) any {
	r.t.Helper()
	status, answer := r.send(q)
	if status/100 != 2 {
		r.t.Fatalf("%s: %d %v", q.Do, status, answer)
	}
	return answer
}

// await repeats a request until its answer has all that a JSON text has.
func (r *rig) await(q request, want string) {
	r.t.Helper()
	testkit.Check(r.t, r.play(step{q, http.StatusOK, decoded([]byte(want))}, testkit.Patience))
}
