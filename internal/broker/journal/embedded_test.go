package journal

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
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
