package broker

import (
	"cmp"
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/lang"
)

// A Watch is a subscription that is stored nowhere, for one goroutine. It reads
// the log at its own pace, and follows changes of terms and of the default cut.
type Watch struct {
	// Warnings are as for a subscription.
	Warnings []*lang.Diagnostic

	session *Session
	scratch *scratch
	reader  *ledger.Reader
}

// Watch starts to match the events accepted from now on. The caller closes it.
func (s *Session) Watch(trial Trial) (*Watch, error) {
	b, view := s.broker, s.broker.ledger.View()
	x, err := s.try(view.Catalog, trial)
	if err != nil {
		return nil, err
	}
	if err := s.beginWatch(x.subscription.Cost); err != nil {
		return nil, cmp.Or(x.Engine.Close(), err)
	}
	w := &Watch{x.warnings(), s, x, b.ledger.ReadFrom(view.Point)}
	spec := SubscriptionSpec{ID: unsaved, Query: trial.Query, IsPattern: trial.IsPattern}
	s.doubts(b.life, []SubscriptionSpec{spec}, func(_ int, warnings []*lang.Diagnostic) { w.Warnings = append(w.Warnings, warnings...) })
	return w, nil
}

// Next returns the next notifications, which have no Subscription, or none after waiting so long.
// A watch that falls behind retention gets ErrGone. After any error it is of no more use.
func (w *Watch) Next(ctx context.Context, wait time.Duration) (notifications []Notification, err error) {
	const batchBytes = 64 << 10
	x, timeout := w.scratch, time.NewTimer(wait)
	defer timeout.Stop()
	for more := true; more && x.Output.Size() < batchBytes; {
		step, err := w.reader.Next(ctx)
		switch {
		case err != nil:
		case step != nil:
			// Calls may be slow, so what they have given is not held back for the next.
			err, more = w.take(ctx, step), !x.calls || x.Output.Len() == 0
		case x.Output.Len() > 0:
			more = false
		default:
			var due <-chan time.Time
			if at, found := x.Engine.NextDue(); found {
				due = time.After(time.Until(at))
			}
			more, err = w.session.awaitLog(ctx, w.reader, timeout.C, due)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := w.session.may(Subscriber); err != nil {
		return nil, err
	}
	epochs := w.session.broker.ledger.View().Epochs
	err = x.Output.Drain(func(n *output.Note) {
		notifications = append(notifications, notificationOf(formatCursor(epochs, 0, n.Place), n))
	})
	return notifications, err
}

func (w *Watch) take(ctx context.Context, step *ledger.Step) error {
	x := w.scratch
	switch {
	case step.Kind == ledger.Clock:
		x.Advance(step.Number, step.Time)
	case step.Kind == ledger.Event && x.sees(step.Topic) && x.takes(step):
		return x.publish(ctx, step.Number, &step.Event)
	case step.Kind == ledger.Change && catalog.Concerns(step.Data, func(catalog.Feed) bool { return false }):
		change, err := catalog.DecodeChange(step.Data)
		used := change.Kind == catalog.PutTerm && x.has["TERM "+change.Term.Name] || change.Kind == catalog.PutFunction && x.has[change.Function.Name]
		if err == nil && (used || change.Kind == catalog.SetMinDegree) {
			err = x.Apply(step, &change, nil)
		}
		return err
	}
	return nil
}

// Close ends the watch. It must be called once.
func (w *Watch) Close() error {
	w.session.endWatch(w.scratch.subscription.Cost)
	return w.scratch.Engine.Close()
}
