package server

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// garbageBytes is the room that the heap gets between collections, within the bounds of gcPercent.
const garbageBytes = 192 << 20

// gcPercent spares a small heap frequent collections, and keeps a large one from doubling, as Go would let it.
func gcPercent(liveBytes uint64) int {
	const least, most, step = 20, 200, 5
	return int(min(max(garbageBytes*100/max(liveBytes, 1), least), most)) / step * step
}

// PaceCollector keeps the process's garbage in check until ctx is done, unless GOGC or GOMEMLIMIT is set.
func PaceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	ticker := time.NewTicker(100 * time.Millisecond)
	defer ticker.Stop()
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for current := 0; ; {
		metrics.Read(live)
		if wanted := gcPercent(live[0].Value.Uint64()); wanted != current {
			debug.SetGCPercent(wanted)
			current = wanted
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
