package matcher

import (
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/engine"
)

const (
	// batchBytes keeps records small enough to fetch for one notification.
	batchBytes = 256 << 10
	// batchTime bounds how long a notification waits for others while the log has more.
	batchTime = 20 * time.Millisecond
	// maxAhead bounds the steps read past one whose calls are under way.
	maxAhead = 256
)

// A run is one life of a partition, from a snapshot to an error.
type run struct {
	*Partition
	machine    *Machine
	awaitLease func(context.Context) error
	layout     ledger.Layout
	reader     *ledger.Reader
	// ahead are read but not yet taken, in order.
	ahead []*attempt

	// step is the last one taken, and stored the last whose output is stored.
	step, stored uint64
	lastSeq      uint64
	logBytes     uint64
	// end is the output's last position, and closed that of its last whole record.
	end, closed uint64
	began       time.Time
	// written is nil unless a write is under way, which then owns end and closed.
	written <-chan error
}

// An attempt is a step, and for an event the result of its calls once done is closed.
type attempt struct {
	*ledger.Step
	logBytes uint64
	done     chan struct{}
	prepared *engine.Prepared
	err      error
}

// recover loads the newest snapshot, and replays the log as far as output is stored.
func (r *run) recover(ctx context.Context) error {
	snapshots, err := r.options.Journal.Snapshots(ctx)
	snapshot, found := snapshots[r.Name]
	if found {
		err = r.options.Journal.Load(ctx, snapshot, r.machine.restore)
	}
	if err != nil {
		return err
	}
	if r.reader, err = r.options.Ledger.ReadAfter(snapshot.Step); err != nil {
		return err
	}
	extent, err := r.Stream.Extent(ctx)
	r.step, r.closed, r.end = snapshot.Step, snapshot.Output, extent.Last
	for err == nil {
		var stored journal.Record
		if stored, err = r.Stream.Next(ctx, r.closed+1, r.end); stored.Position == 0 || err != nil {
			break
		}
		r.closed, err = stored.Position, r.replay(ctx, stored.Data)
	}
	r.stored = r.step
	return err
}

func (r *run) replay(ctx context.Context, data []byte) error {
	record, err := output.Decode(data)
	if err != nil {
		return err
	}
	answers, err := record.Answers()
	for err == nil && r.step < record.Through {
		var a attempt
		if a.Step, err = r.reader.Next(ctx); err != nil {
			break
		}
		if a.Step == nil {
			select {
			case <-r.reader.News():
			case <-ctx.Done():
			}
			err = ctx.Err()
			continue
		}
		// Without windows or repeat keys, an event leaves nothing behind.
		if a.logBytes = r.bytesThrough(a.Step); Sees(a.Step) && r.machine.Engine.Stateful() {
			a.prepared, a.err = r.machine.Engine.Replay(a.Event, answers[a.Number])
		}
		err = r.take(ctx, &a)
		r.machine.Output.Reset()
	}
	return err
}

// match takes steps as they come, and stores their output in batches.
func (r *run) match(ctx context.Context) error {
	r.began = time.Now()
	for {
		a, err := r.next(ctx)
		if err != nil {
			return err
		}
		if a.Step != nil {
			if err := r.take(ctx, &a); err != nil {
				return err
			}
			// Reading the time costs as much as a quick step.
			const stride = 32
			if r.machine.Output.Size() < batchBytes && (r.step%stride != 0 || time.Since(r.began) < batchTime) {
				continue
			}
		}
		if err := r.store(ctx, a.Step == nil); err != nil {
			return err
		}
		if err := r.pause(ctx, a.Step == nil); err != nil {
			return err
		}
		r.began = time.Now()
	}
}

// next returns the next step if it is ready to be taken, and else an attempt without one.
func (r *run) next(ctx context.Context) (a attempt, err error) {
	if !r.Calls {
		if a, err = r.read(ctx); a.Step != nil && r.wants(a.Step) {
			a.prepared, a.err = r.machine.Engine.Prepare(ctx, a.Event)
		}
		return a, err
	}
	for r.mayReadAhead() {
		started, err := r.read(ctx)
		if err != nil {
			return a, err
		}
		if started.Step == nil {
			break
		}
		if len(r.ahead) == 0 && !r.wants(started.Step) {
			return started, nil
		}
		r.start(ctx, started)
	}
	if len(r.ahead) > 0 && r.ahead[0].ready() {
		a, r.ahead[0] = *r.ahead[0], nil
		r.ahead = r.ahead[1:]
	}
	return a, nil
}

func (r *run) wants(step *ledger.Step) bool {
	return Sees(step) && r.machine.Engine.Len() > 0
}

func (r *run) read(ctx context.Context) (a attempt, err error) {
	if a.Step, err = r.reader.Next(ctx); journal.Passing(err) {
		err = journal.Persist(ctx, r.logger, "reading the log", func() (err error) {
			a.Step, err = r.reader.Next(ctx)
			return err
		})
	}
	a.logBytes = r.bytesThrough(a.Step)
	return a, err
}

// bytesThrough is 0 unless the step just read ends its record, which until then counts as unmatched.
func (r *run) bytesThrough(step *ledger.Step) uint64 {
	if at := r.reader.Point(); step != nil && step.Number == at.Step {
		return at.Bytes
	}
	return 0
}

func (r *run) start(ctx context.Context, a attempt) {
	if r.ahead = append(r.ahead, &a); r.wants(a.Step) {
		a.done = make(chan struct{})
		go func() {
			defer close(a.done)
			a.prepared, a.err = r.machine.Engine.Prepare(ctx, a.Event)
		}()
	}
}

