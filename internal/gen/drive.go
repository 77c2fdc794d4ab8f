package gen

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// A batch is full with so many items, or so many bytes.
	batchItems, batchBytes = 5000, 1 << 20
	// batchInterval is the least time between batches that are not full.
	batchInterval = 20 * time.Millisecond
)

// A Target is a server. Its methods wait while it is busy, and are safe for concurrent use.
type Target interface {
	Define(context.Context, []Term) error
	Subscribe(context.Context, []Subscription) error
	Unsubscribe(ctx context.Context, ids []string) error
	Publish(context.Context, []Event) error
}

// A Driver sends a script to a target.
type Driver struct {
	script        *Script
	target        Target
	subscriptions *Stream[Subscription]
	events        *Stream[Event]
	// These count what the target has taken. They may be read at any time.
	Subscribed, Replaced, Published atomic.Int64
}

// NewDriver returns one that has sent nothing.
func NewDriver(script *Script, target Target) *Driver {
	d := &Driver{script: script, target: target}
	if script.HasSubscriptions() {
		d.subscriptions = script.NewSubscriptions()
	}
	if script.HasEvents() {
		d.events = script.NewEvents()
	}
	return d
}

// Subscribe sends the terms, and then the subscriptions.
func (d *Driver) Subscribe(ctx context.Context) error {
	if len(d.script.Terms) > 0 {
		if err := d.target.Define(ctx, d.script.Terms); err != nil {
			return err
		}
	}
	return pace(ctx, d.subscriptions, Amount{Count: d.script.Subscriptions.Count}, func(batch []Subscription) error {
		return counted(&d.Subscribed, len(batch), d.target.Subscribe(ctx, batch))
	})
}

// Publish sends further events. A target that has been slow gets what is overdue as fast as it takes it.
func (d *Driver) Publish(ctx context.Context, amount Amount) error {
	return pace(ctx, d.events, amount, func(batch []Event) error {
		return counted(&d.Published, len(batch), d.target.Publish(ctx, batch))
	})
}

// Churn follows Subscribe. It adds subscriptions, and for each deletes the oldest, until stop is
// done. Then it completes the batch under way, unless ctx is done too.
func (d *Driver) Churn(ctx, stop context.Context) error {
	standing := d.script.Subscriptions
	if standing.Rate == 0 || standing.Count == 0 {
		return nil
	}
	err := pace(stop, d.subscriptions, Amount{MaxCount, standing.Rate}, func(batch []Subscription) error {
		if err := d.target.Subscribe(ctx, batch); err != nil {
			return err
		}
		leaving := make([]string, len(batch))
		for i := range leaving {
			leaving[i] = d.script.SubscriptionID(int(d.Replaced.Load()) + i + 1)
		}
		return counted(&d.Replaced, len(batch), d.target.Unsubscribe(ctx, leaving))
	})
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		return nil
	}
	return err
}

// Flow follows Subscribe. It sends the events, while subscriptions come and go.
// Without events, they do so until ctx is done.
func (d *Driver) Flow(ctx context.Context) error {
	if d.events == nil {
		return d.Churn(ctx, ctx)
	}
	both, ctx := errgroup.WithContext(ctx)
	publishing, finish := context.WithCancel(ctx)
	both.Go(func() error { return d.Churn(ctx, publishing) })
	both.Go(func() error {
		defer finish()
		return d.Publish(ctx, d.script.Events)
	})
	return both.Wait()
}

func counted(total *atomic.Int64, items int, err error) error {
	if err == nil {
		total.Add(int64(items))
	}
	return err
}

type sized interface{ size() int }

func (s Subscription) size() int { return len(s.Query) }
func (e Event) size() int        { return len(e.Data) }

// pace sends items in batches, none before its time. The first is due at once.
func pace[T sized](ctx context.Context, stream *Stream[T], amount Amount, send func([]T) error) error {
	start := time.Now()
	for sent := 0; sent < amount.Count; {
		began, due := time.Now(), amount.Count
		if amount.Rate > 0 {
			due = int(min(float64(due), 1+began.Sub(start).Seconds()*amount.Rate))
		}
		var batch []T
		for bytes := 0; sent < due && len(batch) < batchItems && bytes < batchBytes; sent++ {
			item, err := stream.Next()
			if err != nil {
				return err
			}
			batch, bytes = append(batch, item), bytes+item.size()
		}
		if len(batch) > 0 {
			if err := send(batch); err != nil {
				return err
			}
		}
		if sent == due && sent < amount.Count {
			next := start.Add(time.Duration(float64(sent) / amount.Rate * float64(time.Second)))
			select {
			case <-time.After(max(time.Until(next), time.Until(began.Add(batchInterval)))):
			case <-ctx.Done():
			}
		}
		if sent < amount.Count && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}
