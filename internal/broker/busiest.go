package broker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sort"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/output"
)

// A count of the busiest goes back until it meets the first of these bounds. It ends only between records.
const (
	busiestAge     = 15 * time.Minute
	busiestRecords = 1000
	busiestBytes   = 16 << 20
	busiestNotes   = 200_000
)

// Busiest is the subscriptions with the most notifications from Since to Until.
type Busiest struct {
	Since, Until time.Time
	// Subscriptions has the busiest first, and equals by id.
	Subscriptions []Busy
}

// A Busy is a subscription and its count.
type Busy struct {
	Subscription
	Notifications uint64
}

// A source of notifications is a subscription of any owner. Its feed tells it from others of that id.
type source struct {
	feed catalog.Feed
	id   string
}

// Busiest counts the owner's notifications on the token's topics. It reads the
// partitions' newest output when asked, so that matching pays nothing for it.
func (s *Session) Busiest(ctx context.Context, limit int) (_ Busiest, err error) {
	if limit, err = checkLimit(limit); err != nil {
		return Busiest{}, err
	}
	if err := s.may(Subscriber); err != nil {
		return Busiest{}, err
	}
	ctx, end, err := s.beginDryRun(ctx)
	if err != nil {
		return Busiest{}, err
	}
	defer end()

	result, counts, notes := Busiest{Until: time.Now()}, make(map[source]uint64), 0
	result.Since, err = s.broker.walkOutputBack(ctx, result.Until.Add(-busiestAge), func(record *output.Record, _ time.Time) (more bool, err error) {
		damage := record.Sections(func(section output.Section) {
			err = cmp.Or(err, record.Notes(section.Offset, output.Place{}, func(note *output.Note) bool {
				if notes++; s.grant.Covers(note.Event.Topic) {
					counts[source{section.Feed, note.Subscription}]++
				}
				return true
			}))
		})
		return notes < busiestNotes, cmp.Or(damage, err)
	})
	if err != nil {
		return Busiest{}, err
	}
	result.Subscriptions = s.busiestOf(counts, limit)
	return result, nil
}

// busiestOf keeps the owner's best few. Most counts lose to the last of those, and cost no look-up.
func (s *Session) busiestOf(counts map[source]uint64, limit int) (best []Busy) {
	state := s.broker.catalog()
	for from, count := range counts {
		place := sort.Search(len(best), func(i int) bool {
			return count > best[i].Notifications || count == best[i].Notifications && from.id < best[i].ID
		})
		if place == limit {
			continue
		}
		if sub, found := state.Subscription(s.grant.Owner, from.id); found && sub.Feed == from.feed {
			best = slices.Insert(best[:min(len(best), limit-1)], place, Busy{sub, count})
		}
	}
	return best
}

// walkOutputBack visits the records of all partitions, newest first, so that all are covered back to one time, which it returns.
func (b *Broker) walkOutputBack(ctx context.Context, oldest time.Time, visit func(record *output.Record, stored time.Time) (more bool, err error)) (_ time.Time, err error) {
	heads := make([]journal.Record, len(b.partitions))
	for number, p := range b.partitions {
		if heads[number], err = recordUpTo(ctx, p.Stream, p.Stream.Last()); err != nil {
			return oldest, err
		}
	}
	for records, bytes, more := 0, 0, true; ; records++ {
		newest := 0
		for number, head := range heads {
			if head.Time.After(heads[newest].Time) {
				newest = number
			}
		}
		head := heads[newest]
		if !head.Time.After(oldest) {
			return oldest, nil
		}
		if !more || records == busiestRecords || bytes > busiestBytes {
			return head.Time, nil
		}
		record, err := output.Decode(head.Data)
		if bytes += len(head.Data); err == nil {
			more, err = visit(record, head.Time)
		}
		if err == nil {
			heads[newest], err = recordUpTo(ctx, b.partitions[newest].Stream, head.First-1)
		}
		if err != nil {
			return oldest, err
		}
	}
}

// recordUpTo returns the last record that closes at or before a position, or a zero one if none is kept.
func recordUpTo(ctx context.Context, stream *journal.Stream, position uint64) (journal.Record, error) {
	for ; position > 0; position-- {
		record, err := stream.Next(ctx, position, position)
		if errors.Is(err, ErrGone) {
			break
		}
		if err != nil || record.Position > 0 {
			return record, err
		}
	}
	return journal.Record{}, nil
}
