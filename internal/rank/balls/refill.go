package balls

import (
	"cmp"
	"math"
	"slices"
)

// A search finds the events that are nearest to a ball, outside it.
type search struct {
	ball   *ball
	centre []float64
	place  place
	wanted int
	// found holds every event so far whose key is at most radius, and is cut down when it has trimAt.
	found         []neighbour
	radius, reach float64
	trimAt        int
}

type neighbour struct {
	key    float64
	serial uint64
}

// widen grows a ball until it has taken in so many more events, or all.
func (r *Ranker) widen(owner uint32, wanted int) {
	b, s := &r.balls[owner], &r.search
	*s = search{
		ball: b, centre: b.centre(), wanted: wanted, trimAt: wanted, radius: math.Inf(1), reach: math.Inf(1),
		found: s.found[:0],
	}
	s.place = placeOf(r.spec.Metric, s.centre)
	r.visit(&cell{node: 1})
	if len(s.found) >= wanted {
		r.trim()
	}
	for _, n := range s.found {
		entry := *r.pool.event(n.serial)
		entry.Key = n.key
		b.window.Hold(&r.step, &entry)
	}
	b.radius, s.ball, s.centre = s.radius, nil, nil
}

func (r *Ranker) visit(c *cell) {
	s, t := &r.search, &r.tree
	if int(c.node) < len(t.splits) {
		near, far := t.halves(c, &s.place)
		if r.visit(&near); far.isWithin(s.reach) {
			r.visit(&far)
		}
		return
	}
	spots, first := t.spots[int(c.node)-len(t.spots)], max(r.pool.first, s.ball.start)
	for i := len(spots) - 1; i >= 0 && spots[i].serial >= first; i-- {
		if s.place.squaredDistance(&spots[i].place) > s.reach {
			continue
		}
		key, ok := r.spec.Metric.Key(r.pool.point(spots[i].serial), s.centre)
		if !ok || key <= s.ball.radius || key > s.radius {
			continue
		}
		if s.found = append(s.found, neighbour{key, spots[i].serial}); len(s.found) >= s.trimAt {
			r.trim()
		}
	}
}

// trim keeps the wanted nearest, and all that tie with the last of them.
func (r *Ranker) trim() {
	s := &r.search
	slices.SortFunc(s.found, func(a, b neighbour) int { return cmp.Compare(a.key, b.key) })
	kept := s.wanted
	s.radius = s.found[kept-1].key
	for kept < len(s.found) && s.found[kept].key == s.radius {
		kept++
	}
	s.found, s.reach, s.trimAt = s.found[:kept], reachOf(r.spec.Metric, s.radius), kept+kept/2+1
}
