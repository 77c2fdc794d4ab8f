package progress

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/wire"
)

// Format starts a record. The marks follow, and then keys with their values. An empty value deletes.
const Format = 1

const (
	// shareBytes is how much of a snapshot one record carries.
	shareBytes = 256 << 10
	// A snapshot begins once the stream weighs slackBytes more than twice the book.
	slackBytes = 8 << 20
	// recordWeight is the bytes that take as long to read as one more record does.
	recordWeight = 1 << 10
)

// NameOf returns the name of a partition's stream.
func NameOf(partition int) string { return "deliveries_" + strconv.Itoa(partition) }

// A Store writes a book to its stream, one record at a time, and only while nobody else does.
//
// Snapshots roll: for a while each record also repeats a share of the book, and when all of it has been
// repeated, the records from before are trimmed. So a snapshot holds up no push, and is fenced like any write.
type Store struct {
	Book *Book

	stream *journal.Stream
	last   uint64
	weight int
	// stored has the marks of the last record.
	stored Marks
	// rolling is nil between snapshots.
	rolling *snapshot
}

type snapshot struct {
	// first is the position of its first record, and weight that of the stream before it.
	first  uint64
	weight int
	// through is the last key that it has.
	through  string
	complete bool
}

// Read returns all of a partition's progress. Someone else may be writing meanwhile.
func Read(ctx context.Context, stream *journal.Stream) (*Store, error) {
	extent, err := stream.Extent(ctx)
	if err != nil {
		return nil, err
	}
	s := &Store{Book: new(Book), stream: stream, last: extent.Last}
	for from := extent.First; from <= extent.Last; {
		record, err := stream.Next(ctx, from, extent.Last)
		if errors.Is(err, refusal.ErrGone) {
			now, err := stream.Extent(ctx)
			if err != nil {
				return nil, err
			}
			if now.First > extent.First {
				return Read(ctx, stream)
			}
			// A trim was cut short in the midst of a record that a snapshot has replaced.
			from++
			continue
		}
		if err != nil {
			return nil, err
		}
		if record.Position == 0 {
			break
		}
		if err := s.Book.apply(record.Data); err != nil {
			return nil, fmt.Errorf("the progress of deliveries, at position %d: %w", record.Position, err)
		}
		from, s.weight = record.Position+1, s.weight+len(record.Data)+recordWeight
	}
	s.stored = s.Book.Marks
	return s, nil
}

// Write makes a book all of a partition's progress. Nobody else may use the stream
// meanwhile. If it is cut short, the stream has a part of the book, and it must be called again.
func Write(ctx context.Context, stream *journal.Stream, book *Book) error {
	extent, err := stream.Extent(ctx)
	if err != nil {
		return err
	}
	book.changed = nil
	s := &Store{Book: book, stream: stream, last: extent.Last, rolling: &snapshot{first: extent.Last + 1}}
	for err == nil && s.rolling != nil {
		err = s.Append(ctx, s.Record())
	}
	return err
}

func (b *Book) apply(record []byte) error {
	d := wire.Decoder{Data: record}
	if version := d.Uint(); version > Format {
		return fmt.Errorf("%w: it has format %d, and this version reads up to %d", journal.ErrNewerFormat, version, Format)
	}
	for _, number := range b.numbers() {
		*number = d.Uint()
	}
	for len(d.Data) > 0 {
		if key, value := d.Text(), d.Bytes(); d.Check(len(key) <= numberedKeyBytes) {
			d.Check(b.file(key, value))
		}
	}
	return d.Err
}

// Pressing reports whether entries have changed since the last record, or a snapshot is under way. It reads the book.
func (s *Store) Pressing() bool { return len(s.Book.changed) > 0 || s.rolling != nil }

// Moved reports whether the marks have changed since the last record. It reads the book.
func (s *Store) Moved() bool { return s.Book.Marks != s.stored }

// Record takes the book's changes. It must be appended before the next is taken.
func (s *Store) Record() []byte {
	var e wire.Encoder
	b := s.Book
	e.Uint(Format)
	for _, number := range b.numbers() {
		e.Uint(*number)
	}
	for key := range b.changed {
		value, _ := b.entries.Get(key)
		e.Text(key)
		e.Bytes(intern.Bytes(value))
	}
	if b.changed, s.stored = nil, b.Marks; s.rolling == nil && s.weight > 2*b.entryBytes+slackBytes {
		s.rolling = &snapshot{first: s.last + 1, weight: s.weight}
	}
	if s.rolling != nil {
		s.rolling.repeat(b, &e)
	}
	return e.Data
}

func (r *snapshot) repeat(b *Book, e *wire.Encoder) {
	// The share grows with the changes, so that a snapshot ends however busy the book is.
	end := 2*len(e.Data) + shareBytes
	for key, value := range b.entries.Scan("", r.through) {
		if len(e.Data) >= end {
			return
		}
		e.Text(key)
		e.Text(value)
		r.through = key
	}
	r.complete = true
}

// Append stores a record, and does not touch the book. After a passing error it may be called again
// with the same record. It is journal.ErrFenced once another has written, and the store is then of no more use.
func (s *Store) Append(ctx context.Context, record []byte) error {
	last, err := s.stream.AppendAfter(ctx, s.last, record)
	if err != nil {
		return err
	}
	if r := s.rolling; r != nil && r.complete {
		if err := s.stream.Trim(ctx, r.first); err != nil {
			return err
		}
		s.weight, s.rolling = s.weight-r.weight, nil
	}
	s.last, s.weight = last, s.weight+len(record)+recordWeight
	return nil
}
