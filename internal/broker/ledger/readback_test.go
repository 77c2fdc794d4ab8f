package ledger

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/testkit/natstest"
)

func TestARequestFailsIfNATSGoesBeforeItIsReadBack(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	s := natstest.Start(t)
	logger := slog.New(slog.DiscardHandler)
	j, err := journal.Open(ctx, journal.Options{Dir: t.TempDir(), URL: s.ClientURL()}, logger)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = j.Close() }()
	l, err := Open(ctx, j, Layout{1, 1}, Options{}, logger)
	if err != nil {
		t.Fatal(err)
	}

	// Nothing follows the log, so the record is stored and never read.
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	position := l.stream.Last() + 1
	running.Go(func() { _ = l.Write(ctx) })
	running.Go(func() {
		if l.stream.Await(ctx, position) == nil {
			_, _ = l.stream.Extent(ctx) // The acknowledgement comes before this answer.
			s.Shutdown()
		}
	})
	if err := l.Tick(ctx); !errors.Is(err, refusal.ErrUnavailable) || ctx.Err() != nil {
		t.Errorf("got %v", err)
	}
}
