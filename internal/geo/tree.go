package geo

import (
	"cmp"
	"slices"
)

const leafEdges = 8

// A tree finds how many polygons cover a point, from the edges that pass north
// of it. Its nodes split the rings into groups, and each ring into ever shorter
// paths. A path that lies wholly north of the point counts as the edge between
// its ends would, so only nodes whose extent holds the point are opened.
type tree struct {
	vertices []vertex
	// nodes lists each node before those inside it.
	nodes []node
}

type node struct {
	extent
	// The path is vertices[first:last+1]. Both are 0 for a group of rings.
	first, last int32
	// next is the first node that is not inside this one.
	next int32
}

func newTree(rings []ring) tree {
	var t tree
	t.addRings(rings)
	return tree{slices.Clone(t.vertices), slices.Clone(t.nodes)} // Without spare capacity.
}

func (t *tree) addRings(rings []ring) {
	if len(rings) == 1 {
		first := len(t.vertices)
		t.vertices = append(t.vertices, rings[0].path...)
		t.addPath(first, len(t.vertices)-1)
		return
	}
	all := rings[0].extent
	for _, r := range rings {
		all = all.joined(r.extent)
	}
	middle := func(e extent) int64 { return e.low.x + e.high.x }
	if all.high.y-all.low.y > all.high.x-all.low.x {
		middle = func(e extent) int64 { return e.low.y + e.high.y }
	}
	slices.SortFunc(rings, func(a, b ring) int { return cmp.Compare(middle(a.extent), middle(b.extent)) })
	at := len(t.nodes)
	t.nodes = append(t.nodes, node{extent: all})
	t.addRings(rings[:len(rings)/2])
	t.addRings(rings[len(rings)/2:])
	t.nodes[at].next = int32(len(t.nodes))
}

func (t *tree) addPath(first, last int) {
	at := len(t.nodes)
	t.nodes = append(t.nodes, node{extent: extentOf(t.vertices[first : last+1]), first: int32(first), last: int32(last)})
	if last-first > leafEdges {
		t.addPath(first, (first+last)/2)
		t.addPath((first+last)/2, last)
	}
	t.nodes[at].next = int32(len(t.nodes))
}

// A depth counts the polygons just west and just east of a point. Looking at
// both sides finds the points on an edge along a meridian, but passes over the
// seam of a ring that goes all round the earth.
type depth struct{ west, east int }

// cross counts a path that lies north of a point at x.
func (d *depth) cross(from, to vertex, x int64) {
	d.west += oneIf(from.x >= x) - oneIf(to.x >= x)
	d.east += oneIf(from.x > x) - oneIf(to.x > x)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// covers takes a point with a wrapped longitude.
func (t *tree) covers(p vertex) bool {
	var d depth
	for ; p.x <= t.nodes[0].high.x; p.x += fullTurn {
		for at := int32(0); int(at) < len(t.nodes); {
			n := &t.nodes[at]
			switch {
			case p.x < n.low.x || p.x > n.high.x || p.y > n.high.y:
				at = n.next
			case p.y < n.low.y:
				d.cross(t.vertices[n.first], t.vertices[n.last], p.x)
				at = n.next
			default:
				if at++; at == n.next && d.follow(t.vertices[n.first:n.last+1], p) {
					return true
				}
			}
		}
	}
	return d.west > 0 || d.east > 0
}

// follow counts the edges of a path that pass north of p, unless p lies on one.
func (d *depth) follow(path []vertex, p vertex) (onEdge bool) {
	for i, to := range path[1:] {
		from := path[i]
		if p.x < min(from.x, to.x) || p.x > max(from.x, to.x) || from.x == to.x {
			continue
		}
		turn := side(from, to, p)
		if turn == 0 {
			return true
		}
		if (turn > 0) == (to.x < from.x) {
			d.cross(from, to, p.x)
		}
	}
	return false
}
