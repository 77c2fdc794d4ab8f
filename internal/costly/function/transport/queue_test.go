package transport

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hark/hark/internal/costly/function"
)

// startAll has 32 callers each start a child, which takes a time that depends on
// how many are starting. It returns the whole time, and how many came to nothing.
func startAll(t *testing.T, timeout time.Duration, startUp func(atOnce int) time.Duration) (took time.Duration, failed int) {
	synctest.Test(t, func(t *testing.T) {
		q, began := &queue{ramp: newRamp(2)}, time.Now()
		var callers sync.WaitGroup
		failures := make(chan error, 32)
		for range cap(failures) {
			callers.Go(func() {
				if _, err := q.await(t.Context(), false, timeout); err != nil {
					failures <- err
					return
				}
				time.Sleep(time.Nanosecond) // For the rest of the round to begin.
				q.mutex.Lock()
				needed := startUp(q.starting)
				q.mutex.Unlock()
				if time.Sleep(min(needed, timeout)); needed < timeout {
					q.started(needed, timeout)
				} else {
					q.failedToStart()
					failures <- function.TimeoutError(timeout)
				}
			})
		}
		callers.Wait()
		took, failed = time.Since(began).Round(time.Millisecond), len(failures)
		for range failed {
			if err := <-failures; !errors.Is(err, function.TimeoutError(timeout)) {
				t.Error(err)
			}
		}
		if q.starting != 0 || len(q.waiting) != 0 {
			t.Errorf("%d are left starting, and %d waiting", q.starting, len(q.waiting))
		}
	})
	return took, failed
}

func TestRamp(t *testing.T) {
	idle := func(d time.Duration) func(int) time.Duration { return func(int) time.Duration { return d } }
	busy := func(d time.Duration) func(int) time.Duration {
		return func(atOnce int) time.Duration { return d * time.Duration(max(atOnce, 2)) / 2 }
	}
	for name, test := range map[string]struct {
		startUp func(int) time.Duration
		longest time.Duration
		failed  int
	}{
		"idle":                 {idle(4 * time.Second), 20 * time.Second, 0},
		"idle and barely done": {idle(9 * time.Second), 144 * time.Second, 0},
		"busy":                 {busy(4 * time.Second), 72 * time.Second, 0},
		"busy and barely done": {busy(9 * time.Second), 144 * time.Second, 0},
		"hung":                 {idle(time.Hour), 20 * time.Second, 32},
	} {
		if took, failed := startAll(t, 10*time.Second, test.startUp); took > test.longest || failed != test.failed {
			t.Errorf("%s: took %v, and %d failed", name, took, failed)
		}
	}
}
