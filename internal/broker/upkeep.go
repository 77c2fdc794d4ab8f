package broker

import (
	"context"
	"errors"
	"io"
	"iter"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/table"
	"github.com/hark/hark/internal/nudge"
)

// upkeep is the state of snapshots, trimming and expiry.
type upkeep struct {
	needed nudge.Nudge
	// turn is full while snapshots are taken or trimmed, or a backup runs. It guards the rest.
	turn chan struct{}
	// The last round of snapshots was at this point and time, and had this size.
	point ledger.Point
	time  time.Time
	bytes uint64
	// behind says that some partition had not reached that point.
	behind  bool
	scratch table.Scratch
}

func (b *Broker) keepUp(ctx context.Context) error {
	ticker := time.NewTicker(b.config.UpkeepInterval)
	defer ticker.Stop()
	var swept time.Time
	for {
		select {
		case <-ticker.C:
		case <-b.upkeep.needed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		b.spill(b.catalog())
		if !b.member.HasLease() {
			continue
		}
		var err error
		if b.member.Holds(Leading) {
			err = b.removeExpired(ctx)
			// This goes through all channels.
			if time.Since(swept) > b.config.RetentionAge/16 {
				swept, err = time.Now(), errors.Join(err, b.removeAbandoned(ctx))
			}
			if b.journal.Shared() && b.ledger.NeedsLandmark(time.Now()) {
				err = errors.Join(err, b.ledger.Tick(ctx))
			}
		}
		select {
		case b.upkeep.turn <- struct{}{}:
			if !b.journal.IsStandingStill() && b.snapshotDue() {
				err = errors.Join(err, b.snapshot(ctx, nil))
			}
			if !b.journal.IsStandingStill() {
				err = errors.Join(err, b.trim(ctx))
			}
			<-b.upkeep.turn
		default:
		}
		if err != nil && ctx.Err() == nil {
			b.counters.upkeepFailures.Add(1)
			b.config.Logger.Warn("upkeep failed, and will be tried again", "error", err)
		}
		// Publishers that wait for room nudge all the time.
		select {
		case <-time.After(min(b.config.UpkeepInterval, 50*time.Millisecond)):
		case <-ctx.Done():
		}
	}
}

// spill leaves in memory only the engines' copies of the subscriptions, so that a node's memory follows its partitions.
func (b *Broker) spill(state *catalog.State) {
	if b.journal.RoomForEvents(0) != nil {
		return
	}
	if err := state.Spill(&b.upkeep.scratch, b.config.CatalogBytes); err != nil {
		b.config.Logger.Warn("the catalog stays in memory for now", "error", err)
	}
}

// takeTurn runs a job while no snapshot is taken or trimmed.
func (b *Broker) takeTurn(ctx context.Context, job func(context.Context) error) error {
	ctx, cancel := b.during(ctx)
	defer cancel()
	select {
	case b.upkeep.turn <- struct{}{}:
		defer func() { <-b.upkeep.turn }()
		return job(ctx)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (b *Broker) snapshotDue() bool {
	// Replaying a message takes about as long as replaying so many bytes of a large one.
	const messageBytes = 1 << 10
	u, now := &b.upkeep, b.ledger.View()
	if u.time.IsZero() {
		u.point, u.time = b.ledger.Loaded(), time.Now()
	}
	work := now.Bytes - u.point.Bytes + messageBytes*(now.Position-u.point.Position)
	return work >= max(b.config.SnapshotBytes, 2*u.bytes) || (work > 0 || u.behind) && time.Since(u.time) >= b.config.SnapshotInterval
}

// Snapshot stores all state now, which shortens the next start. The broker also does so by itself.
func (b *Broker) Snapshot(ctx context.Context) error {
	return b.takeTurn(ctx, func(ctx context.Context) error { return b.snapshot(ctx, nil) })
}

// snapshot stores the parts that are wanted, or with nil all, unless they have not moved.
func (b *Broker) snapshot(ctx context.Context, wanted map[string]bool) error {
	newest, err := b.journal.Snapshots(ctx)
	if err != nil {
		return err
	}
	point, total, behind := b.ledger.View().Point, uint64(0), false
	save := func(snapshot journal.Snapshot, write func(io.Writer) error) {
		if snapshot != newest[snapshot.Part] {
			size, failure := b.journal.Save(ctx, snapshot, write)
			if total, err = total+size, errors.Join(err, failure); failure == nil {
				b.counters.snapshots.Add(1)
			}
		}
	}
	if (wanted == nil || wanted[ledger.Part]) && b.member.Holds(Leading) {
		save(b.ledger.Snapshot())
	}
	for number, p := range b.partitions {
		if wanted != nil && !wanted[p.Name] || !b.member.Holds(number) {
			continue
		}
		if p.Step.Load() > newest[p.Name].Step {
			// A partition that is starting, or waits for a call or for the disk, must not hold up the others.
			patience, cancel := context.WithTimeout(ctx, 10*time.Second)
			cut, failure := p.Cut(patience)
			if cancel(); failure == nil {
				save(cut.Snapshot, cut.Write)
				newest[p.Name] = cut.Snapshot
			}
		}
		behind = behind || newest[p.Name].Step < point.Step
	}
	if err == nil && wanted == nil {
		b.upkeep.point, b.upkeep.time, b.upkeep.bytes, b.upkeep.behind = point, time.Now(), total, behind
	}
	return errors.Join(err, b.journal.Tidy(ctx))
}

func (b *Broker) removeExpired(ctx context.Context) error {
	now := time.Now()
	return removeAll(ctx, b, b.catalog().Expired(now), func(d *catalog.Draft, expired Subscription) error {
		if sub, _ := d.Subscription(expired.Owner, expired.ID); !sub.ExpiredAt(now) {
			return nil
		}
		return d.DeleteSubscription(expired.Owner, expired.ID)
	})
}

func (b *Broker) removeAbandoned(ctx context.Context) error {
	since := time.Now().Add(-b.config.RetentionAge)
	return removeAll(ctx, b, b.catalog().Abandoned(since), func(d *catalog.Draft, abandoned Channel) error {
		if channel, found := d.Channel(abandoned.Owner, abandoned.ID); !found || !channel.AbandonedSince(since) {
			return nil
		}
		return d.DeleteChannel(abandoned.Owner, abandoned.ID)
	})
}

// removeAll drafts the removal of items in lots, so that users' changes get their turns.
func removeAll[T any](ctx context.Context, b *Broker, items iter.Seq[T], remove func(*catalog.Draft, T) error) error {
	const lotSize = 10_000
	var lot []T
	store := func() error {
		full := lot
		if lot = nil; full == nil {
			return nil
		}
		return b.ledger.Change(ctx, func(d *catalog.Draft) (err error) {
			for _, item := range full {
				err = errors.Join(err, remove(d, item))
			}
			return err
		})
	}
	for item := range items {
		if lot = append(lot, item); len(lot) == lotSize {
			if err := store(); err != nil {
				return err
			}
		}
	}
	return store()
}
