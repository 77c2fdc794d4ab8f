package broker

import (
	"fmt"
	"strings"
	"testing"
)

func TestTopicsOfLargeEventsAreSampledWithinABound(t *testing.T) {
	r := recent{topics: map[string]*topicSample{}}
	publish := func(topic string, events ...string) *topicSample {
		sample := r.sampleOf(topic)
		for _, data := range events {
			sample.borrow(&Event{Data: []byte(data)})
		}
		r.own([]*topicSample{sample})
		return sample
	}
	large := func(field string, size int) string { return `{"` + field + `":"` + strings.Repeat("x", size) + `"}` }
	publish("mixed", `{"small":1}`, large("older", 100_000))
	got := publish("mixed", large("newer", 100_000), large("huge", largestSampled)).describe()
	if got.Sampled != 2 || len(got.Fields) != 2 || got.Fields[0].Path != "newer" || got.Fields[1].Path != "small" {
		t.Errorf("want the small event and the latest large one, got %+v", got)
	}
	for i := range 40 {
		publish(fmt.Sprint("t", i%20), large("a", 1_000_000))
	}
	held := 0
	for _, sample := range r.topics {
		for _, data := range sample.events {
			held += len(data)
		}
	}
	if held > allLargeBytes || held < allLargeBytes-1_000_000 {
		t.Errorf("the sample holds %d bytes", held)
	}
}
