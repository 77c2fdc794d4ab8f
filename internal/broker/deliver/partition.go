package deliver

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/watermark"
	"github.com/hark/hark/internal/nudge"
)

const (
	// lingerTime is how long a change that nobody waits for gathers others before it is stored.
	lingerTime = 10 * time.Millisecond
	// markInterval is how often the marks alone are stored, which only shortens the next start.
	markInterval = 10 * time.Second
)

// A partition is pushed from one reading of its progress, until the hold ends or another node writes.
//
// Its mutex is taken before a lane's, and is never held while waiting.
type partition struct {
	*Service
	hold   broker.Hold
	logger *slog.Logger
	life   context.Context
	end    context.CancelCauseFunc
	// changed and awaited wake the writer, and written rises to the number of each record that it has stored.
	changed, awaited nudge.Nudge
	written          watermark.Mark
	// asked takes channels to close once the counts are up to date.
	asked   chan chan struct{}
	working sync.WaitGroup

	mutex sync.Mutex
	store *progress.Store
	book  *progress.Book
	// records counts those that the writer has taken.
	records uint64
	// tasks has the channels that wait for a place or a time, or are being sent. All others are only in the book.
	tasks map[catalog.Feed]*task
	// mostTasks is the size to which that map has grown.
	mostTasks int
	timed     timedTasks
	timer     *time.Timer
	// absent counts the tasks that wait for their receivers to appear.
	absent int
}

func newPartition(ctx context.Context, s *Service, hold broker.Hold, store *progress.Store, logger *slog.Logger) *partition {
	p := &partition{
		Service: s, hold: hold, logger: logger, store: store, book: store.Book, tasks: make(map[catalog.Feed]*task),
		changed: nudge.New(), awaited: nudge.New(), asked: make(chan chan struct{}),
	}
	p.life, p.end = context.WithCancelCause(ctx)
	p.timer = time.AfterFunc(time.Hour, p.ring)
	p.timer.Stop()
	return p
}

func (p *partition) run(news *broker.News) error {
	// The writer outlives the rest, to store what was sent last.
	writing, cut := context.WithCancel(context.WithoutCancel(p.life))
	defer cut()
	finish := make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() { p.end(p.write(writing, finish)) })
	p.working.Go(p.sweep)

	p.end((&follower{partition: p, news: news}).run())
	p.locked(func() { p.timer.Stop() }) // No task starts after this.
	p.working.Wait()
	close(finish)
	if p.broker.Err() != nil {
		cut()
	}
	defer time.AfterFunc(stopTime, cut).Stop()
	writer.Wait()
	return context.Cause(p.life)
}

func (p *partition) locked(job func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	job()
}

// write stores the book's changes, all that are waiting in one record. The first fences the holder before.
func (p *partition) write(ctx context.Context, finish <-chan struct{}) error {
	marks := time.NewTicker(markInterval)
	defer marks.Stop()
	for withMarks, last := true, false; ; {
		var record []byte
		p.locked(func() {
			if p.records == 0 || p.store.Pressing() || withMarks && p.store.Moved() {
				record, p.records = p.store.Record(), p.records+1
			}
		})
		if record != nil {
			if err := journal.Persist(ctx, p.logger, "storing the progress of deliveries", func() error { return p.store.Append(ctx, record) }); err != nil {
				return err
			}
			p.written.Raise(p.written.Load() + 1)
			p.changed.Send() // A snapshot may be under way.
		}
		if last {
			return nil
		}
		select {
		case <-p.awaited:
			withMarks = false
		case <-p.changed:
			select {
			case <-p.awaited:
			case <-time.After(lingerTime):
			}
			withMarks = false
		case <-marks.C:
			withMarks = true
		case <-finish:
			withMarks, last = true, true
		}
	}
}

// save needs the mutex. It returns the number of the record that will have the change.
func (p *partition) save(feed catalog.Feed, state *progress.Channel) uint64 {
	p.book.SetChannel(feed, state)
	p.changed.Send()
	return p.records + 1
}

// awaitRecord returns once a record is stored.
func (p *partition) awaitRecord(ctx context.Context, number uint64) error {
	if p.written.Load() < number {
		p.awaited.Send()
	}
	return p.written.Wait(ctx, number)
}

// pushing finds a feed's channel as it is now.
func (s *Service) pushing(feed catalog.Feed) (broker.Channel, bool) {
	return s.broker.Ledger().View().Catalog.Pushing(feed)
}
