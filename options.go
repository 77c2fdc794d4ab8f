package hark

import (
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/topic/structure"
)

// An Option configures an Engine.
type Option struct{ apply func(*settings) }

type settings struct {
	minDegree  float64
	topicIndex string
}

// WithMinDegree sets the degree that an event must reach where a query has no
// MIN DEGREE. The default is 0.5. It panics unless the degree is from 0 to 1.
func WithMinDegree(degree float64) Option {
	if err := checkDegree(degree); err != nil {
		panic("hark: " + err.Error())
	}
	return Option{func(s *settings) { s.minDegree = degree }}
}

// WithTopicIndex looks topics up in a published structure, for comparison:
// "naive", "bitmap", "optimized" or "trie". The matches are the same, but events
// then wait while subscriptions change. It panics for any other name.
func WithTopicIndex(name string) Option {
	if _, err := structure.New(name); err != nil {
		panic("hark: " + err.Error())
	}
	return Option{func(s *settings) { s.topicIndex = name }}
}

func (s *settings) topicStructure() plan.Structure {
	chosen, err := structure.New(s.topicIndex)
	if err != nil {
		return nil // None was chosen.
	}
	return chosen
}
