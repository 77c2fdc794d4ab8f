package journal_test

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/ledger"
)

func TestAFolderOfANewerFormatIsRefused(t *testing.T) {
	for name, asSnapshot := range map[string]bool{"log": false, "snapshot": true} {
		t.Run(name, func(t *testing.T) {
			config := broker.Config{Storage: broker.Storage{Dir: t.TempDir()}, Logger: slog.New(slog.DiscardHandler)}
			b, err := broker.Open(t.Context(), config)
			if err != nil {
				t.Fatal(err)
			}
			closed := b.Close()
			j, err := journal.Open(t.Context(), config.Storage, config.Logger)
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(closed, j.StoreAsNewer(t.Context(), ledger.Part, asSnapshot), j.Close()); err != nil {
				t.Fatal(err)
			}
			// The second time shows that the first neither kept the lock nor cleared the data away.
			for range 2 {
				if _, err := broker.Open(t.Context(), config); !errors.Is(err, broker.ErrNewerFormat) {
					t.Fatalf("got %v", err)
				}
			}
		})
	}
}
