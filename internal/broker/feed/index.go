// Package feed is the local index from a channel to its notifications in the
// partitions' output. It is derived data: it keeps no write-ahead log, and
// whatever is missing from it is read again from the output.
package feed

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/broker/watermark"
	"github.com/hark/hark/internal/wire"
)

// Format is the index's own. One of another is built again.
const Format = 2

// Each key starts with one of these.
const (
	blockKeys    = 'e' // feed, the last entry's step → entries
	identityKey  = 'i' // → the format, and the log's epoch
	progressKeys = 'p' // partition → position, blind step
)

// Options say what an Index is of.
type Options struct {
	Dir string
	// Epoch is the log's latest. An index of another is thrown away.
	Epoch uint32
	// Streams are the partitions' output, and PartitionOf picks one.
	Streams     []*journal.Stream
	PartitionOf func(catalog.Feed) int
	// Snapshot returns a partition's newest.
	Snapshot func(ctx context.Context, partition int) (journal.Snapshot, error)
	// BufferEntries is how many entries a partition gathers in memory. Each takes about 50 bytes.
	BufferEntries int
	// Room returns an error while the disk cannot take so many bytes.
	Room func(bytes int) error
	// Changed is told, on an indexing goroutine, of the feeds that have grown. It must not keep the slice.
	Changed func([]catalog.Feed)
}

// An Index is safe for concurrent use.
type Index struct {
	options    Options
	logger     *slog.Logger
	db         *pebble.DB
	partitions []partition
	records    cache
	waiters    waiters
}

type partition struct {
	indexed watermark.Mark
	// first is the first position of the output that is kept.
	first watermark.Mark
	// Output up to the step blind was trimmed before the index saw it.
	blind atomic.Uint64
	// swept is what first was at the last sweep.
	swept uint64
	// added is room for the entries of the record being indexed.
	added  []entry
	isFull bool

	// turn is held while a buffer is written out, and taken before mutex.
	turn sync.Mutex
	// mutex guards the buffers, which may be nil, and the position up to which the database has the entries.
	mutex            sync.RWMutex
	filling, writing *buffer
	written          uint64
	// durable is a position up to which the entries are on disk.
	durable watermark.Mark
}

