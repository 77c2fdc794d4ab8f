package site

import (
	"context"
	"errors"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/message"
)

// stepsAtOnce bounds the steps that a reader of the log takes before it sees to its other work.
const stepsAtOnce = 4096

// readyNow is a channel that never keeps a select waiting.
var readyNow = func() <-chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// offerInterest keeps the summary of this site's subscriptions, and every origin's copy of it.
func (m *mesh) offerInterest(ctx context.Context) error {
	for {
		// Only a tracker that was held up for as long as retention falls behind it.
		if err := m.track(ctx, interest.NewTracker(m.store.Ledger().View)); !errors.Is(err, refusal.ErrGone) {
			return err
		}
	}
}

func (m *mesh) track(ctx context.Context, tracker *interest.Tracker) error {
	reader, err := m.store.Ledger().ReadAfter(tracker.Step())
	if err != nil {
		return err
	}
	for {
		more := readyNow
		for range stepsAtOnce {
			step, err := m.nextStep(ctx, reader)
			if step == nil && err == nil {
				more = reader.News()
				break
			}
			if err == nil {
				err = tracker.Follow(step)
			}
			if err != nil {
				return err
			}
		}
		m.update(tracker)
		select {
		case <-more:
		case <-m.offering:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// nextStep waits out the failures of storage that pass.
func (m *mesh) nextStep(ctx context.Context, reader *ledger.Reader) (*ledger.Step, error) {
	step, err := reader.Next(ctx)
	if err != nil {
		err = journal.Persist(ctx, m.Logger, "reading the log for other sites", func() (err error) {
			step, err = reader.Next(ctx)
			return err
		})
	}
	return step, err
}

// update sends the changes to each origin that is ready for them. Those at the same version get the same bytes,
// which cross a link that they share once.
func (m *mesh) update(tracker *interest.Tracker) {
	version := tracker.Version()
	var updates map[interest.Version][][]byte
	each := func(visit func(in *intake, since interest.Version)) {
		for name, in := range m.intakes {
			if since, needs := in.Needs(version); needs && m.table.Route(name).Reachable {
				visit(in, since)
			}
		}
	}
	m.locked(func(time.Time) {
		m.summary, m.summaryStep = version, tracker.Step()
		m.tellNews()
		each(func(_ *intake, since interest.Version) {
			if updates == nil {
				updates = make(map[interest.Version][][]byte)
			}
			updates[since] = nil
		})
	})
	if updates == nil {
		return
	}
	for since := range updates {
		updates[since] = tracker.Update(since)
	}
	m.locked(func(now time.Time) {
		each(func(in *intake, since interest.Version) {
			pieces, made := updates[since]
			if !made {
				return // It came to need one meanwhile, and has asked for another turn.
			}
			for _, piece := range pieces {
				m.send(in.source.Site, &message.Interest{Stream: in.Stream(), Piece: piece}, now)
			}
			in.Offered(version)
			m.send(in.source.Site, in.Ack(now), now)
		})
	})
}
