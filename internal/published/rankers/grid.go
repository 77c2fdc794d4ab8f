package rankers

import "math"

const (
	mostGridAxes     = 8
	finestResolution = 1000
)

// A grid cuts space into equal cells, and lists for each the subscriptions whose threshold
// ball may touch it. The cells span the subscriptions' centres, and the outer ones have no end.
//
// A threshold jumps to infinity and shrinks back whenever an entry expires, so writing out
// each cell's list would cost more than the grid saves. Instead each slab, a layer of cells
// across one axis, has a set of owners, and a cell's list is what its slabs have in common:
// the balls whose bounding box touches it.
type grid struct {
	resolution int
	axes       []axis
	// slabs has, for each axis and each slab along it, a set of owners that is words long.
	slabs []uint64
	words int
	// spans has, for each owner and axis, the slabs that list it.
	spans []span
	// listed has the radius that each owner's spans are for.
	listed []float64
	// addsLeft is how many subscriptions may come before the cells are laid out anew.
	addsLeft  int
	isLaidOut bool
	common    []uint64
}

type axis struct{ start, slabsPerUnit float64 }

// A span includes its start and not its end.
type span struct{ start, end int16 }

func (g *grid) noteAdded(owner int) {
	if g.addsLeft--; g.addsLeft < 0 || owner >= 64*g.words {
		g.isLaidOut = false
	}
}

func (g *grid) layOut(t *thresholds) {
	g.axes = make([]axis, t.width)
	for a := range g.axes {
		low, high := math.Inf(1), math.Inf(-1)
		for owner, radius := range t.radii {
			if !math.IsNaN(radius) {
				low, high = min(low, t.centre(owner)[a]), max(high, t.centre(owner)[a])
			}
		}
		if low < high {
			g.axes[a] = axis{low, float64(g.resolution) / (high - low)}
		}
	}
	g.words = (len(t.radii) + 63) / 64
	g.slabs = make([]uint64, t.width*g.resolution*g.words)
	g.spans = make([]span, 64*g.words*t.width)
	g.listed = extended(nil, 64*g.words, math.NaN())
	g.common = make([]uint64, g.words)
	g.addsLeft, g.isLaidOut = len(t.radii)/2, true
	for owner, radius := range t.radii {
		g.register(owner, t.centre(owner), radius)
	}
}

// slab never falls as the coordinate rises, which is all that the grid needs to be right.
func (g *grid) slab(a int, coordinate float64) int {
	place := (coordinate - g.axes[a].start) * g.axes[a].slabsPerUnit
	if !(place > 0) {
		return 0
	}
	if place >= float64(g.resolution) {
		return g.resolution - 1
	}
	return int(place)
}

// register lists an owner in the slabs that its ball reaches, or in none if the radius is NaN.
func (g *grid) register(owner int, centre []float64, radius float64) {
	// A ball that is a little too large costs less than following every change.
	if listed := g.listed[owner]; radius <= listed && radius > 0.8*listed {
		return
	}
	g.listed[owner] = radius
	// A distance is rounded, and comes out as 0 where its squares vanish.
	reach := radius*(1+1e-12) + 1e-150
	spans := g.spans[owner*len(centre):]
	for a, coordinate := range centre {
		var next span
		if !math.IsNaN(radius) {
			next = span{int16(g.slab(a, coordinate-reach)), int16(g.slab(a, coordinate+reach) + 1)}
		}
		if last := spans[a]; next != last {
			g.flip(owner, a, last.start, next.start)
			g.flip(owner, a, last.end, next.end)
			spans[a] = next
		}
	}
}

// flip turns an owner's bit over in the slabs that one end of its span has moved across.
func (g *grid) flip(owner, a int, from, to int16) {
	for slab := min(from, to); slab < max(from, to); slab++ {
		g.slabs[(a*g.resolution+int(slab))*g.words+owner>>6] ^= 1 << (owner & 63)
	}
}

// cell returns the set of owners that are listed for a point. It lasts until the next call.
func (g *grid) cell(point []float64) []uint64 {
	common := g.common
	for a := range g.axes {
		owners := g.slabs[(a*g.resolution+g.slab(a, point[a]))*g.words:][:len(common)]
		if a == 0 {
			copy(common, owners)
			continue
		}
		for i, word := range owners {
			common[i] &= word
		}
	}
	return common
}
