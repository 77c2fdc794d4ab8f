// Package resort is the definition of ranking and repeats, for tests. It keeps every event of a
// window and sorts them all at each step, and shares no code with what it checks.
package resort

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// memory is how long a key is remembered where FOR does not say.
const memory = 90 * 24 * time.Hour

// A Rule is the ranking and the repeats of a query.
type Rule struct {
	// K is 0 without TOP.
	K                           int
	Distinct, Latest, Ascending bool
	HalfLife                    time.Duration
	// Digest tells EVERY from PER. Either has a Count or a Length.
	Digest bool
	Count  int
	Period

	Once, Until bool
	For         time.Duration
}

// A Key is that of DISTINCT, LATEST or ONCE PER. The empty one is unknown.
type Key string

// A Sight is what a subscription makes of an event on its topics.
type Sight struct {
	Seq uint64
	// Degree is 0 unless the event matches, and Clears is 0 unless it passes UNTIL.
	Degree, Clears float64
	// Score is NaN if it is unknown.
	Score          float64
	Key, RepeatKey Key
}

// A Delivery is a notification, and the time at which it fell due.
type Delivery struct {
	Time          time.Time
	Seq           uint64
	Degree, Score float64
	Rank          int
	Cleared       bool
}

type event struct {
	Sight
	time      time.Time
	number    int // among the events on the subscription's topics
	delivered bool
	wasMember bool // after the previous step
}

// A Subscription follows one Rule. The times that it is given must not run backward.
type Subscription struct {
	rule      Rule
	now       time.Time
	paused    bool
	seen      int
	window    []*event
	members   []*event
	periodEnd time.Time
	delivered map[Key]time.Time
}

// New returns a subscription that has seen nothing.
func New(rule Rule) *Subscription {
	return &Subscription{rule: rule, delivered: map[Key]time.Time{}}
}

// SetPaused stops or resumes a subscription. Only its repeat keys outlast a pause.
func (s *Subscription) SetPaused(paused bool) {
	s.paused = paused
	if paused {
		s.window, s.members, s.seen = nil, nil, 0
	}
}

// Advance moves the clock, and returns what falls due on the way.
func (s *Subscription) Advance(now time.Time) (due []Delivery) {
	for s.rule.Length > 0 && len(s.window) > 0 {
		next := s.periodEnd
		if !s.rule.Digest {
			next = s.window[0].time.Add(s.rule.Length)
		}
		if next.After(now) {
			break
		}
		s.now = next
		if s.rule.Digest {
			due = append(due, s.Flush()...)
		} else {
			s.remove(func(e *event) bool { return !e.time.After(next.Add(-s.rule.Length)) })
			due = append(due, s.step()...)
		}
	}
	s.now = now
	return due
}

// Arrive returns the deliveries of an event at the time of the last Advance.
func (s *Subscription) Arrive(sight Sight) []Delivery {
	if s.paused {
		return nil
	}
	if s.rule.K == 0 {
		return s.unranked(sight)
	}
	s.seen++
	if s.rule.Latest {
		s.remove(func(e *event) bool { return e.Key == sight.Key })
	}
	if s.ranks(sight) {
		if s.rule.Digest && s.rule.Length > 0 && len(s.window) == 0 {
			s.periodEnd = s.rule.End(s.now)
		}
		s.window = append(s.window, &event{Sight: sight, time: s.now, number: s.seen})
	}
	if s.rule.Digest {
		if s.rule.Count > 0 && s.seen%s.rule.Count == 0 {
			return s.Flush()
		}
		return nil
	}
	if s.rule.Count > 0 {
		s.remove(func(e *event) bool { return e.number <= s.seen-s.rule.Count })
	}
	return s.step()
}

// Flush delivers what the open period of a digest holds. The periods stay where they are.
func (s *Subscription) Flush() []Delivery {
	if !s.rule.Digest {
		return nil
	}
	picked := s.pick()
	for _, e := range picked {
		s.remember(e.RepeatKey)
	}
	s.window = nil
	return s.ranked(picked)
}

