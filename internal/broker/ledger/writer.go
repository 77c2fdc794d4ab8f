package ledger

import (
	"context"
	"maps"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

const (
	// MaxRequestBytes bounds the events or the changes of one request.
	MaxRequestBytes = 256 << 20
	// Past these, a request is refusal.ErrBusy, unless it is the only one.
	maxWaitingBytes    = 256 << 20
	maxWaitingRequests = 16 << 10
)

// ErrStopped is the error for a request that meets a broker which is stopping.
var ErrStopped = refusal.New(refusal.ErrUnavailable, "the broker is stopping")

var errCrowded = refusal.New(refusal.ErrBusy, "too many requests are waiting for the disk")

// A Batch is events that are stored all or not at all.
type Batch struct {
	Events []notice.Event
	Quiet  bool
	// Key is an idempotency key of the Owner's, or "".
	Owner, Key string
	// Source, unless nil, is what the events were made from. It stands in for their data in telling a repeat.
	Source [][]byte
	// Queued, unless nil, is called once the batch has its place in the order of writing.
	Queued func()
}

// A Receipt says that a batch is on disk.
type Receipt struct {
	Accepted int
	// LastSeq is the number of its last event. The others come right before.
	LastSeq uint64
	// Repeated says that an earlier request with the same key stored them.
	Repeated bool
}

type answer struct {
	receipt Receipt
	err     error
}

// A submission waits for the log: an encoded request, or else a plan.
type submission struct {
	request []byte
	plan    func(*catalog.Draft) error
	queued  func()
	done    chan answer
}

type writer struct {
	requests, plans chan *submission
	waitingBytes    atomic.Int64
	stopped         chan struct{}
}

func newWriter() writer {
	return writer{requests: make(chan *submission, maxWaitingRequests), plans: make(chan *submission, maxWaitingRequests), stopped: make(chan struct{})}
}

// Publish stores a batch of valid events. An empty one only uses up its key. Unless the key is in use,
// it first asks admit about the size. If ctx ends first, or with
// refusal.ErrUnavailable, the batch may or may not be stored.
func (l *Ledger) Publish(ctx context.Context, batch *Batch, admit func(bytes int) error) (Receipt, error) {
	encoded := encodeEvents(batch)
	if len(encoded) > MaxRequestBytes {
		return Receipt{}, tooLarge()
	}
	if batch.Key != "" {
		if a, decided := l.checkKey(decodeRequest(&wire.Decoder{Data: encoded})); decided {
			return a.receipt, a.err
		}
	}
	if err := admit(len(encoded)); err != nil {
		return Receipt{}, err
	}
	a := l.submit(ctx, l.writer.requests, &submission{request: encoded, queued: batch.Queued})
	return a.receipt, a.err
}

func tooLarge() error {
	return refusal.New(refusal.ErrTooLarge, "one request can store at most %d MiB", MaxRequestBytes>>20)
}

// checkKey spares the log most repeats. The rule catches those that race.
func (l *Ledger) checkKey(r request) (answer, bool) {
	now := time.Now()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	a, repeated := l.keys.repeated(digest(r.key), digest(r.fingerprint), now)
	if !repeated && len(l.keys.queue) >= l.options.MaxKeys && !l.keys.queue[0].expiredAt(now) {
		return answer{err: refusal.New(refusal.ErrBusy,
			"%d idempotency keys were used within 24 hours, which is the limit; put more events in each request", l.options.MaxKeys)}, true
	}
	return a, repeated
}

// Keys returns the number of idempotency keys in use.
func (l *Ledger) Keys() int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return len(l.keys.queue)
}

// Tick adds a record that only moves the clock.
func (l *Ledger) Tick(ctx context.Context) error {
	return l.submit(ctx, l.writer.requests, &submission{}).err
}

// Change stores what plan drafts, all or nothing, and returns once the view has
// it. Plan runs on another goroutine, and again if another node changed the
// catalog first. After an error of ctx it may still be running.
func (l *Ledger) Change(ctx context.Context, plan func(*catalog.Draft) error) error {
	return l.submit(ctx, l.writer.plans, &submission{plan: plan}).err
}

