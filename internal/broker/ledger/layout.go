package ledger

import (
	"slices"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/wire"
)

// A Loss says up to which step the output of each partition of an earlier layout had been trimmed.
// The output of a new partition cannot say so, as its feeds come from several.
type Loss struct {
	Layout  Layout
	Through []uint64
}

// LostThrough returns the step up to which a feed may have lost notifications under earlier layouts, or 0.
func (v *View) LostThrough(feed catalog.Feed) (step uint64) {
	for _, loss := range v.Losses {
		step = max(step, loss.Through[loss.Layout.Of(feed)])
	}
	return step
}

// Rearrange gives a ledger that is not in use another layout, for its next Snapshot. Trimmed goes by the old partitions.
func (l *Ledger) Rearrange(layout Layout, trimmed []uint64) {
	view := *l.View()
	if slices.Max(trimmed) > 0 {
		view.Losses = append(slices.Clip(view.Losses), Loss{view.Layout, trimmed})
	}
	view.Layout = layout
	l.view.Store(&view)
}

// encodeLosses writes nothing for none, and so must come last in its frame.
func encodeLosses(e *wire.Encoder, losses []Loss) {
	for _, loss := range losses {
		e.Count(loss.Layout.Partitions)
		e.Count(loss.Layout.CallPartitions)
		for _, step := range loss.Through {
			e.Uint(step)
		}
	}
}

func decodeLosses(d *wire.Decoder) (losses []Loss) {
	for len(d.Data) > 0 && d.Err == nil {
		loss := Loss{Layout: Layout{d.Count(), d.Count()}}
		d.Check(min(loss.Layout.Partitions, loss.Layout.CallPartitions) > 0)
		for range loss.Layout.Total() {
			loss.Through = append(loss.Through, d.Uint())
		}
		losses = append(losses, loss)
	}
	return losses
}
