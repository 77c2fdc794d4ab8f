package segment

import (
	"math/bits"
	"math/rand/v2"
)

// A numbering numbers distinct items from 0, in the order in which they first
// come. It is several times as quick as a map, which building spends most of its time in.
type numbering struct {
	items []uint64
	// A slot is one more than a number.
	slots []uint32
}

// The random factor keeps anyone from choosing items that collide.
var scatter = rand.Uint64() | 1

func (n *numbering) start(item uint64) uint64 {
	high, low := bits.Mul64(item^scatter, 0x9e3779b97f4a7c15)
	return (high ^ low) * scatter >> 32
}

func (n *numbering) of(item uint64) uint32 {
	if 2*len(n.items) >= len(n.slots) {
		n.grow()
	}
	mask := uint64(len(n.slots) - 1)
	for at := n.start(item) & mask; ; at = (at + 1) & mask {
		slot := n.slots[at]
		if slot == 0 {
			n.items = append(n.items, item)
			n.slots[at] = uint32(len(n.items))
			return uint32(len(n.items) - 1)
		}
		if n.items[slot-1] == item {
			return slot - 1
		}
	}
}

func (n *numbering) reset() { n.items, n.slots = n.items[:0], n.slots[:0] }

func (n *numbering) grow() {
	items := n.items
	n.items, n.slots = items[:0], zeroed(n.slots, max(32, 4*len(n.slots)))
	for _, item := range items {
		n.of(item)
	}
}
