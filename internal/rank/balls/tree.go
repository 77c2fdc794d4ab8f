package balls

import (
	"cmp"
	"slices"
)

// A tree cuts space into cells that hold about as many events each, whatever
// their scale. Node 1 is all of space, and the halves of node n are 2n and 2n+1.
type tree struct {
	depth  int
	splits []split
	// spots holds each leaf's events, oldest first. The first ones may have expired.
	spots [][]spot
	// listings holds, for each node, the balls that touch it and are listed at its level.
	listings [][]listing
	// middle is where rough places count from, so that they keep the digits that matter.
	middle place
	// levels has a bit for each level that has had a listing.
	levels uint32
	// The rest is scratch.
	frontier, next []cell
	inside         []uint32
}

// A split sends a place to the upper half unless it is below at.
type split struct {
	at   float64
	axis uint8
}

type spot struct {
	place  place
	serial uint64
}

// A cell is a node, and how far it is from some centre along each axis.
type cell struct {
	gaps place
	node uint32
}

var origin place

// halves returns the half of a cell that is nearer to the centre, and the other.
func (t *tree) halves(c *cell, centre *place) (near, far cell) {
	s := t.splits[c.node]
	axis := s.axis % axes
	gap := centre[axis] - s.at
	near, far = cell{c.gaps, 2 * c.node}, cell{c.gaps, 2*c.node + 1}
	if gap >= 0 {
		near.node, far.node = far.node, near.node
	}
	far.gaps[axis] = max(far.gaps[axis], gap, -gap)
	return near, far
}

func (c *cell) isWithin(reach float64) bool { return c.gaps.squaredDistance(&origin) <= reach }

// newTree reorders the sample.
func newTree(depth int, sample []place) tree {
	t := tree{depth: depth, splits: make([]split, 1<<depth), spots: make([][]spot, 1<<depth), listings: make([][]listing, 2<<depth)}
	if t.divide(1, sample); len(sample) > 0 {
		t.middle = sample[len(sample)/2]
	}
	return t
}

func (t *tree) divide(node int, sample []place) {
	if node >= len(t.splits) || len(sample) == 0 {
		return
	}
	var mean, spread place
	for axis := range axes {
		for i := range sample {
			mean[axis] += sample[i][axis] / float64(len(sample))
		}
		for i := range sample {
			spread[axis] += max(sample[i][axis]-mean[axis], mean[axis]-sample[i][axis])
		}
	}
	axis := slices.Index(spread[:], slices.Max(spread[:]))
	slices.SortFunc(sample, func(a, b place) int { return cmp.Compare(a[axis], b[axis]) })
	// Equal values all go up, so the lower half would be empty if the median were the least.
	middle := len(sample) / 2
	for middle+1 < len(sample) && sample[middle][axis] == sample[0][axis] {
		middle++
	}
	at := sample[middle][axis]
	for middle > 0 && sample[middle-1][axis] == at {
		middle--
	}
	t.splits[node] = split{at, uint8(axis)}
	t.divide(2*node, sample[:middle])
	t.divide(2*node+1, sample[middle:])
}

// leafOf returns a node.
func (t *tree) leafOf(p *place) int {
	node, splits := 1, t.splits
	for node < len(splits) {
		s, upper := &splits[node], 0
		if p[s.axis%axes] >= s.at {
			upper = 1
		}
		node = 2*node + upper
	}
	return node
}

// addSpot returns how many events the leaf held, if it had to grow.
func (t *tree) addSpot(leaf int, s spot, firstLive uint64) (crowd int) {
	spots := t.spots[leaf-len(t.spots)]
	if len(spots) == cap(spots) {
		live := liveSpots(spots, firstLive)
		if 4*len(live) < 3*cap(spots) && 8*len(live)+64 > cap(spots) {
			spots = spots[:copy(spots, live)]
		} else {
			spots, crowd = append(make([]spot, 0, 2*len(live)+8), live...), len(live)
		}
	}
	t.spots[leaf-len(t.spots)] = append(spots, s)
	return crowd
}

func liveSpots(spots []spot, firstLive uint64) []spot {
	low, high := 0, len(spots)
	for low < high {
		if middle := (low + high) / 2; spots[middle].serial < firstLive {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return spots[low:]
}
