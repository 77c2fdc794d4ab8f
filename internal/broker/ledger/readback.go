package ledger

import (
	"context"
	"time"
)

// awaitRead returns once the view has a position that is stored. A large change may take long to
// apply, so the wait has no limit but that NATS answers: else all requests would hang behind it.
func (l *Ledger) awaitRead(ctx context.Context, position uint64) error {
	for l.journal.Shared() && l.reached.Load() < position && ctx.Err() == nil {
		patience, cancel := context.WithTimeout(ctx, time.Second)
		late := l.reached.Wait(patience, position) != nil
		if cancel(); late {
			if _, err := l.stream.Extent(ctx); err != nil && l.reached.Load() < position {
				return err
			}
		}
	}
	return l.reached.Wait(ctx, position)
}
