package matcher

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/broker/watermark"
	"github.com/hark/hark/internal/engine"
)

// Options are what all partitions share.
type Options struct {
	Journal    *journal.Journal
	Ledger     *ledger.Ledger
	Engine     engine.Config
	Transports Transports
	Logger     *slog.Logger
	// DueChanged is called when Due has another answer. It must not block.
	DueChanged func()
}

// A Partition matches the log for its share of the channels.
//
// Each output record is written only if the stream ends where this matcher last
// saw it end, and never before the last write is settled. That one write is
// commit, checkpoint and fence: any number of processes may run the same
// partition, and the output is as if one had.
type Partition struct {
	// Name names its output and its snapshots.
	Name   string
	Calls  bool
	Stream *journal.Stream
	// Step and Bytes say how much of the log has its output stored.
	Step, Bytes watermark.Mark
	// Starts counts how often a machine was loaded and replayed.
	Starts watermark.Mark

	number  int
	options Options
	logger  *slog.Logger
	machine atomic.Pointer[Machine]
	due     atomic.Pointer[time.Time]
	cuts    chan chan Cut

	seq                     watermark.Mark
	notifications, failures atomic.Uint64
}

// A Cut is a partition's state, which is never ahead of its stored output.
type Cut struct {
	Snapshot journal.Snapshot
	Write    func(io.Writer) error
}

// Open opens a partition's output. It matches nothing until Run.
func Open(ctx context.Context, number int, options Options) (p *Partition, err error) {
	p = &Partition{
		Name: NameOf(number), Calls: number >= options.Ledger.View().Layout.Partitions,
		number: number, options: options, logger: options.Logger.With("partition", number), cuts: make(chan chan Cut),
	}
	p.Stream, err = options.Journal.Stream(ctx, p.Name)
	return p, err
}

// NameOf returns the name of a partition's stream and snapshots.
func NameOf(number int) string { return "output_" + strconv.Itoa(number) }

// Run matches until ctx is done, and then lets go of all its memory. It may be
// called again later, as by the holder of a lease. It writes only when awaitLease has returned nil.
func (p *Partition) Run(ctx context.Context, awaitLease func(context.Context) error) error {
	const longestPause = 2 * time.Second
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		err := p.runOnce(ctx, awaitLease)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// With another matcher at work, a snapshot or the log after it can go while it is being read.
		overtaken := p.options.Journal.Shared() && errors.Is(err, refusal.ErrGone)
		if !errors.Is(err, journal.ErrFenced) && !overtaken && !journal.Passing(err) {
			return err
		}
		if err := awaitLease(ctx); err != nil {
			return err
		}
		p.logger.Warn("the partition starts again from its snapshot", "reason", err)
		if time.Since(began) > 10*longestPause {
			pause = 10 * time.Millisecond
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

func (p *Partition) newMachine() (*Machine, error) {
	if !p.Calls {
		return NewMachine(p.options.Engine, nil)
	}
	return NewMachine(p.options.Engine, p.options.Transports)
}

func (p *Partition) runOnce(ctx context.Context, awaitLease func(context.Context) error) (err error) {
	m, err := p.newMachine()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &run{Partition: p, awaitLease: awaitLease, machine: m, layout: p.options.Ledger.View().Layout}
	defer func() {
		cancel()
		r.abandon()
		p.machine.Store(nil)
		p.due.Store(nil)
		err = errors.Join(err, m.Close())
	}()
	if err := r.recover(ctx); err != nil {
		return err
	}
	r.offerMachine()
	p.Starts.Raise(p.Starts.Load() + 1)
	return r.match(ctx)
}

// Machine returns the running machine, for the calls that any goroutine may make.
func (p *Partition) Machine() (*Machine, error) {
	if m := p.machine.Load(); m != nil {
		return m, nil
	}
	return nil, refusal.New(refusal.ErrUnavailable, "partition %d is starting", p.number)
}

// Due returns a time before which the clock need not move.
func (p *Partition) Due() (time.Time, bool) {
	if due := p.due.Load(); due != nil {
		return *due, true
	}
	return time.Time{}, false
}

// Cut waits for the running partition to finish a batch, and returns its state.
func (p *Partition) Cut(ctx context.Context) (Cut, error) {
	reply := make(chan Cut, 1)
	select {
	case p.cuts <- reply:
		if cut, made := <-reply; made {
			return cut, nil
		}
		return Cut{}, refusal.New(refusal.ErrUnavailable, "partition %d is starting again", p.number)
	case <-ctx.Done():
		return Cut{}, context.Cause(ctx)
	}
}

// Answers returns what the functions said at a step that is matched, or nil if none was called.
func (p *Partition) Answers(ctx context.Context, step uint64) ([]byte, error) {
	extent, err := p.Stream.Extent(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := p.Stream.Search(ctx, extent, func(stored journal.Record) bool {
		record, err := output.Decode(stored.Data)
		return err != nil || record.Through >= step
	})
	if err != nil || stored.Position == 0 {
		return nil, err
	}
	record, err := output.Decode(stored.Data)
	if err != nil {
		return nil, err
	}
	answers, err := record.Answers()
	return answers[step], err
}
