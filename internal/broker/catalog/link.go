package catalog

import (
	"time"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/lang"
)

const (
	// MaxLinkDelay is the longest that ranked subscriptions can be made to wait for other sites.
	MaxLinkDelay = time.Hour
	// MaxTravellers bounds the subscriptions that travel, and maxTravellerBytes the query of each.
	MaxTravellers     = 1000
	maxTravellerBytes = 16 << 10
)

// LinkDelay is how long ranked subscriptions wait for the events of other sites. It is 0 for a site without links.
func (s *State) LinkDelay() time.Duration { return time.Duration(s.number(linkDelayKey)) }

// SetLinkDelay changes the LinkDelay.
func (d *Draft) SetLinkDelay(delay time.Duration) error {
	if delay < 0 || delay > MaxLinkDelay {
		return refusal.New(refusal.ErrInvalid, "the link delay is from 0 to %v, not %v", MaxLinkDelay, delay)
	}
	d.put(Change{Kind: SetLinkDelay, LinkDelay: delay}, true, delay == d.LinkDelay())
	return nil
}

// CanTravel reports whether a query delivers only events that are among the k best of their own site. That
// fails where an event of one site takes another's back or counts for it, and where a digest passes over repeats.
func CanTravel(query *lang.Query) bool {
	r := query.Ranking
	return r != nil && r.Events == 0 && !r.Latest && query.Calls == nil && (!r.Digest || query.Repeats == nil)
}

// decideTravel puts the choice in the log, so that matchers and other sites agree on it. As the
// choice picks the engine, it stands for as long as a window or repeat keys do. Before may be nil.
func (d *Draft) decideTravel(before, after *Subscription, query *lang.Query) {
	if !CanTravel(query) {
		return
	}
	if before != nil && before.Feed == after.Feed && lang.SameQuery(before.Source(), after.Source()) && (before.Paused == after.Paused || query.Repeats != nil) {
		// A Since that is too late is harmless, and the old one may expire before this takes effect.
		if after.Travels = before.Travels; before.Paused == after.Paused && !before.ExpiredAt(d.now.Add(time.Minute)) {
			after.Since = before.Since
		}
		return
	}
	hasRoom := d.number(travellersKey) < MaxTravellers || before != nil && before.Travels
	after.Travels = d.LinkDelay() > 0 && hasRoom && len(after.Query) <= maxTravellerBytes
}

// TakeEffect fills in what the After of a change cannot know: its place in the log.
func (s *Subscription) TakeEffect(step uint64, now time.Time) {
	if s.Step = step; s.Travels && s.Since.IsZero() {
		s.Since = now
	}
}
