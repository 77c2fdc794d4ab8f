package journal

import (
	"cmp"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/hark/hark/internal/broker/refusal"
)

// RoomForEvents returns refusal.ErrFull if storing so many bytes would eat into the reserve.
func (j *Journal) RoomForEvents(bytes int) error { return j.room(bytes, 1) }

// RoomForUpkeep is RoomForEvents for all other writes, which may use most of
// the reserve. A write that fails stops all others until JetStream has been restarted.
func (j *Journal) RoomForUpkeep(bytes int) error { return j.room(bytes, 4) }

func (j *Journal) room(bytes int, divisor uint64) error {
	if failure := j.reviver.failure.Load(); failure != nil {
		return *failure
	}
	usage, err := j.readDisk(bytes)
	if err != nil {
		return unavailable(err)
	}
	needed := j.reserve(usage)/divisor + uint64(bytes)
	if usage.AvailBytes < needed {
		return refusal.New(refusal.ErrFull, "the disk is full: %d MiB are free, and %d are needed", usage.AvailBytes>>20, needed>>20+1)
	}
	return nil
}

func (j *Journal) reserve(usage vfs.DiskUsage) uint64 {
	return cmp.Or(j.options.ReserveBytes, min(256<<20, usage.TotalBytes/10))
}

type diskReading struct {
	usage vfs.DiskUsage
	at    time.Time
}

// readDisk spares most writes a system call: a reading serves for a moment if it leaves more room than a moment can fill.
func (j *Journal) readDisk(bytes int) (vfs.DiskUsage, error) {
	const moment, ampleBytes = 20 * time.Millisecond, 1 << 30
	if last := j.disk.Load(); last != nil && time.Since(last.at) < moment && last.usage.AvailBytes > j.reserve(last.usage)+uint64(bytes)+ampleBytes {
		return last.usage, nil
	}
	usage, err := vfs.Default.GetDiskUsage(j.options.Dir)
	if err == nil {
		j.disk.Store(&diskReading{usage, time.Now()})
	}
	return usage, err
}
