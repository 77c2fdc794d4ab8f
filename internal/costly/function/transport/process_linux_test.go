package transport

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func wantDead(t *testing.T, pid string) {
	t.Helper()
	if pid == "" {
		t.Fatal("no process id")
	}
	for deadline := time.Now().Add(10 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if status, err := os.ReadFile("/proc/" + pid + "/stat"); err != nil || strings.Contains(string(status), ") Z ") {
			return
		}
	}
	t.Errorf("process %s lives on", pid)
}

func TestALateExtraLineShiftsNoAnswer(t *testing.T) {
	s, _ := asChild(t, 0, "function")
	s.wantEchoes("late", 3, 5)
	if stats := s.Stats(); stats.Retries != 0 {
		t.Errorf("calls paid for their forerunners: %+v", stats)
	}
}

func TestDescendantsDieWithTheChild(t *testing.T) {
	for _, mode := range []string{"crash", "nonsense"} {
		s, _ := asChild(t, 0, "function")
		grandchild := s.call(`["spawn"]`)
		s.wantFailure(fmt.Sprintf("[%q]", mode), "reply")
		wantDead(t, grandchild)
	}
}

func TestCloseKillsAChildThatStays(t *testing.T) {
	t.Parallel()
	s, _ := asChild(t, 0, "stubborn")
	child, grandchild := s.call(`["pid"]`), s.call(`["spawn"]`)
	s.close()
	wantDead(t, child)
	wantDead(t, grandchild)
	if _, err := s.Definition().Transport.Call(t.Context(), []byte(`{"args":[]}`)); err == nil {
		t.Error("a call succeeded after Close")
	}
}

func TestAChildDiesWithItsParent(t *testing.T) {
	parent := exec.CommandContext(t.Context(), os.Args[0], "as", "parent")
	output, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	var reply struct{ Result json.Number }
	if err == nil {
		err = json.NewDecoder(output).Decode(&reply)
	}
	if err == nil {
		err = parent.Process.Kill()
	}
	if err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()
	wantDead(t, reply.Result.String())
}
