package geo

import (
	"cmp"
	"slices"
)

// An edge is a piece of a ring that does not run along a meridian. Those that do
// need no check: where one crosses another edge, the edges beside it fail to
// alternate.
type edge struct {
	west, east vertex
	// entering is 1 if a traveller going south enters the polygon here, else -1.
	entering     int
	ring, offset int
}

// A fault is a place at which a polygon is broken.
type fault struct {
	kind faultKind
	// The edges may be the same.
	first, second *edge
}

type faultKind uint8

const (
	crossing faultKind = iota
	overlapping
	// misplaced is a part of the map that is covered twice, or less than never.
	misplaced
)

// A sweep moves a meridian from west to east over one polygon. The polygon is
// sound if no neighbours on the meridian ever cross, and if they enter and leave
// by turns. It makes O(n log n) comparisons.
type sweep struct {
	edges []edge
	// cut lists the edges on the meridian from north to south. Even at the largest
	// sizes, moving part of a slice is about as quick as updating a tree.
	cut []int32
	// changed lists the edges with a new neighbour since the last check.
	changed []int32
	// Edges along the north pole may overlap, so they are only summed.
	depthAtPole int
	fault       *fault
}

// findFault returns the first fault of a polygon from the west, or nil.
func findFault(rings []ring) *fault {
	s := sweep{edges: edgesOf(rings)}
	type stop struct {
		x      int64
		starts int8 // Ends sort first.
		edge   int32
	}
	stops := make([]stop, 0, 2*len(s.edges))
	for i, e := range s.edges {
		stops = append(stops, stop{e.west.x, 1, int32(i)}, stop{e.east.x, 0, int32(i)})
	}
	slices.SortFunc(stops, func(a, b stop) int {
		if a.x != b.x {
			return cmp.Compare(a.x, b.x)
		}
		return cmp.Or(cmp.Compare(a.starts, b.starts), cmp.Compare(a.edge, b.edge))
	})
	for i, at := range stops {
		if s.fault != nil || at.x >= halfTurn {
			break
		}
		s.pass(at.edge, at.starts == 1)
		// West of the date line, some of the map's edges are missing.
		if i+1 < len(stops) && stops[i+1].x > max(at.x, -halfTurn) {
			s.checkTurns(at.x, &s.edges[at.edge])
		}
	}
	return s.fault
}

// edgesOf lists each edge wherever it shows between -180 and 180.
func edgesOf(rings []ring) (edges []edge) {
	for number, r := range rings {
		for i, to := range r.path[1:] {
			e := edge{r.path[i], to, -1, number, min(r.offsets[i], r.offsets[i+1])}
			if e.west.x == e.east.x || e.runsAlong(-pole) {
				continue
			}
			if e.west.x > e.east.x {
				e.west, e.east, e.entering = e.east, e.west, 1
			}
			for ; e.east.x > -halfTurn; e.west.x, e.east.x = e.west.x-fullTurn, e.east.x-fullTurn {
				if e.west.x < halfTurn {
					edges = append(edges, e)
				}
			}
		}
	}
	return edges
}

func (e *edge) runsAlong(y int64) bool { return e.west.y == y && e.east.y == y }

// straddles reports whether the ends of f lie on different sides of e's line.
func (e *edge) straddles(f *edge) bool {
	return side(e.west, e.east, f.west)*side(e.west, e.east, f.east) < 0
}

func (s *sweep) report(kind faultKind, first, second *edge) {
	if s.fault == nil {
		s.fault = &fault{kind, first, second}
	}
}

// compare orders two edges from north to south, just east of where the later starts.
func (s *sweep) compare(a, b int32) int {
	e, f := &s.edges[a], &s.edges[b]
	if e.west.x > f.west.x {
		return -s.compare(b, a)
	}
	if order := side(e.west, e.east, f.west); order != 0 {
		return order
	}
	return side(e.west, e.east, f.east)
}

// pass adds an edge to the meridian or takes it off.
func (s *sweep) pass(number int32, starts bool) {
	e := &s.edges[number]
	if e.runsAlong(pole) {
		if starts {
			s.depthAtPole += e.entering
		} else {
			s.depthAtPole -= e.entering
		}
		return
	}
	at, found := slices.BinarySearchFunc(s.cut, number, s.compare)
	switch {
	case !starts:
		s.cut = slices.Delete(s.cut, at, at+1)
		s.meet(at)
	case found:
		s.report(overlapping, e, &s.edges[s.cut[at]])
	default:
		s.cut = slices.Insert(s.cut, at, number)
		s.meet(at)
		s.meet(at + 1)
	}
}

// meet checks an edge against its new neighbour to the north.
func (s *sweep) meet(at int) {
	if at == 0 || at == len(s.cut) {
		return
	}
	north, south := &s.edges[s.cut[at-1]], &s.edges[s.cut[at]]
	if north.straddles(south) && south.straddles(north) {
		s.report(crossing, north, south)
	}
	s.changed = append(s.changed, s.cut[at])
}

// checkTurns runs once all edges that start or end at x have been passed.
func (s *sweep) checkTurns(x int64, latest *edge) {
	if s.depthAtPole != 0 && s.depthAtPole != 1 {
		s.report(misplaced, latest, latest)
	}
	if len(s.cut) > 0 {
		if top := &s.edges[s.cut[0]]; top.entering != 1-2*s.depthAtPole {
			s.report(misplaced, top, top)
		}
	}
	for _, number := range s.changed {
		if e := &s.edges[number]; s.fault == nil && e.east.x > x {
			if at, _ := slices.BinarySearchFunc(s.cut, number, s.compare); at > 0 && s.edges[s.cut[at-1]].entering == e.entering {
				s.report(misplaced, &s.edges[s.cut[at-1]], e)
			}
		}
	}
	s.changed = s.changed[:0]
}
