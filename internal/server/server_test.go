package server

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/testkit"
)

func TestWhatIsPublic(t *testing.T) {
	for address, want := range map[string]bool{
		"": false, "127.0.0.1:1": false, "127.9.9.9:0": false, "[::1]:1": false, "LocalHost:1": false,
		":1": true, "0.0.0.0:1": true, "[::]:1": true, "192.0.2.1:1": true, "hark.example:1": true, "localhost.example:1": true,
	} {
		for _, c := range []Config{{Listen: address}, {NATSListen: address}} {
			if got := c.checkExposure(false) != nil; got != want || c.checkExposure(true) != nil {
				t.Errorf("%q without tokens: refused is %t", address, got)
			}
		}
	}
}

// unowned is reserved for examples, so no machine could listen there.
const unowned = "192.0.2.1:0"

func TestPublicListenerNeedsTokens(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"listen", "nats-listen"} {
		if err := Run(t.Context(), configure(t, t.TempDir(), map[string]string{name: unowned})); err == nil || !strings.Contains(err.Error(), "has no tokens") {
			t.Errorf("%s: %v", name, err)
		}
	}
	// The hint is never taken for proof.
	config := configure(t, t.TempDir(), map[string]string{"nats-listen": unowned})
	testkit.Check(t, os.WriteFile(config.hintPath(), nil, 0o600))
	if err := Run(t.Context(), config); err == nil || !strings.Contains(err.Error(), "has no tokens") {
		t.Errorf("with the hint: %v", err)
	}
}

func TestConfiguredToken(t *testing.T) {
	t.Parallel()
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "admin.token")
	s := start(t, dir, map[string]string{"admin-token-file": file})
	first := strings.TrimSpace(string(testkit.Must(os.ReadFile(file))(t)))
	s.expect(401, "GET /v1/tokens", "", "")
	var tokens api.Page[api.Token]
	testkit.Check(t, json.Unmarshal([]byte(s.expect(200, "GET /v1/tokens", first, "")), &tokens))
	s.expect(409, "DELETE /v1/tokens/"+tokens.Items[0].ID, first, "")
	testkit.Check(t, s.stop())

	for _, flags := range []map[string]string{{"admin-token-file": file}, nil} {
		s = start(t, dir, flags)
		s.expect(401, "GET /v1/tokens", "", "")
		s.expect(200, "GET /v1/tokens", first, "")
		testkit.Check(t, s.stop())
	}

	const second = "a-second-secret-of-some-length"
	s = start(t, dir, map[string]string{"admin-token": second})
	s.expect(401, "GET /v1/tokens", first, "")
	s.expect(200, "GET /v1/tokens", second, "")
	testkit.Check(t, s.stop())

	testkit.Check(t, os.WriteFile(file, []byte("\n"), 0o600))
	if err := Run(t.Context(), configure(t, dir, map[string]string{"admin-token-file": file})); err == nil || !strings.Contains(err.Error(), "at least 20") {
		t.Errorf("an empty file: %v", err)
	}
}

func TestProbesWhileStarting(t *testing.T) {
	t.Parallel()
	f := newFront(configure(t, "unused", map[string]string{"max-connections": "1"}))
	testkit.Check(t, f.listen(nil))
	defer f.close()
	// Each request needs the one place that the last has left.
	s := &running{t: t, url: f.url, client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: patience}}
	s.expect(200, "GET /healthz", "", "")
	s.expect(503, "GET /readyz", "", "")
	s.expect(503, "POST /v1/topics/a/events", "", "{}")
	f.open(http.NotFoundHandler())
	s.expect(404, "GET /readyz", "", "")
}

func TestStopFinishesRequestsAndEndsStreams(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, map[string]string{"stop-timeout": "1h"})
	s.expect(200, "PUT /v1/subscriptions/a", "", `{"query": "n > 0"}`)
	request := testkit.Must(http.NewRequest(http.MethodGet, s.url+"/v1/channels/a/notifications", nil))(t)
	request.Header.Set("Accept", "text/event-stream")
	stream, err := s.client.Do(request)
	testkit.Check(t, err)
	defer func() { testkit.Check(t, stream.Body.Close()) }()

	// The server asks for the body once the request is under way.
	upload := testkit.Must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))(t)
	defer func() { testkit.Check(t, upload.Close()) }()
	testkit.Must(fmt.Fprint(upload, "POST /v1/topics/t/events HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 7\r\n\r\n"))(t)
	testkit.Must(upload.Read(make([]byte, 100)))(t)

	stopped := make(chan error)
	go func() { stopped <- s.stop() }()
	testkit.Must(io.ReadAll(stream.Body))(t)
	testkit.Must(fmt.Fprint(upload, `{"n":1}`))(t)
	if answer := testkit.Must(io.ReadAll(upload))(t); !bytes.Contains(answer, []byte(`"accepted":1`)) {
		t.Errorf("got %s", answer)
	}
	testkit.Check(t, <-stopped)
	if feed := start(t, dir, nil).expect(200, "GET /v1/channels/a/notifications", "", ""); !strings.Contains(feed, `{"n":1}`) {
		t.Errorf("after a restart: %s", feed)
	}
}

