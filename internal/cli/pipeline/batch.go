package pipeline

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hark/hark/internal/cli/output"
	"github.com/hark/hark/internal/engine"
)

// A batch closes when it has so many entries or bytes, or is so old.
const (
	mostEntries = 1024
	mostBytes   = 128 << 10
	longestWait = 2 * time.Millisecond
	// mostNotes is how many notifications a batch holds before they must be printed.
	mostNotes = 32 << 10
)

// An entry is an event, or a message that takes its turn among the events.
type entry struct {
	file string
	// line is 0 for a whole file.
	line int
	// event has no Seq until the entries before this one are known to be good or bad.
	event engine.Event
	// problem, if set, is why there is no event. A warning skips nothing.
	problem   error
	isWarning bool
	// isTick marks an entry that only brings the time.
	isTick bool
}

func (e *entry) isEvent() bool { return e.problem == nil && !e.isTick }

// A batch is filled by the feeder, worked on by one worker, and finished by the
// collector. Channels pass it on, so only one of them touches it at a time.
type batch struct {
	entries []entry
	// data holds the events' bytes. When it grows, earlier entries keep the old array.
	data []byte

	// tickets goes by entry, where a preparer works ahead.
	tickets []ticket

	// These hold the work since the collector last had the batch.
	lines   []output.Line
	details []engine.Notification
	ids     []byte
	parts   []part
	// ready passes the batch to the collector, and says whether the worker is
	// done with it. If not, drained passes it back.
	ready   chan bool
	drained chan struct{}
}

// keep adds a notification, with a copy of its id that lasts until the batch is
// drained. The worker has just read the id, and the collector, which cannot be
// multiplied, would have to fetch it from memory again.
func (b *batch) keep(note *engine.Notification) {
	start := len(b.ids)
	b.ids = append(b.ids, note.Subscription...)
	line := output.Line{Subscription: unsafe.String(&b.ids[start], len(note.Subscription)), Degree: note.Degree}
	if output.HasDetails(note) {
		b.details = append(b.details, *note)
		line.Details = &b.details[len(b.details)-1]
	}
	b.lines = append(b.lines, line)
}

// handOver waits for the work so far to be printed, and returns false if it never will be.
func (b *batch) handOver(ctx context.Context) bool {
	b.ready <- false
	select {
	case <-b.drained:
		return true
	case <-ctx.Done():
		return false
	}
}

// noEntry is the entry of a part that fell due, whose notifications name their own events.
const noEntry = -1

// A part is some or all of an entry's notifications: those from the end of the
// part before, up to end. Every event and message has at least one.
type part struct {
	entry, end int
	isFirst    bool
}

// A feeder packs entries into batches, and queues each both for the workers and,
// in order, for the collector. A fixed number of batches bounds the memory.
type feeder struct {
	free, work, ordered chan *batch
	// limit is the entries a batch may have. Workers lower it when events have many
	// matches, so that a batch seldom has to wait for its turn to go on.
	limit        atomic.Int32
	highestLimit int
	cancelled    <-chan struct{}

	mutex   sync.Mutex
	current *batch
	// timer sends a batch that is not full. Nobody can tell when a reader is about to block.
	timer  *time.Timer
	closed bool
}

func newFeeder(ctx context.Context, batches, highestLimit int) *feeder {
	const firstLimit = 16
	f := &feeder{
		free: make(chan *batch, batches), work: make(chan *batch, batches), ordered: make(chan *batch, batches),
		highestLimit: highestLimit, cancelled: ctx.Done(),
	}
	for range batches {
		f.free <- &batch{ready: make(chan bool, 1), drained: make(chan struct{}, 1)}
	}
	f.limit.Store(firstLimit)
	f.timer = time.AfterFunc(longestWait, func() {
		f.mutex.Lock()
		defer f.mutex.Unlock()
		f.send()
	})
	return f
}

// add copies an entry in, and returns false if no more are wanted.
func (f *feeder) add(e *entry) bool {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.closed {
		return false
	}
	if f.current == nil {
		select {
		case f.current = <-f.free:
			f.timer.Reset(longestWait)
		case <-f.cancelled:
			return false
		}
	}
	b := f.current
	start := len(b.data)
	b.data, b.entries = append(b.data, e.event.Data...), append(b.entries, *e)
	b.entries[len(b.entries)-1].event.Data = b.data[start:]
	if len(b.entries) >= int(f.limit.Load()) || len(b.data) >= mostBytes {
		f.send()
	}
	return true
}

// send never blocks, because each queue has room for every batch.
func (f *feeder) send() {
	if f.current != nil {
		f.ordered <- f.current
		f.work <- f.current
		f.current = nil
	}
}

// close sends what has been added, and ends the queues. It may be called again.
func (f *feeder) close() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if !f.closed {
		f.closed = true
		f.timer.Stop()
		f.send()
		close(f.ordered)
		close(f.work)
	}
}

// pace fits the size of later batches to the notifications that one has had.
func (f *feeder) pace(entries, notes int) {
	fitting := entries * (mostNotes / 2) / max(notes, 1)
	f.limit.Store(int32(max(1, min(fitting, 2*int(f.limit.Load()), f.highestLimit))))
}

func (f *feeder) recycle(b *batch) {
	b.entries, b.data = b.entries[:0], b.data[:0]
	f.free <- b
}
