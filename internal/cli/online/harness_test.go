//go:build unix

package online_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hark/hark/internal/cli"
	"github.com/hark/hark/internal/testkit"
)

// TestMain puts the test binary on the PATH as hark.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"hark": func() { os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }})
}

// quickExit keeps a process from lingering for a second under the race detector.
const quickExit = "GORACE=atexit_sleep_ms=0"

// TestScripts gives each script a server. The command "serve" replaces it with an empty one.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, UpdateScripts: os.Getenv("UPDATE_SCRIPTS") != "",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, quickExit, "HARK_SERVER="+serve(t).url)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve": func(script *testscript.TestScript, _ bool, _ []string) { script.Setenv("HARK_SERVER", serve(t).url) },
			"exits": func(script *testscript.TestScript, _ bool, args []string) {
				if got := strconv.Itoa(statusOf(script.Exec(args[1], args[2:]...))); got != args[0] {
					script.Fatalf("the exit status is %s, want %s", got, args[0])
				}
			},
			"keep": func(script *testscript.TestScript, _ bool, args []string) {
				script.Setenv(args[0], strings.TrimSpace(script.ReadFile("stdout")))
			},
		},
	})
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

// A site is hark serve behind a proxy, which keeps its address through a restart and can misbehave.
type site struct {
	t         *testing.T
	url, data string
	process   *exec.Cmd
	target    atomic.Pointer[url.URL]
	// meddle, if set, handles each request in the proxy's place.
	meddle atomic.Pointer[meddler]
}

type meddler func(w http.ResponseWriter, r *http.Request, server http.Handler)

func serve(t *testing.T) *site {
	s := &site{t: t, data: t.TempDir()}
	s.start()
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(s.target.Load()) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if meddle := s.meddle.Load(); meddle != nil {
			(*meddle)(w, r, proxy)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	s.url = front.URL
	t.Cleanup(func() {
		s.kill()
		front.Close()
	})
	return s
}

func (s *site) start() {
	s.process = exec.Command("hark", "serve", "--listen", "127.0.0.1:0", "--data", s.data, "--log-format", "json")
	s.process.Env = []string{}
	logs, err := s.process.StderrPipe()
	testkit.Check(s.t, err)
	testkit.Check(s.t, s.process.Start())
	var said []string
	for lines := bufio.NewScanner(logs); lines.Scan(); {
		var entry struct{ Msg, URL string }
		if said = append(said, lines.Text()); json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "ready" {
			target, err := url.Parse(entry.URL)
			testkit.Check(s.t, err)
			s.target.Store(target)
			go func() { _, _ = io.Copy(io.Discard, logs) }()
			return
		}
	}
	s.t.Fatalf("the server did not start: %q", said)
}

func (s *site) kill() {
	testkit.Check(s.t, s.process.Process.Kill())
	_ = s.process.Wait() // It tells of the signal.
}

// A client is a running command.
type client struct {
	*exec.Cmd
	t              *testing.T
	stdin          io.WriteCloser
	stdout, stderr *bufio.Reader
}

func (s *site) launch(args ...string) client {
	// The deadline only turns a hang into a failure.
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	s.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "hark", args...)
	command.Env = []string{quickExit, "HARK_SERVER=" + s.url}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	stderr, errErr := command.StderrPipe()
	testkit.Check(s.t, errors.Join(inErr, outErr, errErr, command.Start()))
	return client{command, s.t, stdin, bufio.NewReader(stdout), bufio.NewReader(stderr)}
}

// run expects an exit status, and returns the rest of both outputs.
func (s *site) run(status int, input string, args ...string) (stdout, stderr string) {
	s.t.Helper()
	c := s.launch(args...)
	c.send(input)
	testkit.Check(s.t, c.stdin.Close())
	return c.finish(status)
}

func (c client) send(text string) {
	c.t.Helper()
	_, err := io.WriteString(c.stdin, text)
	testkit.Check(c.t, err)
}

// await reads up to a line that holds some text.
func (c client) await(from *bufio.Reader, text string) {
	c.t.Helper()
	for seen := ""; !strings.Contains(seen, text); {
		line, err := from.ReadString('\n')
		if seen += line; err != nil {
			c.t.Fatalf("got %q, want %q", seen, text)
		}
	}
}

func (c client) finish(status int) (stdout, stderr string) {
	c.t.Helper()
	out, outErr := io.ReadAll(c.stdout)
	said, saidErr := io.ReadAll(c.stderr)
	testkit.Check(c.t, errors.Join(outErr, saidErr))
	if err := c.Wait(); statusOf(err) != status {
		c.t.Fatalf("%q: got %v, want the exit status %d; it said %s", c.Args, err, status, said)
	}
	return string(out), string(said)
}

func expectText(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %.2000q, want %q in it", got, want)
	}
}
