//go:build unix

package guide

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

// A shell is one bash, which keeps its variables and jobs from step to step.
type shell struct {
	folder, scratch string
	commands        io.Writer
	answers         *os.File
	ended           chan struct{}
	runs            int
}

func startShell(t *testing.T, environment []string) *shell {
	s := &shell{folder: t.TempDir(), scratch: t.TempDir(), ended: make(chan struct{})}
	bash := exec.Command("bash", "--noprofile", "--norc")
	bash.Dir, bash.Env = s.folder, environment
	bash.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	answers, answering, err := os.Pipe()
	testkit.Check(t, err)
	s.answers, bash.Stdout = answers, answering
	s.commands, err = bash.StdinPipe()
	testkit.Check(t, err)
	testkit.Check(t, errors.Join(bash.Start(), answering.Close()))
	go func() {
		_ = bash.Wait() // The step that ended it is reported.
		close(s.ended)
	}()
	t.Cleanup(func() {
		_ = syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) // The group may be gone.
		<-s.ended
		testkit.Check(t, answers.Close())
	})
	// If the test itself is killed, bash comes to the end of its input, and takes its jobs along.
	_, err = io.WriteString(s.commands, "set -e; trap 'kill -KILL 0' EXIT\n")
	testkit.Check(t, err)
	return s
}

// run returns what a script printed. A script that may fail leaves the shell alive when it does.
func (s *shell) run(script string, mayFail bool, deadline time.Time) (printed string, succeeded bool, err error) {
	// Each run has its own files, as a job of an earlier one may still write.
	s.runs++
	name := filepath.Join(s.scratch, fmt.Sprint(s.runs))
	if err := errors.Join(os.WriteFile(name, []byte(script), 0o600), s.answers.SetReadDeadline(deadline)); err != nil {
		return "", false, err
	}
	ending := "; echo done"
	if mayFail {
		ending = " && echo done || echo failed"
	}
	if _, err := fmt.Fprintf(s.commands, "source %q </dev/null >%q 2>&1%s\n", name, name+".out", ending); err != nil {
		return "", false, err
	}
	answer, err := bufio.NewReader(s.answers).ReadString('\n')
	if errors.Is(err, io.EOF) {
		err = errors.New("a command failed")
	}
	output, readErr := os.ReadFile(name + ".out")
	return string(output), answer == "done\n", errors.Join(err, readErr)
}

// follow runs a step, and says how it differs from the page.
func (s *shell) follow(step step, patience time.Duration) (printed string, err error) {
	for start := time.Now(); ; time.Sleep(100*time.Millisecond + time.Since(start)/20) {
		printed, succeeded, err := s.run(step.script, step.repeat, time.Now().Add(max(patience, time.Minute)))
		if err != nil || succeeded && fits(printed, step.output) {
			return printed, err
		}
		if step.repeat && time.Since(start) < patience {
			continue
		}
		if !succeeded {
			return printed, errors.New("it never succeeded")
		}
		return printed, fmt.Errorf("the page shows:\n%s", step.output)
	}
}

func TestShell(t *testing.T) {
	testkit.Program(t, "bash")
	s := startShell(t, os.Environ())
	for _, good := range []step{
		{script: "n=0; sleep 600 & cat; echo a; echo b >&2", output: "a\nb\n"},
		{script: "echo $((++n))", output: "2\n", repeat: true},
		{script: "((++n > 3))", repeat: true},
	} {
		if _, err := s.follow(good, time.Minute); err != nil {
			t.Errorf("%s: %v", good.script, err)
		}
	}
	for _, bad := range []step{{script: "echo a"}, {script: "false", repeat: true}, {script: "false; true"}} {
		if _, err := s.follow(bad, 0); err == nil {
			t.Errorf("%s passes", bad.script)
		}
	}
}
