package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hark/hark/internal/broker"
)

// Backup copies a stopped server's data.
func Backup(ctx context.Context, config *Config, to io.Writer) error {
	// Opening a mistyped folder would make an empty broker there, and back that up.
	dir := config.Broker.Storage.Dir
	if _, err := os.Stat(filepath.Join(dir, "lock")); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is not the folder of a hark server", dir)
	}
	err := broker.BackupStopped(ctx, config.Broker, to)
	if errors.Is(err, broker.ErrLocked) {
		return fmt.Errorf("a server is running on %s; leave out --data and --config to back it up through its API", dir)
	}
	return err
}
