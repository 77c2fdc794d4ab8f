package broker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/output"
)

// A measure of latency goes back until it meets the first of these bounds.
const (
	latencyAge     = 3 * time.Second
	latencyRecords = 100
	latencyNotes   = 10_000
)

// Latency is how long the latest notifications took, from when the log made them due until they were stored.
type Latency struct {
	Notifications int
	// Slow is the time within which 99% were.
	Median, Slow time.Duration
}

// Latency is of all owners, for an admin. Like Busiest, it reads the partitions' newest output when asked.
func (s *Session) Latency(ctx context.Context) (Latency, error) {
	if err := s.may(Admin); err != nil {
		return Latency{}, err
	}
	return s.broker.latencySince(ctx, time.Now().Add(-latencyAge))
}

func (b *Broker) latencySince(ctx context.Context, oldest time.Time) (Latency, error) {
	var waits []time.Duration
	records := 0
	_, err := b.walkOutputBack(ctx, oldest, func(record *output.Record, stored time.Time) (more bool, err error) {
		damage := record.Sections(func(section output.Section) {
			if len(waits) < latencyNotes {
				err = cmp.Or(err, record.Notes(section.Offset, output.Place{}, func(note *output.Note) bool {
					// In a cluster the two times may be from different clocks.
					waits = append(waits, max(0, stored.Sub(note.Time)))
					return len(waits) < latencyNotes
				}))
			}
		})
		records++
		return len(waits) < latencyNotes && records < latencyRecords, cmp.Or(damage, err)
	})
	if err != nil || waits == nil {
		return Latency{}, err
	}
	slices.Sort(waits)
	return Latency{len(waits), waits[len(waits)/2], waits[len(waits)*99/100]}, nil
}
