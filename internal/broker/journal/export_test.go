package journal

import (
	"context"
	"io"
)

// StoreAsNewer writes what a later version might: a snapshot of a part, or else a message of its stream.
func (j *Journal) StoreAsNewer(ctx context.Context, part string, asSnapshot bool) error {
	data := []byte{Format + 1, 0, 0}
	if asSnapshot {
		_, err := j.put(ctx, Snapshot{Part: part, Step: 1 << 40}, func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
		return err
	}
	stream, err := j.Stream(ctx, part)
	if err == nil {
		_, err = stream.publish(ctx, data)
	}
	return err
}
