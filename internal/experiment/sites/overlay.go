package sites

import "slices"

// A zone is a box of grid cells, from low up to but without high.
type zone struct{ low, high [dimensions]int }

func (z zone) cells() int {
	count := 1
	for axis := range dimensions {
		count *= z.high[axis] - z.low[axis]
	}
	return count
}

// split halves a zone across its longest side.
func (z zone) split() (first, second zone) {
	longest := 0
	for axis := range dimensions {
		if z.high[axis]-z.low[axis] > z.high[longest]-z.low[longest] {
			longest = axis
		}
	}
	first, second = z, z
	first.high[longest] = (z.low[longest] + z.high[longest]) / 2
	second.low[longest] = first.high[longest]
	return first, second
}

// borders reports whether two zones share a face, on a grid that wraps round.
func (z zone) borders(other zone, resolution int) bool {
	apart := 0
	for axis := range dimensions {
		if z.low[axis] < other.high[axis] && other.low[axis] < z.high[axis] {
			continue
		}
		if apart++; z.high[axis]%resolution != other.low[axis] && other.high[axis]%resolution != z.low[axis] {
			return false
		}
	}
	return apart == 1
}

// An overlay is a CAN: peers own zones of a grid, and talk only to those of bordering zones.
type overlay struct {
	resolution int
	// peerOf goes by cell. The last axis counts fastest.
	peerOf []int
	// routes[from][to] is the peer before to, on a shortest path.
	routes [][]int
}

func cellCount(resolution int) int { return resolution * resolution * resolution * resolution }

// newOverlay lets each peer that joins take half of the largest zone.
func newOverlay(peers, resolution int) *overlay {
	zones := []zone{{high: [dimensions]int{resolution, resolution, resolution, resolution}}}
	for len(zones) < peers {
		largest := slices.Index(zones, slices.MaxFunc(zones, func(a, b zone) int { return a.cells() - b.cells() }))
		first, second := zones[largest].split()
		zones[largest] = first
		zones = append(zones, second)
	}
	o := &overlay{resolution: resolution, peerOf: make([]int, cellCount(resolution))}
	neighbours := make([][]int, peers)
	for peer, z := range zones {
		for i := range z.cells() {
			cell := 0
			for axis := range dimensions {
				side := z.high[axis] - z.low[axis]
				cell, i = cell*resolution+z.low[axis]+i%side, i/side
			}
			o.peerOf[cell] = peer
		}
		for other := range zones {
			if z.borders(zones[other], resolution) {
				neighbours[peer] = append(neighbours[peer], other)
			}
		}
	}
	for from := range peers {
		o.routes = append(o.routes, shortestPaths(from, neighbours))
	}
	return o
}

func shortestPaths(from int, neighbours [][]int) []int {
	before := slices.Repeat([]int{-1}, len(neighbours))
	before[from] = from
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		near := neighbours[queue[0]]
		for i := range near {
			// Starting elsewhere for each origin keeps equal paths from all favouring the same peers.
			if next := near[(i+from)%len(near)]; before[next] < 0 {
				before[next], queue = queue[0], append(queue, next)
			}
		}
	}
	return before
}

// slab is the place of a coordinate along an axis. The outer cells have no end.
func (o *overlay) slab(coordinate float64) int {
	return int(max(0, min(coordinate*float64(o.resolution), float64(o.resolution-1))))
}

func (o *overlay) cellOf(p point) (cell int) {
	for _, coordinate := range p {
		cell = cell*o.resolution + o.slab(coordinate)
	}
	return cell
}

// eachCellBetween visits the cells that a ball of the outer radius touches, and one of the inner does not.
// A negative radius touches none.
func (o *overlay) eachCellBetween(centre point, inner, outer float64, visit func(cell int)) {
	var descend func(axis, cell int, squares float64)
	descend = func(axis, cell int, squares float64) {
		if axis == dimensions {
			if inner < 0 || squares > inner*inner {
				visit(cell)
			}
			return
		}
		own := o.slab(centre[axis])
		for slab := range o.resolution {
			var gap float64
			if slab < own {
				gap = centre[axis] - float64(slab+1)/float64(o.resolution)
			} else if slab > own {
				gap = float64(slab)/float64(o.resolution) - centre[axis]
			}
			if sum := squares + gap*gap; sum <= outer*outer {
				descend(axis+1, cell*o.resolution+slab, sum)
			}
		}
	}
	descend(0, 0, 0)
}

// traffic counts messages, one for each hop, after the first window.
type traffic struct {
	*trial
	events, control int
	// received goes by peer.
	received []int
}

func (t *trial) newTraffic() *traffic {
	return &traffic{trial: t, received: make([]int, len(t.overlay.routes))}
}

func (tr *traffic) send(step int, counter *int, from, to int) {
	for ; to != from && step >= tr.Window; to = tr.overlay.routes[from][to] {
		tr.received[to]++
		*counter++
	}
}

// announce sends one control message to several peers. It crosses no link twice.
func (tr *traffic) announce(step, from int, isFor []bool) {
	hasIt := make([]bool, len(isFor))
	hasIt[from] = true
	for peer := range isFor {
		for to := peer; isFor[peer] && !hasIt[to] && step >= tr.Window; to = tr.overlay.routes[from][to] {
			hasIt[to] = true
			tr.received[to]++
			tr.control++
		}
	}
}

func (tr *traffic) measurement(scheme string) Measurement {
	events := float64(tr.Windows * tr.Window)
	return Measurement{
		Scheme: scheme, Messages: float64(tr.events+tr.control) / events, Control: float64(tr.control) / events,
		Busiest: float64(slices.Max(tr.received)) / events,
	}
}
