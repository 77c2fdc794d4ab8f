package geo

import (
	"math"
	"slices"
)

// A position is a vertex as it was written, with its place in the text.
type position struct {
	vertex
	offset int
}

func newPosition(lon, lat float64, offset int) (position, error) {
	switch {
	case math.Abs(lat) > 90:
		return position{}, errorAt(offset, "the latitude %v is not between -90 and 90; the order is longitude, then latitude", lat)
	case math.Abs(lon) > 360:
		return position{}, errorAt(offset, "the longitude %v is not between -360 and 360; positions are in degrees, longitude first", lon)
	}
	return position{vertexOf(Point{Lat: lat, Lon: lon}), offset}, nil
}

// A writtenRing is a ring as a parser found it.
type writtenRing struct {
	positions []position
	offset    int
}

// A ring is a closed path on a flat map that repeats every full turn. It has
// its polygon on the left, and its western end within a half turn of 0.
type ring struct {
	path []vertex
	// offsets tells where each vertex stands in the text.
	offsets []int
	extent  extent
	hasArea bool
}

func newRing(written writtenRing, isHole bool) (ring, error) {
	positions := written.positions
	if n := len(positions); n >= 3 && (positions[0].y != positions[n-1].y || (positions[0].x-positions[n-1].x)%fullTurn != 0) {
		return ring{}, errorAt(positions[n-1].offset, "this ring is not closed: end it with its first point, longitude %v and latitude %v",
			float64(positions[0].x)/degree, float64(positions[0].y)/degree)
	}
	if len(positions) < 4 {
		return ring{}, errorAt(written.offset, "a ring needs at least 4 points: 3 corners, and then the first again")
	}
	r := unroll(slices.CompactFunc(positions, func(a, b position) bool { return a.vertex == b.vertex }))
	turned := r.path[len(r.path)-1].x - r.path[0].x
	if r.extent = extentOf(r.path); abs(turned) > fullTurn || r.extent.high.x-r.extent.low.x > 2*fullTurn {
		return ring{}, errorAt(written.offset, "this ring winds round the earth more than once; an edge goes the shorter way round")
	}
	if turned != 0 {
		r.closeOverPole()
	}
	shift := wrapped(r.extent.low.x) - r.extent.low.x
	for i := range r.path {
		r.path[i].x += shift
	}
	r.extent = extentOf(r.path)
	var area wide
	for i, to := range r.path[1:] {
		area = area.plusProduct(r.path[i].x-to.x, r.path[i].y+to.y)
	}
	r.hasArea = area.sign() != 0
	if clockwise := area.sign() < 0; clockwise != isHole {
		slices.Reverse(r.path)
		slices.Reverse(r.offsets)
	}
	return r, nil
}

func abs(x int64) int64 { return max(x, -x) }

func (r *ring) add(v vertex, offset int) {
	r.path, r.offsets = append(r.path, v), append(r.offsets, offset)
}

// unroll shifts longitudes by full turns, so that each edge is drawn as it is meant.
func unroll(positions []position) ring {
	edges := len(positions) - 1
	step := func(edge int) int64 {
		edge = (edge + edges) % edges
		return positions[edge+1].x - positions[edge].x
	}
	passesOn := func(edge int) bool { return step(edge) != 0 && abs(step(edge)) < halfTurn }
	r := ring{path: make([]vertex, 0, len(positions)), offsets: make([]int, 0, len(positions))}
	r.add(positions[0].vertex, positions[0].offset)
	for edge, to := range positions[1:] {
		east := step(edge)
		if abs(east) == fullTurn {
			if to.y == positions[edge].y && passesOn(edge-1) && passesOn(edge+1) {
				continue // One place under two names.
			}
		} else if abs(east) > halfTurn {
			east = wrapped(east)
		}
		r.add(vertex{r.path[len(r.path)-1].x + east, to.y}, to.offset)
	}
	return r
}

// closeOverPole leads a path that went round the earth back along the pole on
// its smaller side.
func (r *ring) closeOverPole() {
	first, last := r.path[0], r.path[len(r.path)-1]
	// The mean sine of the latitude is above 0 if less of the earth lies north.
	height := 0.0
	for i, to := range r.path[1:] {
		from := r.path[i]
		sine := math.Sin(float64(from.y+to.y) / 2 / degree * radians)
		if half := float64(to.y-from.y) / 2 / degree * radians; half != 0 {
			sine *= math.Sin(half) / half
		}
		height += sine * float64(to.x-from.x) / float64(last.x-first.x)
	}
	y := int64(pole)
	if height < -1e-12 {
		y = -pole
	}
	for _, v := range []vertex{{last.x, y}, {first.x, y}, first} {
		r.add(v, r.offsets[0])
	}
}

// surrounds reports whether the ring runs along the whole of the pole at y.
func (r *ring) surrounds(y int64) bool {
	var length int64
	for i, to := range r.path[1:] {
		if from := r.path[i]; from.y == y && to.y == y {
			length += to.x - from.x
		}
	}
	return abs(length) == fullTurn
}
