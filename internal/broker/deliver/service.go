package deliver

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/deliver/progress"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/refusal"
)

// Options set up pushing. A zero field stands for its default.
type Options struct {
	Senders Senders
	// RetryWaits are the waits after the first failure in a row, the second, and so on. The last one repeats.
	RetryWaits []time.Duration
	// RetryFor (3 days) is how long a batch may fail before it becomes a dead letter.
	RetryFor time.Duration
	// DeadLetterBytes (256 MiB) bounds the dead letters. Each partition has an equal part.
	DeadLetterBytes int
	// SweepInterval (10 minutes) is how often the queues that are not being sent are checked against retention.
	SweepInterval time.Duration
	// Logger defaults to slog's.
	Logger *slog.Logger
}

// DefaultRetryWaits start short, since a channel's later notifications wait too.
var DefaultRetryWaits = []time.Duration{
	time.Second, 5 * time.Second, 15 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute, time.Hour,
}

const (
	// stopTime is how long Stop waits for the attempts under way, and then for the last record.
	stopTime = 2 * time.Second
	// lookInterval is how often something is looked at that gives no signal.
	lookInterval = 50 * time.Millisecond
	// loadTime is how long a question waits for a partition that is being read.
	loadTime = 10 * time.Second
)

// A Service pushes the channels of the partitions that this node holds. It is safe for concurrent use.
type Service struct {
	options Options
	broker  *broker.Broker
	lanes   map[broker.PushKind]*lanes
	seats   []seat
	stop    func()

	attempts   *prometheus.CounterVec
	complaints *rate.Limiter
	// warned has the kinds without a sender that the log has been told of.
	warned sync.Map

	askReport func(context.Context, int, reportQuestion) (Report, error)
	askReplay func(context.Context, int, replayQuestion) (Replayed, error)
	askFate   func(context.Context, int, fateQuestion) (Delivery, error)
	askTotals func(context.Context, int, totalsQuestion) (Totals, error)
	askCovers func(context.Context, int, subject) (bool, error)
}

// A seat is one partition on this node.
type seat struct {
	stream *journal.Stream
	// running is nil unless the partition is held and has been read.
	running atomic.Pointer[partition]
}

// Start begins to push. It may be called once for a broker, and Stop must come before the broker's Close.
func Start(b *broker.Broker, options Options) *Service {
	if len(options.RetryWaits) == 0 {
		options.RetryWaits = DefaultRetryWaits
	}
	options.RetryFor, options.DeadLetterBytes = cmp.Or(options.RetryFor, 72*time.Hour), cmp.Or(options.DeadLetterBytes, 256<<20)
	options.SweepInterval = cmp.Or(options.SweepInterval, 10*time.Minute)
	options.Logger = cmp.Or(options.Logger, slog.Default()).With("part", "deliveries")
	s := &Service{options: options, broker: b, lanes: make(map[broker.PushKind]*lanes), seats: make([]seat, b.Partitions()), attempts: newAttemptCounter()}
	s.complaints = rate.NewLimiter(1, 10)
	for kind, sender := range options.Senders {
		s.lanes[kind] = newLanes(sender)
	}
	s.askReport = question(s, "deliveries-report", (*partition).report)
	s.askReplay = question(s, "deliveries-replay", (*partition).replay)
	s.askFate = question(s, "deliveries-fate", (*partition).fate)
	s.askTotals = question(s, "deliveries-totals", (*partition).totals)
	s.askCovers = question(s, "deliveries-covers", (*partition).covers)
	s.stop = b.WhileHolding("pushing", s.hold)
	return s
}

// Senders returns those of the options. A nil Service has none.
func (s *Service) Senders() Senders {
	if s == nil {
		return nil
	}
	return s.options.Senders
}

// Stop lets the attempts under way finish, for a moment and while ctx allows, and stores the progress.
func (s *Service) Stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, stopTime)
	defer cancel()
	var idle []<-chan struct{}
	for _, pair := range s.lanes {
		idle = append(idle, pair.healthy.close(), pair.troubled.close())
	}
	for _, done := range idle {
		select {
		case <-done:
		case <-ctx.Done():
		}
	}
	s.stop()
}

// hold pushes a partition for one turn of this node's.
func (s *Service) hold(ctx context.Context, hold broker.Hold) error {
	logger := s.options.Logger.With("partition", hold.Partition)
	for awaitValid(ctx, hold) {
		err := journal.Persist(ctx, logger, "reading the progress of deliveries", func() error { return s.runOnce(ctx, hold, logger) })
		if ctx.Err() != nil || !errors.Is(err, journal.ErrFenced) {
			return err
		}
		logger.Warn("pushing starts again from what is stored", "reason", err)
		sleep(ctx, lookInterval)
	}
	return nil
}

func (s *Service) runOnce(ctx context.Context, hold broker.Hold, logger *slog.Logger) (err error) {
	seat := &s.seats[hold.Partition]
	if seat.stream == nil {
		if seat.stream, err = s.broker.Journal().Stream(ctx, progress.NameOf(hold.Partition)); err != nil {
			return err
		}
	}
	store, err := progress.Read(ctx, seat.stream)
	if err != nil {
		return err
	}
	news, err := s.broker.News(ctx, hold.Partition, store.Book.Counted)
	if err != nil {
		return err
	}
	defer news.Close()
	p := newPartition(ctx, s, hold, store, logger)
	seat.running.Store(p)
	defer seat.running.Store(nil)
	return p.run(news)
}

// awaitValid reports whether the hold became valid before ctx ended.
func awaitValid(ctx context.Context, hold broker.Hold) bool {
	for !hold.Valid() && ctx.Err() == nil {
		sleep(ctx, lookInterval)
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, length time.Duration) {
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

func question[Q, A any](s *Service, name string, answer func(*partition, context.Context, Q) (A, error)) func(context.Context, int, Q) (A, error) {
	return broker.NewQuestion(s.broker, name, func(ctx context.Context, number int, asked Q) (none A, _ error) {
		for began := time.Now(); ctx.Err() == nil && time.Since(began) < loadTime; sleep(ctx, lookInterval/5) {
			if p := s.seats[number].running.Load(); p != nil {
				return answer(p, ctx, asked)
			}
		}
		return none, errNotRunning
	})
}

var errNotRunning = refusal.New(broker.ErrUnavailable, "this channel's partition is not being pushed just now")
