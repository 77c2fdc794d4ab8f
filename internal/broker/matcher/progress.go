package matcher

import "github.com/hark/hark/internal/engine"

// Stats are a partition's counts. Those of its engine start again with it.
type Stats struct {
	engine.Stats
	Calls         bool
	Subscriptions int
	// Seq is the last event whose output is stored.
	Seq uint64
	// Notifications counts those that this process stored, and Failures the steps that its engine refused.
	Notifications, Failures uint64
	// Overdue counts the events of other sites that ranked subscriptions got later than the
	// link delay, and Hurried what they got early because too much was waiting.
	Overdue, Hurried uint64
	// Starts is above 1 if another matcher came between.
	Starts uint64
}

// Stats returns the counts so far.
func (p *Partition) Stats() Stats {
	stats := Stats{Calls: p.Calls, Seq: p.seq.Load(), Notifications: p.notifications.Load(), Failures: p.failures.Load(), Starts: p.Starts.Load()}
	if m := p.machine.Load(); m != nil {
		m.count(&stats)
	}
	return stats
}

// Progress says that the output for the log up to a step is stored, at or before a position.
// That stays true, so it does no harm to hear it late, or from a node that has lost the partition.
type Progress struct{ Step, Seq, Bytes, Output uint64 }

// Progress returns how far the partition is known to be.
func (p *Partition) Progress() Progress {
	return Progress{p.Step.Load(), p.seq.Load(), p.Bytes.Load(), p.Stream.Last()}
}

// Learn takes the progress of whichever node runs the partition.
func (p *Partition) Learn(progress Progress) {
	p.Stream.Reached(progress.Output)
	p.seq.Raise(progress.Seq)
	p.Bytes.Raise(progress.Bytes)
	p.Step.Raise(progress.Step)
}
