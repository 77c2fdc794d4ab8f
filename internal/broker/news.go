package broker

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/broker/output"
	"github.com/hark/hark/internal/nudge"
)

// This file is what pushing needs of the broker. None of it checks a token.

// News goes through a partition's output as it becomes readable, on one goroutine at a time. It holds nobody up.
type News struct {
	// Missed is set when retention may have removed records before they were returned. The reader clears it.
	Missed bool

	broker    *Broker
	partition int
	ready     nudge.Nudge
	// next is the position to read, and last the end of this round.
	next, last uint64
}

type listeners struct {
	mutex sync.Mutex
	all   []*News
}

// News starts at the first record that goes beyond a step. It returns once all that is stored can be read from the feeds.
func (b *Broker) News(ctx context.Context, partition int, after uint64) (*News, error) {
	extent, err := b.feeds.Extent(ctx, partition)
	if err != nil {
		return nil, err
	}
	if err := b.feeds.Indexed(partition).Wait(ctx, extent.Last); err != nil {
		return nil, err
	}
	sawEarlier := false
	first, err := b.partitions[partition].Stream.Search(ctx, extent, func(stored journal.Record) bool {
		record, err := output.Decode(stored.Data)
		late := err != nil || record.Through > after
		sawEarlier = sawEarlier || !late
		return late
	})
	n := &News{broker: b, partition: partition, ready: nudge.New(), next: first.Position, Missed: extent.First > 1 && !sawEarlier}
	switch {
	case errors.Is(err, ErrGone):
		return b.News(ctx, partition, after)
	case err != nil:
		return nil, err
	case first.Position == 0:
		n.next = extent.Last + 1
	}
	b.listeners.mutex.Lock()
	defer b.listeners.mutex.Unlock()
	b.listeners.all = append(b.listeners.all, n)
	return n, nil
}

// announce is told of the feeds that one record has added to.
func (b *Broker) announce(feeds []catalog.Feed) {
	b.listeners.mutex.Lock()
	defer b.listeners.mutex.Unlock()
	for _, n := range b.listeners.all {
		if len(feeds) > 0 && n.partition == b.layout.Of(feeds[0]) {
			n.ready.Send()
		}
	}
}

// Ready tells when a Round is worth while.
func (n *News) Ready() <-chan struct{} { return n.ready }

// Round lets Next go on to what is readable now.
func (n *News) Round() { n.last = n.broker.feeds.Indexed(n.partition).Load() }

// Next returns the next record of this round, or nil. After an error it may be called again.
func (n *News) Next(ctx context.Context) (*output.Record, error) {
	for n.next <= n.last {
		record, position, err := n.broker.feeds.Next(ctx, n.partition, n.next, n.last)
		switch {
		case errors.Is(err, ErrGone):
			extent, err := n.broker.feeds.Extent(ctx, n.partition)
			if err != nil {
				return nil, err
			}
			n.next, n.Missed = max(n.next+1, extent.First), true
		case err != nil:
			return nil, err
		case record == nil:
			n.next = n.last + 1
		default:
			n.next = position + 1
			return record, nil
		}
	}
	return nil, nil
}

// Close ends the news.
func (n *News) Close() {
	l := &n.broker.listeners
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.all = slices.DeleteFunc(l.all, func(other *News) bool { return other == n })
}

// AwaitFeed gives a feed a moment to have all that the log delivers up to a step, and reports whether it has. It is for the feed's holder.
func (b *Broker) AwaitFeed(ctx context.Context, feed catalog.Feed, step uint64) bool {
	return b.catchUp(ctx, feed, step, settleTime)
}

// ReadNotes visits a feed's notes after a place while visit returns true, or up to a gap. The note is reused.
// It returns where to go on, and whether retention has, or may have, removed notes right after the place.
func (b *Broker) ReadNotes(ctx context.Context, feed catalog.Feed, after output.Place, visit func(*output.Note) bool) (next output.Place, gap bool, err error) {
	return b.readFeed(ctx, feed, after, visit)
}

// Notifications returns a feed's notes as a reader gets them.
func (b *Broker) Notifications(feed catalog.Feed, notes []output.Note) []Notification {
	notifications := make([]Notification, len(notes))
	for i := range notes {
		notifications[i] = notificationOf(b.Cursor(feed, notes[i].Place), &notes[i])
	}
	return notifications
}

// Cursor spells a place in a feed.
func (b *Broker) Cursor(feed catalog.Feed, place output.Place) string {
	return formatCursor(b.ledger.View().Epochs, feed, place)
}

// Place reads a cursor of a channel.
func (b *Broker) Place(channel *Channel, cursor string) (output.Place, error) {
	place, _, err := placeOf(b.ledger.View(), channel, cursor)
	return place, err
}
