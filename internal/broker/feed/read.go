package feed

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
)

// Read visits the notes of a feed after a place, in order, while visit returns
// true. The note is reused, and its event's Data must not be changed.
//
// It returns the place to go on from. Gap says that retention has removed notes
// right after the given place, or that the index cannot rule that out.
func (x *Index) Read(ctx context.Context, feed catalog.Feed, after output.Place, visit func(*output.Note) bool) (next output.Place, gap bool, err error) {
	t, recent, all := x.waiters.recent(feed, after)
	if all {
		return x.readEntries(ctx, feed, slices.Values(recent), after, visit)
	}
	// The buffers come first, as entries only move from there to the database.
	buffered, all := x.partitions[x.options.PartitionOf(feed)].buffered(feed, after)
	if all {
		return x.readEntries(ctx, feed, slices.Values(buffered), after, visit)
	}
	entries, err := x.db.NewIterWithContext(ctx, &pebble.IterOptions{LowerBound: blockKey(nil, feed, after.Step), UpperBound: blockKey(nil, feed+1, 0)})
	if err != nil {
		return after, false, err
	}
	defer func() { err = errors.Join(err, entries.Close()) }()
	ended := false
	next, gap, err = x.readEntries(ctx, feed, func(yield func(entry) bool) {
		for more := entries.First(); more; more = entries.Next() {
			for e := range entriesOf(entries.Key(), entries.Value()) {
				if !yield(e) {
					return
				}
			}
		}
		ended = entries.Error() == nil && !slices.ContainsFunc(buffered, func(e entry) bool { return !yield(e) })
	}, after, visit)
	if ended && t != nil {
		x.waiters.complete(t, next)
	}
	return next, gap, err
}

func (x *Index) readEntries(ctx context.Context, feed catalog.Feed, entries iter.Seq[entry], after output.Place, visit func(*output.Note) bool) (_ output.Place, gap bool, _ error) {
	number := x.options.PartitionOf(feed)
	if blind := x.partitions[number].blind.Load(); blind > 0 && after.Before(output.EndOf(blind)) {
		after, gap = output.EndOf(blind), true
	}
	visited, wanted := false, true
	for e := range entries {
		if !after.Before(e.last) {
			continue
		}
		record, err := x.record(ctx, recordKey{number, e.position})
		if errors.Is(err, refusal.ErrGone) {
			if visited {
				break // The next read starts at this gap, and tells of it.
			}
			after, gap = e.last, true
			continue
		}
		if err == nil {
			err = record.Notes(e.offset, after, func(note *output.Note) bool {
				after, visited, wanted = note.Place, true, visit(note)
				return wanted
			})
		}
		if err != nil || !wanted {
			return after, gap, err
		}
	}
	return after, gap, nil
}

func (x *Index) record(ctx context.Context, key recordKey) (*output.Record, error) {
	if key.position < x.partitions[key.partition].first.Load() {
		return nil, refusal.ErrGone
	}
	if record := x.records.get(key); record != nil {
		return record, nil
	}
	stored, err := x.options.Streams[key.partition].Next(ctx, key.position, key.position)
	if err != nil {
		return nil, err
	}
	record, err := output.Decode(stored.Data)
	if err == nil {
		x.records.put(key, record)
	}
	return record, err
}
