package broker

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
)

// trim removes what is too old or too much, but nothing that a start from the newest snapshots would need.
func (b *Broker) trim(ctx context.Context) error {
	if _, err := b.ledger.Extent(ctx); err != nil {
		return err
	}
	oldest := time.Now().Add(-b.config.RetentionAge)
	logCut := b.logCut(oldest)
	outputCuts, err := b.outputCuts(ctx, oldest)
	if err == nil && b.journal.Shared() {
		err = b.feeds.KeepAhead(ctx)
	}
	if err != nil {
		return err
	}
	if logCut.Position <= b.ledger.Start().Position && slices.Max(outputCuts) == 0 {
		return b.feeds.Sweep(ctx) // Another node may have trimmed.
	}
	snapshots, failure := b.snapshotsPast(ctx, logCut, outputCuts)
	if snapshots == nil {
		return failure
	}

	covered := snapshots[ledger.Part]
	for _, p := range b.partitions {
		covered.Step = min(covered.Step, snapshots[p.Name].Step)
	}
	logCut, _ = b.ledger.Landmarks(func(p ledger.Point) bool {
		return p.Position <= min(logCut.Position, covered.Output) && p.Step <= covered.Step
	})
	if logCut.Position > b.ledger.Start().Position && b.member.Holds(Leading) {
		b.counters.trims.Add(1)
		err = b.ledger.Trim(ctx, logCut)
	}
	for number, cut := range outputCuts {
		if cut > 0 && b.member.Holds(number) {
			err = errors.Join(err, b.trimOutput(ctx, number, cut, snapshots[b.partitions[number].Name].Output))
		}
	}
	return errors.Join(failure, err, b.feeds.Sweep(ctx))
}

// logCut returns the landmark up to which the log should go.
func (b *Broker) logCut(oldest time.Time) ledger.Point {
	end := b.ledger.View().Bytes
	byAge, _ := b.ledger.Landmarks(func(p ledger.Point) bool { return p.Clock.Before(oldest) })
	_, bySize := b.ledger.Landmarks(func(p ledger.Point) bool { return p.Bytes+b.config.RetentionBytes/2 < end })
	if byAge.Position > bySize.Position {
		return byAge
	}
	return bySize
}

// outputCuts returns for each partition the position up to which its output should go, or 0.
func (b *Broker) outputCuts(ctx context.Context, oldest time.Time) (cuts []uint64, err error) {
	extents, sizes := make([]journal.Extent, len(b.partitions)), make([]uint64, len(b.partitions))
	for number := range extents {
		if extents[number], err = b.feeds.Extent(ctx, number); err != nil {
			return nil, err
		}
		sizes[number] = extents[number].Bytes
	}
	share := fairShare(sizes, b.config.RetentionBytes/2)
	cuts = make([]uint64, len(extents))
	for number, extent := range extents {
		if !b.member.Holds(number) {
			continue
		}
		young, err := b.partitions[number].Stream.Search(ctx, extent, func(r journal.Record) bool { return !r.Time.Before(oldest) })
		if err != nil {
			return nil, err
		}
		first := young.First
		if young.Position == 0 {
			first = extent.Last + 1
		}
		if extent.Bytes > share {
			// Records differ in size, so this takes half of what it seems to need, and the next round sees more.
			excess := float64(extent.Bytes-share) / float64(extent.Bytes)
			if extent.Bytes < 2*share {
				excess /= 2
			}
			first = max(first, extent.First+uint64(math.Ceil(excess*float64(extent.Last-extent.First))))
		}
		if first > extent.First {
			cuts[number] = first - 1
		}
	}
	return cuts, nil
}

// fairShare returns the size to which the largest must shrink for all to fit, so that a busy partition does not cost a quiet one its history.
func fairShare(sizes []uint64, room uint64) uint64 {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / uint64(len(sizes)-i); size > share {
			return share
		}
		room -= size
	}
	return math.MaxUint64
}

// snapshotsPast takes new snapshots of the parts whose last is in the way of a cut. It returns the newest even if that fails.
func (b *Broker) snapshotsPast(ctx context.Context, logCut ledger.Point, outputCuts []uint64) (map[string]journal.Snapshot, error) {
	snapshots, err := b.journal.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	wanted := make(map[string]bool)
	if snapshots[ledger.Part].Output < logCut.Position && b.member.Holds(Leading) {
		wanted[ledger.Part] = true
	}
	for number, p := range b.partitions {
		if last := snapshots[p.Name]; b.member.Holds(number) && p.Step.Load() > last.Step && (last.Step < logCut.Step || last.Output < outputCuts[number]) {
			wanted[p.Name] = true
		}
	}
	if len(wanted) == 0 {
		return snapshots, nil
	}
	failure := b.snapshot(ctx, wanted)
	if snapshots, err = b.journal.Snapshots(ctx); err != nil {
		return nil, err
	}
	return snapshots, failure
}

// trimOutput removes a partition's records up to a cut, as far as its snapshot covers them and they are indexed.
func (b *Broker) trimOutput(ctx context.Context, number int, cut, covered uint64) error {
	first := covered + 1
	if cut = min(cut, b.feeds.Indexed(number).Load()); cut < covered {
		// A record must not lose its first pieces.
		next, err := b.partitions[number].Stream.Next(ctx, cut+1, covered)
		if err != nil {
			return err
		}
		first = next.First
	}
	b.counters.trims.Add(1)
	return b.feeds.Trim(ctx, number, first)
}
