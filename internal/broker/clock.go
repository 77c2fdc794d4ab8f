package broker

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/nudge"
)

const (
	// tickSpacing bounds what ticks add to the log, and is how late a delivery may be on a quiet stream.
	tickSpacing = 10 * time.Millisecond
	// longestSleep bounds the harm of a wall clock that jumps.
	longestSleep = time.Minute
)

// A clock says when to add a tick to the log. Matchers know the time only from there.
type clock struct {
	changed nudge.Nudge
	// demanded is set by a watch that has something due.
	demanded atomic.Bool
}

func (b *Broker) keepTime(ctx context.Context) error {
	timer := time.NewTimer(longestSleep)
	defer timer.Stop()
	for ctx.Err() == nil {
		sleep, woken := longestSleep, b.clock.changed
		for _, p := range b.partitions {
			// Where the log has passed the time already, the partition is only behind.
			if due, found := p.Due(); found && due.After(b.ledger.View().Clock) {
				sleep = min(sleep, time.Until(due))
			}
		}
		if b.clock.demanded.Swap(false) || sleep <= 0 {
			sleep, woken = tickSpacing, nil
			if err := b.ledger.Tick(ctx); err == nil {
				b.counters.ticks.Add(1)
			} else if sleep = time.Second; ctx.Err() == nil {
				b.config.Logger.Warn("the clock cannot be moved", "error", err)
			}
		}
		timer.Reset(sleep)
		select {
		case <-timer.C:
		case <-woken:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}
