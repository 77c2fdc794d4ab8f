package remote_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/remote"
)

// TestMain makes the test program its own child.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(reply(lines.Bytes(), func() { time.Sleep(time.Minute) }, func() { os.Exit(1) }))
	}
	time.Sleep(time.Minute) // Only being stopped ends it soon.
}

// reply does what the request's argument says.
func reply(request []byte, hang, crash func()) string {
	var call struct{ Args []string }
	if err := json.Unmarshal(request, &call); err != nil {
		return err.Error()
	}
	switch call.Args[0] {
	case "hang":
		hang()
	case "crash":
		crash()
	case "babble":
		return "<html>"
	case "refuse":
		return `{"error": "no"}`
	case "flood":
		return `{"result": "` + strings.Repeat("x", 5<<20) + `"}`
	case "pid":
		return fmt.Sprintf(`{"result": %d}`, os.Getpid())
	}
	return fmt.Sprintf(`{"result": %q}`, call.Args[0]+os.Args[len(os.Args)-1])
}

func engineWith(t *testing.T, transport hark.Transport, err error, timeout time.Duration) *hark.Engine {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	engine := hark.New()
	t.Cleanup(func() { _ = engine.Close() })
	if err := engine.SetRemoteFunction("ask", transport, hark.CallTimeout(timeout)); err != nil {
		t.Fatal(err)
	}
	for id, query := range map[string]string{"asks": "ask(x) AS ?reply", "null": "ask(x) IS NULL", "plain": "EXISTS x"} {
		if err := engine.Subscribe(id, query); err != nil {
			t.Fatal(err)
		}
	}
	return engine
}

func publish(t *testing.T, engine *hark.Engine, x string) string {
	t.Helper()
	notes, err := engine.Publish(t.Context(), hark.Event{Data: fmt.Appendf(nil, `{"x": %q}`, x)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, note := range notes {
		lines = append(lines, note.Subscription+note.Bindings)
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

// checkRecovery has a function of its own for each fault, as only the one that hangs should time out.
func checkRecovery(t *testing.T, suffix string, open func() (hark.Transport, error)) {
	for _, fault := range []string{"hang", "crash", "babble", "refuse", "flood"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			timeout := time.Minute
			if fault == "hang" {
				timeout = 500 * time.Millisecond
			}
			transport, err := open()
			engine := engineWith(t, transport, err, timeout)
			if got := publish(t, engine, fault); got != "plain" {
				t.Errorf("got %.100s, want only the subscription without a call", got)
			}
			if got, want := publish(t, engine, "$(hello)"), fmt.Sprintf(`asks{"reply":%q} plain`, "$(hello)"+suffix); got != want {
				t.Errorf("afterwards got %s, want %s", got, want)
			}
			if stats := engine.Stats(); stats.FunctionCalls != 2 || stats.FunctionFailures != 1 {
				t.Errorf("got %+v", stats)
			}
		})
	}
}

func TestHTTP(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, reply(request, func() { <-r.Context().Done() }, func() { panic(http.ErrAbortHandler) }))
	}))
	t.Cleanup(server.Close)
	checkRecovery(t, os.Args[len(os.Args)-1], func() (hark.Transport, error) { return remote.HTTP(server.URL) })
}

func TestExec(t *testing.T) {
	t.Parallel()
	const forNoShell = " $HOME; *"
	checkRecovery(t, forNoShell, func() (hark.Transport, error) { return remote.Exec(os.Args[0], "serve", forNoShell) })
}

func TestBadTargets(t *testing.T) {
	if transport, err := remote.HTTP("no address"); err == nil || transport != nil {
		t.Errorf("got %v, %v", transport, err)
	}
	if transport, err := remote.Exec(t.TempDir() + "/missing"); err == nil || transport != nil {
		t.Errorf("got %v, %v", transport, err)
	}
}
