package pipeline

import (
	"context"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/cli/matches"
)

// A worker does the part of a pass that needs no order: it labels events,
// matches them, and sorts or counts their notifications.
type worker struct {
	// labeller and engine are nil in a pass that leaves out their step.
	labeller *labeller
	engine   Publisher
	// tally, if set, takes the notifications in place of the batch.
	tally *matches.Tally

	sorter        matches.Sorter
	notes         []hark.Notification
	notifications uint64
}

func (w *worker) run(ctx context.Context, f *feeder) {
	for b := range f.work {
		before := w.notifications
		for i := range b.entries {
			w.match(ctx, &b.entries[i])
			if !w.deposit(ctx, b, i) {
				return
			}
		}
		f.pace(len(b.entries), int(w.notifications-before))
		b.ready <- true
	}
}

func (w *worker) match(ctx context.Context, e *entry) {
	w.notes = w.notes[:0]
	if e.problem == nil && w.labeller != nil {
		e.problem = w.labeller.label(&e.event)
	}
	if e.problem == nil && w.engine != nil {
		w.notes, e.problem = w.engine.Publish(ctx, e.event, w.notes)
	}
	w.notifications += uint64(len(w.notes))
	if w.tally != nil {
		w.tally.Add(w.notes)
		w.notes = w.notes[:0]
	}
}

// deposit moves an entry's notifications to the batch, in order. Whenever that is
// full it waits for them to be printed, and returns false if they never will be.
func (w *worker) deposit(ctx context.Context, b *batch, entry int) bool {
	order := w.sorter.Order(w.notes)
	for isFirst := true; ; isFirst = false {
		fitting := min(len(order), mostNotes-len(b.notes))
		for _, key := range order[:fitting] {
			b.keep(w.notes[key.At])
		}
		b.parts = append(b.parts, part{entry, len(b.notes), isFirst})
		if order = order[fitting:]; len(order) == 0 {
			return true
		}
		b.ready <- false
		select {
		case <-b.drained:
		case <-ctx.Done():
			return false
		}
	}
}
