package ledger

import (
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/table"
)

func TestOpenSpillsTheCatalogWhileItReads(t *testing.T) {
	const lots, each = 10, 200
	ctx, logger := t.Context(), slog.New(slog.DiscardHandler)
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	j, err := journal.Open(ctx, journal.Options{Dir: t.TempDir()}, logger)
	check(err)
	t.Cleanup(func() { check(j.Close()) })
	l, err := Open(ctx, j, Layout{1, 1}, Options{LandmarkBytes: 1 << 20}, logger)
	check(err)
	for _, work := range []func() error{func() error { return l.Follow(ctx) }, func() error { return l.Write(ctx) }, func() error { return l.Plan(ctx) }} {
		go func() { _ = work() }() // They end with the test.
	}
	for lot := range lots {
		check(l.Change(ctx, func(d *catalog.Draft) (err error) {
			for i := 0; i < each && err == nil; i++ {
				_, _, err = d.PutSubscription(&catalog.Grant{Owner: "ann", Role: catalog.Admin}, catalog.SubscriptionSpec{ID: fmt.Sprint(lot, "-", i), Query: "x > 1"})
			}
			return err
		}))
	}
	for _, from := range []string{"the log", "a snapshot"} {
		scratch, spills := &table.Scratch{Path: filepath.Join(t.TempDir(), "scratch")}, 0
		again, err := Open(ctx, j, Layout{}, Options{LandmarkBytes: 1 << 20, SpillBytes: 4 << 10, Spill: func(s *catalog.State) {
			check(s.Spill(scratch, 0))
			spills++
		}}, logger)
		check(err)
		count := 0
		for range again.View().Catalog.Subscriptions("ann", "") {
			count++
		}
		if count != lots*each || spills < lots {
			t.Errorf("from %s came %d subscriptions, in %d spills", from, count, spills)
		}
		snapshot, write := l.Snapshot()
		_, err = j.Save(ctx, snapshot, write)
		check(err)
	}
}
