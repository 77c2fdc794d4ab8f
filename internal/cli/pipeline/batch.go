package pipeline

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hark/hark"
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
	// seq is 0 until the entries before this one are known to be good or bad.
	seq   uint64
	event hark.Event
	// problem, if set, is why there is no event. A warning skips nothing.
	problem   error
	isWarning bool
}

// A batch is filled by the feeder, worked on by one worker, and finished by the
// collector. Channels pass it on, so only one of them touches it at a time.
type batch struct {
	entries []entry
	// data holds the events' bytes. When it grows, earlier entries keep the old array.
	data []byte

	// notes, ids and parts hold the work since the collector last had the batch.
	notes []hark.Notification
	ids   []byte
	parts []part
	// ready passes the batch to the collector, and says whether the worker is
	// done with it. If not, drained passes it back.
	ready   chan bool
	drained chan struct{}
}

// keep adds a notification, with a copy of its id that lasts until the batch is
// drained. The worker has just read the id, and the collector, which cannot be
// multiplied, would have to fetch it from memory again.
func (b *batch) keep(note hark.Notification) {
	start := len(b.ids)
	b.ids = append(b.ids, note.Subscription...)
	note.Subscription = unsafe.String(&b.ids[start], len(note.Subscription))
	b.notes = append(b.notes, note)
}

// A part is some or all of an entry's notifications: those from the end of the
// part before, up to end. Every entry has at least one.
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
	limit     atomic.Int32
	cancelled <-chan struct{}

	mutex   sync.Mutex
	current *batch
	// timer sends a batch that is not full. Nobody can tell when a reader is about to block.
	timer  *time.Timer
	closed bool
}

func newFeeder(ctx context.Context, workers int) *feeder {
	const firstLimit = 16
	batches := 2*workers + 2
	f := &feeder{
		free: make(chan *batch, batches), work: make(chan *batch, batches), ordered: make(chan *batch, batches),
		cancelled: ctx.Done(),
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
	f.limit.Store(int32(max(1, min(fitting, 2*int(f.limit.Load()), mostEntries))))
}

func (f *feeder) recycle(b *batch) {
	b.entries, b.data = b.entries[:0], b.data[:0]
	f.free <- b
}
