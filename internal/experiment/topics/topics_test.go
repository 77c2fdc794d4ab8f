package topics

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTopicsRunsTheFourExperiments(t *testing.T) {
	result, err := Run(Config{Topics: 20, Subscriptions: 500, Messages: 200, Rounds: 1, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, outcome := range result.Experiments {
		if outcome.Matches < outcome.Messages {
			t.Errorf("%s: only %d matches for %d messages", outcome.Name, outcome.Matches, outcome.Messages)
		}
		for _, measured := range outcome.Measurements {
			got[outcome.Name] += " " + measured.Index
		}
	}
	want := map[string]string{
		"subscribing": " naive bitmap optimized trie default",
		"lookup":      " naive bitmap optimized trie default",
		"cache":       " naive naive+cache bitmap bitmap+cache optimized optimized+cache trie trie+cache default",
		"two bitmaps": " bitmap optimized default",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// forgetful loses the last subscription.
type forgetful struct{ index }

func (f forgetful) subscribe(patterns []string) error {
	return f.index.subscribe(patterns[:len(patterns)-1])
}

func TestAWrongAnswerFailsTheExperiment(t *testing.T) {
	faulty := contender{"forgetful", func() (index, error) {
		inner, err := bareStructure("trie").open()
		return forgetful{inner}, err
	}}
	_, err := trial{topics: []string{"a.b"}, patterns: []string{"a.b", "a.*"}, contenders: []contender{faulty}}.run(1)
	if err == nil || !strings.Contains(err.Error(), "forgetful: wrong answer for a.b") {
		t.Errorf("got %v", err)
	}
}

func TestSizesAreChecked(t *testing.T) {
	config := DefaultConfig()
	config.Rounds = 0
	if _, err := Run(config); err == nil || !strings.Contains(err.Error(), "rounds must be from 1") {
		t.Errorf("got %v", err)
	}
}

func TestTable(t *testing.T) {
	result := Result{Config{Topics: 3}, []Experiment{
		{"subscribing", 2, 0, 0, []Measurement{{"trie", 120.4, 0, 2048}}},
		{"lookup", 10, 4, 6, []Measurement{{"naive", 80, 950.6, 10240}}},
	}}
	const want = `subscribing: 3 topics, 2 subscriptions
  index              subscribe ns    lookup ns   memory KiB
  trie                        120            -            2

lookup: 3 topics, 10 subscriptions, 4 messages, 1.5 matches a message
  index              subscribe ns    lookup ns   memory KiB
  naive                        80          951           10
`
	var got strings.Builder
	if err := result.WriteTable(&got); err != nil || !strings.HasPrefix(got.String(), want) {
		t.Errorf("got %v and\n%s", err, &got)
	}
}
