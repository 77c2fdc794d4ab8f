package catalog

import (
	"cmp"

	"github.com/hark/hark/internal/wire"
)

// isCounted reports whether a channel counts against the quota on channels. Of the others, a
// subscription's own is bounded with its subscription, and an empty one by DropLeftovers.
func (s *State) isCounted(channel *Channel) bool {
	if channel.Declared || channel.Subscriptions == 0 {
		return channel.Declared
	}
	namesake, _ := s.Subscription(channel.Owner, channel.ID)
	return namesake.Feed != channel.Feed
}

// fileLeftover adds or removes a channel's entry, if it is implied and has lost its last subscription.
func (s *State) fileLeftover(channel *Channel, present bool) {
	if !channel.Declared && channel.Subscriptions == 0 && channel.emptied != 0 {
		key := leftoverKeys + channel.Owner + "/" + numberKey(channel.emptied) + numberKey(uint64(channel.Feed))
		s.file(key, present, nil, func(e *wire.Encoder) { e.Data = append(e.Data, channel.ID...) })
	}
}

// DropLeftovers erases the implied channels that have been empty longest, until a subscriber has no
// more of them than its quota. It comes last in a request, which may have put some to use again.
func (d *Draft) DropLeftovers(grant *Grant) {
	most := cmp.Or(max(grant.Quota.Subscriptions, grant.Quota.Channels), grant.Quota.Cost)
	if grant.Role != Subscriber || most == 0 {
		return
	}
	var ids []string
	for _, id := range d.entries.Scan(leftoverKeys+grant.Owner+"/", "") {
		ids = append(ids, id)
	}
	for ; uint64(len(ids)) > most; ids = ids[1:] {
		channel, _ := d.Channel(grant.Owner, ids[0])
		d.add(Change{Kind: DeleteChannel, Channel: channel})
	}
}
