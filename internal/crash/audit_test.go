package crash

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/testkit"
)

// An audit gathers the whole log from what each dead server left, before the next one can trim it.
type audit struct {
	steps []ledger.Step
	// snapshots has for each part those that a start has had to load.
	snapshots map[string]map[journal.Snapshot]bool
	// trimmed has the first position that is kept of each stream that was trimmed.
	trimmed map[string]uint64
	layout  ledger.Layout
}

func newAudit() *audit {
	return &audit{snapshots: make(map[string]map[journal.Snapshot]bool), trimmed: make(map[string]uint64)}
}

// readOn works on a copy, as opening the folder would repair it for the server.
func (a *audit) readOn(t *testing.T, data string) {
	t.Helper()
	ctx, logger, folder := t.Context(), slog.New(slog.DiscardHandler), data+".copy"
	testkit.Check(t, os.CopyFS(filepath.Join(folder, "jetstream"), os.DirFS(filepath.Join(data, "jetstream"))))
	j := testkit.Must(journal.Open(ctx, journal.Options{Dir: folder}, logger))(t)
	defer func() {
		testkit.Check(t, j.Close())
		testkit.Check(t, os.RemoveAll(folder))
	}()
	log := testkit.Must(ledger.Open(ctx, j, ledger.Layout{}, ledger.Options{LandmarkBytes: 1}, logger))(t)
	if end := log.View().Step; end < uint64(len(a.steps)) {
		t.Fatalf("the log has shrunk from %d steps to %d", len(a.steps), end)
	}
	reader := testkit.Must(log.ReadAfter(uint64(len(a.steps))))(t)
	for step := testkit.Must(reader.Next(ctx))(t); step != nil; step = testkit.Must(reader.Next(ctx))(t) {
		a.steps = append(a.steps, *step)
	}
	a.layout = log.View().Layout
	snapshots := testkit.Must(j.Snapshots(ctx))(t)
	for _, part := range a.parts() {
		if snapshot, found := snapshots[part]; found {
			if a.snapshots[part] == nil {
				a.snapshots[part] = make(map[journal.Snapshot]bool)
			}
			a.snapshots[part][snapshot] = true
		}
		if extent := testkit.Must(testkit.Must(j.Stream(ctx, part))(t).Extent(ctx))(t); extent.First > 1 {
			a.trimmed[part] = extent.First
		}
	}
}

func (a *audit) parts() []string {
	parts := []string{ledger.Part}
	for number := range a.layout.Total() {
		parts = append(parts, matcher.NameOf(number))
	}
	return parts
}
