package routing

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"
)

var start = time.Unix(1e9, 0)

// A network delivers adverts in any order, but for the order on each link.
type network struct {
	random *rand.Rand
	tables []*Table
	queues map[[2]int][][]Advert
	// rivals has the run that each table was last told is its namesake.
	rivals map[int]uint64
}

func newNetwork(seed uint64, names ...string) *network {
	n := &network{random: rand.New(rand.NewPCG(seed, 0)), queues: make(map[[2]int][][]Advert), rivals: make(map[int]uint64)}
	for i, name := range names {
		n.tables = append(n.tables, New(name, uint32(i), start.Add(time.Duration(i)*time.Second), nil))
	}
	return n
}

func (n *network) linked(a, b int) bool {
	_, found := n.queues[[2]int{a, b}]
	return found
}

func (n *network) flood(from int, adverts ...Advert) {
	for to := range n.tables {
		if link := [2]int{from, to}; n.linked(from, to) && len(adverts) > 0 {
			n.queues[link] = append(n.queues[link], adverts)
		}
	}
}

func (n *network) set(a, b int, up bool) {
	for _, link := range [][2]int{{a, b}, {b, a}} {
		if delete(n.queues, link); up {
			n.queues[link] = [][]Advert{n.tables[link[0]].Adverts()}
		}
		var names []string
		for to, table := range n.tables {
			if n.linked(link[0], to) {
				names = append(names, table.own.Site)
			}
		}
		n.flood(link[0], n.tables[link[0]].SetNeighbours(names))
	}
}

// deliver reports whether the network came to rest within so many messages.
func (n *network) deliver(messages int) bool {
	for range messages {
		var busy [][2]int
		for link, queue := range n.queues {
			if len(queue) > 0 {
				busy = append(busy, link)
			}
		}
		if busy == nil {
			return true
		}
		slices.SortFunc(busy, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
		link := busy[n.random.IntN(len(busy))]
		flood, rival, err := n.tables[link[1]].Hear(n.queues[link][0])
		if errors.Is(err, ErrNamesake) {
			n.rivals[link[1]] = rival.Run
		}
		n.queues[link] = n.queues[link][1:]
		n.flood(link[1], flood...)
	}
	return false
}

func (n *network) distances(from int) map[int]int {
	distances := map[int]int{from: 0}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		for to := range n.tables {
			if _, seen := distances[to]; !seen && n.linked(queue[0], to) {
				distances[to], queue = distances[queue[0]]+1, append(queue, to)
			}
		}
	}
	return distances
}

func TestPathsAreShortestAfterAnyChanges(t *testing.T) {
	names := []string{"0", "1", "2", "3", "4", "5", "6"}
	for seed := range uint64(100) {
		n := newNetwork(seed, names...)
		for change := range 30 {
			a, b := n.random.IntN(len(names)), n.random.IntN(len(names))
			if a != b {
				n.set(a, b, n.random.IntN(3) > 0)
			} else {
				for to := range names {
					n.set(a, to, false)
				}
				// The clock may have been set back.
				n.tables[a] = New(names[a], uint32(a), start.Add(time.Duration(n.random.IntN(100)-50)*time.Hour+time.Duration(change)), nil)
			}
			n.deliver(n.random.IntN(20))
		}
		if !n.deliver(100_000) || len(n.rivals) > 0 {
			t.Fatalf("seed %d: no rest, or namesakes: %v", seed, n.rivals)
		}
		for from := range names {
			distances := n.distances(from)
			for to, name := range names {
				want, reachable := distances[to]
				if to != from && n.tables[from].Route(name).Reachable != reachable {
					t.Fatalf("seed %d: from %d to %d, reachable should be %v", seed, from, to, reachable)
				}
				at := from
				for range want {
					at, _ = strconv.Atoi(n.tables[at].Route(name).Via)
				}
				if reachable && at != to {
					t.Fatalf("seed %d: from %d, %d links lead to %d and not to %d", seed, from, want, at, to)
				}
			}
		}
	}
}

func TestBothNamesakesAreToldAndTheOlderKeepsTheName(t *testing.T) {
	for seed := range uint64(20) {
		n := newNetwork(seed, "twin", "left", "right", "twin")
		n.set(0, 1, true)
		n.set(1, 2, true)
		n.deliver(1000)
		n.set(2, 3, true)
		older, younger := n.tables[0].own.Run, n.tables[3].own.Run
		if !n.deliver(1000) || n.rivals[3] != older || n.rivals[0] != younger || n.tables[2].Route("twin").Run != older {
			t.Fatalf("seed %d: the rivals are %v", seed, n.rivals)
		}
	}
}

func TestLostSiteKeepsItsLastWayUntilItIsForgotten(t *testing.T) {
	n := newNetwork(1, "a", "b", "c")
	n.set(0, 1, true)
	n.set(1, 2, true)
	n.deliver(1000)
	n.set(1, 2, false)
	n.deliver(1000)
	table := n.tables[0]
	table.Tick(start)
	if table.Tick(start.Add(Memory - 1)); table.Route("c").Reachable || table.Route("c").Via != "b" {
		t.Errorf("got %+v", table.Route("c"))
	}
	if table.Tick(start.Add(Memory)); len(table.Routes()) != 1 {
		t.Errorf("got %+v", table.Routes())
	}
}

func TestSitesAreBounded(t *testing.T) {
	table := New("a", 0, start, nil)
	for i := range MaxSites {
		if _, _, err := table.Hear([]Advert{{Site: strconv.Itoa(i), Serial: 1}}); errors.Is(err, ErrTooManySites) != (i == MaxSites-1) {
			t.Fatalf("site %d: got %v", i, err)
		}
	}
}

// A node of a cluster may go on for a while after another has taken over.
func TestLastNodeOfASiteGetsItsNameBack(t *testing.T) {
	for survivor := range 2 {
		n := newNetwork(1, "twin", "twin", "other")
		n.tables[1].own.Log = n.tables[0].own.Log
		n.set(0, 2, true)
		n.set(1, 2, true)
		rested := n.deliver(1000)
		n.set(1-survivor, 2, false)
		n.flood(survivor, n.tables[survivor].Tick(start)...)
		if route := func() Route { n.deliver(1000); return n.tables[2].Route("twin") }(); !rested || route.Run != n.tables[survivor].own.Run || !route.Reachable {
			t.Errorf("survivor %d: got %+v", survivor, route)
		}
	}
}

func TestSiteThatSomeHaveForgottenIsFoundAgain(t *testing.T) {
	n := newNetwork(1, "a", "b", "c", "d")
	settle := func() {
		for range 2 {
			n.deliver(1000)
			for i, table := range n.tables {
				n.flood(i, table.Tick(start)...)
			}
		}
	}
	for i := range 3 {
		n.set(i, i+1, true)
	}
	settle()
	n.set(1, 2, false)
	settle()
	n.tables[0].Forget("d")
	n.set(1, 2, true)
	if settle(); !n.tables[0].Route("d").Reachable {
		t.Errorf("a has %+v", n.tables[0].Routes())
	}
}
