package demo

import (
	"context"
	"errors"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/gen"
)

// A market is the gen.Target that leads straight into the broker, whatever its tokens and certificates.
type market struct {
	session *broker.Session
	// quiet makes the events a backfill.
	quiet bool
}

// Define leaves alone a term that is there, since a visitor may have tuned it.
func (m *market) Define(ctx context.Context, terms []gen.Term) error {
	var missing []broker.Term
	for _, term := range terms {
		if _, err := m.session.Term(term.Name); errors.Is(err, broker.ErrNotFound) {
			missing = append(missing, broker.Term(term))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return m.apply(ctx, broker.Bulk{Terms: missing})
}

func (m *market) Subscribe(ctx context.Context, batch []gen.Subscription) error {
	specs := make([]broker.SubscriptionSpec, len(batch))
	for i, s := range batch {
		specs[i] = broker.SubscriptionSpec{ID: s.ID, Query: s.Query}
	}
	return m.apply(ctx, broker.Bulk{Subscriptions: specs})
}

func (m *market) Unsubscribe(ctx context.Context, ids []string) error {
	return m.apply(ctx, broker.Bulk{Delete: ids})
}

func (m *market) Publish(ctx context.Context, batch []gen.Event) error {
	events := make([]broker.Event, len(batch))
	for i, e := range batch {
		events[i] = broker.Event{Topic: e.Topic, Time: e.Time, Data: e.Data}
	}
	return persist(ctx, func() error {
		_, err := m.session.Publish(ctx, events, broker.PublishOptions{Quiet: m.quiet})
		return err
	})
}

func (m *market) apply(ctx context.Context, bulk broker.Bulk) error {
	return persist(ctx, func() error {
		_, err := m.session.Apply(ctx, bulk)
		return err
	})
}

// persist waits out a broker that is busy or full.
func persist(ctx context.Context, try func() error) error {
	for {
		err := try()
		wait, passing := broker.RetryAfter(err)
		if !passing {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
