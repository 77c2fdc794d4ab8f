package journal

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
)

func TestAStreamWithoutItsChecksumIsMadeWhole(t *testing.T) {
	folder := t.TempDir()
	sum := filepath.Join(folder, "jetstream", ownAccount, "streams", "HARK_PART", "meta.sum")
	for want := uint64(1); want <= 2; want++ {
		j, err := Open(t.Context(), Options{Dir: folder}, slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		var position uint64
		stream, err := j.Stream(t.Context(), "part")
		if err == nil {
			position, err = stream.Append(t.Context(), []byte("record"))
		}
		// The removal fails unless the start has written it.
		if err := errors.Join(err, j.Close(), os.Remove(sum)); err != nil || position != want {
			t.Fatalf("position %d, want %d: %v", position, want, err)
		}
	}
}

func TestAFolderIsRefusedWhileAStreamIsGone(t *testing.T) {
	options, logger := Options{Dir: t.TempDir()}, slog.New(slog.DiscardHandler)
	j := testkit.Must(Open(t.Context(), options, logger))(t)
	testkit.Must(j.Stream(t.Context(), "part"))(t)
	testkit.Check(t, j.Close())
	for _, name := range []string{"HARK_PART", "HARK_SNAPSHOTS"} {
		home, aside := filepath.Join(j.streamsFolder(), name), filepath.Join(t.TempDir(), name)
		testkit.Check(t, os.Rename(home, aside))
		for range 2 {
			if _, err := Open(t.Context(), options, logger); err == nil || !strings.Contains(err.Error(), "is not whole: the stream "+name) {
				t.Fatalf("without %s: got %v", name, err)
			}
		}
		testkit.Check(t, os.Rename(aside, home))
	}
	testkit.Check(t, testkit.Must(Open(t.Context(), options, logger))(t).Close())
}
