package broker

import (
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/matcher"
)

// SetLinkDelay says how long ranked subscriptions wait for the events of other sites, so as to take
// them in the order of their original times. 0 is for a site without links. Windows are kept.
func (b *Broker) SetLinkDelay(ctx context.Context, delay time.Duration) error {
	return b.ledger.Change(ctx, func(d *catalog.Draft) error { return d.SetLinkDelay(delay) })
}

// awaitsLinkDelay reports whether ranked subscriptions have yet to take an event.
func awaitsLinkDelay(view *ledger.View, step *ledger.Step) bool {
	delay := view.Catalog.LinkDelay()
	due := matcher.RankingTime(step, delay).Add(delay)
	// No tick follows an event that was taken before the delay was raised.
	return view.Clock.Before(due) && time.Since(due) < settleTime
}
