package journal

import (
	"bufio"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	chunkBytes = 512 << 10
	// snapshotTimeout bounds the saving or loading of one snapshot.
	snapshotTimeout = 30 * time.Minute
)

// A Snapshot names the stored state of one part of the broker. As no name is
// used for two states, a slow writer cannot replace a newer snapshot.
type Snapshot struct {
	// Part holds no space.
	Part string
	// Step is the last step of the log that the state includes.
	Step uint64
	// Output is where the part's output ended then.
	Output uint64
}

func (s Snapshot) name() string { return fmt.Sprintf("%s %d %d", s.Part, s.Step, s.Output) }

func (j *Journal) allSnapshots(ctx context.Context) ([]Snapshot, error) {
	ctx, cancel := j.exchange(ctx, requestTimeout)
	defer cancel()
	objects, err := j.objects.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, unavailable(err)
	}
	var all []Snapshot
	for _, object := range objects {
		var s Snapshot
		if _, err := fmt.Sscan(object.Name, &s.Part, &s.Step, &s.Output); err == nil {
			all = append(all, s)
		}
	}
	return all, nil
}

// Snapshots returns the newest snapshot of each part.
func (j *Journal) Snapshots(ctx context.Context) (map[string]Snapshot, error) {
	all, err := j.allSnapshots(ctx)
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

func (j *Journal) put(ctx context.Context, snapshot Snapshot, write func(io.Writer) error) (uint64, error) {
	j.saving.RLock()
	defer j.saving.RUnlock()
	ctx, cancel := j.exchange(ctx, snapshotTimeout)
	defer cancel()
	r, w := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		buffered := bufio.NewWriterSize(pacedWriter{ctx, j, w}, chunkBytes)
		err := write(buffered)
		w.CloseWithError(cmp.Or(err, buffered.Flush()))
	}()
	info, err := j.objects.Put(ctx, jetstream.ObjectMeta{Name: snapshot.name(), Opts: &jetstream.ObjectMetaOptions{
		ChunkSize: uint32(min(chunkBytes, j.connection.MaxPayload()/2)),
	}}, r)
	r.CloseWithError(err)
	if <-written; err != nil {
		return 0, unavailable(err)
	}
	return info.Size, nil
}

// A pacedWriter stops before the disk is full, and keeps chunks from piling up ahead of the log's writes.
type pacedWriter struct {
	ctx     context.Context
	journal *Journal
	to      io.Writer
}

func (w pacedWriter) Write(data []byte) (int, error) {
	if err := w.journal.RoomForUpkeep(len(data)); err != nil {
		return 0, err
	}
	if err := w.journal.connection.FlushWithContext(w.ctx); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}

// Load reads a snapshot.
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
	object, err := j.objects.Get(ctx, snapshot.name())
	if err != nil {
		return unavailable(err)
	}
	if err = read(object); err == nil {
		_, err = io.Copy(io.Discard, object) // The digest is checked at the end.
	}
	if err = errors.Join(err, object.Close()); err != nil {
		return fmt.Errorf("reading the snapshot %q: %w", snapshot.name(), err)
	}
	return nil
}

// Tidy removes the snapshots that newer ones have replaced, and what is left of those never finished.
func (j *Journal) Tidy(ctx context.Context) error {
	j.saving.Lock()
	defer j.saving.Unlock()
	stream, err := j.jetStream.Stream(ctx, "OBJ_"+j.bucket())
	if err != nil {
		return unavailable(err)
	}
	// The subjects are listed first, so that none of a snapshot that is finished meanwhile is taken for stray.
	prefix := "$O." + j.bucket() + "."
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(prefix+">"))
	if err != nil {
		return unavailable(err)
	}
	all, err := j.allSnapshots(ctx)
	if err != nil {
		return err
	}
	newest, stray := newestOf(all), info.State.Subjects
	var outdated []string
	for _, snapshot := range all {
		object, err := j.objects.GetInfo(ctx, snapshot.name())
		if err != nil {
			return unavailable(err)
		}
		name, chunks := prefix+"M."+base64.URLEncoding.EncodeToString([]byte(object.Name)), prefix+"C."+object.NUID
		delete(stray, name)
		delete(stray, chunks)
		if newest[snapshot.Part] != snapshot {
			outdated = append(outdated, name, chunks) // Delete would leave a tombstone for good.
		}
	}
	for subject := range stray {
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		if err == nil && strings.HasPrefix(subject, prefix+"C.") && (!j.Shared() || time.Since(last.Time) > snapshotTimeout) {
			outdated = append(outdated, subject)
		}
	}
	for _, subject := range outdated {
		if err := stream.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return unavailable(err)
		}
	}
	return nil
}
