package crash

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

// A disk is a small tmpfs with a server on it.
type disk struct {
	*site
	// ballast is a folder for what other programs would store.
	ballast string
	// events are those acknowledged, and refused is the request that must be sent again.
	events  []string
	refused *request
}

// onSmallDisk runs the test again in namespaces of its own, where it may mount.
func onSmallDisk(t *testing.T, test func(*disk)) {
	t.Parallel()
	if !inNamespaces(t, syscall.CLONE_NEWNS) {
		return
	}
	folder := t.TempDir()
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, "size=96m,nr_inodes=500"); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { testkit.Check(t, syscall.Unmount(folder, syscall.MNT_DETACH)) })
	d := &disk{site: newSite(t, "--snapshot-size", "1MiB", "--upkeep-interval", "50ms"), ballast: filepath.Join(folder, "ballast")}
	d.data = filepath.Join(folder, "data")
	d.start()
	d.do(putting("all", subscription{Query: "n >= 0"}), nil)
	for range 5 {
		d.publishOne()
	}
	test(d)
	d.checkFeed()
	d.kill()
	d.start()
	d.checkFeed()
}

// fill stores files of a size until no more fit.
func (d *disk) fill(size int) {
	err := os.MkdirAll(d.ballast, 0o700)
	for content := make([]byte, size); err == nil; {
		err = os.WriteFile(filepath.Join(d.ballast, fmt.Sprint(time.Now().UnixNano())), content, 0o600)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

// publishOne reports whether an event was accepted. Any refusal must be 503 with Retry-After.
func (d *disk) publishOne() bool {
	d.t.Helper()
	if d.refused == nil {
		d.refused = new(publishing("a", fmt.Sprint(len(d.events)), fmt.Sprintf(`{"n":%d,"pad":"%s"}`, len(d.events), strings.Repeat("p", 100<<10))))
	}
	a := testkit.Must(d.try(d.t.Context(), *d.refused))(d.t)
	if a.status == http.StatusServiceUnavailable && a.header.Get("Retry-After") != "" {
		return false
	}
	testkit.Check(d.t, a.decode(nil))
	d.events, d.refused = append(d.events, d.refused.body), nil
	return true
}

func (d *disk) makeRoom() {
	d.t.Helper()
	testkit.Check(d.t, os.RemoveAll(d.ballast))
	for range 3 {
		eventually(d.t, "events to be taken again", d.publishOne)
	}
}

func (d *disk) checkFeed() {
	d.t.Helper()
	eventually(d.t, "matching", d.isSettled)
	var got []string
	for _, n := range d.feed("all") {
		got = append(got, string(n.Event))
	}
	sameLines(d.t, "the feed", got, d.events)
}

func TestADiskThatEventsFill(t *testing.T) {
	onSmallDisk(t, func(d *disk) {
		testkit.Check(t, os.WriteFile(d.ballast, make([]byte, 70<<20), 0o600))
		eventually(t, "a refusal", func() bool { return !d.publishOne() })
		d.checkFeed()
		d.kill()
		d.start()
		d.checkFeed()
		d.makeRoom()
	})
}

func TestADiskThatAnotherProgramFills(t *testing.T) {
	onSmallDisk(t, func(d *disk) {
		eventually(t, "matching", d.isSettled)
		d.fill(1 << 20)
		if d.publishOne() {
			t.Error("an event was taken")
		}
		d.checkFeed()
		d.makeRoom()
	})
}

func TestAStartOnADiskWithoutAFreeByte(t *testing.T) {
	onSmallDisk(t, func(d *disk) {
		d.kill()
		d.fill(1 << 20)
		d.launch()
		eventually(t, "a complaint", func() bool { return strings.Contains(d.server.Complaints(), "the disk is full") })
		testkit.Check(t, os.RemoveAll(d.ballast))
		d.await()
		d.makeRoom()
	})
}

// With bytes free but no inode, the server cannot see the failure coming.
func TestAWriteThatFails(t *testing.T) {
	onSmallDisk(t, func(d *disk) {
		eventually(t, "a refusal", func() bool {
			d.fill(0)
			return !d.publishOne()
		})
		eventually(t, "a failed write", func() bool { return strings.Contains(d.server.Complaints(), "no space left on device") })
		time.Sleep(2 * time.Second) // Attempts to recover must do no harm while they cannot succeed.
		d.makeRoom()
	})
}
