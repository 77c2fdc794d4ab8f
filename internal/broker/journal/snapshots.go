package journal

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/wire"
)

// Snapshots have one stream. Each is chunks on a subject of their own, and then a manifest that lists
// them, on a subject that is its name. NATS's object store sends the name while chunks may still
// fail, and reads through consumers, which hang for long when their server dies.
const (
	snapshotStream = "snapshots"
	chunkBytes     = 512 << 10
	// snapshotTimeout bounds the saving or loading of one snapshot.
	snapshotTimeout = 30 * time.Minute
)

// A Snapshot names the stored state of one part of the broker. As no name is
// used for two states, a slow writer cannot replace a newer snapshot.
type Snapshot struct {
	// Part holds no space or dot.
	Part string
	// Step is the last step of the log that the state includes.
	Step uint64
	// Output is where the part's output ended then.
	Output uint64
}

func (s Snapshot) name() string { return fmt.Sprintf("%s.%d.%d", s.Part, s.Step, s.Output) }

func (j *Journal) manifestSubject(name string) string { return j.subject("snapshot.name", name) }
func (j *Journal) chunkSubject(id string) string      { return j.subject("snapshot.chunk", id) }

func (j *Journal) openSnapshots(ctx context.Context) (err error) {
	j.snapshots = &Stream{journal: j, subject: j.subject("snapshot", ">")}
	j.snapshots.stream, err = j.ensure(ctx, jetstream.StreamConfig{
		Name: j.streamName(snapshotStream), Subjects: []string{j.snapshots.subject}, AllowDirect: true,
	})
	return err
}

// inventory lists the snapshots, and the subjects of all chunks.
func (j *Journal) inventory(ctx context.Context) (all []Snapshot, chunks map[string]bool, err error) {
	info, err := j.snapshots.info(ctx, j.snapshots.subject)
	if err != nil {
		return nil, nil, err
	}
	chunks = make(map[string]bool)
	for subject := range info.State.Subjects {
		var s Snapshot
		if name, found := strings.CutPrefix(subject, j.manifestSubject("")); !found {
			chunks[subject] = true
		} else if _, err := fmt.Sscan(strings.ReplaceAll(name, ".", " "), &s.Part, &s.Step, &s.Output); err == nil {
			all = append(all, s)
		}
	}
	return all, chunks, nil
}

// Snapshots returns the newest snapshot of each part.
func (j *Journal) Snapshots(ctx context.Context) (map[string]Snapshot, error) {
	all, _, err := j.inventory(ctx)
	return newestOf(all), err
}

func newestOf(all []Snapshot) map[string]Snapshot {
	newest := make(map[string]Snapshot)
	for _, s := range all {
		if other := newest[s.Part]; cmp.Or(cmp.Compare(s.Step, other.Step), cmp.Compare(s.Output, other.Output)) >= 0 {
			newest[s.Part] = s
		}
	}
	return newest
}

// Save stores a snapshot, whole or not at all, and returns its size.
func (j *Journal) Save(ctx context.Context, snapshot Snapshot, write func(io.Writer) error) (uint64, error) {
	return j.put(ctx, snapshot, func(w io.Writer) error {
		if _, err := w.Write([]byte{Format}); err != nil {
			return err
		}
		packer := s2.NewWriter(w, s2.WriterConcurrency(1))
		return errors.Join(write(packer), packer.Close())
	})
}

// A manifest says where a snapshot's chunks are.
type manifest struct {
	id        string
	positions []uint64
}

