package feed

import (
	"context"

	"github.com/hark/hark/internal/broker/output"
)

// Next returns the first record of a partition's output that closes at a position
// from from to last, and that position. It is nil if there is none.
func (x *Index) Next(ctx context.Context, partition int, from, last uint64) (*output.Record, uint64, error) {
	if record := x.records.get(recordKey{partition, from}); record != nil {
		return record, from, nil
	}
	stored, err := x.options.Streams[partition].Next(ctx, from, last)
	if err != nil || stored.Position == 0 {
		return nil, 0, err
	}
	record, err := output.Decode(stored.Data)
	return record, stored.Position, err
}
