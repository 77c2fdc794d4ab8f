package balls

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hark/hark/internal/rank/window"
)

const (
	eventsInLeaf = 32
	// sampledInLeaf is how many events decide where a leaf ends.
	sampledInLeaf = 16
	maxDepth      = 16
)

func (r *Ranker) fittingDepth() int {
	return min(bits.Len(uint(r.pool.len()/(2*eventsInLeaf))), maxDepth)
}

// keepTreeFit builds the tree anew when the window has grown, shrunk or drifted.
func (r *Ranker) keepTreeFit() {
	depth := r.fittingDepth()
	isPaidFor := r.pool.next-r.builtAt > uint64(r.pool.len()/2+2*r.pooled)
	if depth > r.tree.depth+1 || isPaidFor && (r.crowded || depth > r.tree.depth || depth < r.tree.depth-1) {
		r.buildTree()
	}
}

func (r *Ranker) buildTree() {
	depth := r.fittingDepth()
	var sample []place
	for serial := r.pool.first; serial < r.pool.next; serial += uint64(max(1, r.pool.len()/(sampledInLeaf<<depth))) {
		sample = append(sample, placeOf(r.spec.Metric, r.pool.point(serial)))
	}
	r.tree, r.builtAt, r.crowded = newTree(depth, sample), r.pool.next, false
	for serial := r.pool.first; serial < r.pool.next; serial++ {
		p := placeOf(r.spec.Metric, r.pool.point(serial))
		r.tree.addSpot(r.tree.leafOf(&p), spot{p, serial}, r.pool.first)
	}
	for owner := range r.balls {
		if r.balls[owner].mode == pooled {
			r.list(uint32(owner))
		}
	}
}

// fewestThinned spreads the cost of building the tree anew.
const fewestThinned = 256

// thin is for a line, where all subscriptions agree on what is better. It cuts the
// pool to the k-skyband of the greatest k, as the rest can never be a member.
func (r *Ranker) thin() {
	var best greatestLast
	k := 0
	for i := range r.balls {
		k = max(k, r.balls[i].window.K())
	}
	var kept []uint64
	for serial := r.pool.next; serial > r.pool.first; serial-- {
		if key := r.pool.point(serial - 1)[0]; len(best) < k || key < best[k-1] {
			best, kept = best.with(key, k), append(kept, serial-1)
		}
	}
	if r.thinAt = 2 * r.pool.len(); 4*len(kept) > 3*r.pool.len() {
		return
	}
	slices.Reverse(kept)
	var thinned pool
	for _, serial := range kept {
		thinned.add(r.pool.event(serial), r.pool.point(serial))
	}
	for i := range r.balls {
		start, _ := slices.BinarySearch(kept, r.balls[i].start)
		r.balls[i].start = uint64(start)
	}
	r.pool, r.thinAt = thinned, 2*len(kept)
	r.buildTree()
}

// greatestLast holds keys in order.
type greatestLast []float64

func (keys greatestLast) with(key float64, most int) greatestLast {
	at, _ := slices.BinarySearch(keys, key)
	return slices.Insert(keys[:min(len(keys), most-1)], at, key)
}

func (r *Ranker) dropPool() { r.pool, r.tree, r.builtAt, r.thinAt = pool{}, newTree(0, nil), 0, 0 }

// keepToLimits comes between steps.
func (r *Ranker) keepToLimits() {
	if len(r.skybands)+r.pooled > mostSkybands {
		for r.pool.exceeds(r.spec.Limits) {
			r.pool.dropOldest()
			r.spec.Limits.Dropped++
		}
		return
	}
	for i := range r.balls {
		if b, owner := &r.balls[i], uint32(i); b.mode == pooled {
			r.widen(owner, math.MaxInt)
			b.mode, r.skybands = skyband, append(r.skybands, owner)
			r.schedule(owner)
		}
	}
	r.pooled = 0
	r.dropPool()
}

// Save implements group.Ranker.
func (r *Ranker) Save(e *window.Encoder) {
	e.Uint(r.pool.first)
	e.Count(r.pool.len())
	for serial := r.pool.first; serial < r.pool.next; serial++ {
		e.Entry(r.pool.event(serial))
		e.Floats(r.pool.point(serial))
	}
	for i := range r.balls {
		if b := &r.balls[i]; b.mode != absent {
			e.Uint(uint64(b.mode))
			e.Float(b.radius)
			e.Uint(b.start)
			b.window.Save(e)
		}
	}
}

// Restore implements group.Ranker.
func (r *Ranker) Restore(d *window.Decoder) {
	r.pool.first = d.Uint()
	r.pool.next = r.pool.first
	for range d.Count() {
		entry, point := d.Entry(), d.Floats()
		if d.Check(len(point) > 0 && (r.pool.len() == 0 || len(point) == r.pool.width)) {
			r.pool.add(&entry, point)
		}
	}
	for i := range r.balls {
		b, owner := &r.balls[i], uint32(i)
		if b.mode == absent {
			continue
		}
		saved := mode(d.Uint())
		b.radius, b.start = d.Float(), d.Uint()
		if b.window.Restore(d); !d.Check(saved > absent && saved <= pooled) {
			return
		}
		switch b.mode = saved; saved {
		case skyband:
			r.skybands = append(r.skybands, owner)
		case pooled:
			r.pooled++
		}
		r.schedule(owner)
	}
	r.buildTree()
}
