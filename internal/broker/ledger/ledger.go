// Package ledger is the one log of events and changes, and the rule by which every node reads it.
//
// A writer packs whatever is waiting into one record, and answers once it has
// read that back. The rule drops a request whose idempotency key is in use, whose
// changes were drafted for an earlier catalog, or whose events do not continue
// those taken in from their site, and numbers the rest as steps.
// The Ledger remembers what it dropped, so a Reader of any part of the
// log, however far behind, needs neither keys nor catalog.
package ledger

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/frame"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/watermark"
	"github.com/hark/hark/internal/wire"
)

// Part names the log's stream and the ledger's snapshots.
const Part = "log"

// A Layout is the number of partitions for channels that call no functions, and for those that do.
type Layout struct{ Partitions, CallPartitions int }

// Total is the number of all partitions. Those for calls come last.
func (l Layout) Total() int { return l.Partitions + l.CallPartitions }

// Of returns the partition of a feed.
func (l Layout) Of(feed catalog.Feed) int {
	// Feeds are numbered in turn, so a pattern in how channels are made would skew a plain remainder.
	spread := int(uint64(feed) * 0x9e3779b97f4a7c15 >> 33)
	if feed.Calls() {
		return l.Partitions + spread%l.CallPartitions
	}
	return spread % l.Partitions
}

// An Epoch is a stretch of history. A restore starts a new one, as the steps after the backup are numbered again.
type Epoch struct {
	ID uint32
	// Step is its first.
	Step uint64
}

// A View is what the log says up to a point. It never changes.
type View struct {
	Point
	Catalog *catalog.State
	Layout  Layout
	Epochs  []Epoch
	// Cursors say how far the logs of other sites are taken in.
	Cursors map[Source]Cursor
	// Losses are what had been trimmed under earlier layouts.
	Losses []Loss
}

// Options tune a Ledger.
type Options struct {
	// LandmarkBytes is the grain in which the log is searched and trimmed.
	LandmarkBytes uint64
	// MaxKeys bounds the idempotency keys.
	MaxKeys int
	// Spill, unless nil, is given the catalog after each SpillBytes that Open reads, so that it need not fit in memory.
	Spill      func(*catalog.State)
	SpillBytes int
}

// A Ledger is safe for concurrent use.
type Ledger struct {
	// TokenStep rises when a token changes.
	TokenStep watermark.Mark

	journal  *journal.Journal
	stream   *journal.Stream
	options  Options
	logger   *slog.Logger
	view     atomic.Pointer[View]
	reached  watermark.Mark
	writer   writer
	courtesy courtesy
	loaded   Point
	// unspilled is what Open has read since it last called Spill.
	unspilled int
	// following is held while a message is half applied.
	following sync.Mutex
	// open has each writer's unfinished record. It is guarded by following.
	open map[uint64]opening

	// mutex guards the rest, and is taken after following.
	mutex sync.Mutex
	keys  keys
	// landmarks are points where no record is open. The log starts right after the first.
	landmarks []Point
	dropped   map[place]bool
	// recent are the passages up to the view, one for each position.
	recent       []*passage
	recentWeight int
	// answers are to this process's records, by position. It is nil while the log is replayed.
	answers map[uint64][]answer
}

// Open reads the newest snapshot and the log after it. A new log gets the layout.
func Open(ctx context.Context, j *journal.Journal, layout Layout, options Options, logger *slog.Logger) (*Ledger, error) {
	l := &Ledger{
		journal: j, options: options, logger: logger, writer: newWriter(), landmarks: []Point{{}},
		open: make(map[uint64]opening), keys: keys{places: make(map[digest]uint64)}, dropped: make(map[place]bool),
	}
	l.view.Store(&View{Catalog: catalog.New()})
	snapshots, err := j.Snapshots(ctx)
	if snapshot, found := snapshots[Part]; found {
		err = j.Load(ctx, snapshot, l.read)
	}
	if err != nil {
		return nil, err
	}
	if l.stream, err = j.Stream(ctx, Part); err != nil {
		return nil, err
	}
	for last := l.stream.Last(); l.View().Position < last || len(l.View().Epochs) == 0; {
		if l.View().Position >= last {
			if last, err = l.stream.Append(ctx, epochRecord(layout)); err != nil {
				return nil, err
			}
		}
		before := l.View().Bytes
		if err := journal.Persist(ctx, logger, "reading the log", func() error { return l.follow(ctx) }); err != nil {
			return nil, err
		}
		l.countRead(l.View().Catalog, int(l.View().Bytes-before))
	}
	l.answers = make(map[uint64][]answer)
	_, err = l.Extent(ctx)
	return l, cmp.Or(err, j.Hear(claimTopic, l.courtesy.hear))
}

func (l *Ledger) countRead(state *catalog.State, bytes int) {
	if l.unspilled += bytes; l.options.Spill != nil && l.unspilled >= l.options.SpillBytes {
		l.unspilled = 0
		l.options.Spill(state)
	}
}

func epochRecord(layout Layout) []byte {
	var record wire.Encoder
	record.Bytes(encodeEpoch(rand.Uint32(), layout))
	return record.Data
}

// BeginEpoch marks a log as restored.
func BeginEpoch(ctx context.Context, j *journal.Journal) error {
	stream, err := j.Stream(ctx, Part)
	if err == nil {
		_, err = stream.Append(ctx, epochRecord(Layout{}))
	}
	return err
}

