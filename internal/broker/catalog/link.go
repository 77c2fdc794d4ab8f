package catalog

import (
	"time"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/wire"
)

// MaxLinkDelay is the longest that ranked subscriptions can be made to wait for other sites.
const MaxLinkDelay = time.Hour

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

// TakeEffect fills in what the After of a change cannot know: its place in the log.
func (s *Subscription) TakeEffect(step uint64, now time.Time) {
	if s.Step = step; s.Travels && s.Since.IsZero() {
		s.Since = now
	}
}

func (s *State) number(key string) uint64 {
	value, _ := s.entries.Get(key)
	return decoder(value).Uint()
}

func (s *State) fileNumber(key string, number uint64) {
	s.file(key, number > 0, nil, func(e *wire.Encoder) { e.Uint(number) })
}
