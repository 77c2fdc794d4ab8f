// Package published chooses, by name, among the algorithms that hark's own are compared with.
// The packages below it implement them. An engine knows none: whoever asks for one hands it over
// in engine.Config, so the library does not link them.
package published

import (
	"slices"

	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/published/planners"
	"github.com/hark/hark/internal/published/rankers"
	"github.com/hark/hark/internal/published/topicindex"
	"github.com/hark/hark/internal/rank/crowds"
)

// These name hark's own algorithms among the others.
const (
	DefaultRanker     = "auto"
	DefaultPlanner    = "adaptive"
	DefaultTopicIndex = "default"
)

// Rankers lists the names for Ranker, the default first.
func Rankers() []string { return append([]string{DefaultRanker}, rankers.Names()...) }

// Planners lists the names for Planner, the default first.
func Planners() []string { return append([]string{DefaultPlanner}, planners.Names()...) }

// TopicIndexes lists the names for TopicIndex, the default first.
func TopicIndexes() []string { return append([]string{DefaultTopicIndex}, topicindex.Names()...) }

// Ranker returns the Ranker of an engine.Config, with the options of the paper. It panics for an unknown name.
func Ranker(name string) crowds.Algorithm {
	if isDefault(name, Rankers()) {
		return crowds.Algorithm{}
	}
	return crowds.Algorithm{Name: name, New: func(spec crowds.Spec) (crowds.Ranker, error) {
		return rankers.New(name, spec, rankers.DefaultOptions())
	}}
}

// Planner returns the Planner of an engine.Config. It panics for an unknown name.
func Planner(name string) func() planner.Planner {
	if isDefault(name, Planners()) {
		return planner.New
	}
	return func() planner.Planner { return planners.New(name) }
}

// TopicIndex returns the TopicIndex of an engine.Config. It panics for an unknown name.
func TopicIndex(name string) func() plan.Structure {
	if isDefault(name, TopicIndexes()) {
		return nil
	}
	return func() plan.Structure { return topicindex.New(name) }
}

func isDefault(name string, names []string) bool {
	if !slices.Contains(names, name) {
		panic("published: there is no algorithm " + name)
	}
	return name == names[0]
}