func TestFolderAndPortsInUse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := start(t, dir, map[string]string{"nats-listen": "localhost:0"})
	if err := Run(t.Context(), configure(t, dir, nil)); !errors.Is(err, broker.ErrLocked) {
		t.Errorf("the same folder: %v", err)
	}
	for name, address := range map[string]string{"listen": strings.TrimPrefix(s.url, "http://"), "nats-listen": s.nats} {
		if err := Run(t.Context(), configure(t, t.TempDir(), map[string]string{name: address})); err == nil || !strings.Contains(err.Error(), address) {
			t.Errorf("the same %s: %v", name, err)
		}
	}
	s.expect(200, "GET /readyz", "", "")
}

func TestRunningWithoutNATSIsWarnedOf(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	put := func(s *running, want bool) {
		for _, request := range [][2]string{
			{"PUT /v1/functions/f", `{"declaration": "f(x) = nats('f')"}`}, {"POST /v1/subscriptions", "FUNCTION f(x) = nats('f')"},
			{"PUT /v1/channels/c", `{"nats": {}}`}, {"POST /v1/subscriptions", `{"declare_channel": {"id": "c", "nats": {}}}`},
			{"PUT /v1/subscriptions/a", `{"query": "f(x) > 1"}`}, {"POST /v1/subscriptions", "SUBSCRIBE a f(x) > 1"},
		} {
			if answer := s.expect(200, request[0], "", request[1]); strings.Contains(answer, "--nats-listen") != want {
				t.Errorf("%s: got %s", request, answer)
			}
		}
	}
	with := start(t, dir, map[string]string{"nats-listen": "localhost:0"})
	put(with, false)
	testkit.Check(t, with.stop())
	without := start(t, dir, nil)
	if put(without, true); len(without.warnings) != 2 {
		t.Errorf("at the start: %q", without.warnings)
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	const secret = "a-secret-of-the-right-length"
	path, pool := testkit.Certificate(t, t.TempDir())
	s := start(t, t.TempDir(), map[string]string{"tls-cert": path, "tls-key": path, "nats-listen": "localhost:0", "admin-token": secret})
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, ForceAttemptHTTP2: true}
	s.expect(200, "PUT /v1/channels/a", secret, `{"nats": {}}`)
	s.expect(200, "PUT /v1/subscriptions/a", secret, `{"query": "n > 0"}`)

	if _, err := nats.Connect(s.nats, nats.Token(secret)); !errors.As(err, new(*tls.CertificateVerificationError)) {
		t.Errorf("a client that does not know the certificate: %v", err)
	}
	client := testkit.Must(nats.Connect(s.nats, nats.Token(secret), nats.RootCAs(path)))(t)
	defer client.Close()
	out := testkit.Must(client.SubscribeSync("hark.out.default.a"))(t)
	testkit.Must(client.Request("hark.pub.t", []byte(`{"n":1}`), patience))(t)
	testkit.Must(out.NextMsg(patience))(t)
	if metrics := s.expect(200, "GET /metrics", secret, ""); !strings.Contains(metrics, `hark_nats_messages_total{answered="true",code="200"} 1`) {
		t.Errorf("the metrics lack the request:\n%s", metrics)
	}
}

func TestCertificateIsRenewed(t *testing.T) {
	folder, now := t.TempDir(), time.Now()
	path, _ := testkit.Certificate(t, folder)
	source := &certificate{config: configure(t, "unused", map[string]string{"tls-cert": path, "tls-key": path})}
	testkit.Check(t, source.load(now))
	first := source.at(now).Leaf
	testkit.Check(t, os.WriteFile(path, []byte("half written"), 0o600))
	if !source.at(now.Add(certificateLife)).Leaf.Equal(first) {
		t.Error("a bad file replaced the certificate")
	}
	if testkit.Certificate(t, folder); source.at(now.Add(2 * certificateLife)).Leaf.Equal(first) {
		t.Error("a new file did not")
	}
}