// mayReadAhead is false behind a step that changes the subscriptions, as later events must see that.
func (r *run) mayReadAhead() bool {
	if len(r.ahead) == 0 {
		return true
	}
	last := r.ahead[len(r.ahead)-1]
	if last.Kind == ledger.Clock {
		if _, _, expires := r.machine.expiries.dueBy(last.Time); expires {
			return false
		}
	}
	return len(r.ahead) < maxAhead && (last.Kind != ledger.Change || !catalog.Concerns(last.Data, r.owns))
}

func (a *attempt) ready() bool {
	select {
	case <-a.done:
		return true
	default:
		return a.done == nil
	}
}

// abandon waits for the write and the calls under way, which have been cancelled.
func (r *run) abandon() {
	_ = r.awaitWrite() // The next run finds out what became of it.
	for _, a := range r.ahead {
		if a.done != nil {
			if <-a.done; a.prepared != nil {
				a.prepared.Discard()
			}
		}
	}
}

func (r *run) owns(feed catalog.Feed) bool { return r.layout.Of(feed) == r.number }

// take applies a step. One that the engine refuses is refused at every replay too, so it is only reported.
func (r *run) take(ctx context.Context, a *attempt) error {
	refused := a.err
	switch {
	case a.Kind == ledger.Clock:
		r.machine.Advance(a.Number, a.Time)
	case a.Kind == ledger.Change && catalog.Concerns(a.Data, r.owns):
		change, err := catalog.DecodeChange(a.Data)
		if err != nil {
			return err
		}
		refused = r.machine.Apply(a.Step, &change, r.owns)
	case a.prepared != nil:
		refused = r.machine.Commit(ctx, a.Number, &a.Event, a.prepared)
	}
	if a.Kind == ledger.Event {
		r.machine.Hold(a.Step)
	}
	if refused != nil {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		r.failures.Add(1)
		r.logger.Error("the engine refused a step of the log", "step", a.Number, "error", refused)
	}
	r.step, r.lastSeq, r.logBytes = a.Number, max(r.lastSeq, a.Seq), max(r.logBytes, a.logBytes)
	return nil
}

// store writes the batch. Steps without output need no record, as replaying them gives none again.
// Unless idle, it leaves the write under way, and the next batch is matched meanwhile.
func (r *run) store(ctx context.Context, idle bool) error {
	// A call that was cancelled may look like one that failed.
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	batch := &r.machine.Output
	count, record := batch.Len(), []byte(nil)
	if batch.Size() > 0 {
		record = batch.Finish(r.stored, r.step)
	} else {
		batch.Reset()
	}
	r.stored = r.step
	progress := r.progress()
	if err := r.awaitWrite(); err != nil {
		return err
	}
	r.announceDue()
	r.offerMachine()
	write := func() error {
		if record != nil {
			if err := journal.Persist(ctx, r.logger, "storing notifications", func() error { return r.write(ctx, record) }); err != nil {
				return err
			}
		}
		r.notifications.Add(uint64(count))
		r.Learn(progress)
		return nil
	}
	if idle || record == nil {
		return write()
	}
	written := make(chan error, 1)
	r.written = written
	go func() { written <- write() }()
	return nil
}

func (r *run) write(ctx context.Context, record []byte) error {
	if err := r.awaitLease(ctx); err != nil {
		return err
	}
	position, err := r.Stream.AppendAfter(ctx, r.end, record)
	if err == nil {
		r.end, r.closed = position, position
	}
	return err
}

// awaitWrite keeps to one write in flight: the fence of each is where the last one ended.
func (r *run) awaitWrite() (err error) {
	if r.written != nil {
		err, r.written = <-r.written, nil
	}
	return err
}

func (r *run) progress() Progress {
	if at := r.reader.Point(); at.Step == r.step {
		r.lastSeq, r.logBytes = at.Seq, at.Bytes // Messages without steps count too.
	}
	return Progress{Step: r.step, Seq: r.lastSeq, Bytes: r.logBytes}
}

func (r *run) announceDue() {
	var next *time.Time
	if due, found := r.machine.NextDue(); found {
		next = &due
	}
	if last := r.due.Swap(next); next != nil && (last == nil || !last.Equal(*next)) {
		r.options.DueChanged()
	}
}

// offerMachine opens the machine to questions once it is as far as the partition's last holder was.
func (r *run) offerMachine() {
	if r.step >= r.Step.Load() {
		r.Partition.machine.Store(r.machine)
	}
}

// pause answers a request for a snapshot between batches. If idle, it waits until there may be work.
func (r *run) pause(ctx context.Context, idle bool) error {
	if !idle {
		select {
		case reply := <-r.cuts:
			return r.cut(reply)
		default:
			return nil
		}
	}
	var news, answered <-chan struct{}
	if r.mayReadAhead() {
		news = r.reader.News()
	}
	if len(r.ahead) > 0 {
		answered = r.ahead[0].done
	}
	select {
	case reply := <-r.cuts:
		return r.cut(reply)
	case <-news:
	case <-answered:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

// cut closes reply without an answer if the last batch could not be stored.
func (r *run) cut(reply chan<- Cut) error {
	defer close(reply)
	err := r.awaitWrite()
	if err == nil {
		r.machine.shed()
		reply <- Cut{journal.Snapshot{Part: r.Name, Step: r.step, Output: r.closed}, r.machine.snapshot()}
	}
	return err
}
