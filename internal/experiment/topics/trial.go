package topics

import (
	"fmt"
	"slices"
	"time"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/topic"
)

// trial is one experiment before it is run.
type trial struct {
	name                       string
	topics, patterns, messages []string
	contenders                 []contender
}

// samples holds one contender's figures, one for each round.
type samples struct{ subscribe, lookup, heap []float64 }

func (t trial) run(rounds int) (Experiment, error) {
	answers := t.answers()
	// Contenders take turns, so that a busy moment of the machine does not fall on one alone.
	taken := make([]samples, len(t.contenders))
	for range rounds {
		for i, contender := range t.contenders {
			if err := t.sample(contender, answers, &taken[i]); err != nil {
				return Experiment{}, fmt.Errorf("%s: %w", contender.name, err)
			}
		}
	}
	outcome := Experiment{Name: t.name, Subscriptions: len(t.patterns), Messages: len(t.messages)}
	for _, name := range t.messages {
		outcome.Matches += len(answers[name])
	}
	for i, contender := range t.contenders {
		measured := Measurement{
			Index:                contender.name,
			SubscribeNanoseconds: experiment.Median(taken[i].subscribe) / float64(len(t.patterns)),
			HeapBytes:            max(int64(experiment.Median(taken[i].heap)), 0),
		}
		if len(t.messages) > 0 {
			measured.LookupNanoseconds = experiment.Median(taken[i].lookup) / float64(len(t.messages))
		}
		outcome.Measurements = append(outcome.Measurements, measured)
	}
	return outcome, nil
}

// answers tests every pattern on every topic.
func (t trial) answers() map[string][]uint32 {
	answers := map[string][]uint32{}
	for _, name := range t.topics {
		for id, pattern := range t.patterns {
			if topic.Fits(pattern, name) {
				answers[name] = append(answers[name], uint32(id))
			}
		}
	}
	return answers
}

func (t trial) sample(contender contender, answers map[string][]uint32, into *samples) error {
	heapBefore := experiment.LiveHeap()
	subject, err := contender.open()
	if err != nil {
		return err
	}
	// The paper's topics are known from the start, which is what makes the inverted bitmap pay for
	// them when subscribing.
	if _, err := timeLookups(subject, t.topics); err != nil {
		return err
	}
	start := time.Now()
	if err := subject.subscribe(t.patterns); err != nil {
		return err
	}
	into.subscribe = append(into.subscribe, float64(time.Since(start)))
	elapsed, err := timeLookups(subject, t.messages)
	if err != nil {
		return err
	}
	into.lookup = append(into.lookup, float64(elapsed))
	into.heap = append(into.heap, float64(experiment.LiveHeap()-heapBefore))
	return t.verify(subject, answers)
}

func timeLookups(subject index, names []string) (time.Duration, error) {
	start := time.Now()
	for _, name := range names {
		if err := subject.lookUp(name); err != nil {
			return 0, err
		}
	}
	return time.Since(start), nil
}

func (t trial) verify(subject index, answers map[string][]uint32) error {
	for _, name := range t.topics {
		if err := subject.lookUp(name); err != nil {
			return err
		}
		found, err := subject.found()
		if err != nil {
			return err
		}
		if slices.Sort(found); !slices.Equal(found, answers[name]) {
			return fmt.Errorf("wrong answer for %s: its %d subscriptions are not the %d that fit",
				name, len(found), len(answers[name]))
		}
	}
	return nil
}
