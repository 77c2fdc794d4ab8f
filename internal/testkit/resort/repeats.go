package resort

import (
	"cmp"
	"time"
)

func (s *Subscription) unranked(sight Sight) []Delivery {
	if s.rule.Until && sight.Clears > 0 && s.deliveredWithin(sight.RepeatKey, memory) {
		delete(s.delivered, sight.RepeatKey)
		return []Delivery{{Time: s.now, Seq: sight.Seq, Degree: sight.Clears, Cleared: true}}
	}
	if sight.Degree == 0 || s.holdsBack(sight.RepeatKey) {
		return nil
	}
	s.remember(sight.RepeatKey)
	return []Delivery{{Time: s.now, Seq: sight.Seq, Degree: sight.Degree}}
}

func (s *Subscription) holdsBack(key Key) bool {
	if s.rule.Until && !s.deliveredWithin(key, memory) {
		return false
	}
	return s.deliveredWithin(key, cmp.Or(s.rule.For, memory))
}

func (s *Subscription) deliveredWithin(key Key, span time.Duration) bool {
	last, found := s.delivered[key]
	return found && s.now.Before(last.Add(span))
}

func (s *Subscription) remember(key Key) {
	if s.rule.Once && key != "" {
		s.delivered[key] = s.now
	}
}
