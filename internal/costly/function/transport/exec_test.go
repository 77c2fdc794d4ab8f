package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/costly/function"
)

// TestMain lets the test binary stand in for a function's program.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "as" {
		play(os.Args[2])
		return
	}
	// The race detector would keep each child for a second at its exit.
	if err := os.Setenv("GORACE", "atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	m.Run()
}

func play(role string) {
	switch role {
	case "deaf":
		time.Sleep(time.Minute)
	case "loader":
		time.Sleep(600 * time.Millisecond)
		answer()
	case "banner":
		fmt.Println("loading the model")
		answer()
	case "parent":
		transport, _ := Exec([]string{os.Args[0], "as", "stubborn"}, ExecOptions{})
		reply, _ := transport.Call(context.Background(), []byte(`{"args":["pid"]}`))
		fmt.Printf("%s", reply)
		time.Sleep(time.Minute)
	case "stubborn":
		answer()
		time.Sleep(time.Minute)
	default:
		answer()
		fmt.Fprintln(os.Stderr, "goodbye")
	}
}

func answer() {
	input, heldBack := bufio.NewReader(os.Stdin), ""
	for {
		request, err := input.ReadBytes('\n')
		if err != nil {
			return
		}
		reply := string(echoOf(request))
		switch modeOf(request) {
		case "pid":
			fmt.Printf("{\"result\":%d}\n", os.Getpid())
		case "arguments":
			fmt.Printf("{\"result\":%q}\n", strings.Join(os.Args[3:], "|"))
		case "spawn":
			grandchild := exec.Command(os.Args[0], "as", "deaf")
			grandchild.Stdout = os.Stdout
			_ = grandchild.Start()
			fmt.Printf("{\"result\":%d}\n", grandchild.Process.Pid)
		case "hang":
			time.Sleep(time.Minute)
		case "slow":
			time.Sleep(20 * time.Millisecond)
			fmt.Print(reply)
		case "ponder":
			time.Sleep(500 * time.Millisecond)
			fmt.Print(reply)
		case "crash":
			fmt.Print(`{"result":12`)
			fmt.Fprintln(os.Stderr, "Traceback\nValueError: no image")
			os.Exit(3)
		case "once":
			fmt.Print(strings.TrimSpace(reply))
			os.Exit(0)
		case "flood":
			flood(os.Stdout)
		case "error":
			fmt.Println(`{"error":"no image"}`)
		case "nonsense", "log":
			fmt.Println(map[string]string{"nonsense": "\x1b[2Jhello", "log": `{"level":"info"}`}[modeOf(request)])
			time.Sleep(5 * time.Millisecond)
			fmt.Print(reply)
		case "twice":
			fmt.Print(reply + reply)
		case "late":
			fmt.Print(reply)
			time.Sleep(5 * time.Millisecond)
			fmt.Print(reply)
		case "unflushed":
			fmt.Print(heldBack + reply)
			heldBack = reply
		case "chatter":
			fmt.Fprint(os.Stderr, "a\x1b[2J\r\n", strings.Repeat("x", 1<<20), "\n", strings.Repeat("more\n", 50_000))
			fmt.Print(reply)
		default:
			fmt.Print(heldBack + reply)
		}
	}
}

func asChild(t testing.TB, timeout time.Duration, arguments ...string) (s *subject, stderr *transcript) {
	stderr = new(transcript)
	transport, err := Exec(append([]string{os.Args[0], "as"}, arguments...), ExecOptions{Stderr: stderr.add})
	if err != nil {
		t.Fatal(err)
	}
	return newSubject(t, function.Definition{Transport: transport, Timeout: timeout, Limit: 6}), stderr
}

var largeArguments = `["` + strings.Repeat("x", 1<<20) + `"]`

func TestOneChildServesCallsThatDoNotOverlap(t *testing.T) {
	s, stderr := asChild(t, 0, "function", "$HOME; `id`", "*")
	first := s.call(`["pid"]`)
	s.wantEchoes("echo", 1, 50)
	s.wantEcho(largeArguments)
	s.wantFailure(`["error"]`, `no "result": {"error":"no image"}`)
	for args, want := range map[string]string{
		"[1,\r\n 2,\"a\u2028\"]": `[1,2,"a\u2028"]`,
		`["arguments"]`:          "\"$HOME; `id`|*\"",
		`["pid"]`:                first,
	} {
		if got := s.call(args); got != want {
			t.Errorf("%q gave %q, want %q", args, got, want)
		}
	}
	if s.close(); stderr.String() != "goodbye\n" {
		t.Errorf("the children said %q", stderr)
	}
}

func TestChildrenGrowToTheLimit(t *testing.T) {
	s, stderr := asChild(t, 0, "function")
	s.wantEchoes("slow", 20, 3)
	s.close()
	if children := strings.Count(stderr.String(), "goodbye"); children < 2 || children > s.Definition().Limit {
		t.Errorf("%d children", children)
	}
}

