package journal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/broker/watermark"
	"github.com/hark/hark/internal/wire"
)

const (
	// PieceBytes is the most of a record in one message. It fits NATS's default limit.
	PieceBytes = 1<<20 - envelopeBytes
	// envelopeBytes is room for headers, and for the positions of a record's pieces.
	envelopeBytes = 32 << 10
	// timeHeader holds the first timestamp of a message that was restored.
	timeHeader = "Hark-Time"
	// lookInterval is how long news of another process's write can be missed.
	lookInterval = time.Second
)

// ErrFenced is the error of AppendAfter when another writer came first.
var ErrFenced = errors.New("another writer has added to the stream")

// A Stream holds records at rising positions, from 1. A record too large for one
// message is stored as pieces, and exists only once its closing message does.
type Stream struct {
	journal *Journal
	stream  jetstream.Stream
	subject string
	last    watermark.Mark
}

// A Kind says what part of a record a message is.
type Kind uint8

// The kinds of message.
const (
	Whole Kind = iota
	FirstPiece
	LaterPiece
	Closing
)

// A Message is a record or a part of one.
type Message struct {
	Position uint64
	// Time is JetStream's. It may run backward.
	Time time.Time
	Kind Kind
	// Writer is the same for all that one process writes, one record at a time.
	Writer uint64
	// Data is the record if the message is Whole.
	Data []byte

	pieces []uint64
}

// First returns the position at which the record of a Whole or Closing message starts.
func (m *Message) First() uint64 {
	if m.Kind == Closing {
		return m.pieces[0]
	}
	return m.Position
}

// Stream opens a stream, which it makes if need be. It refuses one of the folder's that ends before its own snapshot.
func (j *Journal) Stream(ctx context.Context, name string) (*Stream, error) {
	s, err := j.stream(ctx, name, 0)
	if err != nil || j.Shared() { // There, another node may write both at any moment.
		return s, err
	}
	snapshots, err := j.Snapshots(ctx)
	if err != nil {
		return nil, err
	}
	extent, err := s.Extent(ctx)
	if err == nil && extent.Last < snapshots[name].Output {
		err = fmt.Errorf("%s is not whole: the stream %s ends at %d, and had reached %d; restore a backup",
			j.options.Dir, j.streamName(name), extent.Last, snapshots[name].Output)
	}
	return s, err
}

func (j *Journal) stream(ctx context.Context, name string, first uint64) (*Stream, error) {
	s := &Stream{journal: j, subject: j.subject("journal", name)}
	config := jetstream.StreamConfig{
		Name: j.streamName(name), Subjects: []string{s.subject}, FirstSeq: first, AllowDirect: true, DenyDelete: true,
	}
	if j.Shared() {
		config.RePublish = &jetstream.RePublish{Source: s.subject, Destination: j.subject("news", name), HeadersOnly: true}
		if _, err := j.connection.Subscribe(config.RePublish.Destination, s.hear); err != nil {
			return nil, unavailable(err)
		}
	}
	var err error
	if s.stream, err = j.ensure(ctx, config); err != nil {
		return nil, err
	}
	s.last.Raise(s.stream.CachedInfo().State.LastSeq)
	return s, nil
}

func (s *Stream) hear(news *nats.Msg) {
	if position, err := strconv.ParseUint(news.Header.Get(nats.JSSequence), 10, 64); err == nil {
		s.last.Raise(position)
	}
}

// An Extent is what a stream holds. First is Last + 1 if that is nothing.
type Extent struct{ First, Last, Bytes uint64 }

// Extent asks the server what the stream holds.
func (s *Stream) Extent(ctx context.Context) (Extent, error) {
	info, err := s.info(ctx, "")
	if err != nil {
		return Extent{}, err
	}
	state := info.State
	s.last.Raise(state.LastSeq)
	return Extent{max(state.FirstSeq, 1), state.LastSeq, state.Bytes}, nil
}

// Last returns the last position that this process knows of.
func (s *Stream) Last() uint64 { return s.last.Load() }

// Reached notes a position that another node knows the stream to have.
func (s *Stream) Reached(position uint64) { s.last.Raise(position) }

// Await returns once the stream has reached a position.
func (s *Stream) Await(ctx context.Context, position uint64) error {
	for s.last.Load() < position {
		patience, cancel := context.WithTimeout(ctx, lookInterval)
		err := s.last.Wait(patience, position)
		cancel()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			// In a cluster, the writers and the lease tell of a failure.
			if _, err := s.Extent(ctx); err != nil && !s.journal.Shared() {
				return err
			}
		}
	}
	return nil
}

// Append stores a record, and returns its position once it is on disk. After an
// error the record may or may not be there. A process appends one at a time.
func (s *Stream) Append(ctx context.Context, record []byte) (uint64, error) {
	return s.inPieces(record, func(message []byte) (uint64, error) { return s.publish(ctx, message) })
}

