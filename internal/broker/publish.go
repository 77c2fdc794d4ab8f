package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/topic"
)

// The limits of one request.
const (
	MaxEvents       = 1_000_000
	MaxRequestBytes = ledger.MaxRequestBytes
	MaxKeyBytes     = 255
)

// PublishOptions are the less usual parts of a request.
type PublishOptions struct {
	// IdempotencyKey makes the same events count once, however often they come within
	// 24 hours. Other events with the same key get ErrKeyReused.
	IdempotencyKey string
	// Source, unless nil, is what events of one topic were made from, and is compared in their place:
	// the same table may give other events once the subscriptions have changed.
	Source [][]byte
	// Quiet stores a backfill that only backtests see. Each event keeps its Time, which it must have.
	Quiet bool
	// Queued, unless nil, is called from Publish once no later call can be stored ahead of this
	// one. It lets a caller keep its requests in order while they share a sync. A refusal or a repeat may skip it.
	Queued func()
}

// Publish stores all the events or none, and returns once they are on disk. It
// uses their Topic and Data, and keeps no reference. Calls that come together share one sync.
func (s *Session) Publish(ctx context.Context, events []Event, options PublishOptions) (Receipt, error) {
	b := s.broker
	events, err := s.checkEvents(events, options)
	if err != nil {
		return Receipt{}, err
	}
	if len(events) == 0 && options.IdempotencyKey == "" {
		return Receipt{LastSeq: b.ledger.View().Seq}, nil
	}
	batch := ledger.Batch{Events: events, Quiet: options.Quiet, Owner: s.grant.Owner, Key: options.IdempotencyKey, Source: options.Source, Queued: options.Queued}
	receipt, err := b.ledger.Publish(ctx, &batch, func(bytes int) error { return b.admit(ctx, bytes) })
	switch {
	case receipt.Repeated:
		b.counters.repeated.Add(1)
	case err == nil:
		b.counters.accepted.Add(uint64(receipt.Accepted))
	case errors.Is(err, ErrBusy):
		b.counters.busy.Add(1)
	case errors.Is(err, ErrFull):
		b.counters.full.Add(1)
	}
	return receipt, err
}

// MayPublish says why the session cannot publish on a topic. Publish checks only the topics of its events, which may be none.
func (s *Session) MayPublish(topic string) error {
	return cmp.Or(s.may(Publisher), s.checkTopic(topic))
}

// checkEvents returns the events, each on one line.
func (s *Session) checkEvents(events []Event, options PublishOptions) ([]Event, error) {
	if err := s.may(Publisher); err != nil {
		return nil, err
	}
	if len(events) > MaxEvents {
		return nil, refusal.New(ErrTooLarge, "one request can store at most %d events", MaxEvents)
	}
	if len(options.IdempotencyKey) > MaxKeyBytes {
		return nil, refusal.New(ErrInvalid, "an idempotency key is at most %d bytes", MaxKeyBytes)
	}
	copied := false
	for i, e := range events {
		var err error
		if i == 0 || e.Topic != events[i-1].Topic {
			err = s.checkTopic(e.Topic)
		}
		if err = cmp.Or(err, checkData(e.Data)); err == nil && options.Quiet && e.Time.IsZero() {
			err = refusal.New(ErrInvalid, "an event of a backfill needs a time")
		}
		if err != nil {
			return nil, &ItemError{Kind: "event", Index: i, Err: err}
		}
		if bytes.IndexByte(e.Data, '\n') >= 0 || bytes.IndexByte(e.Data, '\r') >= 0 {
			if !copied {
				events, copied = slices.Clone(events), true
			}
			// In valid JSON these stand only between tokens.
			events[i].Data = slices.DeleteFunc(bytes.Clone(e.Data), func(c byte) bool { return c == '\n' || c == '\r' })
		}
	}
	return events, nil
}

func (s *Session) checkTopic(name string) error {
	if err := topic.Check(name); err != nil {
		return refusal.Invalid(err)
	}
	return s.mayUseTopic(name)
}

func checkData(data []byte) error {
	if len(data) > event.MaxBytes {
		return refusal.New(ErrTooLarge, "%w", event.ErrTooLarge)
	}
	return refusal.Invalid(event.Validate(data))
}

// admit slows publishers down to the pace of matching and trimming, and refuses them if that takes too long.
func (b *Broker) admit(ctx context.Context, bytes int) error {
	const pause = 2 * time.Millisecond
	var deadline time.Time
	for {
		err := cmp.Or(b.checkRetention(), b.checkLag())
		if err == nil {
			return b.journal.RoomForEvents(bytes)
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(b.config.Patience)
		}
		if !time.Now().Before(deadline) {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (b *Broker) checkRetention() error {
	start := b.ledger.Start()
	kept := b.ledger.View().Bytes - start.Bytes
	if kept > b.config.RetentionBytes/4*3 {
		b.upkeep.needed.Send()
	}
	if kept > b.config.RetentionBytes {
		return refusal.New(ErrFull, "the log is at its size limit, and cannot be trimmed until its oldest events are matched")
	}
	return nil
}

func (b *Broker) checkLag() error {
	// maxUnindexed is in output records.
	const maxUnindexed = 256
	end := b.ledger.View().Bytes
	for number, p := range b.partitions[:b.layout.Partitions] {
		if end > p.Bytes.Load()+b.config.MaxLagBytes || p.Stream.Last() > b.feeds.Indexed(number).Load()+maxUnindexed {
			return refusal.New(ErrBusy, "events are coming faster than they can be matched")
		}
	}
	return nil
}
