package broker

import (
	"context"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
)

// SetLinkDelay says how long ranked subscriptions wait for the events of other sites, so as to take
// them in the order of their original times. 0 is for a site without links. Windows are kept.
func (b *Broker) SetLinkDelay(ctx context.Context, delay time.Duration) error {
	return b.ledger.Change(ctx, func(d *catalog.Draft) error { return d.SetLinkDelay(delay) })
}
