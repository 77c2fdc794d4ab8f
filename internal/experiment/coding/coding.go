// Package coding measures what network coding and gossip are claimed to do in Lajitha, Ratheesh
// and Neevan, "Review for Event Delivering Techniques in Publish/Subscribe Scheme". It runs the
// code that links sites, in simulated time, and checks every decoded byte.
package coding

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/site/coding"
	"github.com/hark/hark/internal/site/gossip"
)

// Config sizes the experiments.
type Config struct {
	Experiments []string `json:"experiments"`
	// Losses are in percent.
	Losses []float64 `json:"losses"`
	// Packets is the size of a generation, and Size that of each packet in bytes.
	Packets int `json:"packets"`
	Size    int `json:"size"`
	// Nodes is how many gossip.
	Nodes int `json:"nodes"`
	// Runs is how often the costliest trials are repeated. Cheaper ones run a multiple of it.
	Runs int `json:"runs"`
	// Seconds is how long a link is measured, in simulated time.
	Seconds int    `json:"seconds"`
	Seed    uint64 `json:"seed"`
}

// DefaultConfig runs everything.
func DefaultConfig() Config {
	return Config{
		Experiments: Experiments(), Losses: []float64{0, 1, 5, 10, 20},
		Packets: gossip.GenerationSize, Size: 400, Nodes: 64, Runs: 3, Seconds: 20, Seed: 1,
	}
}

var experiments = []struct {
	name string
	run  func(*bench, *Result) error
}{
	{"link", (*bench).links}, {"fields", (*bench).fields}, {"pull", (*bench).pulls}, {"gossip", (*bench).styles},
	{"reach", (*bench).reaches}, {"relays", (*bench).chains}, {"xor", (*bench).swaps}, {"butterfly", (*bench).butterflies},
}

// Experiments lists their names.
func Experiments() (names []string) {
	for _, e := range experiments {
		names = append(names, e.name)
	}
	return names
}

// Check says which setting is out of range.
func (c Config) Check() error {
	if err := cmp.Or(
		experiment.CheckChoices("experiment", c.Experiments, Experiments()),
		experiment.CheckRange("the number of experiments", len(c.Experiments), 1, 100),
		experiment.CheckRange("the number of losses", len(c.Losses), 1, 100),
		experiment.CheckRange("packets", c.Packets, 1, gossip.GenerationSize),
		experiment.CheckRange("size", c.Size, 1, 4096),
		experiment.CheckRange("nodes", c.Nodes, 2, 1024),
		experiment.CheckRange("runs", c.Runs, 1, 1000),
		experiment.CheckRange("seconds", c.Seconds, 1, 600),
	); err != nil {
		return err
	}
	for _, loss := range c.Losses {
		if !(loss >= 0 && loss <= 50) {
			return fmt.Errorf("a loss must be from 0 to 50 percent, not %v", loss)
		}
	}
	return nil
}

// Run runs the experiments of a checked Config, and names each to starting. It fails if anything
// decodes to other bytes than were sent.
func Run(config Config, starting func(name string)) (Result, error) {
	result := Result{Config: config}
	for stream, e := range experiments {
		if !slices.Contains(config.Experiments, e.name) {
			continue
		}
		starting(e.name)
		// Each has random numbers of its own, so that its figures are the same when it runs alone.
		if err := e.run(&bench{config, rand.New(rand.NewPCG(config.Seed, uint64(stream)))}, &result); err != nil {
			return result, fmt.Errorf("%s: %w", e.name, err)
		}
	}
	return result, nil
}

type bench struct {
	Config
	random *rand.Rand
}

var fields = []coding.Field{coding.GF2, coding.GF4, coding.GF16, coding.GF256}

func (b *bench) loses(percent float64) bool { return 100*b.random.Float64() < percent }

// sources are the packets of a generation.
type sources []coding.Packet

func (b *bench) newSources(count int) (made sources) {
	for index := range count {
		payload := make([]byte, b.Size)
		for i := range payload {
			payload[i] = byte(b.random.Uint32())
		}
		made = append(made, coding.Source(count, index, payload))
	}
	return made
}

func (s sources) check(index int, decoded []byte) error {
	if index >= len(s) || !bytes.Equal(decoded, s[index].Payload) {
		return fmt.Errorf("packet %d came out other than it was sent", index)
	}
	return nil
}

func (s sources) checkAll(g *coding.Generation) error {
	for index := range s {
		decoded, _ := g.Decoded(index)
		if err := s.check(index, decoded); err != nil {
			return err
		}
	}
	return nil
}
