// Package pipeline carries events from files, through an engine, to a printer.
//
// One goroutine reads, several workers match batches of events, and a collector
// takes the batches back in the order of the input. All that depends on order
// (numbering, messages, printing, the audit) is the collector's, so the result
// is the same for any number of workers. One worker publishes in input order.
package pipeline

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/cli/audit"
	"github.com/hark/hark/internal/cli/console"
	"github.com/hark/hark/internal/cli/matches"
	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/input"
)

// A Publisher is the part of an engine that matches.
type Publisher interface {
	Publish(ctx context.Context, event hark.Event, notes []hark.Notification) ([]hark.Notification, error)
}

// Config describes a run.
type Config struct {
	Files  []File
	Input  input.Options
	Labels Labels
	// Sort orders all events by time first. It needs Labels.Clock.
	Sort bool

	Engine  Publisher
	Workers int
	// CountOnly leaves notifications in the Result's tallies, and prints none.
	CountOnly bool
	Printer   *output.Printer
	Audit     *audit.Audit
	// Each, if set, gets every event that could be read, in order.
	Each    func(seq uint64, event hark.Event) error
	Console *console.Console
}

// Result is what a run has done.
type Result struct {
	Events, Notifications uint64
	// Skipped counts bad records and files, and Late the events with an earlier
	// time than one before them.
	Skipped, Late uint64
	Tallies       []*matches.Tally
}

type pipeline struct {
	Config
	Result
	// bytesRead measures the progress of the current pass.
	bytesRead atomic.Int64
	numbered  uint64
	clock     time.Time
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
// has read. An error is a failure to write, or to sort.
func Run(ctx context.Context, config Config) (Result, error) {
	p := &pipeline{Config: config}
	var err error
	if p.Sort {
		err = p.runSorted(ctx)
	} else {
		err = p.run(ctx, pass{
			label: "matching", bytes: p.size(), read: p.readFiles, mayBlock: true,
			labels: true, matches: true, accept: p.observe,
		})
	}
	return p.Result, err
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
	defer p.Console.ShowProgress(pass.label, pass.bytes, p.bytesRead.Load)()
	working, cancel := context.WithCancel(context.WithoutCancel(reading))
	f := newFeeder(working, p.Workers)
	defer context.AfterFunc(reading, f.close)()
	read := func() {
		defer f.close()
		pass.read(f.add)
	}
	var running sync.WaitGroup
	if pass.mayBlock {
		go read()
	} else {
		running.Go(read)
	}
	workers := make([]*worker, p.Workers)
	for i := range workers {
		workers[i] = p.newWorker(pass)
		running.Go(func() { workers[i].run(working, f) })
	}
	err := p.collect(f, pass)
	cancel()
	f.close()
	running.Wait()
	for _, w := range workers {
		p.Notifications += w.notifications
	}
	return err
}

func (p *pipeline) newWorker(pass pass) *worker {
	w := new(worker)
	if pass.labels {
		w.labeller = newLabeller(p.Labels)
	}
	if pass.matches {
		w.engine = p.Engine
	}
	if pass.matches && p.CountOnly {
		w.tally = new(matches.Tally)
		p.Tallies = append(p.Tallies, w.tally)
	}
	return w
}
