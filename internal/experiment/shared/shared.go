// Package shared measures the planners of costly calls on the experiments of Liu, Parthasarathy,
// Ranganathan and Yang, "Scalable Event Matching for Overlapping Subscriptions in Pub/Sub Systems",
// and on unequal costs and correlated predicates. Costs are counted, not waited for.
package shared

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/published"
)

// Config chooses and sizes the experiments.
type Config struct {
	Experiments   []string `json:"experiments"`
	Subscriptions int      `json:"subscriptions"` // their sweep goes from a tenth to four times this
	Predicates    int      `json:"predicates"`    // likewise
	Learn         int      `json:"learn"`         // events that the default planner sees before it is measured
	Events        int      `json:"events"`        // that are measured
	Seed          uint64   `json:"seed"`
}

// DefaultConfig has all experiments, and its sweeps span the paper's sizes.
func DefaultConfig() Config {
	return Config{Experiments: Experiments(), Subscriptions: 20_000, Predicates: 10_000, Learn: 2000, Events: 100, Seed: 1}
}

// The experiments. The last three are sweeps.
const (
	Costs         = "costs"
	Correlated    = "correlated"
	Subscriptions = "subscriptions"
	Predicates    = "predicates"
	Length        = "length"
)

// Experiments lists the names of the experiments.
func Experiments() []string { return []string{Costs, Correlated, Subscriptions, Predicates, Length} }

// Check says which setting is out of range.
func (c Config) Check() error {
	names := strings.Join(Experiments(), ", ")
	if len(c.Experiments) == 0 {
		return fmt.Errorf("name some experiments: %s", names)
	}
	for _, name := range c.Experiments {
		if !slices.Contains(Experiments(), name) {
			return fmt.Errorf("there is no experiment %q; there are: %s", name, names)
		}
	}
	return cmp.Or(
		experiment.CheckRange("subscriptions", c.Subscriptions, 10, 250_000),
		experiment.CheckRange("predicates", c.Predicates, 10, 250_000),
		experiment.CheckRange("learn", c.Learn, 0, 1_000_000),
		experiment.CheckRange("events", c.Events, 1, 1_000_000),
	)
}

func (c Config) shapes(experiment string) (shapes []Shape) {
	both := func(shape Shape) {
		zipf := shape
		zipf.Zipf = true
		shapes = append(shapes, shape, zipf)
	}
	shape := Shape{Subscriptions: c.Subscriptions, Predicates: c.Predicates, Longest: 8}
	tenths := []int{1, 5, 10, 20, 40}
	switch experiment {
	case Costs, Correlated:
		shape.Correlated = experiment == Correlated
		for _, shape.Unequal = range []bool{false, true} {
			both(shape)
		}
	case Subscriptions:
		for _, n := range tenths {
			shape.Subscriptions = c.Subscriptions * n / 10
			both(shape)
		}
	case Predicates:
		for _, n := range tenths {
			shape.Predicates = c.Predicates * n / 10
			both(shape)
		}
	case Length:
		for _, shape.Longest = range []int{5, 8, 11} {
			both(shape)
		}
	}
	return shapes
}

// Run measures every planner, and tells progress of each workload before it starts on it. The
// default planner learns the pass rates and costs; the others are given them. Run fails on a
// setting out of range, or when a planner gives a wrong answer.
func Run(config Config, progress func(Shape)) (Result, error) {
	if err := config.Check(); err != nil {
		return Result{}, err
	}
	result, done := Result{Config: config}, map[Shape]Trial{}
	for _, name := range Experiments() {
		if !slices.Contains(config.Experiments, name) {
			continue
		}
		experiment := Experiment{Name: name}
		for _, shape := range config.shapes(name) {
			trial, known := done[shape]
			if !known {
				progress(shape)
				var err error
				if trial, err = config.measure(shape); err != nil {
					return Result{}, fmt.Errorf("%s experiment, %s: %w", name, shape.Name(), err)
				}
				done[shape] = trial
			}
			experiment.Trials = append(experiment.Trials, trial)
		}
		result.Experiments = append(result.Experiments, experiment)
	}
	return result, nil
}

// Each use of random numbers has a stream of its own, so that all planners meet the same events.
const (
	workloadStream = iota
	learningStream
	measuredStream
)

func (c Config) random(stream uint64) draw.Source { return draw.New(c.Seed, stream) }

func (c Config) measure(shape Shape) (Trial, error) {
	w, trial := newWorkload(shape, c.random(workloadStream)), Trial{Shape: shape}
	holds, random := make([]bool, shape.Predicates), c.random(measuredStream)
	for range c.Events {
		w.drawEvent(random, holds)
		trial.Bound += w.lowerBound(holds) / float64(c.Events)
		trial.Matches += w.countMatches(holds)
	}
	for _, name := range published.Planners() {
		measured, err := c.measurePlanner(w, name, published.Planner(name)())
		if err != nil {
			return Trial{}, fmt.Errorf("%s planner: %w", name, err)
		}
		trial.Measurements = append(trial.Measurements, measured)
	}
	return trial, nil
}

func (c Config) measurePlanner(w *workload, name string, p planner.Planner) (Measurement, error) {
	holds := make([]bool, w.Predicates)
	event := newSimulation(w, holds, name != published.DefaultPlanner)
	unmeasured := 1 // in which a planner takes its memory, and Sub-Order makes its plan
	if name == published.DefaultPlanner {
		unmeasured = c.Learn
	}
	random := c.random(learningStream)
	for range unmeasured {
		w.drawEvent(random, holds)
		if err := event.decide(p, w.subscriptions); err != nil {
			return Measurement{}, err
		}
	}
	calls, spent, times := event.calls, event.spent, make([]time.Duration, c.Events)
	random = c.random(measuredStream)
	for i := range times {
		w.drawEvent(random, holds)
		for i := range w.subscriptions {
			w.subscriptions[i].Degree = -1
		}
		start := time.Now()
		err := event.decide(p, w.subscriptions)
		times[i] = time.Since(start)
		if err == nil {
			err = w.verify(holds)
		}
		if err != nil {
			return Measurement{}, err
		}
	}
	slices.Sort(times)
	return Measurement{
		Planner:                name,
		Cost:                   (event.spent - spent) / float64(c.Events),
		Calls:                  float64(event.calls-calls) / float64(c.Events),
		BookkeepingNanoseconds: times[len(times)/2].Nanoseconds(),
	}, nil
}

func (w *workload) verify(holds []bool) error {
	for i, conjunction := range w.conjunctions {
		var want float64
		if matches(conjunction, holds) {
			want = 1
		}
		if got := w.subscriptions[i].Degree; got != want {
			return fmt.Errorf("subscription %d has degree %v, not %v", i, got, want)
		}
	}
	return nil
}
