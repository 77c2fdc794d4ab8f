package broker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/engine"
)

// A Config sets up a broker. It needs only Storage.Dir: a zero field stands for its default.
type Config struct {
	Storage Storage
	// Node tells others of this process. Its ID is not used, and its Name defaults to the host's.
	Node Node
	// Lease (4 seconds) is the silence after which the other nodes take this one's partitions.
	Lease time.Duration
	// Partitions (2, or 6 with Storage.URL) are for the channels that call no functions, and CallPartitions (2)
	// for those that do. Both are fixed at the first start.
	Partitions, CallPartitions int

	// RetentionAge (7 days) is how long events and notifications are kept.
	RetentionAge time.Duration
	// RetentionBytes (10 GiB) is half for the log and half for notifications. The feed
	// index and the snapshots come on top. While a partition that is behind keeps the log
	// from being trimmed, that may take all of it, and then events get ErrFull.
	RetentionBytes uint64
	// A snapshot is taken after SnapshotBytes of log (64 MiB, or twice the last
	// snapshot if that is more), after SnapshotInterval (5 minutes), and when trimming needs one.
	SnapshotBytes    uint64
	SnapshotInterval time.Duration
	// UpkeepInterval (5 seconds) is how often snapshots, trimming and expiry are looked at.
	UpkeepInterval time.Duration

	// MaxLagBytes (16 MiB) is how much of the log may wait for a partition that calls no functions.
	MaxLagBytes uint64
	// Patience (2 seconds) is how long Publish waits for that, or for trimming, before it refuses.
	Patience time.Duration
	// MaxIdempotencyKeys (4,000,000) bounds those of the last 24 hours. Each takes about 100 bytes.
	MaxIdempotencyKeys int
	// CatalogBytes (8 MiB) is how much of the subscriptions' texts may stay in memory. The rest is read from disk.
	CatalogBytes int
	// IndexEntries (1,000,000) is how many entries of the feed index are gathered in memory before they are written.
	IndexEntries int
	// MaxWatches (1,000) bounds the open watches, each of which matches every event.
	MaxWatches int

	// Engine picks algorithms and limits. Its MinDegree and Report are not used.
	Engine engine.Config
	// Functions are declarations, each the text after the word FUNCTION. Only
	// these may run a program, and the API cannot change them.
	Functions []string
	// ExecDir is the working directory of such programs.
	ExecDir string
	// NATSFunction opens the way to a function on a NATS subject. It is called
	// during Open too, so it should connect only at the first call. If nil, none can be declared.
	NATSFunction func(subject string) (function.Transport, error)

	// Site is put in the log at the start. Package site makes the links.
	Site Site

	// Logger defaults to slog's.
	Logger *slog.Logger
}

// maxPartitions bounds each kind.
const maxPartitions = 256

// layout is for a new log. Six partitions spread evenly over two, three or six nodes.
func (c *Config) layout() ledger.Layout {
	usual := 2
	if c.Storage.URL != "" {
		usual = 6
	}
	return ledger.Layout{Partitions: cmp.Or(c.Partitions, usual), CallPartitions: cmp.Or(c.CallPartitions, 2)}
}

// landmarkBytes must not depend on a setting in which nodes may differ.
func (c *Config) landmarkBytes() uint64 {
	if c.Storage.URL != "" {
		return 128 << 10
	}
	return min(1<<20, c.RetentionBytes/32)
}

func (c Config) withDefaults() (Config, error) {
	for name, value := range map[string]int64{
		"number of partitions": int64(min(c.Partitions, c.CallPartitions)), "retention": int64(c.RetentionAge),
		"time between snapshots": int64(c.SnapshotInterval), "time between rounds of upkeep": int64(c.UpkeepInterval),
		"number of idempotency keys": int64(c.MaxIdempotencyKeys), "number of watches": int64(c.MaxWatches),
	} {
		if value < 0 {
			return c, fmt.Errorf("the %s cannot be negative", name)
		}
	}
	if c.Lease != 0 && c.Lease < 100*time.Millisecond {
		return c, errors.New("a lease is at least 100ms")
	}
	if max(c.Partitions, c.CallPartitions) > maxPartitions {
		return c, fmt.Errorf("there can be at most %d partitions of each kind", maxPartitions)
	}
	c.RetentionAge, c.RetentionBytes = cmp.Or(c.RetentionAge, 7*24*time.Hour), cmp.Or(c.RetentionBytes, 10<<30)
	c.SnapshotBytes, c.SnapshotInterval = cmp.Or(c.SnapshotBytes, 64<<20), cmp.Or(c.SnapshotInterval, 5*time.Minute)
	c.UpkeepInterval = cmp.Or(c.UpkeepInterval, 5*time.Second)
	c.MaxLagBytes, c.Patience = cmp.Or(c.MaxLagBytes, 16<<20), cmp.Or(c.Patience, 2*time.Second)
	c.MaxIdempotencyKeys, c.MaxWatches = cmp.Or(c.MaxIdempotencyKeys, 4_000_000), cmp.Or(c.MaxWatches, 1000)
	c.Lease, c.CatalogBytes = cmp.Or(c.Lease, 4*time.Second), cmp.Or(c.CatalogBytes, 8<<20)
	c.IndexEntries = cmp.Or(c.IndexEntries, 1_000_000)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c, nil
}