// Members returns the k best, or what a digest would deliver now.
func (s *Subscription) Members() []Delivery {
	if s.rule.Digest {
		return s.ranked(s.pick())
	}
	// All of them were members after the last step, so among equals the newer comes first.
	members := slices.Clone(s.members)
	slices.SortFunc(members, func(a, b *event) int { return cmp.Or(s.better(a, b), b.number-a.number) })
	return s.ranked(members)
}

func (s *Subscription) ranks(sight Sight) bool {
	keyed := s.rule.Distinct || s.rule.Latest
	return sight.Degree > 0 && !math.IsNaN(sight.Score) && (!keyed || sight.Key != "") && (s.rule.HalfLife == 0 || sight.Score > 0)
}

func (s *Subscription) remove(leaves func(*event) bool) {
	s.window = slices.DeleteFunc(s.window, leaves)
}

// better is negative if a has the better score, and 0 for a tie.
func (s *Subscription) better(a, b *event) int {
	if s.rule.Ascending {
		return cmp.Compare(a.Score, b.Score)
	}
	if s.rule.HalfLife == 0 {
		return cmp.Compare(b.Score, a.Score)
	}
	if a.time.After(b.time) {
		return -s.better(b, a)
	}
	// Whole halvings are exact, so that 100 ties with a 50 that is one half life younger.
	age := b.time.Sub(a.time)
	rest := math.Exp2(-float64(age%s.rule.HalfLife) / float64(s.rule.HalfLife))
	return cmp.Compare(b.Score, math.Ldexp(a.Score*rest, -int(min(age/s.rule.HalfLife, 1e6))))
}

func (s *Subscription) step() (deliveries []Delivery) {
	for _, e := range s.window {
		e.wasMember = slices.ContainsFunc(s.members, func(m *event) bool { return m == e || s.rule.Latest && m.Key == e.Key })
	}
	order := slices.Clone(s.window)
	slices.SortFunc(order, func(a, b *event) int {
		switch byScore := s.better(a, b); {
		case byScore != 0:
			return byScore
		case a.wasMember == b.wasMember:
			return b.number - a.number
		case a.wasMember:
			return -1
		}
		return 1
	})
	s.members = nil
	for _, e := range order {
		if len(s.members) == s.rule.K {
			break
		}
		if s.keyTaken(s.members, e) {
			continue
		}
		s.members = append(s.members, e)
		if e.wasMember || e.delivered {
			continue
		}
		e.delivered = true
		if !s.holdsBack(e.RepeatKey) {
			s.remember(e.RepeatKey)
			deliveries = append(deliveries, s.delivery(e, len(s.members)))
		}
	}
	return deliveries
}

func (s *Subscription) pick() (picked []*event) {
	order := slices.Clone(s.window)
	slices.SortStableFunc(order, s.better)
	for _, e := range order {
		justPicked := s.rule.Once && e.RepeatKey != "" && slices.ContainsFunc(picked, func(p *event) bool { return p.RepeatKey == e.RepeatKey })
		if len(picked) < s.rule.K && !justPicked && !s.holdsBack(e.RepeatKey) && !s.keyTaken(picked, e) {
			picked = append(picked, e)
		}
	}
	return picked
}

func (s *Subscription) keyTaken(chosen []*event, e *event) bool {
	return s.rule.Distinct && slices.ContainsFunc(chosen, func(c *event) bool { return c.Key == e.Key })
}

func (s *Subscription) delivery(e *event, rank int) Delivery {
	return Delivery{Time: s.now, Seq: e.Seq, Degree: e.Degree, Score: e.Score, Rank: rank}
}

func (s *Subscription) ranked(events []*event) (deliveries []Delivery) {
	for i, e := range events {
		deliveries = append(deliveries, s.delivery(e, i+1))
	}
	return deliveries
}
