package feed

import (
	"context"
	"encoding/binary"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/wire"
)

// blockEntries bounds the entries under one key.
const blockEntries = 128

// An entry says where a section is.
type entry struct {
	feed             catalog.Feed
	last             output.Place
	position, offset uint64
}

func blockKey(dst []byte, feed catalog.Feed, lastStep uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(dst, blockKeys), uint64(feed)), lastStep)
}

func encodeBlock(value *wire.Encoder, entries []entry) {
	var previous entry
	for _, e := range entries {
		value.Uint(e.last.Step - previous.last.Step)
		value.Uint(e.last.Ordinal)
		value.Uint(e.position - previous.position)
		value.Uint(e.offset)
		previous = e
	}
}

func entriesOf(key, value []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		e := entry{feed: catalog.Feed(binary.BigEndian.Uint64(key[1:]))}
		for d := (wire.Decoder{Data: value}); len(d.Data) > 0; {
			e.last = output.Place{Step: e.last.Step + d.Uint(), Ordinal: d.Uint()}
			if e.position, e.offset = e.position+d.Uint(), d.Uint(); !yield(e) {
				return
			}
		}
	}
}

// writeOut moves a partition's buffer to the database, in one batch with its progress. The indexing goes on meanwhile.
func (x *Index) writeOut(number int) error {
	p := &x.partitions[number]
	p.turn.Lock()
	defer p.turn.Unlock()
	b := p.setAside()
	if b == nil {
		return nil
	}
	if err := x.commit(number, b); err != nil {
		return err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.writing = nil
	p.written = b.position
	return nil
}

// setAside returns the buffer to write out next, which gets no more entries, or nil.
func (p *partition) setAside() *buffer {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.writing == nil {
		p.writing, p.filling = p.filling, nil
	}
	return p.writing
}

func (x *Index) commit(number int, b *buffer) (err error) {
	batch := x.db.NewBatch()
	defer func() { err = errors.Join(err, batch.Close()) }()
	var key []byte
	var value wire.Encoder
	var entries []entry
	for _, feed := range slices.Sorted(maps.Keys(b.newest)) {
		entries = b.appendAfter(entries[:0], feed, output.Place{})
		for block := range slices.Chunk(entries, blockEntries) {
			key, value.Data = blockKey(key[:0], feed, block[len(block)-1].last.Step), value.Data[:0]
			encodeBlock(&value, block)
			_ = batch.Set(key, value.Data, nil) // Only an indexed batch can fail.
		}
	}
	value.Data = value.Data[:0]
	value.Uint(b.position)
	value.Uint(b.blind)
	if err := errors.Join(x.erase(batch, b.erased), batch.Set(progressKey(number), value.Data, nil)); err != nil {
		return err
	}
	return batch.Commit(pebble.NoSync)
}

// persist puts a partition's oldest buffer on disk.
func (x *Index) persist(ctx context.Context, number int) error {
	p := &x.partitions[number]
	if err := x.writeOut(number); err != nil {
		return err
	}
	p.mutex.RLock()
	written := p.written
	p.mutex.RUnlock()
	flushed, err := x.db.AsyncFlush()
	// On a full disk it would never end.
	if err != nil || x.options.Room(0) != nil {
		return err
	}
	select {
	case <-flushed:
		p.durable.Raise(written)
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (x *Index) erase(batch *pebble.Batch, feeds map[catalog.Feed]bool) error {
	if len(feeds) == 0 {
		return nil
	}
	blocks, err := x.db.NewIter(nil)
	if err != nil {
		return err
	}
	// Many deleted ranges would slow every read, so short feeds go key by key.
	const short = 256
	for _, feed := range slices.Sorted(maps.Keys(feeds)) {
		end := blockKey(nil, feed+1, 0)
		blocks.SetBounds(blockKey(nil, feed, 0), end)
		for count, more := 0, blocks.First(); more; count, more = count+1, blocks.Next() {
			if count == short {
				err = errors.Join(err, batch.DeleteRange(blocks.Key(), end, nil))
				break
			}
			err = errors.Join(err, batch.Delete(blocks.Key(), nil))
		}
	}
	return errors.Join(err, blocks.Close())
}
