package api

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
)

func TestAFullDiskSaysWhenToTryAgain(t *testing.T) {
	dir := t.TempDir()
	var disk unix.Statfs_t
	testkit.Check(t, unix.Statfs(dir, &disk))
	// With twice the free space in reserve the broker starts, but takes no events.
	r := newRig(t, broker.Config{Storage: broker.Storage{Dir: dir, ReserveBytes: 2 * disk.Bavail * uint64(disk.Bsize)}}, Options{})
	testkit.Equal(t, r.do(503, events, `{}`).is(`…"code":"full"…`).header.Get("Retry-After"), "10")
	r.do(503, "GET /readyz", "")
	r.do(200, "GET /healthz", "")
}
