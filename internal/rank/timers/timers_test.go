package timers

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestQueueAgreesWithAList(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		var queue Queue
		var list []timer
		now, reach := []uint64{0, 1<<32 - 9, 1<<63 - 9}[seed%3], uint64(4)<<(seed%5*10)
		for range 2000 {
			next := uint64(math.MaxUint64)
			for _, waiting := range list {
				next = min(next, waiting.due)
			}
			if queue.Next() != next || queue.count != len(list) {
				t.Fatalf("seed %d: Next is %d of %d timers, want %d of %d", seed, queue.Next(), queue.count, next, len(list))
			}
			if random.IntN(5) < 3 || len(list) == 0 {
				added := timer{now + 1 + random.Uint64N(reach), random.Uint32N(50)}
				queue.Add(added.due, added.owner)
				list = append(list, added)
				continue
			}
			var want []uint32
			list = slices.DeleteFunc(list, func(waiting timer) bool {
				if waiting.due == next {
					want = append(want, waiting.owner)
				}
				return waiting.due == next
			})
			got := queue.Take([]uint32{99})
			slices.Sort(got[1:])
			if slices.Sort(want); got[0] != 99 || !slices.Equal(got[1:], want) {
				t.Fatalf("seed %d: at %d, got %v, want 99 and %v", seed, next, got, want)
			}
			now = next
		}
	}
}

func TestSweepKeepsOneTimerForEachOwnerThatWantsIt(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var queue Queue
	queue.Add(1000, 0)
	queue.Take(nil)
	dues := make([]uint64, 20)
	for range 5000 {
		owner := random.Uint32N(uint32(len(dues)))
		dues[owner] = 1001 + random.Uint64N(30)
		queue.Add(dues[owner], owner)
		if queue.Sweep(len(dues), func(due uint64, owner uint32) bool { return dues[owner] == due }); queue.count > 2*len(dues)+64 {
			t.Fatalf("%d timers for %d owners", queue.count, len(dues))
		}
	}
	for due := queue.Next(); due != math.MaxUint64; due = queue.Next() {
		for _, owner := range queue.Take(nil) {
			if dues[owner] == due {
				dues[owner] = 0
			}
		}
	}
	if slices.Max(dues) != 0 {
		t.Errorf("these timers never fired: %v", dues)
	}
}
