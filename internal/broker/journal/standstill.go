package journal

import (
	"context"
	"time"
)

const (
	standstillTopic = "backup"
	// A backup says so often that it is under way, and each time counts for standstillLife.
	standstillInterval = time.Second
	standstillLife     = 5 * time.Second
)

// IsStandingStill reports whether a backup, on any node, has asked that nothing be trimmed or replaced.
func (j *Journal) IsStandingStill() bool {
	heard := j.standstill.Load()
	return heard != nil && time.Since(*heard) < standstillLife
}

func (j *Journal) hearStandstill([]byte) { j.standstill.Store(new(time.Now())) }

// askStandstill asks until ctx is done. It is only a request: a backup that is overtaken all the same fails.
func (j *Journal) askStandstill(ctx context.Context) {
	for ticks := time.Tick(standstillInterval); ctx.Err() == nil; {
		j.Announce(standstillTopic, nil)
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}
