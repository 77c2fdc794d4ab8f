package journal

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/hark/hark/internal/broker/refusal"
)

// healthInterval is how soon a failed write is noticed, and a disk that works again.
const healthInterval = 500 * time.Millisecond

// A reviver watches the embedded JetStream. After one failed write, a stream of
// that answers no other until it is started again, and then finds all that it had acknowledged.
type reviver struct {
	// failure is nil while JetStream is sound.
	failure atomic.Pointer[error]
	// era ends when the requests under way can expect no answer.
	era     atomic.Pointer[context.Context]
	endEra  context.CancelFunc
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (r *reviver) beginEra() {
	era, end := context.WithCancel(context.Background())
	if r.era.Store(&era); r.endEra != nil {
		r.endEra()
	}
	r.endEra = end
}

var errInterrupted = errors.New("a write to the disk failed")

// exchange returns the context for a request to JetStream.
func (j *Journal) exchange(ctx context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	era := j.reviver.era.Load()
	if era == nil {
		return ctx, cancel
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(*era, func() { interrupt(errInterrupted) })
	return ctx, func() {
		unhook()
		cancel()
	}
}

// checkWritable tries a write, as free bytes say nothing of inodes and quotas.
func (j *Journal) checkWritable() error {
	const enoughToStart = 256 << 10
	path := filepath.Join(j.options.Dir, "probe")
	err := os.WriteFile(path, make([]byte, enoughToStart), 0o600)
	_ = os.Remove(path) // One that is left is overwritten next time.
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return refusal.New(refusal.ErrFull, "the disk is full: %w", err)
	}
	return err
}

func (j *Journal) startReviver(account *server.Account, logger *slog.Logger) {
	r, config := &j.reviver, *j.server.JetStreamConfig()
	config.StoreDir = j.options.Dir
	ctx, stop := context.WithCancel(context.Background())
	r.stop = stop
	r.beginEra()
	r.running.Go(func() {
		for ticks := time.Tick(healthInterval); ; {
			select {
			case <-ticks:
			case <-ctx.Done():
				return
			}
			if r.failure.Load() == nil {
				// Other complaints may be of a stream that is just being made.
				complaint := j.server.Healthz(nil).Error
				if j.server.JetStreamEnabled() && !strings.Contains(complaint, "write error") {
					continue
				}
				logger.Error("nothing can be stored until the disk takes writes again", "reason", complaint)
				r.failure.Store(new(refusal.New(refusal.ErrFull, "the disk is full or failing: %w", errInterrupted)))
				r.beginEra()
			}
			if j.checkWritable() != nil {
				continue
			}
			err := j.restartJetStream(config, account)
			if r.beginEra(); err != nil {
				logger.Warn("will try again", "doing", "opening the streams", "error", err)
				continue
			}
			r.failure.Store(nil)
			logger.Info("the disk takes writes again")
		}
	})
}

func (j *Journal) restartJetStream(config server.JetStreamConfig, account *server.Account) error {
	if err := j.server.ShutdownJetStream(); err != nil {
		return err
	}
	if err := j.server.EnableJetStream(&config); err != nil {
		return err
	}
	if !account.JetStreamEnabled() {
		if err := account.EnableJetStream(nil, nil); err != nil {
			return err
		}
	}
	if complaint := j.server.Healthz(nil).Error; complaint != "" {
		return fmt.Errorf("JetStream is not sound: %s", complaint)
	}
	return nil
}
