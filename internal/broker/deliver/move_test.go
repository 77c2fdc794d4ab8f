package deliver

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/hark/hark/internal/broker"
)

func TestDeadLettersMoveToOtherPartitions(t *testing.T) {
	t.Parallel()
	r := newRig(t, broker.Config{Partitions: 2}, Options{})
	var mended atomic.Bool
	r.send = func(context.Context, *Batch) error {
		if mended.Load() {
			return nil
		}
		return errForGood
	}
	letters := make(map[string][]Letter)
	for i := range 6 {
		id := fmt.Sprint("c", i)
		r.channel(id, hook)
		r.queue(id, 4)
		letters[id] = r.reach(id, "idle 4 0 0 4").Letters
		equal(t, len(letters[id]), 2)
	}
	for _, partitions := range []int{5, 1} {
		r.close()
		var backup bytes.Buffer
		check(t, broker.BackupStopped(t.Context(), r.config, &backup))
		r.config.Storage.Dir, r.config.Partitions = t.TempDir(), partitions
		check(t, broker.Restore(t.Context(), r.config, &backup))
		r.open()
		for id, want := range letters {
			equal(t, r.reach(id, "idle 4 0 0 4").Letters, want)
			equal(t, r.fates(id), "dead dead dead dead")
		}
	}
	mended.Store(true)
	for id := range letters {
		equal(t, r.replay(id, Replay{Dead: true}).Notifications, 4)
		equal(t, len(r.reach(id, "idle 4 4 0 0").Letters), 0)
	}
}
