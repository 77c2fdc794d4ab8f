package engine_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/hark/hark/internal/engine"
)

func TestAPatternKeepsToItsTopics(t *testing.T) {
	original, err := engine.New(engine.Config{})
	check(t, err)
	check(t, original.SubscribePattern("bound", []byte(`{"x": [1]}`), "a.>", "b"))
	check(t, original.SubscribePattern("free", []byte(`{"x": [1]}`)))
	for _, paused := range []bool{true, false} {
		_, err = original.SetPaused("bound", paused)
		check(t, err)
	}
	var saved bytes.Buffer
	_, err = original.Snapshot().WriteTo(&saved)
	check(t, err)
	restored, err := engine.New(engine.Config{})
	check(t, err)
	check(t, restored.Restore(&saved))

	for _, e := range []*engine.Engine{original, restored} {
		for topic, want := range map[string][]string{"a.z": {"bound", "free"}, "b": {"bound", "free"}, "c": {"free"}} {
			got, err := e.Candidates(engine.Event{Topic: topic, Data: []byte(`{"x": 1}`)})
			if slices.Sort(got); err != nil || !slices.Equal(got, want) {
				t.Errorf("on %s: got %v and %v, want %v", topic, got, err, want)
			}
		}
		check(t, e.Close())
	}
}
