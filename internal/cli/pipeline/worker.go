package pipeline

import (
	"github.com/hark/hark/internal/cli/matches"
	"github.com/hark/hark/internal/engine"
)

// A worker does the part of a pass that needs no order: it labels events,
// matches them, and sorts or counts their notifications.
type worker struct {
	contexts
	// labeller and engine are nil in a pass that leaves out their step.
	labeller *labeller
	engine   Engine
	// tally, if set, takes the notifications in place of the batch.
	tally *matches.Tally

	sorter        matches.Sorter
	notes         []engine.Notification
	notifications uint64
}

func (w *worker) run(f *feeder) {
	for b := range f.work {
		before := w.notifications
		for i := range b.entries {
			e := &b.entries[i]
			if w.notes = w.notes[:0]; e.problem == nil && w.labeller != nil {
				e.problem = w.labeller.label(&e.event)
			}
			if e.problem == nil && w.engine != nil {
				w.notes, e.problem = w.engine.Publish(w.calling, e.event, w.notes)
			}
			if !w.deposit(b, i) {
				return
			}
		}
		f.pace(len(b.entries), int(w.notifications-before))
		b.ready <- true
	}
}

// deposit counts the notifications of an entry, or moves them to the batch in order. Whenever
// that is full it waits for them to be printed, and returns false if they never will be.
func (w *worker) deposit(b *batch, entry int) bool {
	var order []matches.Key
	switch w.notifications += uint64(len(w.notes)); {
	case len(w.notes) == 0:
	case w.tally != nil:
		w.tally.Add(w.notes)
	case entry == noEntry:
		order = w.sorter.ByID(w.notes)
	default:
		order = w.sorter.Order(w.notes)
	}
	for isFirst := entry != noEntry; isFirst || len(order) > 0; isFirst = false {
		fitting := min(len(order), mostNotes-len(b.lines))
		for _, key := range order[:fitting] {
			b.keep(&w.notes[key.At])
		}
		b.parts = append(b.parts, part{entry, len(b.lines), isFirst})
		if order = order[fitting:]; len(order) > 0 && !b.handOver(w.working) {
			return false
		}
	}
	return true
}
