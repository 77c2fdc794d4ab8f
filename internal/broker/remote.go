package broker

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/topic"
)

// TakeIn stores events from another site, as Ledger.TakeIn does, at the pace that publishers are held to.
// One that no publisher could have stored is left out and counts as a gap, since refusing it would stop all behind it.
func (b *Broker) TakeIn(ctx context.Context, arrival ledger.Arrival) error {
	arrival.Events = slices.DeleteFunc(slices.Clone(arrival.Events), func(e ledger.RemoteEvent) bool {
		err := cmp.Or(topic.Check(e.Topic), checkData(e.Data))
		if err == nil && bytes.IndexByte(e.Data, '\n') < 0 && bytes.IndexByte(e.Data, '\r') < 0 {
			return false
		}
		arrival.Gaps++
		b.config.Logger.Error("another site sent an event that is not one line of valid JSON on a valid topic",
			"site", arrival.Source.Site, "seq", e.Seq, "error", err)
		return true
	})
	return b.ledger.TakeIn(ctx, &arrival, func(bytes int) error { return b.admit(ctx, bytes) })
}
