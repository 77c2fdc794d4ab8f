package broker

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/lang"
)

const (
	// DefaultBacktestEvents is how far back a backtest goes unless told.
	DefaultBacktestEvents = 1_000_000
	// maxSortedBytes bounds the events that a backtest holds to put them in order of time.
	maxSortedBytes = 128 << 20
)

// A BacktestRequest asks what a query would have delivered.
type BacktestRequest struct {
	Trial
	// Events is how many of the latest stored events to go through, on any topic. 0 is DefaultBacktestEvents.
	Events uint64
	// Since and Until, unless zero, leave out the events before the one, and from the other on.
	Since, Until time.Time
	// Samples is how many of the last notifications to return, at most MaxLimit. Nil is DefaultLimit.
	Samples *int
}

// A Backtest is what a query would have delivered, had it been made before the first event.
type Backtest struct {
	// Events counts those on its topics. First and Last are the earliest and the latest of their times.
	Events      uint64
	First, Last time.Time
	// Partial says that older events are stored, which it did not go through.
	Partial       bool
	Notifications uint64
	// PerDay is over the time from First to Last, or 0 if that is none.
	PerDay float64
	// Days has the days in UTC with any notification, in order.
	Days []DayCount
	// Samples have no ID or Subscription.
	Samples  []Notification
	Warnings []*lang.Diagnostic
}

// A DayCount is the notifications of one day.
type DayCount struct {
	Day           time.Time
	Notifications uint64
}

// A backtesting is one call of Backtest.
type backtesting struct {
	*scratch
	result      Backtest
	days        map[time.Time]uint64
	samples     int
	sampleBytes int
	step        uint64
}

// Backtest runs a query over the stored events, backfills too, and sends nothing.
// A query with TOP or ONCE PER gets them in order of time, and its open digest ends with them.
func (s *Session) Backtest(ctx context.Context, request BacktestRequest) (_ Backtest, err error) {
	b, view := s.broker, s.broker.ledger.View()
	t := &backtesting{days: make(map[time.Time]uint64), samples: DefaultLimit}
	if request.Samples != nil {
		t.samples = *request.Samples
	}
	if t.samples < 0 || t.samples > MaxLimit {
		return Backtest{}, refusal.New(ErrInvalid, "samples is from 0 to %d", MaxLimit)
	}
	if t.scratch, err = s.try(view.Catalog, request.Trial); err != nil {
		return Backtest{}, err
	}
	defer func() { err = errors.Join(err, t.Engine.Close()) }()
	ctx, end, err := s.beginDryRun(ctx)
	if err != nil {
		return Backtest{}, err
	}
	defer end()

	after := view.Seq - min(view.Seq, cmp.Or(request.Events, DefaultBacktestEvents))
	t.result = Backtest{Partial: after > b.ledger.Start().Seq, Warnings: t.warnings()}
	inquiry := newInquiry(unsaved, t.query)
	var held []Event
	heldBytes := 0
	err = b.eachEvent(ctx, after, view.Seq, func(step *ledger.Step) error {
		event := step.Event
		if step.Origin != nil && t.query.Ranking != nil {
			event.Time = step.Origin.Time
		}
		if !t.takes(step) || event.Time.Before(request.Since) || !request.Until.IsZero() && !event.Time.Before(request.Until) {
			return nil
		}
		if !t.sees(event.Topic) {
			if s.grant.Covers(event.Topic) {
				inquiry.passOver(event.Topic)
			}
			return nil
		}
		if inquiry.observe(event.Topic, event.Data); !t.query.IsStateful() {
			return t.take(ctx, &event)
		}
		const eventBytes = 80
		event.Data = slices.Clone(event.Data) // It would hold on to all of its record.
		for held, heldBytes = append(held, event), heldBytes+eventBytes+len(event.Data); heldBytes > maxSortedBytes; held = held[1:] {
			heldBytes, held[0], t.result.Partial = heldBytes-eventBytes-len(held[0].Data), Event{}, true
		}
		return nil
	})
	slices.SortStableFunc(held, func(a, b Event) int { return a.Time.Compare(b.Time) })
	for i := 0; i < len(held) && err == nil; i++ {
		err = cmp.Or(context.Cause(ctx), t.take(ctx, &held[i]))
	}
	if err != nil {
		return Backtest{}, err
	}
	t.result.Warnings = append(t.result.Warnings, inquiry.warnings("")...)
	return t.finish()
}

// eachEvent visits the events later than after, up to last, but for those that retention takes first.
func (b *Broker) eachEvent(ctx context.Context, after, last uint64, visit func(*ledger.Step) error) error {
	reader, _ := b.readEventsAfter(after)
	for after < last {
		step, err := reader.Next(ctx)
		if errors.Is(err, ErrGone) && b.ledger.Start().Position > reader.Point().Position {
			reader, _ = b.readEventsAfter(after)
			continue
		}
		if err = cmp.Or(err, context.Cause(ctx)); err != nil || step == nil || step.Seq > last {
			return err
		}
		if (step.Kind == ledger.Event || step.Kind == ledger.Quiet) && step.Seq > after {
			if after, err = step.Seq, visit(step); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *backtesting) take(ctx context.Context, event *Event) error {
	r := &t.result
	if r.Events++; r.Events == 1 || event.Time.Before(r.First) {
		r.First = event.Time
	}
	if r.Events == 1 || event.Time.After(r.Last) {
		r.Last = event.Time
	}
	t.step++
	t.Advance(t.step, event.Time)
	if err := t.publish(ctx, t.step, event); err != nil {
		return err
	}
	const batchBytes = 64 << 10
	if t.Output.Size() < batchBytes {
		return nil
	}
	return t.Output.Drain(t.count)
}

func (t *backtesting) count(note *output.Note) {
	r := &t.result
	r.Notifications++
	t.days[note.Time.Truncate(24*time.Hour)]++
	r.Samples, t.sampleBytes = append(r.Samples, notificationOf("", note)), t.sampleBytes+len(note.Event.Data)
	for len(r.Samples) > t.samples || t.sampleBytes > maxPageBytes {
		r.Samples, t.sampleBytes = r.Samples[1:], t.sampleBytes-len(r.Samples[0].Event.Data)
	}
}

func (t *backtesting) finish() (Backtest, error) {
	r := &t.result
	t.Flush(t.step+1, r.Last)
	if err := t.Output.Drain(t.count); err != nil {
		return Backtest{}, err
	}
	for _, day := range slices.SortedFunc(maps.Keys(t.days), time.Time.Compare) {
		r.Days = append(r.Days, DayCount{day, t.days[day]})
	}
	// A Duration ends at 292 years.
	seconds := float64(r.Last.Unix()-r.First.Unix()) + float64(r.Last.Nanosecond()-r.First.Nanosecond())/1e9
	if days := seconds / (24 * 60 * 60); days > 0 {
		r.PerDay = float64(r.Notifications) / days
	}
	return *r, nil
}
