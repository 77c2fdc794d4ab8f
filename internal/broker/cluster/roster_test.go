package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPartitionsSpreadEvenlyAndLittleMoves(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 300 {
		r := &Roster{Holders: make([]string, 1+random.IntN(20))}
		for change := range 12 {
			before := slices.Clone(r.Holders)
			var lost int
			if len(r.Nodes) > 1 && random.IntN(3) == 0 {
				id := r.Nodes[random.IntN(len(r.Nodes))].ID
				lost = len(r.HeldBy(id))
				r.remove(id)
			} else {
				r.Nodes = append(r.Nodes, Entry{Node: Node{ID: fmt.Sprint(random.IntN(100), "-", change)}})
				lost = (len(r.Holders) + len(r.Nodes) - 1) / len(r.Nodes)
			}
			for range 4 {
				for _, at := range random.Perm(len(r.Nodes)) {
					for _, number := range r.rebalance(r.Nodes[at].ID, r.Holders) {
						r.Holders[number] = ""
					}
				}
			}
			var counts []int
			for _, e := range r.Nodes {
				counts = append(counts, len(r.HeldBy(e.ID)))
			}
			moved := 0
			for i := range before {
				if before[i] != r.Holders[i] {
					moved++
				}
			}
			if slices.Contains(r.Holders, "") || slices.Max(counts) > slices.Min(counts)+1 || moved > lost {
				t.Fatalf("%q became %q over %d nodes", before, r.Holders, len(r.Nodes))
			}
		}
	}
}
