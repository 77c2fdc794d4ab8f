package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker/frame"
	"github.com/hark/hark/internal/broker/refusal"
)

// A backup is this, the format, and then compressed, checksummed frames that each start with their kind.
const backupMagic = "hark backup\n"

// ErrNoBackup is for input that does not even start as a backup does.
var ErrNoBackup = errors.New("this is not a backup of hark")

const (
	snapshotFrame = iota + 1
	chunkFrame
	streamFrame
	messageFrame
	endFrame
)

// Backup copies the snapshots and then each stream, while writers go on. So a
// stream must come after those that are derived from it. It fails if something is trimmed or tidied meanwhile,
// but for the rolling streams: those are small, are copied before the others, and need not exist.
func (j *Journal) Backup(ctx context.Context, to io.Writer, streams []*Stream, rolling ...string) error {
	if _, err := to.Write(append([]byte(backupMagic), Format)); err != nil {
		return err
	}
	packer := s2.NewWriter(to, s2.WriterConcurrency(1))
	w := frame.NewWriter(packer)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go j.askStandstill(ctx)
	// What was trimmed before the snapshots are picked, they cover.
	firsts := make([]uint64, len(streams))
	for i, stream := range streams {
		extent, err := stream.Extent(ctx)
		if err != nil {
			return err
		}
		firsts[i] = extent.First
	}
	snapshots, err := j.Snapshots(ctx)
	if err != nil {
		return err
	}
	for _, snapshot := range snapshots {
		w.Uint(snapshotFrame)
		w.Text(snapshot.Part)
		w.Uint(snapshot.Step)
		w.Uint(snapshot.Output)
		if err := errors.Join(w.End(), j.fetch(ctx, snapshot, func(r io.Reader) error { return writeChunks(w, r) })); err != nil {
			return err
		}
	}
	for _, name := range rolling {
		if err := j.backUpRolling(ctx, packer, name); err != nil {
			return err
		}
	}
	for i, stream := range streams {
		if err := stream.backUp(ctx, w, firsts[i]); err != nil {
			return err
		}
	}
	w.Uint(endFrame)
	return errors.Join(w.End(), packer.Close())
}

// writeChunks ends with an empty one.
func writeChunks(w *frame.Writer, r io.Reader) error {
	var chunk bytes.Buffer
	for {
		chunk.Reset()
		size, err := chunk.ReadFrom(io.LimitReader(r, chunkBytes))
		w.Uint(chunkFrame)
		w.Bytes(chunk.Bytes())
		if err := cmp.Or(err, w.End()); err != nil || size == 0 {
			return err
		}
	}
}

// backUpRolling gathers a stream in memory, so that it can start again if that is trimmed meanwhile.
func (j *Journal) backUpRolling(ctx context.Context, to io.Writer, name string) error {
	handle, err := j.jetStream.Stream(ctx, j.streamName(name))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return unavailable(err)
	}
	stream := &Stream{journal: j, stream: handle, subject: j.subject("journal", name)}
	for {
		var frames bytes.Buffer
		if err = stream.backUp(ctx, frame.NewWriter(&frames), math.MaxUint64); err == nil {
			_, err = frames.WriteTo(to)
		}
		if !errors.Is(err, refusal.ErrGone) {
			return err
		}
	}
}

// backUp fails if the stream now starts after latestFirst.
func (s *Stream) backUp(ctx context.Context, w *frame.Writer, latestFirst uint64) error {
	extent, err := s.Extent(ctx)
	if err != nil {
		return err
	}
	if extent.First > latestFirst {
		return refusal.New(refusal.ErrGone, "another node trimmed %s during the backup; take it again", s.name())
	}
	w.Uint(streamFrame)
	w.Text(strings.TrimPrefix(s.subject, s.journal.subject("journal", "")))
	w.Uint(extent.First)
	err = w.End()
	for position := extent.First; position <= extent.Last && err == nil; position++ {
		stored, failure := s.get(ctx, position)
		if failure != nil {
			return failure
		}
		w.Uint(messageFrame)
		w.Uint(uint64(stored.Time.UnixNano()))
		w.Bytes(stored.Data)
		err = w.End()
	}
	return err
}

func openBackup(from io.Reader) (*frame.Reader, error) {
	head := make([]byte, len(backupMagic)+1)
	if _, err := io.ReadFull(from, head); err != nil || !bytes.HasPrefix(head, []byte(backupMagic)) {
		return nil, ErrNoBackup
	}
	return frame.NewReader(bufio.NewReader(s2.NewReader(from))), checkFormat(head[len(backupMagic)])
}

// CheckBackup reads a backup, and returns an error unless it is whole.
func CheckBackup(from io.Reader) error {
	frames, err := openBackup(from)
	if err != nil {
		return err
	}
	for frames.Next() {
		if frames.Uint() == endFrame {
			return nil
		}
	}
	return cmp.Or(frames.Err, io.ErrUnexpectedEOF)
}
