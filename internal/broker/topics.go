package broker

import (
	"context"
	"slices"
	"strings"

	"github.com/hark/hark/internal/broker/survey"
)

// A Topic is one that has had events of late.
type Topic struct {
	Name    string
	LastSeq uint64
	// Sampled is the number of its latest events that Fields describes.
	Sampled int
	Fields  []survey.Field
}

// Topics lists the recent topics among the token's, with the fields that their latest events had.
func (s *Session) Topics(ctx context.Context, paging Paging) (Page[Topic], error) {
	if err := s.may(Subscriber); err != nil {
		return Page[Topic]{}, err
	}
	samples := s.broker.copySamples(ctx, func(name string) bool { return name > paging.After && s.grant.Covers(name) })
	slices.SortFunc(samples, func(a, b topicSample) int { return strings.Compare(a.name, b.name) })
	return pageOf(func(yield func(Topic) bool) {
		for i := range samples {
			if !yield(samples[i].describe()) {
				return
			}
		}
	}, paging.Limit, func(t Topic) (string, int) { return t.Name, survey.Size(t.Fields) })
}

// copySamples lets the events be read without the lock. They are shared, as they never change.
func (b *Broker) copySamples(ctx context.Context, wanted func(topic string) bool) (copies []topicSample) {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	b.recent.Lock()
	defer b.recent.Unlock()
	b.recent.catchUp(ctx, b.ledger)
	for _, sample := range b.recent.latestFirst(wanted) {
		copies = append(copies, *sample)
	}
	return copies
}

func (s *topicSample) describe() Topic {
	var events [][]byte
	for age := range sampledEvents {
		if data := s.event(age); data != nil {
			events = append(events, data)
		}
	}
	return Topic{s.name, s.lastSeq, len(events), survey.Fields(events)}
}
