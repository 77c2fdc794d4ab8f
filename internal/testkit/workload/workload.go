// Package workload draws the seeded subscriptions and events that hark is measured on.
//
//	routing   2 to 4 equalities and sets; about 7 matches an event at any size
//	topics    five-word patterns with *; about 9 matches an event at any size
//	searches  a city and 2 or 3 ranges; about 530 matches at a million
//	boxes     ranges only; about 580 matches at a million
//	tangled   nested OR and NOT over shared tests, with prefixes and tags
//	vague     a radius with a soft edge, a rough size and a price range
//	words     two words, a phrase, or a word and an exclusion, in a title
//	infix     LIKE '%…%' patterns that all differ; a few matches at 100,000
//	nearest   the 9 nearest of the last 40,000 uniform points in four dimensions
package workload

import (
	"fmt"
	"strings"

	"github.com/hark/hark/internal/gen/draw"
)

// defaultTopic is the topic of events in workloads whose queries ignore topics.
const defaultTopic = "events"

// Event is a JSON object and the topic that it is published on.
type Event struct {
	Topic string
	Data  []byte
}

// Workload is two endless streams, of queries and of events. Drawing from one does not
// disturb the other. It is not safe for concurrent use.
type Workload struct {
	shape           shape
	queries, events source
}

// shape is what sets one workload apart from another.
type shape interface {
	query(source) Query
	event(source) Event
}

var catalogue = []struct {
	name  string
	shape func(subscriptions int) shape
}{
	{"routing", newRouting},
	{"topics", newTopics},
	{"searches", func(int) shape { return listings(savedSearch) }},
	{"boxes", func(int) shape { return listings(boxSearch) }},
	{"tangled", func(int) shape { return listings(tangledSearch) }},
	{"vague", func(int) shape { return listings(vagueSearch) }},
	{"words", func(int) shape { return words{} }},
	{"infix", func(int) shape { return infix{used: map[string]struct{}{}} }},
	{"nearest", func(int) shape { return nearest{} }},
}

// Names lists the workloads that New knows.
func Names() []string {
	names := make([]string, len(catalogue))
	for i, entry := range catalogue {
		names[i] = entry.name
	}
	return names
}

// New starts the named workload. The same arguments give the same streams.
//
// Routing and topics widen their sets of values with subscriptions, which keeps the matches of
// an event level. It does not limit how many queries can be drawn.
func New(name string, subscriptions int, seed uint64) (*Workload, error) {
	if subscriptions < 1 {
		return nil, fmt.Errorf("a workload needs at least 1 subscription, not %d", subscriptions)
	}
	for _, entry := range catalogue {
		if entry.name == name {
			return &Workload{
				shape:   entry.shape(subscriptions),
				queries: draw.New(seed, queryStream),
				events:  draw.New(seed, eventStream),
			}, nil
		}
	}
	return nil, fmt.Errorf("unknown workload %q: choose from %s", name, strings.Join(Names(), ", "))
}

// Query draws the next query.
func (w *Workload) Query() Query { return w.shape.query(w.queries) }

// Event draws the next event. The caller owns its Data.
func (w *Workload) Event() Event { return w.shape.event(w.events) }