func (j *Journal) put(ctx context.Context, snapshot Snapshot, write func(io.Writer) error) (uint64, error) {
	j.saving.RLock()
	defer j.saving.RUnlock()
	ctx, cancel := j.exchange(ctx, snapshotTimeout)
	defer cancel()
	w := &chunkWriter{ctx: ctx, journal: j, manifest: manifest{id: rand.Text()}, most: min(chunkBytes, int(j.connection.MaxPayload()/2))}
	buffered := bufio.NewWriterSize(w, w.most)
	err := write(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if err != nil {
		// Where this fails too, Tidy removes them later.
		_ = j.snapshots.purge(ctx, jetstream.WithPurgeSubject(j.chunkSubject(w.id)))
		return 0, err
	}
	e := wire.Encoder{Data: []byte{Format}}
	e.Text(w.id)
	e.Count(len(w.positions))
	last := uint64(0)
	for _, position := range w.positions {
		e.Uint(position - last)
		last = position
	}
	_, err = j.publish(ctx, j.manifestSubject(snapshot.name()), e.Data)
	return w.size, err
}

type chunkWriter struct {
	manifest
	ctx     context.Context
	journal *Journal
	most    int
	size    uint64
}

func (w *chunkWriter) Write(data []byte) (written int, err error) {
	for written < len(data) {
		chunk := data[written:min(written+w.most, len(data))]
		position, err := w.journal.publish(w.ctx, w.journal.chunkSubject(w.id), chunk)
		if err != nil {
			return written, err
		}
		w.positions, w.size, written = append(w.positions, position), w.size+uint64(len(chunk)), written+len(chunk)
	}
	return written, nil
}

func (j *Journal) manifestOf(ctx context.Context, snapshot Snapshot) (m manifest, err error) {
	stored, err := j.snapshots.askLeader(ctx, messageRequest{LastBySubject: j.manifestSubject(snapshot.name())})
	if err != nil {
		return m, err
	}
	if len(stored.Data) == 0 {
		return m, wire.ErrDamaged
	}
	d := wire.Decoder{Data: stored.Data[1:]}
	m.id = d.Text()
	position := uint64(0)
	for range d.Count() {
		position += d.Uint()
		m.positions = append(m.positions, position)
	}
	return m, cmp.Or(checkFormat(stored.Data[0]), d.Err)
}

// Load reads a snapshot. One that a newer has replaced meanwhile is refusal.ErrGone.
func (j *Journal) Load(ctx context.Context, snapshot Snapshot, read func(*bufio.Reader) error) error {
	return j.fetch(ctx, snapshot, func(r io.Reader) error {
		var format [1]byte
		if _, err := io.ReadFull(r, format[:]); err != nil {
			return err
		}
		if err := checkFormat(format[0]); err != nil {
			return err
		}
		return read(bufio.NewReaderSize(s2.NewReader(r), 64<<10))
	})
}

func (j *Journal) fetch(ctx context.Context, snapshot Snapshot, read func(io.Reader) error) error {
	ctx, cancel := j.exchange(ctx, snapshotTimeout)
	defer cancel()
	m, err := j.manifestOf(ctx, snapshot)
	if err == nil {
		r := &chunkReader{ctx: ctx, stream: j.snapshots, positions: m.positions}
		// To a decoder, a failure of the store may look like damage.
		if err = read(r); r.err != nil {
			err = r.err
		}
	}
	if err != nil {
		return fmt.Errorf("reading the snapshot %s: %w", snapshot.name(), err)
	}
	return nil
}

type chunkReader struct {
	ctx       context.Context
	stream    *Stream
	positions []uint64
	chunk     []byte
	err       error
}

func (r *chunkReader) Read(to []byte) (int, error) {
	if len(r.chunk) == 0 {
		if len(r.positions) == 0 {
			return 0, io.EOF
		}
		var stored *jetstream.RawStreamMsg
		if stored, r.err = r.stream.get(r.ctx, r.positions[0]); r.err != nil {
			return 0, r.err
		}
		r.chunk, r.positions = stored.Data, r.positions[1:]
	}
	count := copy(to, r.chunk)
	r.chunk = r.chunk[count:]
	return count, nil
}

// Tidy removes the snapshots that newer ones have replaced, and what is left of those never finished.
func (j *Journal) Tidy(ctx context.Context) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	all, stray, err := j.inventory(ctx)
	if err != nil {
		return err
	}
	newest := newestOf(all)
	var outdated []string
	for _, snapshot := range all {
		m, err := j.manifestOf(ctx, snapshot)
		if errors.Is(err, refusal.ErrGone) {
			// Another node was quicker, or a new leader is behind. No chunks can be called stray without this list.
			clear(stray)
			continue
		} else if err != nil {
			return err
		}
		if delete(stray, j.chunkSubject(m.id)); newest[snapshot.Part] != snapshot {
			outdated = append(outdated, j.manifestSubject(snapshot.name()), j.chunkSubject(m.id))
		}
	}
	for subject := range stray {
		// Another node may still be writing.
		last, err := j.snapshots.askLeader(ctx, messageRequest{LastBySubject: subject})
		if err == nil && (!j.Shared() || time.Since(last.Time) > 2*snapshotTimeout) {
			outdated = append(outdated, subject)
		}
	}
	for _, subject := range outdated {
		if err := j.snapshots.purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return err
		}
	}
	return nil
}
