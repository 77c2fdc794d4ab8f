// Package topics measures the published topic structures, beside the default index.
package topics

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/published/topicindex"
	"github.com/hark/hark/internal/topic"
)

// Config sizes the topic experiments.
type Config struct {
	Topics        int    `json:"topics"`        // distinct topics, of five words each
	Subscriptions int    `json:"subscriptions"` // the subscribing experiment takes a fifth of them
	Messages      int    `json:"messages"`      // lookups in each experiment that has any
	Rounds        int    `json:"rounds"`        // each figure is the median of so many runs
	Seed          uint64 `json:"seed"`
}

// DefaultConfig has the sizes of the paper.
func DefaultConfig() Config {
	return Config{Topics: 100, Subscriptions: 10_000, Messages: 10_000, Rounds: 5, Seed: 1}
}

// Check says which setting is out of range.
func (c Config) Check() error {
	return cmp.Or(
		experiment.CheckRange("topics", c.Topics, 1, 100_000),
		experiment.CheckRange("subscriptions", c.Subscriptions, 1, 10_000_000),
		experiment.CheckRange("messages", c.Messages, 1, 10_000_000),
		experiment.CheckRange("rounds", c.Rounds, 1, 1000),
	)
}

// Run runs the four experiments of Chiang, Kuo and Lin, "Intelligent subscription service based
// on the publish-subscribe architecture". Each subscription is a subscriber of its own. It fails
// on a size out of range, or when an index gives a wrong answer for any topic.
//
// The default index is measured through a whole engine, so its figures include parsing queries,
// reading events and building notifications. The structures are measured bare.
func Run(config Config) (Result, error) {
	if err := config.Check(); err != nil {
		return Result{}, err
	}
	random := draw.New(config.Seed, 0)
	topics := drawTopics(random, config.Topics)
	patterns := several(config.Subscriptions, func() string { return drawPattern(random, topics) })
	even := several(config.Messages, func() string { return topics[random.Below(len(topics))] })
	peaked := several(config.Messages, func() string { return topics[drawNormal(random, len(topics))] })

	var bare, bareAndCached []contender
	for _, name := range topicindex.Names() {
		bare = append(bare, bareStructure(name))
		bareAndCached = append(bareAndCached, bareStructure(name), cachedStructure(name))
	}
	result := Result{Config: config}
	for _, trial := range []trial{
		{"subscribing", topics, patterns[:(len(patterns)+4)/5], nil, bare},
		{"lookup", topics, patterns, even, bare},
		{"cache", topics, patterns, peaked, bareAndCached},
		{"two bitmaps", topics, patterns, even, []contender{bareStructure("bitmap"), bareStructure("optimized")}},
	} {
		trial.contenders = slices.Concat(trial.contenders, []contender{defaultEngine})
		outcome, err := trial.run(config.Rounds)
		if err != nil {
			return Result{}, fmt.Errorf("%s experiment: %w", trial.name, err)
		}
		result.Experiments = append(result.Experiments, outcome)
	}
	return result, nil
}

func several(count int, one func() string) []string {
	drawn := make([]string, count)
	for i := range drawn {
		drawn[i] = one()
	}
	return drawn
}

// drawTopics gives distinct topics over few words, so that a wildcard pattern fits several.
func drawTopics(random draw.Source, count int) []string {
	const wordsAtEachPosition = 16
	var topics []string
	for seen := map[string]bool{}; len(topics) < count; {
		words := several(5, func() string { return fmt.Sprint("word", random.Below(wordsAtEachPosition)) })
		if name := strings.Join(words, "."); !seen[name] {
			seen[name] = true
			topics = append(topics, name)
		}
	}
	return topics
}

// drawPattern takes one of the topics, and makes one word in five a wildcard.
func drawPattern(random draw.Source, topics []string) string {
	words := strings.Split(topics[random.Below(len(topics))], ".")
	for i := range words {
		if random.Below(5) == 0 {
			words[i] = topic.AnyWord
		}
	}
	return strings.Join(words, ".")
}

// drawNormal gives a number below count, from a bell curve that spans six standard deviations.
func drawNormal(random draw.Source, count int) int {
	for {
		if n := int(math.Floor(float64(count) * random.Normal(0.5, 1.0/6))); n >= 0 && n < count {
			return n
		}
	}
}
