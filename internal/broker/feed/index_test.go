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
)

func TestOutputThatAnotherNodeTrimsUnseenIsAGap(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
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
