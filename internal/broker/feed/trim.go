package feed

import (
	"bytes"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Trim removes a partition's output before a position, at which a record starts
// and which is indexed. One goroutine at a time may trim or sweep.
func (x *Index) Trim(ctx context.Context, number int, first uint64) error {
	// Were the entries lost in a crash, nothing could tell which feeds have a gap.
	// There may be two buffers.
	for range 2 {
		if x.partitions[number].durable.Load()+1 < first {
			if err := x.persist(ctx, number); err != nil {
				return err
			}
		}
	}
	x.partitions[number].first.Raise(first)
	return x.options.Streams[number].Trim(ctx, first)
}

// KeepAhead puts on disk the entries of the older half of each partition's output. Another node trims without
// asking, and entries that a crash lost after that would leave every quiet feed with a gap that cannot be ruled out.
func (x *Index) KeepAhead(ctx context.Context) error {
	for number := range x.partitions {
		p := &x.partitions[number]
		if first := p.first.Load(); 2*p.durable.Load() < max(first, 1)-1+p.indexed.Load() {
			if err := x.persist(ctx, number); err != nil {
				return err
			}
		}
	}
	return nil
}

// Sweep drops the entries of trimmed output, once they are a good part of some
// partition's. Each feed keeps its last block of them, to tell a reader that is behind of the gap.
func (x *Index) Sweep(ctx context.Context) (err error) {
	firsts, due := make([]uint64, len(x.partitions)), false
	for i := range x.partitions {
		p := &x.partitions[i]
		firsts[i] = p.first.Load()
		due = due || firsts[i] > max(p.swept, 1) && 4*(firsts[i]-p.swept) > p.indexed.Load()+1-firsts[i]
	}
	if !due {
		return nil
	}
	entries, err := x.db.NewIterWithContext(ctx, &pebble.IterOptions{LowerBound: []byte{blockKeys}, UpperBound: []byte{blockKeys + 1}})
	if err != nil {
		return err
	}
	batch := x.db.NewBatch()
	defer func() { err = errors.Join(err, entries.Close(), batch.Close()) }()
	const feedKeyBytes, batchBytes = 9, 1 << 20
	var trimmed []byte
	for more := entries.First(); more && ctx.Err() == nil; {
		var e entry
		for e = range entriesOf(entries.Key(), entries.Value()) {
			continue // The last one decides.
		}
		if e.position >= firsts[x.options.PartitionOf(e.feed)] {
			more = entries.SeekGE(blockKey(nil, e.feed+1, 0))
			continue
		}
		if bytes.HasPrefix(trimmed, entries.Key()[:feedKeyBytes]) {
			if err := batch.Delete(trimmed, nil); err != nil {
				return err
			}
		}
		if batch.Len() > batchBytes {
			if err := batch.Commit(pebble.NoSync); err != nil {
				return err
			}
			batch.Reset()
		}
		trimmed, more = append(trimmed[:0], entries.Key()...), entries.Next()
	}
	for i, first := range firsts {
		x.partitions[i].swept = first
	}
	return batch.Commit(pebble.NoSync)
}
