package broker

import (
	"context"

	"github.com/hark/hark/internal/broker/catalog"
)

// RevisePush replaces the settings of a pushed channel with what revise makes of them, in one step
// that no other change can come between. It is for the server's own work. Revise may run more than once.
func (b *Broker) RevisePush(ctx context.Context, feed catalog.Feed, revise func(*Channel) (settings string, err error)) error {
	err := b.ledger.Change(ctx, func(d *catalog.Draft) error {
		channel, found := d.Pushing(feed)
		if !found {
			return ErrNotFound
		}
		settings, err := revise(&channel)
		if err != nil {
			return err
		}
		spec := ChannelSpec{ID: channel.ID, Push: Push{Kind: channel.Push.Kind, Settings: settings}, Paused: channel.Paused}
		_, err = d.PutChannel(&Grant{Owner: channel.Owner, Role: Admin}, spec)
		return err
	})
	if err == nil {
		b.announce([]catalog.Feed{feed})
	}
	return err
}
