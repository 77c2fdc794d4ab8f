package bridge

import (
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/topic"
)

func TestOddLevels(t *testing.T) {
	for given, want := range map[string]string{
		"sensors/boiler": "sensors.boiler", "/a//b/": "_.a._.b._", "v1.2/living room": "v1_2.living_room", "a/*/>": "a._._", "$SYS/küche": "$SYS.küche",
	} {
		testkit.Equal(t, topicOf(given), want)
	}
}

func FuzzTopics(f *testing.F) {
	f.Add("a/+/#", "$share/g/a.b//\xff")
	f.Fuzz(func(t *testing.T, a, b string) {
		if mapped := topicOf(a); len(mapped) <= topic.MaxBytes {
			testkit.Check(t, topic.Check(mapped))
			testkit.Equal(t, strings.Count(mapped, "."), strings.Count(a, "/"))
		}
		testkit.Equal(t, CheckFilters([]string{a, b}) == nil, CheckFilters([]string{b, a}) == nil)
	})
}

func TestBadFilters(t *testing.T) {
	for _, filters := range []string{"", "a/#/b", "a#", "a/b+", "a\x00", "a,a", "$share/g/a/b,a/+", "+a/+a", "+a b", "++", "+value", "a/+x,a/+y"} {
		if CheckFilters(strings.Split(filters, ",")) == nil {
			t.Errorf("%q passes", filters)
		}
	}
}

// lists returns all of 1 to most words.
func lists(most int, words ...string) (all [][]string) {
	for _, word := range words {
		if all = append(all, []string{word}); most > 1 && word != "#" {
			for _, rest := range lists(most-1, words...) {
				all = append(all, append([]string{word}, rest...))
			}
		}
	}
	return all
}

func fits(filter, levels []string) bool {
	for i, word := range filter {
		if word == "#" && (i > 0 || levels[0] != "$") {
			return true
		}
		if i == len(levels) || word != levels[i] && (word != "+" || i == 0 && levels[0] == "$") {
			return false
		}
	}
	return len(filter) == len(levels)
}

func TestOverlapAgreesWithEveryTopic(t *testing.T) {
	filters, topics := lists(3, "a", "b", "$", "+", "#"), lists(3, "a", "b", "$")
	for _, a := range filters {
		for _, b := range filters {
			if want := slices.ContainsFunc(topics, func(levels []string) bool { return fits(a, levels) && fits(b, levels) }); overlap(a, b) != want {
				t.Fatalf("%v and %v: want %v", a, b, want)
			}
		}
	}
}
