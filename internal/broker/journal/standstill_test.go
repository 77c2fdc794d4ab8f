package journal

import (
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"testing"

	"github.com/hark/hark/internal/broker/refusal"
)

// A trimmer stands for another node, which trims once the backup has picked its snapshots.
type trimmer struct{ trim func() error }

func (w trimmer) Write(data []byte) (int, error) {
	if len(data) > 1<<10 {
		return len(data), w.trim()
	}
	return len(data), nil
}

func TestABackupThatIsOvertakenFails(t *testing.T) {
	ctx := t.Context()
	j, err := Open(ctx, Options{Dir: t.TempDir()}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = j.Close() }()
	stream, err := j.Stream(ctx, "part")
	for i := 0; i < 3 && err == nil; i++ {
		_, err = stream.Append(ctx, []byte("record"))
	}
	if err == nil {
		_, err = j.Save(ctx, Snapshot{Part: "part", Step: 1, Output: 1}, func(w io.Writer) error {
			_, err := io.CopyN(w, rand.NewChaCha8([32]byte{}), 4<<20)
			return err
		})
	}
	if err != nil {
		t.Fatal(err)
	}
	err = j.Backup(ctx, trimmer{func() error { return stream.Trim(ctx, 3) }}, []*Stream{stream})
	if !errors.Is(err, refusal.ErrGone) {
		t.Errorf("got %v", err)
	}
}
