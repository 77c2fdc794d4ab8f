package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/cluster"
	"github.com/hark/hark/internal/broker/feed"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/nudge"
)

// FeedFolder is the part of the data folder that may be deleted while the server is stopped.
const FeedFolder = "feeds"

// A Broker is one node.
type Broker struct {
	config     Config
	journal    *journal.Journal
	ledger     *ledger.Ledger
	layout     ledger.Layout
	partitions []*matcher.Partition
	feeds      *feed.Index
	member     *cluster.Member

	// life ends with ledger.ErrStopped, or with what went wrong.
	life    context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup
	// reading is held by readers of feeds, so that the index is not closed under them.
	reading sync.RWMutex
	close   func() error

	ask       questions
	peers     peers
	clock     clock
	upkeep    upkeep
	listeners listeners
	counters  counters
	recent    recent
	spellings spellings
	// Each of these has a place for each dry run or watch under way.
	dryRuns, watches chan struct{}
	shares           shares
}

// Open starts a broker, and returns once it has caught up with its log, but for
// calls to functions. Ctx bounds only the start. With Storage.URL, it is worth trying again after
// ErrUnavailable, and after ErrGone: other nodes may replace a snapshot, or trim the log, while this one reads it.
func Open(ctx context.Context, config Config) (_ *Broker, err error) {
	if config, err = config.withDefaults(); err != nil {
		return nil, err
	}
	config.Engine.MinDegree = eval.DefaultMinDegree
	config.Engine.Report = func(err error) { config.Logger.Warn("matching", "error", err) }
	b := &Broker{
		config: config, clock: clock{changed: nudge.New()}, upkeep: upkeep{needed: nudge.New(), turn: make(chan struct{}, 1)},
		dryRuns: make(chan struct{}, maxDryRuns), watches: make(chan struct{}, config.MaxWatches),
	}
	b.recent.topics = make(map[string]*topicSample)
	if b.journal, err = journal.Open(ctx, config.Storage, config.Logger); err != nil {
		return nil, err
	}
	b.life, b.end = context.WithCancelCause(context.Background())
	b.close = sync.OnceValue(b.shutDown)
	ctx, cancel := b.during(ctx)
	defer cancel()
	if err := b.start(ctx); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	return b, nil
}

func (b *Broker) start(ctx context.Context) (err error) {
	b.upkeep.scratch.Path = filepath.Join(b.config.Storage.Dir, "scratch")
	options := ledger.Options{
		LandmarkBytes: b.config.landmarkBytes(), MaxKeys: b.config.MaxIdempotencyKeys, Spill: b.spill, SpillBytes: 2 * b.config.CatalogBytes,
	}
	if b.ledger, err = ledger.Open(ctx, b.journal, b.config.layout(), options, b.config.Logger); err != nil {
		return err
	}
	b.layout = b.ledger.View().Layout
	if cmp.Or(b.config.Partitions, b.layout.Partitions) != b.layout.Partitions ||
		cmp.Or(b.config.CallPartitions, b.layout.CallPartitions) != b.layout.CallPartitions {
		return fmt.Errorf("this broker was made with %d partitions, and %d more for functions; hark backup and hark restore --partitions change them",
			b.layout.Partitions, b.layout.CallPartitions)
	}
	b.spill(b.catalog())
	if err := b.openPartitions(ctx); err != nil {
		return err
	}
	b.work("reading the log", b.ledger.Follow)
	b.work("writing the log", b.ledger.Write)
	b.work("planning changes", b.ledger.Plan)
	if err := b.join(ctx); err != nil {
		return err
	}
	for number, p := range b.partitions {
		b.work("matching "+p.Name, func(ctx context.Context) error {
			return b.member.During(ctx, number, func(ctx context.Context, hold Hold) error { return p.Run(ctx, hold.Await) })
		})
		b.work("indexing "+p.Name, func(ctx context.Context) error { return b.feeds.Follow(ctx, number) })
	}
	for _, step := range []func(context.Context) error{b.ensureSecret, b.configureFunctions, b.configureSite, b.awaitPartitions} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	b.work("keeping time", b.keepTime)
	b.work("upkeep", b.keepUp)
	b.work("sampling events", b.keepSampling)
	return nil
}

