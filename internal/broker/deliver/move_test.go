package deliver

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/testkit"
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
		testkit.Equal(t, len(letters[id]), 2)
	}
	for _, partitions := range []int{5, 1} {
		r.close()
		var backup bytes.Buffer
		testkit.Check(t, broker.BackupStopped(t.Context(), r.config, &backup))
		r.config.Storage.Dir, r.config.Partitions = t.TempDir(), partitions
		testkit.Check(t, broker.Restore(t.Context(), r.config, &backup))
		r.open()
		for id, want := range letters {
			testkit.Equal(t, r.reach(id, "idle 4 0 0 4").Letters, want)
			testkit.Equal(t, r.fates(id), "dead dead dead dead")
		}
	}
	mended.Store(true)
	for id := range letters {
		testkit.Equal(t, r.replay(id, Replay{Dead: true}).Notifications, 4)
		testkit.Equal(t, len(r.reach(id, "idle 4 4 0 0").Letters), 0)
	}
}
