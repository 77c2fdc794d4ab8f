//go:build unix

package remote_test

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/hark/hark/remote"
)

func TestCloseStopsChildren(t *testing.T) {
	t.Parallel()
	transport, err := remote.Exec(os.Args[0], "serve")
	engine := engineWith(t, transport, err, time.Minute)
	first, pid := publish(t, engine, "pid"), 0
	if _, err := fmt.Sscanf(first, `asks{"reply":%d}`, &pid); err != nil || publish(t, engine, "pid") != first {
		t.Fatalf("got %s, and then another child or none", first)
	}
	// A function that has been replaced still has its child.
	if transport, err = remote.Exec(os.Args[0], "serve"); err == nil {
		err = engine.SetRemoteFunction("ask", transport)
	}
	var second int
	if _, scanErr := fmt.Sscanf(publish(t, engine, "pid"), `asks{"reply":%d}`, &second); errors.Join(err, scanErr, engine.Close()) != nil || second == pid {
		t.Fatalf("got %v, %v and the child %d", err, scanErr, second)
	}
	for _, child := range []int{pid, second} {
		if err := syscall.Kill(child, 0); !errors.Is(err, syscall.ESRCH) {
			t.Errorf("looking for the child %d gave %v", child, err)
		}
	}
}
