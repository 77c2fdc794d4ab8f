// Package balls is the default ranker for a crowd. The window is stored once.
// Each subscription holds the events within a radius of its centre, a few more
// than k, and lists that ball in a tree. So an event touches only the balls that
// it falls in, and an expiry only the subscriptions that have it as a member.
// A ball that fills up is narrowed, and one that runs out is widened.
//
// A few subscriptions are better off without the whole window, and keep a k-skyband each.
package balls

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/prefetch"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/timers"
	"github.com/hark/hark/internal/rank/window"
)

const (
	// fewestBalls is how many subscriptions make the window worth storing.
	fewestBalls = 8
	// When the window outgrows its limits, up to mostSkybands subscriptions turn to
	// skybands, and stay exact. For more, each event would take too long.
	mostSkybands = 256
)

// A Ranker is a crowds.Ranker.
type Ranker struct {
	spec  crowds.Spec
	step  window.Step
	balls []ball
	// stamps goes by owner too, and is apart so that it stays in the cache.
	stamps []uint32
	// fresh lists those that have seen no event yet, some of which may have gone.
	fresh, skybands []uint32
	count, pooled   int
	timers          timers.Queue

	pool pool
	tree tree
	// The tree was built when the pool had got to builtAt, and may be built again from builtAt on.
	builtAt uint64
	crowded bool
	thinAt  int

	search search
	owners []uint32
}

type mode uint8

const (
	absent mode = iota
	fresh
	skyband
	pooled
)

type ball struct {
	window window.Sliding
	// The window has every event whose key is at most radius, unless k newer ones beat it.
	radius float64
	due    uint64
	// short holds the centre unless it is long.
	short [axes + 1]float64
	// room is the reserve at which to try narrowing.
	room  uint32
	width uint8
	mode  mode
	long  []float64
	// start is the serial of its first event.
	start uint64
	// listed is the reach with which it is in the tree.
	listed float64
}

func (b *ball) centre() []float64 {
	if b.width == isLong {
		return b.long
	}
	return b.short[:b.width]
}

const isLong = math.MaxUint8

// spare is the reserve that a ball is narrowed or widened to. It is narrowed at twice that.
func (b *ball) spare() int { return max(b.window.K(), 6) }

// New returns a ranker without subscriptions.
func New(spec crowds.Spec) crowds.Ranker {
	return &Ranker{spec: spec, step: window.Step{Limits: spec.Limits}, tree: newTree(0, nil)}
}

// Add implements crowds.Ranker.
func (r *Ranker) Add(owner uint32, k int, centre []float64) {
	if missing := int(owner) + 1 - len(r.balls); missing > 0 {
		r.balls, r.stamps = prefetch.Extend(r.balls, missing), append(r.stamps, make([]uint32, missing)...)
	}
	b := &r.balls[owner]
	*b = ball{window: window.NewSliding(k), radius: math.Inf(1), due: window.Never, mode: fresh, width: isLong, long: centre}
	if len(centre) <= len(b.short) {
		b.width, b.long = uint8(copy(b.short[:], centre)), nil
	}
	if r.count++; len(r.fresh) > 2*r.count {
		slices.Sort(r.fresh)
		r.fresh = slices.DeleteFunc(slices.Compact(r.fresh), func(owner uint32) bool { return r.balls[owner].mode != fresh })
	}
	r.fresh = append(r.fresh, owner)
}

// Remove implements crowds.Ranker.
func (r *Ranker) Remove(owner uint32) {
	switch r.balls[owner].mode {
	case skyband:
		r.skybands = slices.DeleteFunc(r.skybands, func(other uint32) bool { return other == owner })
	case pooled:
		if r.pooled--; r.pooled == 0 {
			r.dropPool()
		}
	}
	r.balls[owner], r.count = ball{}, r.count-1
	r.stamps[owner]++
	r.timers.Sweep(r.count, func(due uint64, owner uint32) bool { return r.balls[owner].due == due })
}

// Due implements crowds.Ranker.
func (r *Ranker) Due() uint64 { return r.timers.Next() }

// Members implements crowds.Ranker.
func (r *Ranker) Members(owner uint32, now uint64, members []window.Delivery) []window.Delivery {
	return r.balls[owner].window.Members(owner, now, members)
}

// Step implements crowds.Ranker.
func (r *Ranker) Step(now uint64, arrival *crowds.Arrival, deliveries []window.Delivery) []window.Delivery {
	r.step.Now, r.step.Deliveries = now, deliveries
	r.pool.expire(now)
	if arrival != nil {
		r.arrive(arrival)
	}
	for r.timers.Next() <= now {
		due := r.timers.Next()
		r.owners = r.timers.Take(r.owners[:0])
		for i, owner := range r.owners {
			if i%fetchedAtOnce == 0 {
				r.expect(r.owners[i:], nil)
			}
			if b := &r.balls[owner]; b.due == due {
				b.due = window.Never
				r.move(owner, nil)
			}
		}
	}
	if r.spec.Metric == crowds.Line && r.pool.len() > r.thinAt+r.pooled+fewestThinned {
		r.thin()
	}
	if r.pool.exceeds(r.spec.Limits) {
		r.keepToLimits()
	}
	deliveries, r.step.Deliveries = r.step.Deliveries, nil
	return deliveries
}

