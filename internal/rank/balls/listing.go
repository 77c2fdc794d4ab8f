package balls

import (
	"math"
	"math/bits"
	"slices"
)

// A listing counts only while its ball has the same stamp. That spares a ball
// whose radius changes the search for its old listings.
type listing struct {
	centre       roughPlace
	reach        float32
	owner, stamp uint32
}

// A roughPlace has half the bytes, and an event waits for those of thousands of listings.
type roughPlace struct{ a, b, c, d float32 }

func (t *tree) rough(p *place) roughPlace {
	return roughPlace{narrowed(p[0] - t.middle[0]), narrowed(p[1] - t.middle[1]), narrowed(p[2] - t.middle[2]), narrowed(p[3] - t.middle[3])}
}

// narrowed keeps squares finite. Cutting off only brings places nearer.
func narrowed(f float64) float32 { return float32(max(-1e18, min(f, 1e18))) }

// roughReach widens a reach by more than rough places can be off.
func (t *tree) roughReach(centre *place, reach float64) float32 {
	radius := math.Sqrt(reach)*(1+1e-6) + math.Sqrt(centre.squaredDistance(&t.middle))*1e-6 + 1e-18
	if radius > 1e18 {
		return float32(math.Inf(1))
	}
	return float32(radius * radius)
}

// mostListings bounds what one ball costs to list. A larger one is listed in larger cells.
const mostListings = 32

// list adds a listing to the smallest cells of which its ball touches few enough.
func (t *tree) list(owner uint32, centre *place, reach float64, stamps []uint32) {
	l := listing{t.rough(centre), t.roughReach(centre, reach), owner, stamps[owner]}
	t.frontier = append(t.frontier[:0], cell{node: 1})
	frontier, next, level := t.frontier, t.next, 0
	for ; level < t.depth && reach <= math.MaxFloat64; level++ {
		next = next[:0]
		for i := range frontier {
			near, far := t.halves(&frontier[i], centre)
			if next = append(next, near); far.isWithin(reach) {
				next = append(next, far)
			}
		}
		if len(next) > mostListings {
			break
		}
		frontier, next = next, frontier
	}
	for i := range frontier {
		listings := &t.listings[frontier[i].node]
		if len(*listings) == cap(*listings) {
			*listings = renewed(*listings, stamps)
		}
		*listings = append(*listings, l)
	}
	t.frontier, t.next, t.levels = frontier, next, t.levels|1<<level
}

// renewed drops stale listings, and leaves room for a quarter as many again.
func renewed(listings []listing, stamps []uint32) []listing {
	kept := 0
	for i := range listings {
		if stamps[listings[i].owner] == listings[i].stamp {
			listings[kept] = listings[i]
			kept++
		}
	}
	if wanted := kept + kept/4 + 2; wanted > cap(listings) || 2*wanted < cap(listings) {
		return append(make([]listing, 0, wanted+kept/8), listings[:kept]...)
	}
	return listings[:kept]
}

// covering appends the owners of the balls that may hold a place, which lies in the leaf.
func (t *tree) covering(p *place, leaf int, stamps, owners []uint32) []uint32 {
	at := t.rough(p)
	for levels := t.levels; levels != 0; levels &= levels - 1 {
		node := leaf >> (t.depth - bits.TrailingZeros32(levels))
		listings := t.listings[node]
		t.inside = appendInside(t.inside[:0], at, listings)
		for _, i := range slices.Backward(t.inside) {
			if l := &listings[i]; stamps[l.owner] == l.stamp {
				owners = append(owners, l.owner)
			} else {
				*l, listings = listings[len(listings)-1], listings[:len(listings)-1]
				t.listings[node] = listings
			}
		}
	}
	return owners
}

func appendInside(indexes []uint32, at roughPlace, listings []listing) []uint32 {
	indexes = slices.Grow(indexes, len(listings))[:len(listings)]
	count := 0
	for i := range listings {
		l := &listings[i]
		a, b, c, d := at.a-l.centre.a, at.b-l.centre.b, at.c-l.centre.c, at.d-l.centre.d
		if indexes[count] = uint32(i); (a*a+b*b)+(c*c+d*d) <= l.reach {
			count++
		}
	}
	return indexes[:count]
}
