package catalog

import (
	"slices"
	"testing"

	"github.com/hark/hark/internal/topic"
)

// spellings returns all that has up to so many of the words, and then one of the endings.
func spellings(length int, words, endings []string) []string {
	all := slices.Clone(endings)
	if length > 0 {
		for _, rest := range spellings(length-1, words, endings) {
			for _, word := range words {
				all = append(all, word+"."+rest)
			}
		}
	}
	return all
}

func TestCoversAgreesWithTryingEveryTopic(t *testing.T) {
	patterns := spellings(2, []string{"a", "b", "*"}, []string{"a", "b", "*", ">", "#"})
	topics := spellings(4, []string{"a", "b", "c"}, []string{"a", "b", "c"})
	for _, allowed := range patterns {
		for _, pattern := range patterns {
			want := !slices.ContainsFunc(topics, func(name string) bool { return topic.Fits(pattern, name) && !topic.Fits(allowed, name) })
			if got := covers(allowed, pattern); got != want {
				t.Errorf("covers(%s, %s) = %v", allowed, pattern, got)
			}
		}
	}
}
