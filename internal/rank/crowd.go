package rank

import (
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/rank/balls"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
)

// A crowd is the subscriptions that differ only in k, in their start and in their
// centre. The index finds their events once, and a crowds.Ranker does the rest.
type crowd struct {
	name   string
	handle uint32
	spec   crowds.Spec
	// width is the length of the centres, as they were spelled.
	width  int
	ranker crowds.Ranker
	// members holds handles by the ranker's numbers, and 0 for those in free.
	members, free []uint32
	arrival       crowds.Arrival
}

func metricOf(measure lang.Measure) crowds.Metric {
	switch {
	case measure.Subject == nil:
		return crowds.Line
	case measure.Function == builtin.Distance:
		return crowds.Sphere
	case measure.Function == builtin.Cosine:
		return crowds.Cosine
	case measure.Function == builtin.Abs:
		return crowds.Gap
	}
	return crowds.Euclidean
}

func spelling(text string, node lang.Node) string {
	if node == nil {
		return ""
	}
	return text[node.Extent().Start:node.Extent().End]
}

// crowdName spells all that the members of a crowd have in common.
func crowdName(text string, query *lang.Query) string {
	r := query.Ranking
	measure, subject := r.Measure(), r.By
	if measure.Subject != nil {
		subject = measure.Subject
	}
	return fmt.Sprintf("%q %q %t %g %d %d %q %t %d %d %q", laneName(query.From), spelling(text, query.Where), query.HasMinDegree, query.MinDegree,
		metricOf(measure), len(measure.Centre), spelling(text, subject), r.Ascending, r.Events, r.Period.Length, repeatName(query))
}

// A census counts the latest filters, roughly, so that the many that are one of a
// kind cost no memory. Whether a subscription joins a crowd never changes a result.
type census struct {
	seed   maphash.Seed
	counts []tally
}

type tally struct{ tag, count uint32 }

// isCommon counts a filter, and reports whether a crowd would pay.
func (c *census) isCommon(filter string) bool {
	const places, fewest = 1 << 14, 8
	if c.counts == nil {
		c.seed, c.counts = maphash.MakeSeed(), make([]tally, places)
	}
	hash := maphash.String(c.seed, filter)
	t := &c.counts[hash%places]
	if tag := uint32(hash >> 32); t.tag != tag {
		*t = tally{tag: tag}
	}
	t.count = min(t.count+1, fewest)
	return t.count == fewest
}

// joinsCrowd chooses the window of a query.
func (s *Stage) joinsCrowd(text string, query *lang.Query) (bool, error) {
	r := query.Ranking
	if r == nil || r.Digest {
		return false, nil
	}
	fits := r.Key == nil && r.HalfLife == 0 && query.Calls == nil
	switch {
	case s.ranker.New != nil && !fits:
		return false, fmt.Errorf("the ranker %s cannot serve PER with DISTINCT, LATEST, HALF LIFE or a costly function; the default ranker can", s.ranker.Name)
	case s.ranker.New != nil || !fits:
		return fits, nil
	case r.Measure().Subject != nil:
		// The evaluator is far slower at a distance than a crowd is.
		return query.Where == nil || s.alike.isCommon(spelling(text, query.Where)), nil
	}
	return s.alike.isCommon(text[:r.Start] + spelling(text, r.By)), nil
}

func (s *Stage) newRanker(spec crowds.Spec) (crowds.Ranker, error) {
	if s.ranker.New == nil {
		return balls.New(spec), nil
	}
	return s.ranker.New(spec)
}

// join adds a slot to the crowd of its query, which it starts if need be.
func (s *Stage) join(handle uint32, text string, query *lang.Query) error {
	name, measure := crowdName(text, query), query.Ranking.Measure()
	c := s.crowds[name]
	if c == nil {
		c = &crowd{name: name, width: len(measure.Centre)}
		if err := s.startCrowd(c, text, query, metricOf(measure)); err != nil {
			return err
		}
	}
	if len(c.free) == 0 {
		c.free, c.members = append(c.free, uint32(len(c.members))), append(c.members, 0)
	}
	more := s.slots[handle].more
	more.crowd, more.member, c.free = c, c.free[len(c.free)-1], c.free[:len(c.free)-1]
	more.k, more.centre = int32(query.Ranking.K), c.spec.Metric.Prepare(measure.Centre)
	c.members[more.member] = handle
	c.ranker.Add(more.member, int(more.k), more.centre)
	return nil
}

