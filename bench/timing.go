package main

import (
	"encoding/json"
	"runtime"
	"time"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/testkit/workload"
)

// runner feeds events to a matcher in a cycle. Each round goes on where the last one stopped, so
// that no short run of events can settle in the processor's caches.
type runner struct {
	phase  string // its rounds' label in a CPU profile
	events []workload.Event
	match  func(workload.Event) error
	next   int

	matched            int       // events in the last run
	times, allocations []float64 // nanoseconds and allocations an event, in each round
}

// run matches events for about so long, and returns the mean nanoseconds of one.
func (r *runner) run(length time.Duration) (float64, error) {
	count, start := 0, time.Now()
	// Batches grow until reading the clock costs nothing beside them.
	for batch := 1; ; {
		for range batch {
			if err := r.match(r.events[r.next]); err != nil {
				return 0, err
			}
			if r.next++; r.next == len(r.events) {
				r.next = 0
			}
		}
		count += batch
		elapsed := time.Since(start)
		if elapsed >= length {
			r.matched = count
			return float64(elapsed) / float64(count), nil
		}
		if elapsed < length/100 {
			batch *= 2
		}
	}
}

// round is a run whose time and allocations are recorded.
func (r *runner) round(length time.Duration) error {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	nanoseconds, err := r.run(length)
	runtime.ReadMemStats(&after)
	r.times = append(r.times, nanoseconds)
	r.allocations = append(r.allocations, float64(after.Mallocs-before.Mallocs)/float64(r.matched))
	return err
}

// warm lets buffers and caches fill, off the record.
func (r *runner) warm(length time.Duration) error {
	_, err := r.run(length)
	return err
}

func (r *runner) median() float64 { return experiment.Median(r.times) }

// takeTurns warms the runners and then gives each a round in turn, so that a busy spell of the
// machine falls on all alike.
func takeTurns(s settings, runners ...*runner) error {
	for _, r := range runners {
		if err := r.warm(s.round); err != nil {
			return err
		}
	}
	for range s.rounds {
		for _, r := range runners {
			if err := inPhase(r.phase, func() error { return r.round(s.round) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// newYardstick returns the runner that measures D. Its few events stay in the processor's cache,
// which keeps D small and the targets strict.
func newYardstick(seed uint64) (*runner, error) {
	events, err := drawEvents("searches", 1, seed, 64)
	var listing struct {
		City     string  `json:"city"`
		Price    float64 `json:"price"`
		Size     float64 `json:"size"`
		Bedrooms int     `json:"bedrooms"`
		Garden   bool    `json:"garden"`
	}
	return &runner{phase: "D", events: events, match: func(event workload.Event) error {
		return json.Unmarshal(event.Data, &listing)
	}}, err
}

func drawEvents(name string, size int, seed uint64, count int) ([]workload.Event, error) {
	source, err := workload.New(name, size, seed)
	if err != nil {
		return nil, err
	}
	events := make([]workload.Event, count)
	for i := range events {
		events[i] = source.Event()
	}
	return events, nil
}
