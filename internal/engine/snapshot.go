package engine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/wire"
)

// SnapshotFormat is the version of a saved engine.
const SnapshotFormat = 1

// A snapshot is its signature and version, and then blocks, each of which is a length,
// a checksum and the data: the settings, any number of blocks of subscriptions, an
// empty one, and the state. A reader takes no byte past its end.
const (
	signature   = "hark engine\n"
	blockHeader = 8 + 4
	// A block of subscriptions ends once it has this many bytes.
	blockBytes = 1 << 20
)

var checksums = crc32.MakeTable(crc32.Castagnoli)

// A Snapshot is all of an engine at one moment, but its functions.
type Snapshot struct {
	settings, state []byte
	subscriptions   iter.Seq[index.Subscription]
}

// Snapshot holds up changes and stateful events while it copies the windows.
func (e *Engine) Snapshot() *Snapshot {
	e.changes.Lock()
	defer e.changes.Unlock()
	e.state.Lock()
	defer e.state.Unlock()
	var state window.Encoder
	e.catchUp()
	e.stage.Save(&state)
	return &Snapshot{e.settings(), state.Data, e.index.All()}
}

func (e *Engine) settings() []byte {
	var settings wire.Encoder
	settings.Float(e.index.Catalog().MinDegree())
	settings.Count(len(e.terms))
	for _, name := range slices.Sorted(maps.Keys(e.terms)) {
		settings.Text(name)
		settings.Text(e.terms[name])
	}
	return settings.Data
}

type blockWriter struct {
	out     io.Writer
	written int64
	err     error
}

func (w *blockWriter) write(data []byte) {
	if w.err == nil {
		var n int
		n, w.err = w.out.Write(data)
		w.written += int64(n)
	}
}

func (w *blockWriter) block(data []byte) {
	w.write(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(len(data))), crc32.Checksum(data, checksums)))
	w.write(data)
}

// WriteTo can run at any time, while the engine goes on.
func (s *Snapshot) WriteTo(out io.Writer) (int64, error) {
	w := blockWriter{out: out}
	w.write(append([]byte(signature), SnapshotFormat))
	w.block(s.settings)
	var e wire.Encoder
	for subscription := range s.subscriptions {
		if len(e.Data) >= blockBytes {
			if w.block(e.Data); w.err != nil {
				break
			}
			e.Data = e.Data[:0]
		}
		e.Text(subscription.ID)
		e.Text(subscription.Text)
		e.Bool(subscription.Role.Paused)
		e.Bool(subscription.Role.Grouped)
		e.Count(len(subscription.Called))
		for _, name := range subscription.Called {
			e.Text(name)
		}
	}
	if len(e.Data) > 0 {
		w.block(e.Data)
	}
	w.block(nil)
	w.block(s.state)
	return w.written, w.err
}

func readBlock(in io.Reader) ([]byte, error) {
	var header [blockHeader]byte
	if _, err := io.ReadFull(in, header[:]); err != nil {
		return nil, cutShort(err)
	}
	// A damaged length must not decide how much is allocated.
	length := binary.LittleEndian.Uint64(header[:])
	var data []byte
	for uint64(len(data)) < length {
		more := int(min(length-uint64(len(data)), uint64(3*len(data)+2*blockBytes)))
		data = slices.Grow(data, more)[:len(data)+more]
		if _, err := io.ReadFull(in, data[len(data)-more:]); err != nil {
			return nil, cutShort(err)
		}
	}
	if crc32.Checksum(data, checksums) != binary.LittleEndian.Uint32(header[8:]) {
		return nil, wire.ErrDamaged
	}
	return data, nil
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return wire.ErrDamaged
	}
	return err
}

// Restore fills an engine that has had no subscription, and has the functions that the
// saved ones call. Nothing else may use it meanwhile. After an error it is closed.
func (e *Engine) Restore(in io.Reader) error {
	if err := e.checkNew(); err != nil {
		return err
	}
	err := e.restore(in)
	if err != nil {
		_ = e.Close() // Half of a state is of no use, and the first error says more.
		return fmt.Errorf("cannot restore the engine: %w", err)
	}
	return nil
}

func (e *Engine) checkNew() error {
	if e.closed.Load() {
		return ErrClosed
	}
	if e.Len() > 0 {
		return errors.New("only an engine without subscriptions can be restored")
	}
	return nil
}

func (e *Engine) restore(in io.Reader) error {
	head := make([]byte, len(signature)+1)
	if _, err := io.ReadFull(in, head); err != nil {
		return cutShort(err)
	}
	if string(head[:len(signature)]) != signature {
		return errors.New("this is not a saved engine")
	}
	if version := head[len(signature)]; version != SnapshotFormat {
		return fmt.Errorf("it was saved in format %d, and this version of hark reads format %d", version, SnapshotFormat)
	}
	data, err := readBlock(in)
	if err == nil {
		err = e.restoreSettings(&wire.Decoder{Data: data})
	}
	e.changes.Lock()
	defer e.changes.Unlock()
	e.state.Lock()
	defer e.state.Unlock()
	for err == nil && len(data) > 0 {
		if data, err = readBlock(in); err == nil {
			err = e.restoreSubscriptions(&wire.Decoder{Data: data})
		}
	}
	if err == nil {
		data, err = readBlock(in)
	}
	if err == nil {
		err = e.stage.Restore(&window.Decoder{Decoder: wire.Decoder{Data: data}})
		e.noteTime(e.stage.Now())
	}
	return err
}

func (e *Engine) restoreSettings(d *wire.Decoder) error {
	if err := e.SetMinDegree(d.Float()); err != nil {
		return err
	}
	for range d.Count() {
		if err := e.SetTerm(d.Text(), d.Text()); err != nil {
			return cmp.Or(d.Err, err)
		}
	}
	return d.Err
}

func (e *Engine) restoreSubscriptions(d *wire.Decoder) error {
	for len(d.Data) > 0 {
		s := index.Subscription{ID: d.Text(), Text: d.Text(), Role: index.Role{Paused: d.Bool(), Grouped: d.Bool()}}
		for range d.Count() {
			s.Called = append(s.Called, d.Text())
		}
		if !d.Check(lang.CheckID(s.ID) == nil) {
			break
		}
		before := e.Len()
		err := withQuery(&s, func(query *lang.Query) (err error) {
			if query.IsStateful() {
				_, err = e.stage.PutAs(s.ID, s.Text, query, s.Role)
			} else {
				_, err = e.index.Put(s.ID, s.Text, query, s.Role)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", s.ID, err)
		}
		if d.Check(e.Len() > before); s.Role.Paused {
			e.paused++
		}
	}
	return d.Err
}
