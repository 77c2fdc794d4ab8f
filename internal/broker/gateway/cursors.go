package gateway

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"maps"
	"os"

	"github.com/hark/hark/internal/atomicfile"
	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/catalog"
)

const (
	cursorFile   = "nats-cursors.json"
	cursorFormat = 1
)

// A cursor says how far a channel has been sent.
type cursor struct {
	Owner   string `json:"owner"`
	Channel string `json:"channel"`
	After   string `json:"after"`
	// Gap says that one is yet to be told of.
	Gap bool `json:"gap,omitzero"`
}

type savedCursors struct {
	Format  int                     `json:"format"`
	Cursors map[catalog.Feed]cursor `json:"cursors"`
}

// cursors are kept in a file that lags behind. An old or a missing one repeats notifications, and loses none.
type cursors struct {
	path    string
	logger  *slog.Logger
	of      map[catalog.Feed]cursor
	unsaved bool
}

func loadCursors(path string, logger *slog.Logger) (*cursors, error) {
	c := &cursors{path: path, logger: logger, of: make(map[catalog.Feed]cursor)}
	if err := atomicfile.Tidy(path); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	var saved savedCursors
	switch err := json.Unmarshal(data, &saved); {
	case saved.Format > cursorFormat:
		return nil, fmt.Errorf("%s: %w", path, broker.ErrNewerFormat)
	case err != nil:
		logger.Warn("nats channels will be sent from their oldest notifications", "file", path, "error", err)
	default:
		maps.Copy(c.of, saved.Cursors)
	}
	return c, nil
}

func (c *cursors) move(reached map[catalog.Feed]cursor) {
	maps.Copy(c.of, reached)
	c.unsaved = c.unsaved || len(reached) > 0
}

// save forgets the channels that no longer exist.
func (c *cursors) save(exists func(catalog.Feed, channelName) bool) {
	if !c.unsaved {
		return
	}
	maps.DeleteFunc(c.of, func(feed catalog.Feed, at cursor) bool { return !exists(feed, channelName{at.Owner, at.Channel}) })
	err := atomicfile.Write(c.path, func(w io.Writer) error { return json.NewEncoder(w).Encode(savedCursors{cursorFormat, c.of}) })
	if c.unsaved = err != nil; c.unsaved {
		c.logger.Warn("cannot save how far nats channels have been sent", "error", err)
	}
}
