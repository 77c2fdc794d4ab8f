package feed

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/notice"
)

func checker(t *testing.T) func(error) {
	return func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestACrashAfterAnotherNodesTrimIsNoGapToAQuietFeed(t *testing.T) {
	check, logger := checker(t), slog.New(slog.DiscardHandler)
	j, err := journal.Open(t.Context(), journal.Options{Dir: t.TempDir()}, logger)
	check(err)
	defer func() { check(j.Close()) }()
	stream, err := j.Stream(t.Context(), "output")
	check(err)
	options := Options{
		Dir: t.TempDir(), Streams: []*journal.Stream{stream}, PartitionOf: func(catalog.Feed) int { return 0 }, Room: j.RoomForUpkeep,
		BufferEntries: 100, Changed: func([]catalog.Feed) {},
	}
	for step := uint64(1); step <= 2; step++ {
		var record output.Builder
		record.Begin(step, time.Unix(1, 0), &notice.Event{Seq: step})
		record.Add(2, &notice.Notification{Subscription: "busy"})
		position, err := stream.Append(t.Context(), record.Finish(step-1, step))
		check(err)
		check(stream.Trim(t.Context(), position))

		x, err := Open(t.Context(), options, logger)
		check(err)
		ctx, cancel := context.WithCancel(t.Context())
		var following sync.WaitGroup
		following.Go(func() { _ = x.Follow(ctx, 0) })
		check(x.Indexed(0).Wait(ctx, position))
		check(x.KeepAhead(ctx))
		_, gap, err := x.Read(ctx, 4, output.Place{}, func(*output.Note) bool { return true })
		if check(err); gap {
			t.Errorf("a gap at step %d", step)
		}
		cancel()
		following.Wait()
		check(x.db.Close()) // As in a crash, the buffers are lost.
	}
}

func TestOutputThatAnotherNodeTrimsUnseenIsAGap(t *testing.T) {
	check := checker(t)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	logger := slog.New(slog.DiscardHandler)
	j, err := journal.Open(ctx, journal.Options{Dir: t.TempDir()}, logger)
	check(err)
	defer func() { check(j.Close()) }()
	stream, err := j.Stream(ctx, "output")
	check(err)
	var newest journal.Snapshot
	x, err := Open(ctx, Options{
		Dir: t.TempDir(), Streams: []*journal.Stream{stream}, PartitionOf: func(catalog.Feed) int { return 0 }, Room: j.RoomForUpkeep,
		Snapshot: func(context.Context, int) (journal.Snapshot, error) { return newest, nil },
	}, logger)
	check(err)
	defer func() { check(x.Close()) }()

	last, err := stream.Append(ctx, []byte("never read"))
	check(err)
	newest = journal.Snapshot{Step: 9, Output: last}
	check(stream.Trim(ctx, last+1))
	var following sync.WaitGroup
	following.Go(func() { _ = x.Follow(ctx, 0) })
	defer following.Wait()
	defer cancel()

	check(x.Indexed(0).Wait(ctx, last))
	for step, want := range map[uint64]bool{8: true, 9: false} {
		next, gap, err := x.Read(ctx, 1, output.EndOf(step), func(*output.Note) bool { return true })
		if check(err); gap != want || next != output.EndOf(9) {
			t.Errorf("after step %d: gap is %t, and the next place %v", step, gap, next)
		}
	}
}
