package journal

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/wire"
)

// A Slot holds one small value, which nodes replace in turns.
type Slot struct{ stream *Stream }

// Slot opens a slot, which it makes if need be.
func (j *Journal) Slot(ctx context.Context, name string) (_ *Slot, err error) {
	s := &Stream{journal: j, subject: j.subject("slot", name)}
	s.stream, err = j.ensure(ctx, jetstream.StreamConfig{Name: j.streamName(name), Subjects: []string{s.subject}, MaxMsgsPerSubject: 1})
	return &Slot{s}, err
}

// Get returns the value and its revision, which is 0 before the first.
func (s *Slot) Get(ctx context.Context) (value []byte, revision uint64, err error) {
	stored, err := s.stream.askLeader(ctx, messageRequest{LastBySubject: s.stream.subject})
	switch {
	case errors.Is(err, refusal.ErrGone):
		return nil, 0, nil
	case err != nil:
		return nil, 0, err
	case len(stored.Data) == 0:
		return nil, 0, wire.ErrDamaged
	}
	return stored.Data[1:], stored.Sequence, checkFormat(stored.Data[0])
}

// Swap replaces the value of a revision. It is ErrFenced if that is no longer the last.
func (s *Slot) Swap(ctx context.Context, revision uint64, value []byte) error {
	_, err := s.stream.journal.publish(ctx, s.stream.subject, append([]byte{Format}, value...), jetstream.WithExpectLastSequencePerSubject(revision))
	return err
}
