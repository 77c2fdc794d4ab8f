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
	var quiet quietness
	for current := 0; ; {
		quiet.look()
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

// quietness gives the garbage of a burst back to the system once that is over, which Go would take many minutes to do.
type quietness struct {
	// since is when the process last allocated much. The others are its total allocations then, and at the last release.
	since               time.Time
	allocated, released uint64
}

func (q *quietness) look() {
	const quietTime, quietBytes = 5 * time.Second, 4 << 20
	total := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(total)
	switch now := total[0].Value.Uint64(); {
	case now-q.allocated > quietBytes:
		q.since, q.allocated = time.Now(), now
	case time.Since(q.since) > quietTime && now-q.released > garbageBytes/2:
		debug.FreeOSMemory()
		q.released = now
	}
}
