package broker

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
)

const (
	// The bounds of the sample.
	sampledTopics, sampledEvents, sampledBytes = 512, 64, 64 << 10
	// A topic also keeps its latest event that is larger than its share, while all topics have room for it.
	largestSampled, allLargeBytes = 1 << 20, 16 << 20
	// sampledTail is about how much of the log is read at a start, or after falling behind.
	sampledTail = 8 << 20
	// sampleInterval lets one round serve many requests.
	sampleInterval = 100 * time.Millisecond
	// evictionInterval keeps a stream of ever new topics from costing much.
	evictionInterval = time.Minute
)

// A recent is a sample of each topic's latest events, for warnings. It reads the log, so publishers never wait for it.
type recent struct {
	sync.Mutex
	reader *ledger.Reader
	topics map[string]*topicSample
	// crowded is when a topic first found no room, since the last eviction. Overflowed says that one ever did.
	crowded    time.Time
	overflowed bool
}

type topicSample struct {
	name    string
	lastSeq uint64
	// events is a ring, whose next place is count modulo its size. The last few are borrowed from the log's records.
	events          [sampledEvents][]byte
	count, borrowed int
	// largeBytes is the size of its one large event, or 0.
	largeBytes int
}

// keepSampling keeps the sample close to the log's end, while that is still in memory.
func (b *Broker) keepSampling(ctx context.Context) error {
	for {
		b.recent.Lock()
		b.recent.catchUp(ctx, b.ledger)
		news := b.recent.reader.News()
		b.recent.Unlock()
		select {
		case <-news:
		case <-ctx.Done():
		}
		select {
		case <-time.After(sampleInterval):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (r *recent) catchUp(ctx context.Context, log *ledger.Ledger) {
	end := log.View().Point
	if r.reader == nil || r.reader.Point().Bytes+sampledTail < end.Bytes || r.reader.Point().Position < log.Start().Position {
		tail, _ := log.Landmarks(func(p ledger.Point) bool { return p.Bytes+sampledTail <= end.Bytes })
		if r.reader == nil || tail.Position > r.reader.Point().Position {
			r.reader = log.ReadFrom(tail)
		}
	}
	r.makeRoom()
	var touched []*topicSample
	var sample *topicSample
	for {
		step, err := r.reader.Next(ctx)
		if err != nil || step == nil {
			break // Warnings can do with less, and the next round tries again.
		}
		if step.Kind == ledger.Event || step.Kind == ledger.Quiet {
			if sample == nil || sample.name != step.Topic {
				sample = r.sampleOf(step.Topic)
			}
			if sample != nil && sample.borrow(&step.Event) {
				touched = append(touched, sample)
			}
		}
		if step.Number > end.Step {
			break
		}
	}
	r.own(touched)
}

func (r *recent) own(touched []*topicSample) {
	if len(touched) == 0 {
		return
	}
	room := allLargeBytes
	for _, sample := range r.topics {
		room -= sample.largeBytes
	}
	for _, sample := range touched {
		room += sample.largeBytes
		sample.own(room)
		room -= sample.largeBytes
	}
}

// makeRoom drops the half of the topics that have been quiet for longest, if others have waited.
func (r *recent) makeRoom() {
	if r.crowded.IsZero() || time.Since(r.crowded) < evictionInterval {
		return
	}
	for _, sample := range r.latestFirst(func(string) bool { return true })[len(r.topics)/2:] {
		delete(r.topics, sample.name)
	}
	r.crowded = time.Time{}
}

// sampleOf returns nil if there is no room.
func (r *recent) sampleOf(name string) *topicSample {
	sample := r.topics[name]
	if sample == nil && len(r.topics) < sampledTopics {
		sample = &topicSample{name: strings.Clone(name)}
		r.topics[sample.name] = sample
	} else if sample == nil && r.crowded.IsZero() {
		r.crowded, r.overflowed = time.Now(), true
	}
	return sample
}

func (r *recent) latestFirst(wanted func(topic string) bool) []*topicSample {
	samples := slices.DeleteFunc(slices.Collect(maps.Values(r.topics)), func(s *topicSample) bool { return !wanted(s.name) })
	slices.SortFunc(samples, func(a, b *topicSample) int { return cmp.Compare(b.lastSeq, a.lastSeq) })
	return samples
}

// borrow reports whether the event is the first since own.
func (s *topicSample) borrow(event *Event) bool {
	if s.lastSeq = event.Seq; len(event.Data) > largestSampled {
		return false
	}
	s.events[s.count%sampledEvents] = event.Data
	s.count, s.borrowed = s.count+1, s.borrowed+1
	return s.borrowed == 1
}

// own copies what is borrowed, which would hold on to whole records, and drops the oldest events past the bound.
func (s *topicSample) own(roomForLarge int) {
	total := 0
	s.largeBytes = 0
	for age := range min(s.count, sampledEvents) {
		data := &s.events[(s.count-1-age)%sampledEvents]
		switch size := len(*data); {
		case size <= sampledBytes:
			if total += size; total > sampledBytes {
				*data = nil
			}
		case s.largeBytes == 0 && size <= roomForLarge:
			s.largeBytes = size
		default:
			*data = nil
		}
		if age < s.borrowed {
			*data = bytes.Clone(*data)
		}
	}
	s.borrowed = 0
}

// event returns the latest for age 0, or nil if there is none so old.
func (s *topicSample) event(age int) []byte {
	if age >= s.count {
		return nil
	}
	return s.events[(s.count-1-age)%sampledEvents]
}