// awaitPartitions returns once this node's partitions have caught up, and it can read all that the others have stored.
func (b *Broker) awaitPartitions(ctx context.Context) error {
	step := b.ledger.View().Step
	for number, p := range b.partitions {
		// On a full disk, what is stored can still be read, and trimming may make room.
		hasRoom := b.journal.RoomForUpkeep(0) == nil
		if turn, held := b.member.Turn(number); held {
			within, cancel := context.WithCancel(ctx)
			unhook := context.AfterFunc(turn, cancel)
			if p.Starts.Wait(within, 1) == nil && !p.Calls && hasRoom {
				_ = p.Step.Wait(within, step) // The partition may have gone to another node.
			}
			unhook()
			cancel()
		}
		if hasRoom {
			if err := b.feeds.Indexed(number).Wait(ctx, p.Stream.Last()); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (b *Broker) openPartitions(ctx context.Context) (err error) {
	epochs := b.ledger.View().Epochs
	index := feed.Options{
		Dir: filepath.Join(b.config.Storage.Dir, FeedFolder), Epoch: epochs[len(epochs)-1].ID,
		PartitionOf: b.layout.Of, Room: b.journal.RoomForUpkeep, Changed: b.announce,
		BufferEntries: b.config.IndexEntries / b.layout.Partitions,
		Snapshot: func(ctx context.Context, number int) (journal.Snapshot, error) {
			snapshots, err := b.journal.Snapshots(ctx)
			return snapshots[matcher.NameOf(number)], err
		},
	}
	for number := range b.layout.Total() {
		p, err := matcher.Open(ctx, number, matcher.Options{
			Journal: b.journal, Ledger: b.ledger, Engine: b.config.Engine, Transports: b.define, Logger: b.config.Logger, DueChanged: b.clock.changed.Send,
		})
		if err != nil {
			return err
		}
		b.partitions = append(b.partitions, p)
		index.Streams = append(index.Streams, p.Stream)
	}
	b.feeds, err = feed.Open(ctx, index, b.config.Logger)
	return err
}

// work runs a job for the broker's life. A job that ends sooner ends the broker.
func (b *Broker) work(name string, job func(context.Context) error) {
	b.workers.Go(func() {
		b.fail(name, job(b.life))
	})
}

func (b *Broker) fail(doing string, err error) {
	if b.life.Err() == nil {
		b.config.Logger.Error("the broker cannot go on", "doing", doing, "error", err)
		b.end(fmt.Errorf("%s: %w", doing, err))
	}
}

// during returns a context that also ends with the broker.
func (b *Broker) during(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(b.life, func() { cancel(context.Cause(b.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

func (b *Broker) catalog() *catalog.State { return b.ledger.View().Catalog }

// Sync returns once all that was accepted before the call is matched, and can be read from the feeds.
func (b *Broker) Sync(ctx context.Context) error {
	ctx, cancel := b.during(ctx)
	defer cancel()
	view, err := b.ledger.CatchUp(ctx)
	for number := 0; number < len(b.partitions) && err == nil; number++ {
		err = b.settle(ctx, number, view.Step)
	}
	return err
}

// Started says that the parts of the server around the broker run too.
func (b *Broker) Started() {
	b.member.Started()
	b.warnOfUnreachable()
}

// NATS returns the embedded server, or nil with Storage.URL.
func (b *Broker) NATS() *server.Server { return b.journal.Server() }

// Ready returns why the broker would now refuse events for want of storage, or nil.
func (b *Broker) Ready(ctx context.Context) error {
	if err := cmp.Or(b.Err(), b.journal.RoomForEvents(0), b.checkRetention()); err != nil {
		return err
	}
	_, err := b.ledger.Stream().Extent(ctx)
	return err
}

// Done is closed when the broker stops: by Close, or as it met data that it cannot understand.
func (b *Broker) Done() <-chan struct{} { return b.life.Done() }

// Err returns nil while the broker runs, and then why it stopped.
func (b *Broker) Err() error { return context.Cause(b.life) }

// Close stops the broker and its child processes. Calls under way end with
// ErrUnavailable. What is accepted but not yet matched is matched at the next start.
func (b *Broker) Close() error { return b.close() }

func (b *Broker) shutDown() (err error) {
	b.end(ledger.ErrStopped)
	b.workers.Wait()
	if b.member != nil {
		b.leave()
	}
	b.reading.Lock()
	defer b.reading.Unlock()
	if b.feeds != nil {
		err = b.feeds.Close()
	}
	return errors.Join(err, b.journal.Close())
}