func (l *Ledger) submit(ctx context.Context, queue chan *submission, s *submission) answer {
	if ctx.Err() != nil {
		return answer{err: context.Cause(ctx)}
	}
	size := int64(len(s.request))
	s.done = make(chan answer, 1)
	if waiting := l.writer.waitingBytes.Add(size); waiting > maxWaitingBytes && size > 0 {
		l.writer.waitingBytes.Add(-size)
		return answer{err: errCrowded}
	}
	select {
	case queue <- s:
		if s.queued != nil {
			s.queued()
		}
	default:
		l.writer.waitingBytes.Add(-size)
		return answer{err: errCrowded}
	}
	select {
	case a := <-s.done:
		return a
	case <-ctx.Done():
		return answer{err: context.Cause(ctx)}
	case <-l.writer.stopped:
		return answer{err: ErrStopped}
	}
}

// Write stores requests until ctx is done. Whatever arrives during one sync shares the next.
func (l *Ledger) Write(ctx context.Context) error {
	defer close(l.writer.stopped)
	var pack []*submission
	var record wire.Encoder
	var next *submission
	for {
		if next == nil {
			select {
			case next = <-l.writer.requests:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		clear(pack)
		if pack, record.Data = pack[:0], record.Data[:0]; cap(record.Data) > 2*journal.PieceBytes {
			record.Data = nil
		}
		for next != nil && (len(pack) == 0 || len(record.Data)+len(next.request) < journal.PieceBytes) {
			if pack = append(pack, next); next.request != nil {
				record.Bytes(next.request)
			}
			next = poll(l.writer.requests)
		}
		answers, err := l.store(ctx, record.Data)
		for _, s := range pack {
			a := answer{err: err}
			if err == nil && s.request != nil {
				a, answers = answers[0], answers[1:]
			}
			l.writer.waitingBytes.Add(-int64(len(s.request)))
			s.done <- a
		}
	}
}

func poll(queue chan *submission) *submission {
	select {
	case s := <-queue:
		return s
	default:
		return nil
	}
}

// store appends a record and reads it back.
func (l *Ledger) store(ctx context.Context, record []byte) ([]answer, error) {
	position, err := l.stream.Append(ctx, record)
	if err == nil {
		err = l.awaitRead(ctx, position)
	}
	if ctx.Err() != nil {
		return nil, ErrStopped
	}
	if err != nil {
		return nil, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	answers := l.answers[position]
	maps.DeleteFunc(l.answers, func(at uint64, _ []answer) bool { return at <= position })
	if l.dropped[place{position, void}] {
		return nil, refusal.New(refusal.ErrUnavailable, "the request took too long to store, and does not count")
	}
	return answers, nil
}

// Plan drafts changes until ctx is done. Those that wait together are stored together.
func (l *Ledger) Plan(ctx context.Context) error {
	const maxGroup = 256
	for {
		var group []*submission
		select {
		case s := <-l.writer.plans:
			for ; s != nil; s = poll(l.writer.plans) {
				if group = append(group, s); len(group) == maxGroup {
					break
				}
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		for len(group) > 0 {
			refusals, err := l.storeInTurn(ctx, group)
			for i, refused := range refusals {
				if err != nil {
					refused = err // It may have been refused over a change that was then not stored.
				}
				group[i].done <- answer{err: refused}
			}
			group = group[len(refusals):]
		}
	}
}

// storeChanges deals with the first plans of a group, and returns for each its own error.
func (l *Ledger) storeChanges(ctx context.Context, group []*submission) (refusals []error, err error) {
	view, err := l.CatchUp(ctx)
	if ctx.Err() != nil {
		err = ErrStopped
	}
	if err != nil {
		return make([]error, len(group)), err
	}
	state, size := view.Catalog, 0
	var changes [][]byte
	for _, s := range group {
		if size > journal.PieceBytes {
			break
		}
		draft := state.Draft(time.Now())
		err := s.plan(draft)
		if err == nil && draft.Bytes > MaxRequestBytes {
			err = tooLarge()
		}
		if refusals = append(refusals, err); err == nil {
			state, changes, size = draft.State, append(changes, draft.Changes...), size+draft.Bytes
		}
	}
	if len(changes) == 0 {
		return refusals, nil
	}
	if err := l.journal.RoomForUpkeep(size); err != nil {
		return refusals, err
	}
	return refusals, l.submit(ctx, l.writer.requests, &submission{request: encodeChanges(view.Catalog.Version, changes, size)}).err
}