// Follow reads the log as it grows, until ctx is done or the log cannot be understood.
func (l *Ledger) Follow(ctx context.Context) error {
	for {
		err := journal.Persist(ctx, l.logger, "reading the log", func() error {
			if err := l.stream.Await(ctx, l.View().Position+1); err != nil {
				return err
			}
			l.following.Lock()
			defer l.following.Unlock()
			return l.follow(ctx)
		})
		if err != nil {
			return err
		}
	}
}

// View returns what the log says so far.
func (l *Ledger) View() *View { return l.view.Load() }

// Loaded returns the point of the snapshot that Open started from.
func (l *Ledger) Loaded() Point { return l.loaded }

// Stream returns the log's stream.
func (l *Ledger) Stream() *journal.Stream { return l.stream }

// CatchUp returns a view with all that any node had stored before the call.
func (l *Ledger) CatchUp(ctx context.Context) (*View, error) {
	if l.journal.Shared() {
		if _, err := l.stream.Extent(ctx); err != nil {
			return nil, err
		}
	}
	err := l.awaitRead(ctx, l.stream.Last())
	return l.View(), err
}

// Start returns the point after which the log is kept.
func (l *Ledger) Start() Point {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.landmarks[0]
}

// Landmarks returns the last landmark that is early, given that all before it are
// too, and the first that is not. Where there is none, the nearest stands in.
func (l *Ledger) Landmarks(early func(Point) bool) (last, next Point) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	count := sort.Search(len(l.landmarks), func(i int) bool { return !early(l.landmarks[i]) })
	return l.landmarks[max(0, count-1)], l.landmarks[min(count, len(l.landmarks)-1)]
}

// NeedsLandmark reports whether the log has gone quiet past its last landmark, so that a tick would set one.
func (l *Ledger) NeedsLandmark(now time.Time) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	last := l.landmarks[len(l.landmarks)-1]
	return last.Position < l.View().Position && now.Sub(last.Clock) > 2*landmarkInterval
}

// Extent asks what the log's stream holds, and forgets what was trimmed, also by another node.
func (l *Ledger) Extent(ctx context.Context) (journal.Extent, error) {
	extent, err := l.stream.Extent(ctx)
	if err == nil {
		l.forget(extent.First - 1)
	}
	return extent, err
}

// Trim removes the log up to a landmark.
func (l *Ledger) Trim(ctx context.Context, landmark Point) error {
	l.forget(landmark.Position)
	return l.stream.Trim(ctx, landmark.Position+1)
}

func (l *Ledger) forget(position uint64) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for len(l.landmarks) > 1 && l.landmarks[0].Position < position {
		l.landmarks = l.landmarks[1:]
	}
	maps.DeleteFunc(l.dropped, func(p place, _ bool) bool { return p.position <= l.landmarks[0].Position })
}

// Snapshot returns the state as it is now, for the journal to save.
func (l *Ledger) Snapshot() (journal.Snapshot, func(io.Writer) error) {
	l.following.Lock()
	defer l.following.Unlock()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	view, queue := l.View(), slices.Clip(l.keys.queue)
	// Without this, the end of a log that has gone quiet could never be trimmed.
	// Nodes trim for each other, so there all must have the same landmarks, and NeedsLandmark stands in.
	if !l.journal.Shared() && len(l.open) == 0 && l.landmarks[len(l.landmarks)-1].Position < view.Position {
		l.landmarks = append(l.landmarks, view.Point)
	}
	var e wire.Encoder
	view.encode(&e)
	e.Uint(uint64(view.Layout.Partitions))
	e.Uint(uint64(view.Layout.CallPartitions))
	e.Count(len(view.Epochs))
	for _, epoch := range view.Epochs {
		e.Uint(uint64(epoch.ID))
		e.Uint(epoch.Step)
	}
	e.Count(len(l.landmarks))
	for _, landmark := range l.landmarks {
		landmark.encode(&e)
	}
	e.Count(len(l.dropped))
	for p := range l.dropped {
		e.Uint(p.position)
		e.Uint(uint64(p.index - void))
	}
	e.Count(len(l.open))
	for writer, o := range l.open {
		e.Uint(writer)
		e.Uint(o.position)
		e.Time(o.time)
	}
	encodeCursors(&e, view.Cursors)
	encodeLosses(&e, view.Losses)
	return journal.Snapshot{Part: Part, Step: view.Step, Output: view.Position}, func(to io.Writer) error {
		w := frame.NewWriter(to)
		w.Data = e.Data
		return cmp.Or(w.End(), writeKeys(w, queue), view.Catalog.Write(w))
	}
}

func (l *Ledger) read(from *bufio.Reader) (err error) {
	r := frame.NewReader(from)
	r.Next()
	view := &View{Point: decodePoint(&r.Decoder), Layout: Layout{int(r.Uint()), int(r.Uint())}}
	for range r.Count() {
		view.Epochs = append(view.Epochs, Epoch{uint32(r.Uint()), r.Uint()})
	}
	l.landmarks = make([]Point, r.Count())
	for i := range l.landmarks {
		l.landmarks[i] = decodePoint(&r.Decoder)
	}
	for range r.Count() {
		l.dropped[place{r.Uint(), int(r.Uint()) + void}] = true
	}
	for range r.Count() {
		writer := r.Uint()
		l.open[writer] = opening{r.Uint(), r.Time()}
	}
	view.Cursors = decodeCursors(&r.Decoder)
	view.Losses = decodeLosses(&r.Decoder)
	r.Check(len(l.landmarks) > 0)
	l.keys.read(r)
	if view.Catalog, err = catalog.Read(r, l.countRead); err != nil {
		return err
	}
	l.loaded = view.Point
	l.view.Store(view)
	l.reached.Raise(view.Position)
	l.TokenStep.Raise(view.Catalog.TokenStep)
	return nil
}
