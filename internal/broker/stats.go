package broker

import (
	"sync/atomic"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/matcher"
)

type counters struct {
	accepted, repeated, busy, full          atomic.Uint64
	ticks, snapshots, trims, upkeepFailures atomic.Uint64
}

// Stats are a broker's gauges, and its counters since Open.
type Stats struct {
	catalog.Counts
	// The log has the events later than TrimmedSeq, up to LastSeq, in about LogBytes.
	TrimmedSeq, LastSeq, LogBytes uint64
	IdempotencyKeys               int
	// WaitingReaders are at the ends of their feeds.
	WaitingReaders, Watches int

	// EventsAccepted counts those that Publish acknowledged, without repeats.
	EventsAccepted uint64
	// These count calls of Publish: with a key already used, with ErrBusy, and with ErrFull.
	RequestsRepeated, RequestsBusy, RequestsFull uint64
	// Notifications is the sum of the partitions'.
	Notifications                           uint64
	Ticks, Snapshots, Trims, UpkeepFailures uint64

	Partitions []PartitionStats
}

// PartitionStats are one partition's. It is LastSeq - Seq events behind.
type PartitionStats struct {
	matcher.Stats
	// Held says that this node runs it.
	Held bool
	// LagBytes is the log that it has yet to match, and Unindexed its output records that cannot be read yet.
	LagBytes, Unindexed uint64
}

// Stats returns the counts so far. It reads nothing from storage.
func (b *Broker) Stats() Stats {
	var stats Stats
	for number, p := range b.partitions {
		matched, indexed := p.Bytes.Load(), b.feeds.Indexed(number).Load()
		own := PartitionStats{p.Stats(), b.member.Holds(number), max(b.ledger.View().Bytes, matched) - matched, p.Stream.Last() - indexed}
		stats.Partitions, stats.Notifications = append(stats.Partitions, own), stats.Notifications+own.Notifications
	}
	start, view, c := b.ledger.Start(), b.ledger.View(), &b.counters
	stats.Counts, stats.TrimmedSeq, stats.LastSeq, stats.LogBytes = view.Catalog.Counts, start.Seq, view.Seq, view.Bytes-start.Bytes
	stats.IdempotencyKeys, stats.WaitingReaders, stats.Watches = b.ledger.Keys(), b.feeds.Listeners(), len(b.watches)
	stats.EventsAccepted, stats.RequestsRepeated, stats.RequestsBusy, stats.RequestsFull = c.accepted.Load(), c.repeated.Load(), c.busy.Load(), c.full.Load()
	stats.Ticks, stats.Snapshots, stats.Trims, stats.UpkeepFailures = c.ticks.Load(), c.snapshots.Load(), c.trims.Load(), c.upkeepFailures.Load()
	return stats
}
