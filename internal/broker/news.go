package broker

import (
	"context"
	"slices"
	"sync"

	"github.com/hark/hark/internal/broker/catalog"
)

// News tells a pusher which channels to look at, so that an idle channel needs
// no goroutine. It holds each channel at most once, however slow its reader is.
type News struct {
	broker *Broker
	kind   catalog.PushKind
	ready  nudge
	// pending is guarded by the broker's listeners.
	pending map[catalog.Feed]struct{}
}

type listeners struct {
	mutex sync.Mutex
	all   []*News
}

// News starts to follow the channels of all owners with one kind of push. It begins with all of them.
func (b *Broker) News(kind catalog.PushKind) *News {
	n := &News{broker: b, kind: kind, ready: newNudge(), pending: make(map[catalog.Feed]struct{})}
	b.listeners.mutex.Lock()
	defer b.listeners.mutex.Unlock()
	b.listeners.all = append(b.listeners.all, n)
	state := b.catalog()
	for feed := range state.Pushed() {
		if channel, _ := state.Pushing(feed); channel.Push.Kind == kind {
			n.pending[feed] = struct{}{}
		}
	}
	return n
}

func (b *Broker) announce(feeds []catalog.Feed) {
	b.listeners.mutex.Lock()
	defer b.listeners.mutex.Unlock()
	if len(b.listeners.all) == 0 {
		return
	}
	state := b.catalog()
	for _, feed := range feeds {
		channel, pushed := state.Pushing(feed)
		for _, n := range b.listeners.all {
			if pushed && n.kind == channel.Push.Kind {
				n.pending[feed] = struct{}{}
				n.ready.send()
			}
		}
	}
}

// Next waits for channels that have got notifications, or were put, since it last
// returned them. It gives up to MaxLimit as they now are, the paused ones too.
// A channel's Feed tells it from an earlier one with the same id.
func (n *News) Next(ctx context.Context) ([]Channel, error) {
	for {
		if channels := n.take(); channels != nil {
			return channels, nil
		}
		select {
		case <-n.ready:
		case <-n.broker.Done():
			return nil, n.broker.Err()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (n *News) take() (channels []Channel) {
	n.broker.listeners.mutex.Lock()
	defer n.broker.listeners.mutex.Unlock()
	state := n.broker.catalog()
	for feed := range n.pending {
		delete(n.pending, feed)
		if channel, pushed := state.Pushing(feed); pushed && channel.Push.Kind == n.kind {
			if channels = append(channels, channel); len(channels) == MaxLimit {
				return channels
			}
		}
	}
	n.pending = make(map[catalog.Feed]struct{}) // A map keeps the room that it once needed.
	return channels
}

// Close ends the news.
func (n *News) Close() {
	l := &n.broker.listeners
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.all = slices.DeleteFunc(l.all, func(other *News) bool { return other == n })
}
