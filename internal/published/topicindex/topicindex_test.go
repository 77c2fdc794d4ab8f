package topicindex

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hark/hark/internal/topic"
)

// forEach runs a test on every structure, alone and behind the cache.
func forEach(t *testing.T, test func(*testing.T, Index)) {
	for _, name := range Names() {
		t.Run(name, func(t *testing.T) { test(t, New(name)) })
		t.Run(name+"+cache", func(t *testing.T) { test(t, Cached(New(name))) })
	}
}

func randomWords(random *rand.Rand, wildcards float64) []string {
	words := make([]string, 1+random.IntN(4))
	for i := range words {
		// Mostly few words, so that things fit; at times many, so that trie nodes outgrow their lists.
		words[i] = fmt.Sprint("w", random.IntN([]int{2, 2, 14}[random.IntN(3)]))
		if random.Float64() < wildcards {
			words[i] = "*"
		}
	}
	return words
}

func randomTopic(random *rand.Rand) string { return strings.Join(randomWords(random, 0), ".") }

func randomPattern(random *rand.Rand) string {
	words := randomWords(random, 0.3)
	if random.IntN(3) == 0 {
		words[len(words)-1] = []string{">", "#"}[random.IntN(2)]
	}
	return strings.Join(words, ".")
}

// check compares an index with topic.Fits, and sees that it leaves the caller's ids alone.
func check(t *testing.T, index Index, patterns map[uint32]string, name string) {
	t.Helper()
	var want []uint32
	for id, pattern := range patterns {
		if topic.Fits(pattern, name) {
			want = append(want, id)
		}
	}
	slices.Sort(want)
	got := index.Match(name, []uint32{7, 3})
	slices.Sort(got[2:])
	if want = append([]uint32{7, 3}, want...); !slices.Equal(got, want) {
		t.Errorf("%s reaches %v, want %v", name, got, want)
	}
	clear(got) // The result is the caller's: no later answer may depend on it.
}

func TestAgreesWithFitsThroughChanges(t *testing.T) {
	forEach(t, func(t *testing.T, index Index) {
		random, patterns := rand.New(rand.NewPCG(1, 2)), map[uint32]string{}
		for step := 0; step < 1500 && !t.Failed(); step++ {
			id := uint32(random.IntN(250)) << (23 * random.IntN(2))
			if pattern, present := patterns[id]; present {
				index.Remove(pattern, id)
				delete(patterns, id)
			} else {
				index.Remove(randomPattern(random), id)
				patterns[id] = randomPattern(random)
				index.Add(patterns[id], id)
			}
			name := randomTopic(random)
			check(t, index, patterns, name)
			check(t, index, patterns, name)
		}
	})
}

func TestMatchesRunTogether(t *testing.T) {
	forEach(t, func(t *testing.T, index Index) {
		random, patterns := rand.New(rand.NewPCG(3, 4)), map[uint32]string{}
		for id := range uint32(200) {
			patterns[id] = randomPattern(random)
			index.Add(patterns[id], id)
		}
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				random := rand.New(rand.NewPCG(5, 6))
				for range 300 {
					check(t, index, patterns, randomTopic(random))
				}
			})
		}
		readers.Wait()
	})
}

func TestWildcards(t *testing.T) {
	forEach(t, func(t *testing.T, index Index) {
		if got := index.Match("a", nil); len(got) > 0 {
			t.Errorf("an empty index gave %v", got)
		}
		for id, pattern := range []string{"a.*", "a.b", "*.c", "a.>", "a.#", "#"} {
			index.Add(pattern, uint32(id))
		}
		for name, want := range map[string][]uint32{
			"a": {4, 5}, "a.b": {0, 1, 3, 4, 5}, "a.c": {0, 2, 3, 4, 5}, "a.b.c.d": {3, 4, 5}, "b": {5},
		} {
			if got := slices.Sorted(slices.Values(index.Match(name, nil))); !slices.Equal(got, want) {
				t.Errorf("%s reaches %v, want %v", name, got, want)
			}
		}
	})
}

func TestRemovingEverythingLeavesNothing(t *testing.T) {
	var (
		paths   trie
		bitmaps optimized
	)
	for _, change := range []func(Index, string, uint32){Index.Add, Index.Remove} {
		random := rand.New(rand.NewPCG(7, 8))
		for id := range uint32(2000) {
			pattern := randomPattern(random)
			change(&paths, pattern, id)
			change(&bitmaps, pattern, id)
		}
	}
	if !paths.root.empty() {
		t.Errorf("the trie keeps %+v", paths.root)
	}
	for i, at := range bitmaps.positions {
		if len(at.words)+len(at.wildcard)+len(at.ending)+len(at.open) > 0 {
			t.Errorf("position %d keeps %+v", i, at)
		}
	}
}

func TestBitmapAnswersPastItsLimit(t *testing.T) {
	index, patterns := &inverted{}, map[uint32]string{1: "*"}
	index.Add("*", 1)
	for i := range MaxLearnedTopics + 10 {
		check(t, index, patterns, fmt.Sprint("t", i))
	}
	if len(index.learned) != MaxLearnedTopics {
		t.Errorf("learned %d topics, want %d", len(index.learned), MaxLearnedTopics)
	}
	patterns[2] = "#"
	index.Add("#", 2)
	check(t, index, patterns, "t0")
	check(t, index, patterns, fmt.Sprint("t", MaxLearnedTopics))
}

// counting answers every topic with so many ids, and counts how often it is asked.
type counting struct {
	Index
	ids   int
	asked map[string]int
}

func (c *counting) Match(name string, ids []uint32) []uint32 {
	c.asked[name]++
	return append(ids, make([]uint32, c.ids)...)
}

func TestCacheKeepsHotTopicsWithinItsLimits(t *testing.T) {
	for _, size := range []struct{ ids, topics int }{{1, 3 * MaxCachedTopics}, {MaxCachedIDs / 100, 300}} {
		behind := &counting{ids: size.ids, asked: map[string]int{}}
		front := Cached(behind).(*cache)
		var ids []uint32
		for i := range size.topics {
			ids = front.Match("hot", ids[:0])
			ids = front.Match(fmt.Sprint("cold", i), ids[:0])
		}
		if behind.asked["hot"] != 1 {
			t.Errorf("the hot topic was looked up %d times", behind.asked["hot"])
		}
		if len(front.answers) > MaxCachedTopics || len(front.answers)*size.ids > MaxCachedIDs {
			t.Errorf("the cache holds %d topics of %d ids", len(front.answers), size.ids)
		}
	}
}
