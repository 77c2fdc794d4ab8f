package demo_test

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hark/hark/internal/cli"
	"github.com/hark/hark/internal/demo/inbox"
	"github.com/hark/hark/internal/testkit"
)

// TestMain puts the test binary on the PATH as hark.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"hark": func() { os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }})
}

// A running is hark demo in a process of its own.
type running struct {
	t              *testing.T
	url, temporary string
	header         http.Header
	stop           func()
}

func start(t *testing.T, variables []string, flags ...string) *running {
	if runtime.GOOS == "windows" {
		t.Skip("a process cannot be interrupted here")
	}
	d := &running{t: t, temporary: t.TempDir(), header: make(http.Header)}
	command := exec.Command("hark", append([]string{"demo", "--listen", "127.0.0.1:0", "--searches", "200"}, flags...)...)
	var said bytes.Buffer
	command.Env, command.Stderr = append([]string{"TMPDIR=" + d.temporary}, variables...), &said
	stdout, err := command.StdoutPipe()
	testkit.Check(t, err)
	testkit.Check(t, command.Start())
	d.stop = sync.OnceFunc(func() {
		_ = command.Process.Signal(os.Interrupt) // Wait tells of one that has ended by itself.
		if err := command.Wait(); err != nil {
			t.Errorf("the demo ended with %v: %s", err, &said)
		}
	})
	t.Cleanup(d.stop)
	first, err := bufio.NewReader(stdout).ReadString('\n')
	testkit.Check(t, err)
	d.url = strings.TrimSuffix(strings.TrimPrefix(first, "Open "), "/demo/\n")
	return d
}

// expect makes a request such as "GET /demo/", and returns the answer's body.
func (d *running) expect(status int, route, body string) string {
	d.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(d.t.Context(), method, d.url+path, strings.NewReader(body))
	testkit.Check(d.t, err)
	request.Header, request.Host = d.header, d.header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	testkit.Check(d.t, err)
	answer, err := io.ReadAll(response.Body)
	testkit.Check(d.t, err)
	testkit.Check(d.t, response.Body.Close())
	if response.StatusCode != status {
		d.t.Fatalf("%s gave %d, want %d: %s", route, response.StatusCode, status, answer)
	}
	if policy := response.Header.Get("Content-Security-Policy"); status == http.StatusOK && strings.HasPrefix(path, "/demo") &&
		(!strings.Contains(policy, "default-src 'none'") || strings.HasPrefix(path, "/demo/inbox/") != strings.HasPrefix(policy, "sandbox ")) {
		d.t.Errorf("%s has the policy %q", route, policy)
	}
	return string(answer)
}

func (d *running) publish(events string) {
	d.t.Helper()
	d.expect(http.StatusOK, "POST /v1/topics/listings/events", events)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// awaitMail returns the HTML of a mail that holds a text.
func (d *running) awaitMail(text string) (html string) {
	d.t.Helper()
	await(d.t, "a mail with "+text, func() bool {
		var box struct{ Mails []inbox.Mail }
		testkit.Check(d.t, json.Unmarshal([]byte(d.expect(http.StatusOK, "GET /demo/inbox", "")), &box))
		for _, mail := range box.Mails {
			if html = d.expect(http.StatusOK, "GET /demo/inbox/"+mail.ID, ""); strings.Contains(html, text) {
				return true
			}
		}
		return false
	})
	return html
}

func (d *running) askForMail() {
	d.t.Helper()
	d.expect(http.StatusOK, "PUT /v1/channels/reader", `{"email": {"to": "reader@example.com"}}`)
	d.expect(http.StatusOK, "PUT /v1/subscriptions/all", `{"query": "FROM listings", "channel": "reader"}`)
}

func openInbox(t *testing.T) *inbox.Inbox {
	box, err := inbox.Open()
	testkit.Check(t, err)
	t.Cleanup(box.Close)
	return box
}

func TestTheDemoKeepsToItself(t *testing.T) {
	t.Parallel()
	relay, folder := openInbox(t), t.TempDir()
	data, config := filepath.Join(folder, "data"), filepath.Join(folder, "hark.toml")
	testkit.Check(t, os.WriteFile(config, []byte("data = 'data'\nsmtp = 'smtp://"+relay.Address()+"'"), 0o600))
	d := start(t, []string{"HARK_DATA=" + data, "HARK_SMTP=smtp://" + relay.Address(), "HARK_SMTP_PASSWORD=secret"}, "--config", config)
	d.askForMail()
	d.awaitMail("generated")
	await(t, "the searches", func() bool { return strings.Contains(d.expect(http.StatusOK, "GET /demo/town", ""), `"searches":20`) })

	var past struct {
		Events int
		PerDay float64 `json:"per_day"`
	}
	testkit.Check(t, json.Unmarshal([]byte(d.expect(http.StatusOK, "POST /v1/backtest", `{"query": "generated", "samples": 0}`)), &past))
	if rate := past.PerDay / (24 * 60 * 60); past.Events < 18_000 || rate < 4.5 || rate > 5.5 {
		t.Errorf("a backtest sees %d events, %.1f a second", past.Events, rate)
	}

	d.expect(http.StatusOK, "GET /demo", "")
	d.expect(http.StatusNotFound, "GET /demo/inbox/guess", "")
	d.header.Set("Host", "rebound.example")
	d.expect(http.StatusForbidden, "GET /demo/inbox", "")
	d.expect(http.StatusForbidden, "GET /demo/", "")

	d.stop()
	left, err := os.ReadDir(d.temporary)
	testkit.Check(t, err)
	_, missing := os.Stat(data)
	if _, relayed := relay.Mails(); len(left) > 0 || missing == nil || relayed > 0 {
		t.Errorf("it left %v, used the folder of another server (%t), and relayed %d mails", left, missing == nil, relayed)
	}
}

func TestDataSMTPAndTokensOnRequest(t *testing.T) {
	t.Parallel()
	const token = "a-secret-of-over-twenty-bytes"
	relay, data := openInbox(t), t.TempDir()
	d := start(t, []string{"HARK_ADMIN_TOKEN=" + token}, "--data", data, "--smtp", "smtp://"+relay.Address(), "--mail-from", "flats@example.com")
	d.expect(http.StatusOK, "GET /demo/", "")
	d.expect(http.StatusUnauthorized, "GET /demo/inbox", "")
	d.header.Set("Authorization", "Bearer "+token)
	if town := d.expect(http.StatusOK, "GET /demo/town", ""); !strings.Contains(town, `"inbox":false`) {
		t.Errorf("the page is told %.100s", town)
	}
	d.askForMail()
	await(t, "a mail at the relay", func() bool {
		_, relayed := relay.Mails()
		return relayed > 0
	})
	d.expect(http.StatusOK, "PUT /v1/terms/close", `{"shape": "falling(1m, 2m)"}`)
	d.stop()

	again := start(t, nil, "--data", data)
	again.header = d.header
	again.expect(http.StatusOK, "GET /demo/town", "")
	if term := again.expect(http.StatusOK, "GET /v1/terms/close", ""); !strings.Contains(term, "falling(1m, 2m)") {
		t.Errorf("a restart left %s", term)
	}
}
