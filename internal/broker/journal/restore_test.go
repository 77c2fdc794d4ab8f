package journal

import (
	"io"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/testkit"
)

func TestARestoreWaitsForANewStreamToHear(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	var mending sync.WaitGroup
	deafenAWhile := func(s *Stream) {
		config := s.stream.CachedInfo().Config
		deaf := config
		deaf.Subjects = []string{"elsewhere"}
		testkit.Must(s.journal.jetStream.UpdateStream(ctx, deaf))(t)
		mending.Go(func() {
			time.Sleep(time.Second)
			if _, err := s.journal.jetStream.UpdateStream(ctx, config); err != nil {
				t.Error(err)
			}
		})
	}
	testkit.Check(t, Restore(ctx, Options{Dir: t.TempDir()}, slog.New(slog.DiscardHandler), func(j *Journal) error {
		defer mending.Wait()
		deafenAWhile(j.snapshots)
		testkit.Must(j.Save(ctx, Snapshot{Part: "log"}, func(io.Writer) error { return nil }))(t)

		filler, records := testkit.Must(j.Fill(ctx, "log", 5))(t), []string{"first", "second", "third"}
		deafenAWhile(filler.stream)
		for _, record := range records {
			testkit.Must(filler.Append(ctx, time.Now(), []byte(record)))(t)
		}
		testkit.Check(t, filler.Finish(ctx))
		for i, record := range records {
			testkit.Equal(t, string(testkit.Must(filler.stream.Get(ctx, uint64(5+i)))(t).Data), record)
		}
		return nil
	}))
}
