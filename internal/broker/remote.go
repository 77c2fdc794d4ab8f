package broker

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/cluster"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/broker/matcher"
	"github.com/hark/hark/internal/topic"
)

// A Site is the broker's place among linked sites. The zero value is for one without links.
type Site struct {
	Name string
	// Delay is how long ranked subscriptions wait for the events of other sites, so as to take
	// them in the order of their original times. Windows are kept when it changes.
	Delay time.Duration
	// Exports are the patterns of the topics whose events may leave. They never apply to older events.
	Exports []string
}

// configureSite puts the site's settings in the log, where all nodes find them.
func (b *Broker) configureSite(ctx context.Context) error {
	site := b.config.Site
	// One node without them must not unlink a cluster.
	if site.Name == "" && slices.ContainsFunc(b.member.Roster().Nodes, isLinked) {
		return nil
	}
	return b.ledger.Change(ctx, func(d *catalog.Draft) error {
		d.SetExports(site.Exports)
		return d.SetLinkDelay(site.Delay)
	})
}

func isLinked(node cluster.Entry) bool {
	return slices.ContainsFunc(strings.Fields(node.Settings), func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		return name == "site" && value != ""
	})
}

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

// takes reports whether a trial's query may see a step's event at all.
func (x *scratch) takes(step *ledger.Step) bool { return !step.IsLate() || x.query.Ranking != nil }

// awaitsLinkDelay reports whether ranked subscriptions have yet to take an event.
func awaitsLinkDelay(view *ledger.View, step *ledger.Step) bool {
	delay := view.Catalog.LinkDelay()
	due := matcher.RankingTime(step, delay).Add(delay)
	// No tick follows an event that was taken before the delay was raised.
	return view.Clock.Before(due) && time.Since(due) < settleTime
}
