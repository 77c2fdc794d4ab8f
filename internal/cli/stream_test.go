//go:build unix

package cli_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

// A session is a running hark whose standard input stays open.
type session struct {
	*exec.Cmd
	t     *testing.T
	stdin io.WriteCloser
}

// newSession leaves the output streams, and starting, to the caller.
func newSession(t *testing.T, args ...string) session {
	// The deadline only turns a hang into a failure.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "hark", args...)
	stdin, err := command.StdinPipe()
	testkit.Check(t, err)
	return session{command, t, stdin}
}

func (s session) send(text string) {
	s.t.Helper()
	_, err := io.WriteString(s.stdin, text)
	testkit.Check(s.t, err)
}

// startPiped starts with both output streams in one pipe.
func (s session) startPiped() *bufio.Reader {
	out, err := s.StdoutPipe()
	testkit.Check(s.t, err)
	s.Stderr = s.Stdout
	testkit.Check(s.t, s.Start())
	return bufio.NewReader(out)
}

func (s session) expectLine(out *bufio.Reader, want string) {
	s.t.Helper()
	if got, err := out.ReadString('\n'); !strings.HasPrefix(got, want) {
		s.t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func (s session) expectStatus(want int) {
	s.t.Helper()
	if err := s.Wait(); statusOf(err) != want {
		s.t.Errorf("got %v, want the exit status %d", err, want)
	}
}

func TestEachMatchShowsBeforeMoreInput(t *testing.T) {
	for name, exchanges := range map[string][][2]string{
		"JSON": {{`{"n":1}` + "\n", "1\tq1\n"}, {"{oops}\n", "stdin:2: "}, {`{"n":0}` + "\n" + `{"n":2}` + "\n" + `{"n"`, "3\tq1\n"}, {":3}\n", "4\tq1\n"}},
		"CSV":  {{"n,m\n1,a\n", "1\tq1\n"}, {"2,b\n", "2\tq1\n"}, {"3,c,d\n", "stdin:4: "}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(t, "match", "-q", "n > 0", "--format", "ids")
			out := s.startPiped()
			for _, exchange := range exchanges {
				s.send(exchange[0])
				s.expectLine(out, exchange[1])
			}
			testkit.Check(t, s.stdin.Close())
			s.expectStatus(1)
		})
	}
}

func TestInterruptPrintsCountsAndWarnings(t *testing.T) {
	s := newSession(t, "match", "-q", "n > 0", "-q", "absent", "--format", "count")
	out := s.startPiped()
	// The message about the bad line shows that the good one has been matched.
	s.send(`{"n":1}` + "\n{oops}\n")
	s.expectLine(out, "stdin:2: ")
	testkit.Check(t, s.Process.Signal(os.Interrupt))
	for _, want := range []string{"q1\t1\n", "q2\t0\n", "warning: no event had the field absent"} {
		s.expectLine(out, want)
	}
	s.expectStatus(130)
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	s := newSession(t, "match", "-q", "n > 0", "-q", "absent")
	reader, writer, err := os.Pipe()
	testkit.Check(t, err)
	var stderr strings.Builder
	s.Stdout, s.Stderr = writer, &stderr
	testkit.Check(t, s.Start())
	testkit.Check(t, reader.Close())
	testkit.Check(t, writer.Close())
	s.send(`{"n":1}` + "\n")
	if s.expectStatus(0); stderr.Len() > 0 {
		t.Errorf("it said %q", stderr.String())
	}
}

func TestFailedWriteIsReported(t *testing.T) {
	readOnly, err := os.Open(os.DevNull)
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, readOnly.Close()) })
	for _, args := range [][]string{{"match"}, {"match", "--format", "count"}, {"check"}} {
		command := exec.CommandContext(t.Context(), "hark", append(args, "-q", "n > 0")...)
		var stderr strings.Builder
		command.Stdin, command.Stdout, command.Stderr = strings.NewReader(`{"n":1}`), readOnly, &stderr
		if err := command.Run(); statusOf(err) != 1 || !strings.HasPrefix(stderr.String(), "hark: cannot write the output: ") {
			t.Errorf("%v: %v, and it said %q", args, err, stderr.String())
		}
	}
}

func TestSilentPipeGetsWhatFallsDue(t *testing.T) {
	s := newSession(t, "match", "-q", "TOP 1 BY n PER 400ms", "-q", "m > 0 TOP 1 BY m EVERY 50ms", "--format", "ids")
	out := s.startPiped()
	s.send(`{"m":1}` + "\n")
	s.expectLine(out, "1\tq2\n")
	// The third is promoted when the second expires, or comes after that and is the best at once.
	s.send(`{"n":2}` + "\n")
	s.expectLine(out, "2\tq1\n")
	s.send(`{"n":1}` + "\n")
	s.expectLine(out, "3\tq1\n")
	testkit.Check(t, s.stdin.Close())
	s.expectStatus(0)
}

func TestSignalsEndDigests(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		s := newSession(t, "match", "-q", "TOP 2 BY n EVERY 100 EVENTS", "--format", "ids")
		out := s.startPiped()
		s.send(`{"n":1}` + "\n" + `{"n":2}` + "\n{oops}\n")
		s.expectLine(out, "stdin:3: ")
		testkit.Check(t, s.Process.Signal(signal))
		s.expectLine(out, "2\tq1\n")
		s.expectLine(out, "1\tq1\n")
		s.expectStatus(status)
	}
}

func TestRedirectedFileHasNoClock(t *testing.T) {
	file, err := os.Open("../../examples/listings.jsonl")
	testkit.Check(t, err)
	t.Cleanup(func() { testkit.Check(t, file.Close()) })
	command := exec.CommandContext(t.Context(), "hark", "match", "-q", "TOP 1 BY rent PER 1h")
	command.Stdin = file
	if said, err := command.CombinedOutput(); statusOf(err) != 2 || !strings.Contains(string(said), "stdin is a file; name the field that holds it with --time") {
		t.Errorf("%v, and it said %q", err, said)
	}
}

func TestSignalsStopChildren(t *testing.T) {
	// The shell stays, so the function is a grandchild, which the system would not stop.
	declaration := filepath.Join(t.TempDir(), "f.hark")
	testkit.Check(t, os.WriteFile(declaration, []byte(`FUNCTION f(x) = exec('sh', '-c', 'double; exit') TIMEOUT 1m`), 0o600))
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGTERM: 143} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := newSession(t, "match", "--subs", declaration, "-q", "f(x) > 0", "--format", "ids")
			out := s.startPiped()
			s.send(`{"x":1}` + "\n")
			s.expectLine(out, "1\tq1\n")
			s.send(`{"x":"linger"}` + "\n")
			var child int
			_, err := fmt.Fscanf(out, "function f says: %d\n", &child)
			testkit.Check(t, err)
			testkit.Check(t, s.Process.Signal(signal))
			s.expectLine(out, "warning: the interrupt left 1 event unmatched")
			s.expectStatus(status)
			for deadline := time.Now().Add(20 * time.Second); isRunning(child); time.Sleep(time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatal("the child is still running")
				}
			}
		})
	}
}

// isRunning is false for a process that has ended, even if nobody has waited for it.
func isRunning(process int) bool {
	state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", process))
	return syscall.Kill(process, 0) == nil && !strings.Contains(string(state), ") Z ")
}
