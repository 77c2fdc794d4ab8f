package main

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/testkit/workload"
)

const (
	hotTopics         = 500
	hotTargetPatterns = 100_000
)

// hotResult compares lookups of a few topics that repeat. Times are for one lookup.
type hotResult struct {
	Topics         int     `json:"topics"`
	Patterns       int     `json:"patterns"`
	MatchesAnEvent float64 `json:"matches_an_event"`
	// Hark and Sublist both end with a list of subscriber ids in the caller's hands.
	HarkNanoseconds    float64 `json:"hark_ns"`
	SublistNanoseconds float64 `json:"sublist_ns"`
	// A bare Match returns a pointer to a cached result, and reads none of it.
	BareSublistNanoseconds float64 `json:"bare_sublist_ns"`
}

func (h hotResult) judge() []verdict {
	if h.Patterns != hotTargetPatterns {
		return nil
	}
	return []verdict{atMost("hot topics", "time a lookup, share of Sublist's", h.HarkNanoseconds/h.SublistNanoseconds, 1)}
}

// hotPair is hark and NATS with the same patterns, and the ids that each found last.
type hotPair struct {
	hark   publisher
	nats   *sublist
	theirs []string
}

func newHotPair(source *workload.Workload, patterns int) (*hotPair, error) {
	nats, err := newSublist()
	if err != nil {
		return nil, err
	}
	subscriptions := make([]subscription, patterns)
	for id := range subscriptions {
		query := source.Query()
		subscriptions[id] = newSubscription(id, query)
		if err := nats.subscribe(subscriptions[id].id, query.From); err != nil {
			return nil, err
		}
	}
	engine, _, err := loadEngine(subscriptions)
	return &hotPair{hark: publisher{engine: engine}, nats: nats}, err
}

func (p *hotPair) askSublist(event workload.Event) error {
	p.theirs = p.nats.appendIDs(p.theirs[:0], event.Topic)
	return nil
}

func (p *hotPair) askBareSublist(event workload.Event) error {
	p.nats.Match(event.Topic)
	return nil
}

// compare checks that both agree on every event, and returns the mean matches of one.
func (p *hotPair) compare(events []workload.Event) (float64, error) {
	total := 0
	for _, event := range events {
		if err := p.hark.publish(event); err != nil {
			return 0, err
		}
		var ours []string
		for _, note := range p.hark.notes {
			ours = append(ours, note.Subscription)
		}
		theirs := p.nats.appendIDs(nil, event.Topic)
		slices.Sort(ours)
		if slices.Sort(theirs); !slices.Equal(ours, theirs) {
			return 0, fmt.Errorf("disagreement on %s: hark matches %v, and Sublist %v", event.Topic, ours, theirs)
		}
		total += len(theirs)
	}
	return float64(total) / float64(len(events)), nil
}

// drawHotEvents gives empty events on hotTopics distinct topics, in random order.
func drawHotEvents(s settings, source *workload.Workload) []workload.Event {
	var names []string
	for len(names) < hotTopics {
		if name := source.Event().Topic; !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	random, empty := draw.New(s.seed, 0), []byte("{}")
	events := make([]workload.Event, s.events)
	for i := range events {
		events[i] = workload.Event{Topic: names[random.Below(len(names))], Data: empty}
	}
	return events
}

func measureHotTopics(s settings) (hotResult, error) {
	result := hotResult{Topics: hotTopics, Patterns: s.hotPatterns}
	source, err := workload.New("topics", s.hotPatterns, s.seed)
	if err != nil {
		return result, err
	}
	pair, err := newHotPair(source, s.hotPatterns)
	if err != nil {
		return result, err
	}
	events := drawHotEvents(s, source)
	if result.MatchesAnEvent, err = pair.compare(events); err != nil {
		return result, err
	}
	ours := &runner{phase: "hot", events: events, match: pair.hark.publish}
	theirs := &runner{phase: "sublist", events: events, match: pair.askSublist}
	bare := &runner{phase: "sublist", events: events, match: pair.askBareSublist}
	runtime.GC()
	if err := takeTurns(s, ours, theirs, bare); err != nil {
		return result, err
	}
	result.HarkNanoseconds, result.SublistNanoseconds, result.BareSublistNanoseconds = ours.median(), theirs.median(), bare.median()
	return result, nil
}
