// Package journal is all that knows JetStream. It offers streams of records of
// any size, and a store of snapshots, on an embedded server or on the user's.
package journal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hark/hark/internal/broker/refusal"
)

// Format is the first byte of every stored record and snapshot.
const Format = 1

var (
	// ErrNewerFormat is the error for data that a later version wrote.
	ErrNewerFormat = errors.New("the data was written by a newer version of hark")
	// ErrLocked is the error for a folder that another server uses.
	ErrLocked = errors.New("another server is using this folder")
)

func checkFormat(format byte) error {
	if format > Format {
		return fmt.Errorf("%w: it has format %d, and this version reads up to %d", ErrNewerFormat, format, Format)
	}
	return nil
}

// Options say where the journal is.
type Options struct {
	// Dir is the server's own folder. It is made if need be.
	Dir string
	// URL names the user's NATS servers. Without one, a server is embedded.
	URL string
	// Connect holds credentials and TLS settings for URL.
	Connect []nats.Option
	// Prefix starts the names of streams and subjects. The default is "hark".
	Prefix string
	// Replicas is the number of copies of each stream. With 0 they stay as they are, and new ones get 3 where there are so many servers.
	Replicas int
	// Monitors are the URLs of those servers' monitoring ports, for Checkup.
	Monitors []string
	// Configure may change the embedded server's options, to add a listener with
	// accounts, users or a CustomClientAuthentication of its own. The journal's
	// account and user are added afterwards, and no other client can join them.
	Configure func(*server.Options)
	// ReserveBytes is the free space below which events are refused, so that
	// those accepted can still be matched. The default is 256 MiB, or a tenth of a smaller disk.
	ReserveBytes uint64
}

// A Journal is safe for concurrent use.
type Journal struct {
	options    Options
	restoring  bool
	lock       io.Closer
	server     *server.Server
	connection *nats.Conn
	jetStream  jetstream.JetStream
	// writer tells this process's pieces from those of others.
	writer  uint64
	reviver reviver
	roll    roll
	// standstill is when a backup was last heard of.
	standstill atomic.Pointer[time.Time]
	disk       atomic.Pointer[diskReading]

	// replicas is that of every stream, once the first is open.
	replicas  int
	snapshots *Stream
	// saving is held for reading while a snapshot has chunks but no name yet.
	saving sync.RWMutex
}

// Open locks the folder, and starts or joins a server.
func Open(ctx context.Context, options Options, logger *slog.Logger) (*Journal, error) {
	return open(ctx, options, logger, false)
}

func open(ctx context.Context, options Options, logger *slog.Logger, restoring bool) (_ *Journal, err error) {
	options.Prefix = cmp.Or(options.Prefix, "hark")
	if options.Dir == "" {
		return nil, errors.New("the broker needs a folder for its data")
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	j := &Journal{options: options, restoring: restoring, replicas: options.Replicas}
	if j.lock, err = vfs.Default.Lock(filepath.Join(options.Dir, "lock")); err != nil {
		if errors.Is(err, os.ErrPermission) && errors.As(err, new(*os.PathError)) {
			return nil, err
		}
		return nil, fmt.Errorf("%s: %w (%w)", options.Dir, ErrLocked, err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, j.Close())
		}
	}()
	if _, err := os.Stat(j.restoreFlag()); err == nil {
		return nil, j.unfinished()
	}
	if options.URL == "" {
		if err := j.callRoll(); err != nil {
			return nil, err
		}
		// JetStream writes as it opens a stream, and leaves out one that it cannot open.
		if err := Persist(ctx, logger, "starting", j.checkWritable); err != nil {
			return nil, err
		}
		err = j.embed(logger, !restoring)
	} else {
		j.writer = rand.Uint64()
		err = j.connect(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to NATS: %w", err)
	}
	if j.jetStream, err = jetstream.New(j.connection, jetstream.WithDefaultTimeout(embeddedTimeout)); err != nil {
		return nil, err
	}
	if restoring {
		return j, nil
	}
	if err := j.checkRestored(ctx); err != nil {
		return nil, err
	}
	if err := j.Hear(standstillTopic, j.hearStandstill); err != nil {
		return nil, err
	}
	if err := j.openSnapshots(ctx); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Journal) streamName(name string) string {
	return strings.ToUpper(j.options.Prefix + "_" + name)
}

// subject keeps clear of hark.pub and hark.out, which are the clients'.
func (j *Journal) subject(kind, name string) string {
	return j.options.Prefix + "." + kind + "." + name
}

// Server returns the embedded server, or nil.
func (j *Journal) Server() *server.Server { return j.server }

// Shared reports whether other processes may write to the journal.
func (j *Journal) Shared() bool { return j.options.URL != "" }

// Writer returns what Message.Writer is for this process.
func (j *Journal) Writer() uint64 { return j.writer }

const (
	codeAccountResourcesExceeded = 10002
	codeInsufficientResources    = 10023
	codeStorageResourcesExceeded = 10047
)

func unavailable(err error) error {
	if err == nil {
		return nil
	}
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch api.ErrorCode {
		case codeAccountResourcesExceeded, codeInsufficientResources, codeStorageResourcesExceeded:
			return refusal.New(refusal.ErrFull, "JetStream is full: %w", err)
		}
	}
	if isSilence(err) {
		return refusal.New(refusal.ErrUnavailable, "NATS does not answer; it may be electing a leader, or have no quorum (%w)", err)
	}
	return refusal.New(refusal.ErrUnavailable, "the journal failed: %w", err)
}

// Passing reports whether an error may go away by itself.
func Passing(err error) bool {
	return errors.Is(err, refusal.ErrUnavailable) || errors.Is(err, refusal.ErrFull)
}

// Persist calls attempt until it succeeds or fails for good, or ctx is done.
func Persist(ctx context.Context, logger *slog.Logger, doing string, attempt func() error) error {
	var warned time.Time
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := attempt()
		if !Passing(err) {
			return err
		}
		if ctx.Err() == nil && time.Since(warned) > 10*time.Second {
			warned = time.Now()
			logger.Warn("will try again", "doing", doing, "error", err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

// Close stops the embedded server and unlocks the folder.
func (j *Journal) Close() error {
	j.disconnect()
	return j.lock.Close()
}

func (j *Journal) disconnect() {
	if j.reviver.stop != nil {
		j.reviver.stop()
		j.reviver.running.Wait()
	}
	if j.connection != nil {
		j.connection.Close()
	}
	if j.server != nil {
		j.server.Shutdown()
		j.server.WaitForShutdown()
	}
}
