//go:build unix

package cli_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/hark/hark/internal/cli/client"
	"github.com/hark/hark/internal/testkit"
)

// An operator runs commands in a folder, against the last server that it started.
type operator struct {
	t             *testing.T
	folder        string
	server, token string
	serving       *exec.Cmd
}

func newOperator(t *testing.T) *operator {
	t.Parallel()
	return &operator{t: t, folder: t.TempDir()}
}

func (o *operator) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(o.t.Context(), "hark", args...)
	command.Dir = o.folder
	command.Env = append(os.Environ(), "HARK_LISTEN=127.0.0.1:0", "HARK_SERVER="+o.server, "HARK_TOKEN="+o.token)
	return command
}

// run checks a command's status and that its messages match a pattern, and returns its output.
func (o *operator) run(status int, pattern string, args ...string) string {
	o.t.Helper()
	var messages strings.Builder
	command := o.command(args...)
	command.Stderr = &messages
	output, err := command.Output()
	if statusOf(err) != status || !regexp.MustCompile(pattern).MatchString(messages.String()) {
		o.t.Fatalf("hark %s: status %d and %q, want %d and %q", args, statusOf(err), &messages, status, pattern)
	}
	return strings.TrimSpace(string(output))
}

func (o *operator) serve(args ...string) {
	o.t.Helper()
	serving := o.command(append([]string{"serve"}, args...)...)
	log, err := serving.StderrPipe()
	testkit.Check(o.t, err)
	testkit.Check(o.t, serving.Start())
	o.serving = serving
	o.t.Cleanup(func() { _ = serving.Wait() }) // The test's context has killed it.
	ready := regexp.MustCompile(`msg=ready url=(\S+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if found := ready.FindStringSubmatch(lines.Text()); found != nil {
			o.server = found[1]
			return
		}
		o.t.Log(lines.Text())
	}
	o.t.Fatal("the server did not start")
}

func (o *operator) stop(signal os.Signal) {
	o.t.Helper()
	testkit.Check(o.t, o.serving.Process.Signal(signal))
	testkit.Check(o.t, o.serving.Wait())
}

func (o *operator) call(method, path, body string) string {
	o.t.Helper()
	server, err := client.New(client.Options{Server: o.server, Token: o.token})
	testkit.Check(o.t, err)
	response, err := server.Do(o.t.Context(), client.Request{Method: method, Path: path, Body: strings.NewReader(body)})
	testkit.Check(o.t, err)
	answer, err := io.ReadAll(response.Body)
	testkit.Check(o.t, err)
	testkit.Check(o.t, response.Body.Close())
	return string(answer)
}

func TestServeStopsCleanlyAndKeepsItsFolder(t *testing.T) {
	o := newOperator(t)
	for i, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		o.serve()
		if got, want := o.call(http.MethodPost, "/v1/topics/t/events", "{}"), fmt.Sprintf(`"last_seq":%d`, i+1); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
		o.run(1, "hark: hark-data: another server is using this folder", "serve")
		o.stop(signal)
	}
	o.run(1, `"level":"ERROR".*made with 2 partitions`, "serve", "--partitions", "3", "--log-format", "json")
}

func TestServeWithAFile(t *testing.T) {
	o := newOperator(t)
	file := filepath.Join(t.TempDir(), "hark.toml")
	testkit.Check(t, os.WriteFile(file, []byte("\nretension-age = '1d'\nlisten = 1"), 0o600))
	o.run(2, `(?s)hark.toml:2:1: .*did you mean retention-age.*hark.toml:3:1: listen`, "serve", "--config", file)

	testkit.Check(t, os.WriteFile(file, []byte(`functions = ["double(n) = exec('double')"]`), 0o600))
	o.serve("--config", file)
	o.call(http.MethodPut, "/v1/subscriptions/a", `{"query": "double(n) = 42"}`)
	if got := o.call(http.MethodPost, "/v1/match?calls=true", `{"topic": "t", "event": {"n": 21}}`); !strings.Contains(got, `"subscription":"a"`) {
		t.Errorf("got %s", got)
	}
}