// AppendAfter is Append that succeeds only if the stream ends at last, or goes
// on with this very record. So it may be tried again after any failure.
func (s *Stream) AppendAfter(ctx context.Context, last uint64, record []byte) (uint64, error) {
	return s.inPieces(record, func(message []byte) (uint64, error) {
		_, err := s.publish(ctx, message, jetstream.WithExpectLastSequence(last))
		if last++; errors.Is(err, ErrFenced) {
			stored, err := s.get(ctx, last)
			if errors.Is(err, refusal.ErrGone) || err == nil && !bytes.Equal(stored.Data, message) {
				return 0, ErrFenced
			}
			if err == nil {
				s.last.Raise(last)
			}
			return last, err
		}
		return last, err
	})
}

func (j *Journal) pieceBytes() int {
	return min(PieceBytes, int(j.connection.MaxPayload())-envelopeBytes)
}

func (s *Stream) inPieces(record []byte, store func(message []byte) (uint64, error)) (uint64, error) {
	size := s.journal.pieceBytes()
	if size <= 0 {
		return 0, unavailable(errors.New("the server's max_payload is too small"))
	}
	var pieces []uint64
	message := wire.Encoder{Data: make([]byte, 0, min(size, len(record))+32)}
	for {
		closes, kind := len(record) <= size, Whole
		switch {
		case closes && pieces != nil:
			kind = Closing
		case pieces != nil:
			kind = LaterPiece
		case !closes:
			kind = FirstPiece
		}
		message.Data = append(message.Data[:0], Format, byte(kind))
		message.Uint(s.journal.writer)
		if kind == Closing {
			message.Count(len(pieces))
			for _, position := range pieces {
				message.Uint(position)
			}
		}
		message.Data = append(message.Data, record[:min(size, len(record))]...)
		position, err := store(message.Data)
		if err != nil || closes {
			return position, err
		}
		pieces, record = append(pieces, position), record[size:]
	}
}

func (s *Stream) publish(ctx context.Context, message []byte, options ...jetstream.PublishOpt) (uint64, error) {
	position, err := s.journal.publish(ctx, s.subject, message, options...)
	s.last.Raise(position)
	return position, err
}

// Get returns the message at a position that the stream has reached. One that was trimmed is refusal.ErrGone.
func (s *Stream) Get(ctx context.Context, position uint64) (Message, error) {
	stored, err := s.get(ctx, position)
	if err != nil {
		return Message{}, err
	}
	message, err := decodeMessage(stored.Data)
	if err != nil {
		return Message{}, fmt.Errorf("position %d of %s: %w", position, s.subject, err)
	}
	message.Position, message.Time = position, stored.Time.UTC()
	return message, nil
}

func decodeMessage(data []byte) (Message, error) {
	if len(data) == 0 {
		return Message{}, wire.ErrDamaged
	}
	if err := checkFormat(data[0]); err != nil {
		return Message{}, err
	}
	d := wire.Decoder{Data: data[1:]}
	kind := d.Uint()
	message := Message{Kind: Kind(kind), Writer: d.Uint()}
	if d.Check(kind <= uint64(Closing)) && message.Kind == Closing {
		for range d.Count() {
			message.pieces = append(message.pieces, d.Uint())
		}
		d.Check(message.pieces != nil)
	}
	message.Data = d.Data
	return message, d.Err
}

// Assemble returns the record of a Whole or Closing message.
func (s *Stream) Assemble(ctx context.Context, message Message) ([]byte, error) {
	if message.Kind == Whole {
		return message.Data, nil
	}
	record := make([]byte, 0, len(message.pieces)*PieceBytes+len(message.Data))
	for _, position := range message.pieces {
		piece, err := s.Get(ctx, position)
		if err != nil {
			return nil, err
		}
		record = append(record, piece.Data...)
	}
	return append(record, message.Data...), nil
}

// A Record is what one call of Append stored.
type Record struct {
	// First is the position of its first piece, and Position that of its closing message.
	First, Position uint64
	Time            time.Time
	Data            []byte
}

// Next returns the first record that closes at a position from from to last. Its Position is 0 if there is none.
func (s *Stream) Next(ctx context.Context, from, last uint64) (Record, error) {
	for position := from; position <= last; position++ {
		message, err := s.Get(ctx, position)
		if err != nil {
			return Record{}, err
		}
		if message.Kind == Whole || message.Kind == Closing {
			data, err := s.Assemble(ctx, message)
			return Record{message.First(), position, message.Time, data}, err
		}
	}
	return Record{}, nil
}

// Search returns the first record of an extent that is late enough, given that
// all after it are too. Its Position is 0 if there is none.
func (s *Stream) Search(ctx context.Context, extent Extent, lateEnough func(Record) bool) (found Record, err error) {
	// The first probe is at the start, where a search for what to trim mostly ends.
	for low, high, probe := extent.First, extent.Last, extent.First; low <= high; probe = low + (high-low)/2 {
		record, err := s.Next(ctx, probe, high)
		switch {
		case err != nil:
			return Record{}, err
		case record.Position == 0:
			high = probe - 1
		case lateEnough(record):
			found, high = record, probe-1
		default:
			low = record.Position + 1
		}
	}
	return found, nil
}

// Trim removes the messages before a position.
func (s *Stream) Trim(ctx context.Context, first uint64) error {
	if first <= 1 {
		return nil // To JetStream, no position means all.
	}
	return s.purge(ctx, jetstream.WithPurgeSequence(first))
}
