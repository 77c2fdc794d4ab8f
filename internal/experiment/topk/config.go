package topk

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/published/rankers"
)

// Rankers lists those that can be measured.
func Rankers() []string { return append(rankers.Names(), published.DefaultRanker) }

// Config sizes the experiment.
type Config struct {
	// Events is the length of a made-up stream, and the most that are read from a file.
	Events        int `json:"events"`
	Subscriptions int `json:"subscriptions"`
	K             int `json:"k"`
	Window        int `json:"window"` // in events
	// Dimensions is that of the made-up streams.
	Dimensions int      `json:"dimensions"`
	Rounds     int      `json:"rounds"` // each time is the median of so many runs
	Seed       uint64   `json:"seed"`
	Rankers    []string `json:"rankers"`
	// Grid is on, off or both, and overrules Options.Grid.
	Grid    string          `json:"grid"`
	Options rankers.Options `json:"options"`
}

// DefaultConfig has the sizes of the paper.
func DefaultConfig() Config {
	return Config{
		Events: 1_000_000, Subscriptions: 400, K: 9, Window: 40_000, Dimensions: 4, Rounds: 1, Seed: 1,
		Rankers: Rankers(), Grid: "both", Options: rankers.DefaultOptions(),
	}
}

// These bound the memory that the experiment itself takes.
const (
	mostDimensions  = 1000
	mostCoordinates = 50_000_000
	mostDeliveries  = 100_000_000
)

// Check says which setting is out of range.
func (c Config) Check() error {
	if err := cmp.Or(
		experiment.CheckRange("dimensions", c.Dimensions, 1, mostDimensions),
		experiment.CheckRange("events", c.Events, 1, mostCoordinates/max(c.Dimensions, 1)),
		experiment.CheckRange("subscriptions", c.Subscriptions, 1, min(1_000_000, mostCoordinates/max(c.Dimensions, 1))),
		experiment.CheckRange("k", c.K, 1, 10_000),
		experiment.CheckRange("window", c.Window, 1, 100_000_000),
		experiment.CheckRange("rounds", c.Rounds, 1, 1000),
		experiment.CheckChoices("ranker", c.Rankers, Rankers()),
	); err != nil {
		return err
	}
	if len(c.Rankers) == 0 {
		return fmt.Errorf("name at least one ranker of: %s", strings.Join(Rankers(), ", "))
	}
	if !slices.Contains([]string{"on", "off", "both"}, c.Grid) {
		return fmt.Errorf("grid is on, off or both, not %q", c.Grid)
	}
	return c.Options.Check()
}
