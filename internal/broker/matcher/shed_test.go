package matcher

import (
	"runtime"
	"testing"
	"time"
	"weak"

	"github.com/hark/hark/internal/notice"
)

func TestACutLetsGoOfTheBuffersOfABurst(t *testing.T) {
	r := newRig(t)
	burst := make([]notice.Notification, 100_000)
	kept := weak.Make(&burst[0])
	r.machine.notes = burst
	r.tick(dawn.Add(time.Second))
	r.check((&run{Partition: new(Partition), machine: r.machine}).cut(make(chan Cut, 1)))
	if runtime.GC(); kept.Value() != nil {
		t.Error("the notes are still in memory")
	}
}
