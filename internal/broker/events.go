package broker

import (
	"context"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/refusal"
)

// A StoredEvent is an event of the log. Its Data is shared, and must not be changed.
type StoredEvent struct {
	Event
	// Quiet marks a backfill, whose Time is its own. Any other has the log's.
	Quiet bool
	// Origin is nil unless it came from another site.
	Origin *ledger.Origin
}

func storedEventOf(step *ledger.Step) StoredEvent {
	return StoredEvent{step.Event, step.Kind == ledger.Quiet, step.Origin}
}

// Event returns the event with a number, if it is on the token's topics.
func (s *Session) Event(ctx context.Context, seq uint64) (StoredEvent, error) {
	step, err := s.stepOf(ctx, seq)
	if err != nil {
		return StoredEvent{}, err
	}
	return storedEventOf(step), nil
}

func (s *Session) stepOf(ctx context.Context, seq uint64) (*ledger.Step, error) {
	if err := s.may(Subscriber); err != nil {
		return nil, err
	}
	if last := s.broker.ledger.View().Seq; seq == 0 || seq > last {
		return nil, refusal.New(ErrNotFound, "there is no event %d; the last is %d", seq, last)
	}
	reader, gap := s.broker.readEventsAfter(seq - 1)
	if gap {
		return nil, refusal.New(ErrGone, "retention has removed event %d", seq)
	}
	for {
		step, err := reader.Next(ctx)
		switch {
		case err != nil:
			return nil, err
		case step.Seq != seq:
		case s.grant.Covers(step.Topic):
			return step, nil
		default:
			return nil, refusal.New(ErrForbidden, "event %d is not on the token's topics", seq)
		}
	}
}

// readEventsAfter returns a reader from a little before the event after seq, or with a gap from the oldest.
func (b *Broker) readEventsAfter(seq uint64) (_ *ledger.Reader, gap bool) {
	landmark, _ := b.ledger.Landmarks(func(p ledger.Point) bool { return p.Seq <= seq })
	return b.ledger.ReadFrom(landmark), landmark.Seq > seq
}

// An EventsRequest asks for a stretch of the log.
type EventsRequest struct {
	// After is the number of the last event that is not wanted.
	After uint64
	// Limit is at most MaxLimit. 0 is DefaultLimit.
	Limit int
	// Wait is how long a page that is empty may wait for an event.
	Wait time.Duration
}

// An EventsPage is a stretch of the log. Only an empty one means that there is no more for now.
type EventsPage struct {
	Events []StoredEvent
	// Next is the After to go on with.
	Next uint64
	// Gap says that retention has removed the events right after the request's After.
	Gap bool
}

// Events returns the stored events on the token's topics, in order.
func (s *Session) Events(ctx context.Context, request EventsRequest) (page EventsPage, err error) {
	limit, err := checkLimit(request.Limit)
	if err != nil {
		return page, err
	}
	if err := s.may(Subscriber); err != nil {
		return page, err
	}
	timer := time.NewTimer(request.Wait)
	defer timer.Stop()
	reader, gap := s.broker.readEventsAfter(request.After)
	page = EventsPage{Next: max(request.After, reader.Point().Seq), Gap: gap}
	for bytes := 0; len(page.Events) < limit && bytes <= maxPageBytes; {
		step, err := reader.Next(ctx)
		switch {
		case err != nil:
			return EventsPage{}, err
		case step == nil && (page.Events != nil || gap):
			return page, nil
		case step == nil:
			if more, err := s.awaitLog(ctx, reader, timer.C, nil); !more {
				return page, err
			}
		case step.Seq > page.Next:
			if page.Next = step.Seq; s.grant.Covers(step.Topic) {
				page.Events, bytes = append(page.Events, storedEventOf(step)), bytes+len(step.Data)
			}
		}
	}
	return page, nil
}

// awaitLog waits until a reader has more. It asks for a tick when due fires, which may be nil.
func (s *Session) awaitLog(ctx context.Context, reader *ledger.Reader, timeout, due <-chan time.Time) (more bool, err error) {
	for {
		select {
		case <-reader.News():
			// A token changes only by a record of the log.
			err := s.Valid()
			return err == nil, err
		case <-due:
			s.broker.clock.demanded.Store(true)
			s.broker.clock.changed.Send()
		case <-timeout:
			return false, nil
		case <-s.broker.Done():
			return false, s.broker.Err()
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}
