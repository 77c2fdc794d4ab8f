package rearrange

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/costly"
	"github.com/hark/hark/internal/notice"
)

const (
	// recordBytes keeps records small enough to fetch for one notification.
	recordBytes = 64 << 10
	// A record gets the time of its newest part, so retention may keep the rest this much longer.
	recordSpan = time.Second
)

// trimmedThrough returns the step up to which a partition's output may be missing, or 0.
func (m *Move) trimmedThrough(ctx context.Context, p *matcher.Partition) (uint64, error) {
	extent, err := p.Stream.Extent(ctx)
	if err != nil || extent.First == 1 {
		return 0, err
	}
	stored, err := p.Stream.Next(ctx, extent.First, extent.Last)
	if err != nil {
		return 0, err
	}
	if stored.Position == 0 {
		snapshots, err := m.From.Snapshots(ctx)
		return snapshots[p.Name].Step, err
	}
	record, err := output.Decode(stored.Data)
	return record.After, err
}

// An item is one of a note, the functions' answers, and the erasing of a feed.
type item struct {
	step    uint64
	feed    catalog.Feed
	note    *output.Note
	answers []byte
}

// A source reads an old partition's output in the order of steps, one record at a time.
type source struct {
	stream     *journal.Stream
	next, last uint64
	items      []item
	stored     time.Time
}

// refill leaves items empty only at the end.
func (s *source) refill(ctx context.Context) error {
	for len(s.items) == 0 {
		stored, err := s.stream.Next(ctx, s.next, s.last)
		if err != nil || stored.Position == 0 {
			return err
		}
		s.next, s.stored = stored.Position+1, stored.Time
		if s.items, err = itemsOf(stored.Data); err != nil {
			return err
		}
	}
	return nil
}

func itemsOf(data []byte) (items []item, err error) {
	record, err := output.Decode(data)
	if err != nil {
		return nil, err
	}
	failure := record.Sections(func(section output.Section) {
		err = cmp.Or(err, record.Notes(section.Offset, output.Place{}, func(note *output.Note) bool {
			items = append(items, item{step: note.Step, feed: section.Feed, note: new(*note)})
			return true
		}))
	})
	answers, unreadable := record.Answers()
	for _, step := range slices.Sorted(maps.Keys(answers)) {
		items = append(items, item{step: step, answers: answers[step]})
	}
	erased, damaged := record.Erased()
	for _, feed := range erased {
		items = append(items, item{step: record.Through, feed: feed})
	}
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.step, b.step) })
	return items, cmp.Or(err, failure, unreadable, damaged)
}

// A sink writes a new partition's output.
type sink struct {
	*journal.Filler
	batch output.Builder
	// The batch is for the steps later than after, up to through. Its parts were stored from oldest to newest.
	after, through uint64
	oldest, newest time.Time
	end            uint64
}

// reach is called before anything of a step is added. A step's notes must share a record, which numbers them.
func (s *sink) reach(ctx context.Context, step uint64, stored time.Time) (err error) {
	if step > s.through && (s.batch.Size() >= recordBytes || stored.Sub(s.oldest) > recordSpan) {
		err = s.store(ctx)
	}
	if stored.After(s.newest) {
		s.newest = stored
	}
	if s.through = step; s.batch.Size() == 0 {
		s.after, s.oldest = step-1, s.newest
	}
	return err
}

func (s *sink) store(ctx context.Context) (err error) {
	if s.batch.Size() > 0 {
		s.end, err = s.Append(ctx, s.newest, s.batch.Finish(s.after, s.through))
	}
	return err
}

func (s *sink) add(it *item) {
	n := it.note
	if n == nil {
		s.batch.Erase(it.feed)
		return
	}
	note := notice.Notification{Subscription: n.Subscription, Degree: n.Degree, Score: n.Score, Rank: n.Rank, Cleared: n.Cleared, Bindings: n.Bindings}
	if !n.Time.Equal(n.Event.Time) {
		note.Event = &n.Event
	}
	// Alone in its lot, a note keeps its place.
	s.batch.Begin(n.Step, n.Time, &n.Event)
	s.batch.Add(it.feed, &note)
}

// spreadOutput merges the streams by step, and splits them by feed. It returns where each new one ends.
func (m *Move) spreadOutput(ctx context.Context, streams []*journal.Stream, to span) (ends []uint64, err error) {
	sources, sinks := make([]source, len(streams)), make([]sink, to.count)
	for i, stream := range streams {
		extent, err := stream.Extent(ctx)
		if err != nil {
			return nil, err
		}
		sources[i] = source{stream: stream, next: extent.First, last: extent.Last}
	}
	for i := range sinks {
		if sinks[i].Filler, err = m.To.Fill(ctx, matcher.NameOf(to.first+i), 1); err != nil {
			return nil, err
		}
	}
	for {
		step := uint64(math.MaxUint64)
		for i := range sources {
			if err := sources[i].refill(ctx); err != nil {
				return nil, err
			}
			if items := sources[i].items; len(items) > 0 {
				step = min(step, items[0].step)
			}
		}
		if step == math.MaxUint64 {
			break
		}
		if err := spreadStep(ctx, step, sources, sinks, func(feed catalog.Feed) int { return m.Layout.Of(feed) - to.first }); err != nil {
			return nil, err
		}
	}
	for i := range sinks {
		if err = sinks[i].store(ctx); err == nil {
			err = sinks[i].Finish(ctx)
		}
		if err != nil {
			return nil, err
		}
		ends = append(ends, sinks[i].end)
	}
	return ends, nil
}

func spreadStep(ctx context.Context, step uint64, sources []source, sinks []sink, sinkOf func(catalog.Feed) int) (err error) {
	var answers []byte
	var answered time.Time
	for i := range sources {
		for s := &sources[i]; len(s.items) > 0 && s.items[0].step == step && err == nil; s.items = s.items[1:] {
			if it := &s.items[0]; it.answers != nil {
				answers, err = costly.JoinAnswers(answers, it.answers)
				answered = s.stored
			} else {
				to := &sinks[sinkOf(it.feed)]
				err = to.reach(ctx, step, s.stored)
				to.add(it)
			}
		}
	}
	// Answers do not say which subscriptions they were for.
	for i := 0; i < len(sinks) && answers != nil && err == nil; i++ {
		err = sinks[i].reach(ctx, step, answered)
		sinks[i].batch.Answers(step, answers)
	}
	return err
}
