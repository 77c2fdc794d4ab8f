// Package pipeline carries events from files, through an engine, to a printer.
//
// One goroutine reads, several workers match batches of events, and a collector
// takes the batches back in the order of the input. All that depends on order
// (numbering, messages, printing, the audit) is the collector's, so the result
// is the same for any number of workers.
//
// Where subscriptions have state or call functions, there is one worker, which
// publishes in input order. A preparer may then match events and call ahead of it.
package pipeline

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/cli/matches"
	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/input"
)

// An Engine is the part of an engine.Engine that a run uses.
type Engine interface {
	Publish(ctx context.Context, event engine.Event, notes []engine.Notification) ([]engine.Notification, error)
	Prepare(ctx context.Context, event engine.Event) (*engine.Prepared, error)
	NextDue() (time.Time, bool)
	Advance(now time.Time, notes []engine.Notification) []engine.Notification
	Flush(notes []engine.Notification) []engine.Notification
}

// Needs is what an engine's subscriptions ask of a run.
type Needs struct {
	// Order is set if earlier events matter, and Clock if their times do.
	Order, Clock bool
	// Calls is how many calls the functions in use can have under way, all together.
	Calls int
}

// Grace is how long calls may go on after the end of a run's context.
const Grace = 2 * time.Second

// Config describes a run.
type Config struct {
	Files  []File
	Input  input.Options
	Labels Labels
	// Sort orders all events by time first. It needs Labels.Clock.
	Sort bool

	Engine  Engine
	Needs   Needs
	Workers int
	// CountOnly leaves notifications in the Result's tallies, and prints none.
	CountOnly bool
	Printer   *output.Printer
	Audit     *audit.Audit
	// Each, if set, gets every event that could be read, in order.
	Each     func(ctx context.Context, event engine.Event) error
	Terminal *terminal.Terminal
}

// Result is what a run has done.
type Result struct {
	Events, Notifications uint64
	// Skipped counts bad records and files, and Late the events with an earlier
	// time than one before them.
	Skipped, Late uint64
	// Abandoned counts the events that were read, but whose calls outlasted the Grace.
	Abandoned  uint64
	Tallies    []*matches.Tally
	TimeDoubts input.TimeDoubts
}

type pipeline struct {
	Config
	Result
	// bytesRead measures the progress of the current pass.
	bytesRead atomic.Int64
	numbered  uint64
	clock     time.Time
	// calling is the context of all that may call a function.
	calling context.Context
}

// A pass is one trip through the workers. Sorting takes two: one to find the
// events' times, and one to match them.
type pass struct {
	label string
	// bytes is what read will add to bytesRead, or 0 if that is unknown.
	bytes           int64
	read            func(add func(*entry) bool)
	labels, matches bool
	// mayBlock says that read is not waited for: a silent pipe can block it for ever.
	mayBlock bool
	// accept gets each good event, in order, before its notifications are printed.
	accept func(*entry) error
}

// Run matches every event. When ctx ends it stops reading, and finishes what it
// has read. Either way, open digests end. An error is a failure to write, or to sort.
func Run(ctx context.Context, config Config) (Result, error) {
	p := &pipeline{Config: config}
	var abandon context.CancelFunc
	p.calling, abandon = context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	if p.Needs.Calls > 0 {
		defer context.AfterFunc(ctx, func() { time.AfterFunc(Grace, abandon) })()
	}
	var err error
	if p.Sort {
		err = p.runSorted(ctx)
	} else {
		err = p.run(ctx, pass{
			label: "matching", bytes: p.size(), read: p.readFiles, mayBlock: true,
			labels: true, matches: true, accept: p.observe,
		})
	}
	if err == nil && p.Needs.Order {
		err = p.endDigests()
	}
	return p.Result, err
}

func (p *pipeline) endDigests() error {
	notes := p.Engine.Flush(nil)
	if p.Notifications += uint64(len(notes)); p.CountOnly {
		p.newTally().Add(notes)
		return nil
	}
	for _, key := range new(matches.Sorter).ByID(notes) {
		note := &notes[key.At]
		p.Printer.Print(output.Event{}, []output.Line{{Subscription: note.Subscription, Degree: note.Degree, Details: note}})
	}
	return p.Printer.Flush()
}

func (p *pipeline) size() (bytes int64) {
	for _, file := range p.Files {
		if file.isStream {
			return 0
		}
		bytes += file.size
	}
	return bytes
}

func (p *pipeline) run(reading context.Context, pass pass) error {
	defer p.Terminal.ShowProgress(pass.label, pass.bytes, p.bytesRead.Load)()
	working, cancel := context.WithCancel(context.WithoutCancel(reading))
	calling, abandon := context.WithCancel(p.calling)
	var running sync.WaitGroup
	f, workers := p.startWorkers(contexts{working, calling}, pass, &running)
	defer context.AfterFunc(reading, f.close)()
	read := func() {
		defer f.close()
		pass.read(f.add)
	}
	if pass.mayBlock {
		go read()
	} else {
		running.Go(read)
	}
	err := p.collect(f, pass)
	cancel()
	abandon()
	f.close()
	running.Wait()
	for _, w := range workers {
		if p.Notifications += w.notifications; w.labeller != nil {
			p.TimeDoubts.Add(w.labeller.doubts)
		}
	}
	return err
}

// contexts holds one that ends with the collector, and one for the engine, which may end sooner.
type contexts struct{ working, calling context.Context }

func (p *pipeline) startWorkers(ctx contexts, pass pass, running *sync.WaitGroup) (*feeder, []*worker) {
	if pass.matches && (p.Needs.Order || p.Needs.Calls > 0) {
		return p.startInOrder(ctx, pass, running)
	}
	f, workers := newFeeder(ctx.working, 2*p.Workers+2, mostEntries), make([]*worker, p.Workers)
	for i := range workers {
		workers[i] = p.newWorker(ctx, pass)
		running.Go(func() { workers[i].run(f) })
	}
	return f, workers
}

func (p *pipeline) startInOrder(ctx contexts, pass pass, running *sync.WaitGroup) (*feeder, []*worker) {
	const spareBatches = 4
	s := &sequencer{worker: p.newWorker(ctx, pass), hasClock: p.Needs.Clock}
	batches, highestLimit := spareBatches, mostEntries
	if s.preparer = newPreparer(s.worker, p.Needs, p.Workers); s.preparer != nil {
		// On a slow pipe, or with large events, a batch holds only one.
		batches, highestLimit = spareBatches+cap(s.preparer.slots), mostEntries/4
	}
	f := newFeeder(ctx.working, batches, highestLimit)
	work := f.work
	if s.preparer != nil {
		work = s.preparer.start(f.work, running)
	}
	if p.Needs.Clock && p.Labels.Clock == nil && slices.ContainsFunc(p.Files, File.IsStream) {
		s.alarm = time.NewTimer(longestSleep)
		running.Go(func() { tick(ctx.working, s.alarm, f) })
	}
	running.Go(func() { s.run(work, f) })
	return f, []*worker{s.worker}
}

func (p *pipeline) newWorker(ctx contexts, pass pass) *worker {
	w := &worker{contexts: ctx}
	if pass.labels {
		w.labeller = newLabeller(p.Labels)
	}
	if pass.matches {
		w.engine = p.Engine
	}
	if pass.matches && p.CountOnly {
		w.tally = p.newTally()
	}
	return w
}

func (p *pipeline) newTally() *matches.Tally {
	p.Tallies = append(p.Tallies, new(matches.Tally))
	return p.Tallies[len(p.Tallies)-1]
}
