package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker/frame"
	"github.com/hark/hark/internal/wire"
)

// While a restore is under way, a file of this name is in the folder, or with a URL a stream of this name on the servers.
const restoreMark = "restoring"

// stagingFolder holds a backup that is being rearranged.
const stagingFolder = "staging"

func (j *Journal) restoreFlag() string { return filepath.Join(j.options.Dir, restoreMark) }

// A Backup is one that is being read.
type Backup struct{ frames *frame.Reader }

// OpenBackup reads the head of a backup.
func OpenBackup(from io.Reader) (Backup, error) {
	frames, err := openBackup(from)
	return Backup{frames}, err
}

// Restore has fill write a journal in an empty folder, and with a URL under an unused prefix. Until that has succeeded, Open refuses it.
func Restore(ctx context.Context, options Options, logger *slog.Logger, fill func(*Journal) error) (err error) {
	entries, _ := os.ReadDir(options.Dir)
	for _, entry := range entries {
		// A restore into a cluster leaves no more than these, and may be tried again from the same folder.
		if name := entry.Name(); options.URL == "" || name != "lock" && name != stagingFolder {
			return fmt.Errorf("%s is not empty; a restore needs a folder of its own", options.Dir)
		}
	}
	options.Configure = nil
	j, err := open(ctx, options, logger, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if err := j.beginRestore(ctx); err != nil {
		return err
	}
	if err = j.openSnapshots(ctx); err == nil {
		err = fill(j)
	}
	if err != nil {
		return fmt.Errorf("%w\n%w", err, j.unfinished())
	}
	if j.Shared() {
		return unavailable(j.jetStream.DeleteStream(ctx, j.streamName(restoreMark)))
	}
	// One sync at the end does for what would have been one for each message.
	j.disconnect()
	if err := filepath.WalkDir(filepath.Join(options.Dir, "jetstream"), syncFile); err != nil {
		return err
	}
	return os.Remove(j.restoreFlag())
}

func (j *Journal) beginRestore(ctx context.Context) error {
	if !j.Shared() {
		return os.WriteFile(j.restoreFlag(), nil, 0o600)
	}
	if err := j.checkRestored(ctx); err != nil {
		return err
	}
	names, err := j.streamsOn(ctx, j.subject("journal", ">"))
	if err != nil {
		return err
	}
	if names != nil {
		return fmt.Errorf("the NATS server already holds a broker with the prefix %s", j.options.Prefix)
	}
	_, err = j.ensure(ctx, jetstream.StreamConfig{Name: j.streamName(restoreMark), Subjects: []string{j.subject("slot", restoreMark)}})
	return err
}

func (j *Journal) unfinished() error {
	if !j.Shared() {
		return fmt.Errorf("a restore into %s did not finish; empty the folder and restore again", j.options.Dir)
	}
	return fmt.Errorf("a restore with the prefix %s has not finished; unless it is still running, clear it with hark restore --start-over", j.options.Prefix)
}

// checkRestored returns an error while the user's servers hold a part of a backup.
func (j *Journal) checkRestored(ctx context.Context) error {
	if !j.Shared() {
		return nil
	}
	switch _, err := j.lookUp(ctx, j.streamName(restoreMark)); {
	case err == nil:
		return j.unfinished()
	case errors.Is(err, jetstream.ErrStreamNotFound):
		return nil
	default:
		if api, ok := errors.AsType[*jetstream.APIError](err); ok && isLasting(api) {
			return fmt.Errorf("NATS refuses to look up streams: %w", err)
		}
		return unavailable(err)
	}
}

func (j *Journal) streamsOn(ctx context.Context, subject string) (names []string, err error) {
	list := j.jetStream.StreamNames(ctx, jetstream.WithStreamListSubject(subject))
	for name := range list.Name() {
		names = append(names, name)
	}
	return names, unavailable(list.Err())
}

// ClearUnfinished removes from the user's servers what a restore that did not finish has left. It leaves a whole broker alone.
func ClearUnfinished(ctx context.Context, options Options, logger *slog.Logger) (err error) {
	if options.URL == "" {
		return errors.New("starting over is for a restore with --nats; without that, empty the folder")
	}
	j, err := open(ctx, options, logger, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if _, err := j.lookUp(ctx, j.streamName(restoreMark)); errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return unavailable(err)
	}
	// The mark goes last.
	for _, subject := range []string{j.subject("journal", ">"), j.subject("snapshot", ">"), j.subject("slot", restoreMark)} {
		names, err := j.streamsOn(ctx, subject)
		for i := 0; i < len(names) && err == nil; i++ {
			err = unavailable(j.jetStream.DeleteStream(ctx, names[i]))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func syncFile(path string, entry fs.DirEntry, err error) error {
	if err != nil || entry.IsDir() {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Stage lends out a journal with a backup in it, which lives in this one's folder until use returns.
func (j *Journal) Stage(ctx context.Context, backup Backup, logger *slog.Logger, use func(*Journal) error) (err error) {
	folder := filepath.Join(j.options.Dir, stagingFolder)
	if err := os.RemoveAll(folder); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	staged, err := open(ctx, Options{Dir: folder}, logger, true)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, staged.Close()) }()
	if err := staged.openSnapshots(ctx); err != nil {
		return err
	}
	if err := staged.Unpack(ctx, backup); err != nil {
		return err
	}
	return use(staged)
}

// Unpack stores all of a backup as it is.
func (j *Journal) Unpack(ctx context.Context, backup Backup) error {
	if err := j.unpack(ctx, backup.frames); err != nil {
		return fmt.Errorf("restoring the backup: %w", err)
	}
	return nil
}

func (j *Journal) unpack(ctx context.Context, r *frame.Reader) (err error) {
	filler := new(Filler)
	for err == nil && r.Next() {
		switch kind := r.Uint(); {
		case kind == snapshotFrame:
			_, err = j.put(ctx, Snapshot{r.Text(), r.Uint(), r.Uint()}, func(w io.Writer) error { return readChunks(r, w) })
		case kind == streamFrame:
			if err = filler.Finish(ctx); err == nil {
				filler, err = j.Fill(ctx, r.Text(), r.Uint())
			}
		case kind == messageFrame && filler.stream != nil:
			err = filler.send(ctx, time.Unix(0, int64(r.Uint())), r.Bytes())
		case kind == endFrame:
			return filler.Finish(ctx)
		default:
			return wire.ErrDamaged
		}
	}
	return cmp.Or(err, r.Err)
}

func readChunks(r *frame.Reader, w io.Writer) error {
	for r.Next() && r.Check(r.Uint() == chunkFrame) {
		chunk := r.Bytes()
		if len(chunk) == 0 {
			break
		}
		if _, err := w.Write(chunk); err != nil {
			return err
		}
	}
	return r.Err
}
