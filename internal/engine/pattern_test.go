package engine_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/testkit"
)

func TestAPatternKeepsToItsTopics(t *testing.T) {
	original, err := engine.New(engine.Config{})
	testkit.Check(t, err)
	testkit.Check(t, original.SubscribePattern("bound", []byte(`{"x": [1]}`), "a.>", "b"))
	testkit.Check(t, original.SubscribePattern("free", []byte(`{"x": [1]}`)))
	for _, paused := range []bool{true, false} {
		_, err = original.SetPaused("bound", paused)
		testkit.Check(t, err)
	}
	var saved bytes.Buffer
	_, err = original.Snapshot().WriteTo(&saved)
	testkit.Check(t, err)
	restored, err := engine.New(engine.Config{})
	testkit.Check(t, err)
	testkit.Check(t, restored.Restore(&saved))

	for _, e := range []*engine.Engine{original, restored} {
		for topic, want := range map[string][]string{"a.z": {"bound", "free"}, "b": {"bound", "free"}, "c": {"free"}} {
			got, err := e.Candidates(engine.Event{Topic: topic, Data: []byte(`{"x": 1}`)})
			if slices.Sort(got); err != nil || !slices.Equal(got, want) {
				t.Errorf("on %s: got %v and %v, want %v", topic, got, err, want)
			}
		}
		testkit.Check(t, e.Close())
	}
}