func TestAChildThatMisbehavesIsReplaced(t *testing.T) {
	for mode, report := range map[string]string{
		"crash":    "ended without a reply (exit status 3): ValueError: no image",
		"flood":    "at most 4 MiB",
		"nonsense": `\x1b[2Jhello`,
		"log":      `{"level":"info"}`,
	} {
		s, _ := asChild(t, 0, "function")
		first := s.call(`["pid"]`)
		s.wantFailure(fmt.Sprintf("[%q]", mode), report)
		s.wantEchoes("echo", 1, 3)
		if s.call(`["pid"]`) == first {
			t.Errorf("the child outlived %s", mode)
		}
	}
}

func TestAChildThatHangs(t *testing.T) {
	s, _ := asChild(t, 50*time.Millisecond, "function")
	s.wantFailure(`["hang"]`, "no reply within 50ms")
	// The same children, without the haste.
	newSubject(t, function.Definition{Transport: s.Definition().Transport}).wantEcho("[1]")
}

func TestAChildThatDoesNotReadFreesEveryCaller(t *testing.T) {
	s, _ := asChild(t, 0, "deaf")
	p := s.Definition().Transport.(*pool)
	callers, ended := p.queue.ramp.width+2, make(chan error)
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	for range callers {
		go func() {
			_, err := p.Call(ctx, []byte(largeArguments))
			ended <- err
		}()
	}
	for range callers {
		if err := <-ended; err == nil {
			t.Error("a deaf child replied")
		}
	}
	if len(p.children) != 0 || len(p.queue.waiting) != 0 || p.queue.starting != 0 {
		t.Errorf("%d children and %d callers are left, and %d are starting", len(p.children), len(p.queue.waiting), p.queue.starting)
	}
}

func TestWaitingAndLoadingTakeNoTimeFromACall(t *testing.T) {
	t.Parallel()
	s, _ := asChild(t, 0, "loader")
	s.Definition().Transport.(*pool).queue.ramp = newRamp(2)
	s = newSubject(t, function.Definition{Transport: s.Definition().Transport, Timeout: time.Second})
	s.wantEchoes("ponder", 12, 1)
}

func TestChildrenThatNeverStartLeadToARest(t *testing.T) {
	s, _ := asChild(t, 20*time.Millisecond, "deaf")
	var callers sync.WaitGroup
	for range 40 {
		callers.Go(func() { s.call(largeArguments) })
	}
	if callers.Wait(); !s.Stats().Resting {
		t.Errorf("no rest after %+v: %s", s.Stats(), &s.reports)
	}
}

func TestOnlyFailuresThatCostARestartLeadToARest(t *testing.T) {
	t.Parallel()
	s, _ := asChild(t, 0, "function")
	for _, mode := range []string{"log", "flood"} {
		_, err := s.Definition().Transport.Call(t.Context(), fmt.Appendf(nil, `{"args":[%q]}`, mode))
		if err == nil || errors.As(err, new(function.BadReply)) {
			t.Errorf("%s gave %#v", mode, err)
		}
	}
	s.wantRest(`["error"]`, false)
	s, _ = asChild(t, 0, "function")
	s.wantRest(`["nonsense"]`, true)
}

func TestExtraLinesShiftNoAnswer(t *testing.T) {
	for _, mode := range []string{"twice", "unflushed"} {
		s, stderr := asChild(t, 0, "function")
		s.wantEchoes(mode, 4, 4)
		if !strings.Contains(stderr.String(), "restarted, as the program wrote") {
			t.Errorf("%s: no word of a restart in %q", mode, stderr)
		}
	}
}

func TestAChildMayLeaveAfterEachReply(t *testing.T) {
	s, _ := asChild(t, 0, "function")
	s.wantEchoes("once", 6, 3)
}

func TestABannerIsExplained(t *testing.T) {
	s, _ := asChild(t, 0, "banner")
	s.wantFailure("[1]", "loading the model")
}

func TestStandardErrorIsBounded(t *testing.T) {
	s, stderr := asChild(t, 0, "function")
	s.wantEcho(`["chatter"]`)
	s.close()
	want := `a\x1b[2J` + "\n" + strings.Repeat("x", maxLogLineBytes) + "…\n" + strings.Repeat("more\n", logLinesPerPeriod-2) +
		"(more is left out: the limit is 200 lines in 10s)\n"
	if stderr.String() != want {
		t.Errorf("got %.3000q", stderr)
	}
}

func TestFindingTheProgram(t *testing.T) {
	program, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir, name := filepath.Split(program)
	transport, err := Exec([]string{"./" + name, "as", "function"}, ExecOptions{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	newSubject(t, function.Definition{Transport: transport}).wantEcho("[1]")

	for _, test := range []struct{ name, dir, want string }{
		{"", "", "needs the name of a program"},
		{"no-such-program", "", `cannot run "no-such-program": executable file not found`},
		{"./" + name, t.TempDir(), "cannot run"},
		{program, program, "not a directory"},
	} {
		if _, err := Exec([]string{test.name}, ExecOptions{Dir: test.dir}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}

func BenchmarkExec(b *testing.B) {
	s, _ := asChild(b, 0, "function")
	for b.Loop() {
		s.wantEcho("[1]")
	}
}
