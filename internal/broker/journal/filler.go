package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// These bound what a Filler has under way.
const fillMessages, fillBytes = 512, 8 << 20

// A Filler writes a new stream that nobody else uses. It has many messages under way, so that a cluster can sync them together.
type Filler struct {
	stream *Stream
	// last is the position of the last message that was sent.
	last         uint64
	begun        bool
	pending      []jetstream.PubAckFuture
	pendingBytes int
}

// Fill makes a stream that starts at a position.
func (j *Journal) Fill(ctx context.Context, name string, first uint64) (*Filler, error) {
	stream, err := j.stream(ctx, name, first)
	return &Filler{stream: stream, last: max(first, 1) - 1}, err
}

// Append adds a record with the time at which it was first stored, and returns its position.
func (f *Filler) Append(ctx context.Context, stored time.Time, record []byte) (uint64, error) {
	return f.stream.inPieces(record, func(message []byte) (uint64, error) {
		err := f.send(ctx, stored, message)
		return f.last, err
	})
}

func (f *Filler) send(ctx context.Context, stored time.Time, data []byte) error {
	j := f.stream.journal
	message := nats.NewMsg(f.stream.subject)
	message.Header.Set(timeHeader, strconv.FormatInt(stored.UnixNano(), 10))
	message.Data = append(message.Data, data...)
	// A message that is sent again would overtake others, so only the first may be, and it goes alone.
	retries := 0
	if !f.begun {
		retries = newStreamRetries
	}
	future, err := j.jetStream.PublishMsgAsync(message, jetstream.WithRetryAttempts(retries))
	if errors.Is(err, nats.ErrMaxPayload) {
		return fmt.Errorf("the backup has a message of %d KiB, and the server's max_payload is %d KiB; raise that to 1MB", len(data)>>10, j.connection.MaxPayload()>>10)
	} else if err != nil {
		return unavailable(err)
	}
	f.last, f.pending, f.pendingBytes = f.last+1, append(f.pending, future), f.pendingBytes+len(data)
	for err == nil && (!f.begun || len(f.pending) > fillMessages || f.pendingBytes > fillBytes) {
		f.begun, err = true, f.awaitOldest(ctx)
	}
	return err
}

func (f *Filler) awaitOldest(ctx context.Context) error {
	ctx, cancel := f.stream.journal.exchange(ctx, embeddedTimeout)
	defer cancel()
	oldest, position := f.pending[0], f.last+1-uint64(len(f.pending))
	f.pending[0] = nil
	f.pending, f.pendingBytes = f.pending[1:], f.pendingBytes-len(oldest.Msg().Data)
	select {
	case ack := <-oldest.Ok():
		if ack.Sequence != position {
			return fmt.Errorf("%s stored message %d as %d; is a node running?", ack.Stream, position, ack.Sequence)
		}
		return nil
	case err := <-oldest.Err():
		return unavailable(err)
	case <-ctx.Done():
		return unavailable(context.Cause(ctx))
	}
}

// Finish returns once all is stored.
func (f *Filler) Finish(ctx context.Context) (err error) {
	for err == nil && len(f.pending) > 0 {
		err = f.awaitOldest(ctx)
	}
	return err
}

// CopyStream gives a new stream all that one of another journal holds, at the same positions.
func (j *Journal) CopyStream(ctx context.Context, name string, from *Stream) error {
	extent, err := from.Extent(ctx)
	if err != nil {
		return err
	}
	filler, err := j.Fill(ctx, name, extent.First)
	for position := extent.First; position <= extent.Last && err == nil; position++ {
		var stored *jetstream.RawStreamMsg
		if stored, err = from.get(ctx, position); err == nil {
			err = filler.send(ctx, stored.Time, stored.Data)
		}
	}
	if err != nil {
		return err
	}
	return filler.Finish(ctx)
}

// CopySnapshot stores a snapshot of another journal as that of a part.
func (j *Journal) CopySnapshot(ctx context.Context, part string, from *Journal, snapshot Snapshot) error {
	return from.fetch(ctx, snapshot, func(r io.Reader) error {
		_, err := j.put(ctx, Snapshot{part, snapshot.Step, snapshot.Output}, func(w io.Writer) error {
			_, err := io.Copy(w, r)
			return err
		})
		return err
	})
}