const fetchedAtOnce = 32

// expect lets the cache misses of the next balls overlap. The point is that of an arrival, or nil.
func (r *Ranker) expect(owners []uint32, point []float64) {
	if len(owners) < 4 {
		return
	}
	owners = owners[:min(len(owners), fetchedAtOnce)]
	for _, owner := range owners {
		prefetch.Start(r.balls[owner:owner+1], 3)
	}
	for _, owner := range owners {
		switch b := &r.balls[owner]; {
		case point == nil && b.window.Oldest() <= r.step.Now:
			b.window.ExpectAll()
		case point != nil && b.width != isLong:
			key, _ := r.spec.Metric.Key(point, b.centre())
			b.window.Expect(r.step.Now, key)
		}
	}
}

func (r *Ranker) arrive(arrival *crowds.Arrival) {
	if len(r.fresh) > 0 {
		r.startFresh()
	}
	entry := window.Entry{Event: arrival.Source.Keep(), Expires: r.step.Now + r.spec.Length, Degree: arrival.Degree}
	r.owners = append(r.owners[:0], r.skybands...)
	if r.pooled > 0 {
		r.keepTreeFit()
		p := placeOf(r.spec.Metric, arrival.Point)
		leaf := r.tree.leafOf(&p)
		crowd := r.tree.addSpot(leaf, spot{p, r.pool.next}, r.pool.first)
		r.crowded = r.crowded || crowd > 4*(r.pool.len()>>r.tree.depth)+64
		r.pool.add(&entry, arrival.Point)
		r.owners = r.tree.covering(&p, leaf, r.stamps, r.owners)
	}
	for i, owner := range r.owners {
		if i%fetchedAtOnce == 0 {
			r.expect(r.owners[i:], arrival.Point)
		}
		b := &r.balls[owner]
		if key, ok := r.spec.Metric.Key(arrival.Point, b.centre()); ok && key <= b.radius {
			entry.Key = key
			r.move(owner, &entry)
		}
	}
}

func (r *Ranker) startFresh() {
	for _, owner := range r.fresh {
		switch b := &r.balls[owner]; {
		case b.mode != fresh:
		case r.count < fewestBalls:
			b.mode, r.skybands = skyband, append(r.skybands, owner)
		default:
			b.mode, b.start, r.pooled = pooled, r.pool.next, r.pooled+1
			r.list(owner)
		}
	}
	r.fresh = nil
}

func (r *Ranker) list(owner uint32) {
	b := &r.balls[owner]
	r.stamps[owner]++
	centre := placeOf(r.spec.Metric, b.centre())
	b.listed = reachOf(r.spec.Metric, b.radius) * r.margin()
	r.tree.list(owner, &centre, b.listed, r.stamps)
}

// margin lets a radius wander a little before its ball is listed anew. On a line, a
// reach is not in proportion to what it holds.
func (r *Ranker) margin() float64 {
	if r.spec.Metric == crowds.Line {
		return 1
	}
	return 1.12
}

// move makes a step for one subscription.
func (r *Ranker) move(owner uint32, arrival *window.Entry) {
	b, now := &r.balls[owner], r.step.Now
	radius := b.radius
	if vacancies := b.window.Expire(now); vacancies > 0 && radius <= math.MaxFloat64 {
		if missing := vacancies - b.window.Within(now, radius); missing > 1 || missing == 1 && arrival == nil {
			r.widen(owner, missing+b.spare())
		}
	}
	b.window.Step(&r.step, owner, arrival)
	if b.mode == pooled && b.window.Reserve() > max(int(b.room), 2*b.spare()) {
		b.radius = min(b.radius, b.window.Narrow(&r.step, b.spare()))
		// Ties cannot be narrowed away.
		b.room = uint32(b.window.Reserve() * 3 / 2)
	}
	if b.radius != radius {
		margin := r.margin()
		if reach := reachOf(r.spec.Metric, b.radius); reach > b.listed || reach*margin*margin*margin < b.listed {
			r.list(owner)
		}
	}
	r.schedule(owner)
}

func (r *Ranker) schedule(owner uint32) {
	b := &r.balls[owner]
	due := b.window.Due()
	if b.radius <= math.MaxFloat64 {
		due = b.window.Oldest() // The pool is its reserve.
	}
	if due < b.due {
		b.due = due
		r.timers.Add(due, owner)
	}
}