// Open opens the index, or starts it afresh if it is lost, damaged or of another log.
func Open(ctx context.Context, options Options, logger *slog.Logger) (*Index, error) {
	x := &Index{options: options, logger: logger}
	err := x.open()
	if err != nil {
		logger.Warn("the feed index will be built again", "reason", err)
		if err = os.RemoveAll(options.Dir); err == nil {
			err = x.open()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the feed index: %w", err)
	}
	for i := range x.partitions {
		if _, err = x.Extent(ctx, i); err == nil {
			err = x.passEmptied(ctx, i)
		}
		if err != nil {
			return nil, errors.Join(err, x.db.Close())
		}
	}
	return x, nil
}

// passEmptied moves the index past output that was trimmed unseen, if no record is left to say how far that went.
func (x *Index) passEmptied(ctx context.Context, number int) error {
	p := &x.partitions[number]
	first := p.first.Load()
	if p.indexed.Load()+1 >= first || first <= x.options.Streams[number].Last() {
		return nil
	}
	// A snapshot from before the trimming would hide a part of the gap. One of later output means that there is a record now.
	snapshot, err := x.options.Snapshot(ctx, number)
	if err == nil && snapshot.Output < first {
		p.blind.Store(snapshot.Step)
		p.indexed.Raise(first - 1)
	}
	return err
}

func (x *Index) open() (err error) {
	x.db, err = pebble.Open(x.options.Dir, &pebble.Options{
		DisableWAL: true, MemTableSize: 4 << 20, CacheSize: 48 << 20, Logger: pebbleLog{x.logger},
		// Each flush spans all feeds, so merging many at a time writes far less.
		L0CompactionThreshold: 20, L0StopWritesThreshold: 200, LBaseMaxBytes: 256 << 20,
		FormatMajorVersion: pebble.FormatNewest,
		EventListener: &pebble.EventListener{DataCorruption: func(info pebble.DataCorruptionInfo) {
			x.logger.Error("the feed index is damaged; stop the server and delete its folder", "folder", x.options.Dir, "error", info.Details)
		}},
	})
	if err != nil {
		return err
	}
	if err := x.readProgress(); err != nil {
		return errors.Join(err, x.db.Close())
	}
	return nil
}

func (x *Index) readProgress() error {
	identity := binary.BigEndian.AppendUint32([]byte{Format}, x.options.Epoch)
	stored, err := x.get([]byte{identityKey})
	if err != nil {
		return err
	}
	if stored != nil && !bytes.Equal(stored, identity) {
		return errors.New("it is of another log")
	}
	x.partitions = make([]partition, len(x.options.Streams))
	for i, stream := range x.options.Streams {
		value, err := x.get(progressKey(i))
		if err != nil {
			return err
		}
		d := wire.Decoder{Data: value}
		x.partitions[i].indexed.Raise(d.Uint())
		x.partitions[i].durable.Raise(x.partitions[i].indexed.Load())
		if x.partitions[i].blind.Store(d.Uint()); x.partitions[i].indexed.Load() > stream.Last() {
			return errors.New("it is ahead of the output")
		}
	}
	return x.db.Set([]byte{identityKey}, identity, pebble.NoSync)
}

func (x *Index) get(key []byte) ([]byte, error) {
	value, closer, err := x.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return bytes.Clone(value), closer.Close()
}

func progressKey(partition int) []byte {
	return binary.BigEndian.AppendUint32([]byte{progressKeys}, uint32(partition))
}

// Indexed rises to each position of a partition's output as its notifications become readable.
func (x *Index) Indexed(partition int) *watermark.Mark { return &x.partitions[partition].indexed }

// Extent asks what a partition's output holds, and notes what was trimmed, also by another node.
func (x *Index) Extent(ctx context.Context, partition int) (journal.Extent, error) {
	extent, err := x.options.Streams[partition].Extent(ctx)
	x.partitions[partition].first.Raise(extent.First)
	return extent, err
}

// Follow indexes a partition's output as it grows, until ctx is done or that cannot be understood.
func (x *Index) Follow(ctx context.Context, number int) error {
	p, stream := &x.partitions[number], x.options.Streams[number]
	var grown []catalog.Feed
	skipped := false
	// At most one buffer is written out while the next fills.
	var writing sync.WaitGroup
	var lastWrite error
	defer writing.Wait() // If that write fails, Close makes up for it.
	for {
		if p.isFull {
			writing.Wait()
			err := lastWrite
			p.isFull = false
			p.setAside()
			writing.Go(func() { lastWrite = x.persist(ctx, number) })
			if err != nil {
				return err
			}
		}
		err := journal.Persist(ctx, x.logger, "indexing feeds", func() error {
			if err := x.passEmptied(ctx, number); err != nil {
				return err
			}
			from := max(p.indexed.Load()+1, p.first.Load())
			skipped = skipped || from > p.indexed.Load()+1
			if err := stream.Await(ctx, from); err != nil {
				return err
			}
			last := stream.Last()
			stored, err := stream.Next(ctx, from, last)
			if errors.Is(err, refusal.ErrGone) {
				if extent, failure := x.Extent(ctx, number); failure != nil || extent.First > from {
					return failure
				}
			}
			if err != nil {
				return err
			}
			if stored.Position == 0 {
				p.indexed.Raise(last) // These are pieces, which their closing message will name.
				return nil
			}
			record, err := output.Decode(stored.Data)
			if err != nil {
				return err
			}
			if skipped {
				p.blind.Store(record.After)
			}
			if grown, err = x.add(number, stored.Position, record, grown[:0]); err == nil {
				skipped = false
			}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// add indexes a record, and appends the feeds that it adds to.
func (x *Index) add(number int, position uint64, record *output.Record, grown []catalog.Feed) ([]catalog.Feed, error) {
	erased, err := record.Erased()
	if err != nil {
		return nil, err
	}
	if err := x.options.Room(record.Size()); err != nil {
		return nil, err
	}
	slices.Sort(erased)
	p := &x.partitions[number]
	p.added = p.added[:0]
	err = record.Sections(func(s output.Section) {
		if _, gone := slices.BinarySearch(erased, s.Feed); !gone {
			p.added, grown = append(p.added, entry{s.Feed, s.Last, position, s.Offset}), append(grown, s.Feed)
		}
	})
	if err != nil {
		return nil, err
	}
	x.records.put(recordKey{number, position}, record)

	p.mutex.Lock()
	if p.filling == nil {
		p.filling = &buffer{from: record.After, newest: make(map[catalog.Feed]uint32), erased: make(map[catalog.Feed]bool)}
	}
	b := p.filling
	b.add(p.added, erased)
	b.position, b.blind, b.records, b.bytes = position, p.blind.Load(), b.records+1, b.bytes+record.Size()
	p.isFull = len(b.links)+len(b.erased) >= x.options.BufferEntries || b.records >= bufferRecords || b.bytes >= bufferBytes
	p.mutex.Unlock()

	x.waiters.wake(p.added, erased)
	p.indexed.Raise(position)
	x.options.Changed(grown)
	return grown, nil
}

// Close writes the index out. No other call may be under way.
func (x *Index) Close() (err error) {
	if x.options.Room(0) != nil {
		return x.db.Close() // A flush would wait for room.
	}
	for number := range x.partitions {
		err = errors.Join(err, x.writeOut(number))
	}
	return errors.Join(err, x.db.Flush(), x.db.Close())
}

type pebbleLog struct{ logger *slog.Logger }

func (l pebbleLog) Infof(format string, v ...any) {
	l.logger.Debug(fmt.Sprintf(format, v...), "part", "pebble")
}

func (l pebbleLog) Errorf(format string, v ...any) {
	l.logger.Error(fmt.Sprintf(format, v...), "part", "pebble")
}

// Fatalf must not return.
func (l pebbleLog) Fatalf(format string, v ...any) {
	panic("the feed index: " + fmt.Sprintf(format, v...))
}