func (s *Stage) startCrowd(c *crowd, text string, query *lang.Query, metric crowds.Metric) (err error) {
	c.handle = s.newHandle()
	defer func() {
		if err != nil {
			s.Release(c.handle)
		}
	}()
	if err = s.shape(c.handle, crowdKind, query); err != nil {
		return err
	}
	at := &s.slots[c.handle]
	c.spec = crowds.Spec{Metric: metric, Length: at.length, IsCount: at.counter != nil, Limits: &s.windows}
	if c.ranker, err = s.newRanker(c.spec); err != nil {
		return err
	}
	stored, err := s.index.Put(hiddenID(c.handle), text, query, index.Role{Handle: c.handle, Hidden: true, Measured: metric != crowds.Line})
	if err == nil {
		at.score, at.more.parts, at.more.crowd, s.crowds[c.name] = stored.Parts.Score, stored.Parts, c, c
	}
	return err
}

// startTwin starts a crowd like that of a subscription, under a name that no query has, so that none joins it later.
func (s *Stage) startTwin(c *crowd, id string) (*crowd, error) {
	twin := &crowd{name: fmt.Sprint(c.name, " ", len(s.crowds)), width: c.width}
	member, _ := s.index.Find(id)
	return twin, lang.LendQuery(member.Text, member.Declared(), func(query *lang.Query) error { return s.startCrowd(twin, member.Text, query, c.spec.Metric) })
}

func (s *Stage) leave(c *crowd, member uint32) {
	c.ranker.Remove(member)
	if c.members[member], c.free = 0, append(c.free, member); len(c.free) == len(c.members) {
		delete(s.crowds, c.name)
		s.index.Delete(hiddenID(c.handle))
		s.Release(c.handle)
	}
}

func repeatName(query *lang.Query) string {
	if query.Repeats == nil {
		return ""
	}
	paths := make([]string, len(query.Repeats.Keys))
	for i, key := range query.Repeats.Keys {
		paths[i] = key.Path.String()
	}
	return strings.Join(paths, ",")
}

func (s *Stage) arriveInCrowd(handle uint32, degree float64) {
	at := &s.slots[handle]
	c := at.more.crowd
	if c.spec.Metric == crowds.Line {
		key, ok := s.keyOf(at, degree)
		if !ok {
			return
		}
		s.point = append(s.point[:0], key)
	} else {
		if s.point = s.evaluator.Coordinates(s.point[:0], at.score, c.spec.Metric == crowds.Sphere); len(s.point) != c.width {
			return
		}
		if slices.ContainsFunc(s.point, func(n float64) bool { return !builtin.Finite(n) }) {
			return // Its score is unknown, whatever the centre.
		}
		s.point = c.spec.Metric.Prepare(s.point)
	}
	if at.hasRepeats {
		s.label(at.more.repeatName, at.more.parts.Repeat)
	}
	c.arrival = crowds.Arrival{Source: &s.source, Point: s.point, Degree: window.Millionths(degree)}
	s.stepCrowd(handle, &c.arrival)
}

func (s *Stage) stepCrowd(handle uint32, arrival *crowds.Arrival) {
	at := &s.slots[handle]
	c, now, start := at.more.crowd, s.position(at), len(s.step.Deliveries)
	if arrival != nil || c.ranker.Due() <= now {
		s.step.Deliveries = c.ranker.Step(now, arrival, s.step.Deliveries)
	}
	for i := range s.step.Deliveries[start:] {
		d := &s.step.Deliveries[start+i]
		d.Owner = c.members[d.Owner]
	}
	s.wake(handle, c.ranker.Due())
}
