//go:build unix

package guide

import (
	"flag"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/process"
)

var full = flag.Bool("full", false, "run the guides at the sizes that they name")

func TestGuides(t *testing.T) {
	paths, err := filepath.Glob("../../docs/guides/*.md")
	testkit.Check(t, err)
	if len(paths) == 0 {
		t.Fatal("there are no guides")
	}
	programs := t.TempDir()
	if binary := os.Getenv("HARK_TEST_BINARY"); binary != "" {
		binary, err = filepath.Abs(binary)
		testkit.Check(t, err)
		// A link to nothing would let PATH find another hark.
		_, err = exec.LookPath(binary)
		testkit.Check(t, err)
		testkit.Check(t, os.Symlink(binary, filepath.Join(programs, "hark")))
	} else {
		_, err = process.Build(programs)
		testkit.Check(t, err)
	}
	// Debian has servers outside most users' PATH.
	t.Setenv("PATH", programs+":"+os.Getenv("PATH")+":/usr/sbin")
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".md"), func(t *testing.T) { runPage(t, path) })
	}
}

func runPage(t *testing.T, path string) {
	text, err := os.ReadFile(path)
	testkit.Check(t, err)
	p, err := parse(string(text))
	testkit.Check(t, err)
	for _, program := range append(p.needs, "bash") {
		testkit.Program(t, program)
	}

	swaps, patience := freePorts(t, p.ports), time.Hour
	if !*full {
		maps.Copy(swaps, p.small)
		patience = 3 * time.Minute
	}
	address := "127.0.0.1:" + swaps["7070"]
	// The user's own settings could name another server.
	environment := slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "HARK_") })
	s := startShell(t, append(environment, "HARK_LISTEN="+address, "HARK_SERVER=http://"+address, "LC_ALL=C.UTF-8", "no_proxy=*"))
	for _, step := range p.steps {
		step.script, step.output = swap(step.script, swaps), swap(step.output, swaps)
		start := time.Now()
		printed, err := s.follow(step, patience)
		t.Logf("%s:%d, in %v:\n%sprinted:\n%s", filepath.Base(path), step.line, time.Since(start).Round(time.Millisecond), step.script, printed)
		if err != nil {
			showLogs(t, s.folder)
			t.Fatalf("%s:%d: %v", filepath.Base(path), step.line, err)
		}
	}
}

func freePorts(t *testing.T, ports []string) map[string]string {
	free := map[string]string{}
	for _, port := range ports {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Check(t, err)
		// All stay open to the end, so that they differ.
		defer func() { testkit.Check(t, listener.Close()) }()
		free[port] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	}
	return free
}

func showLogs(t *testing.T, folder string) {
	logs, err := filepath.Glob(filepath.Join(folder, "*.log"))
	testkit.Check(t, err)
	for _, log := range logs {
		text, err := os.ReadFile(log)
		testkit.Check(t, err)
		lines := slices.Collect(strings.Lines(string(text)))
		t.Logf("%s ends with:\n%s", filepath.Base(log), strings.Join(lines[max(0, len(lines)-20):], ""))
	}
}
