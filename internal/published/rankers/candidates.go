package rankers

import (
	"cmp"
	"slices"

	"github.com/hark/hark/internal/rank/window"
)

// A candidate is a window.Entry with what the algorithms add to it, in the same 32 bytes.
type candidate struct {
	key     float64
	expires uint64
	event   *window.Kept
	degree  uint32
	// dominators counts newer events that are no worse, up to k. Only a strict skyband has it.
	dominators        uint16
	delivered, member bool
}

func (c *candidate) delivery(owner uint32, rank int) window.Delivery {
	return window.Delivery{Event: c.event, Key: c.key, Owner: owner, Degree: c.degree, Rank: int32(rank)}
}

func (c *candidate) isNewer(other *candidate) bool {
	return c.expires > other.expires || c.expires == other.expires && c.event.Ordinal > other.event.Ordinal
}

func compareCandidates(a, b candidate) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(b.event.Ordinal, a.event.Ordinal))
}

// candidates are in the order of the tie rule: by key, then members, then newer first.
// Between steps the first k are the members. Behind them, some may have expired.
type candidates struct {
	list       []candidate
	k, members int
}

// place returns where an event belongs. It looks from the back, since a random
// arrival is worse than all but about k of a skyband.
func (c *candidates) place(event *candidate) int {
	const stride = 8
	list, key := c.list, event.key
	at := len(list)
	for at >= stride && list[at-stride].key >= key {
		at -= stride
	}
	for at > 0 && list[at-1].key >= key {
		at--
	}
	for at < len(list) && list[at].key == key && (list[at].member || list[at].isNewer(event)) {
		at++
	}
	return at
}

// insert adds an event without counting dominators.
func (c *candidates) insert(at int, event *candidate) {
	c.list = append(c.list, candidate{})
	copy(c.list[at+1:], c.list[at:])
	c.list[at] = *event
}

// countDominators is for an event that joins a strict skyband after newer ones.
func (c *candidates) countDominators(at int, event *candidate) uint16 {
	count := 0
	for i := 0; i < at && count < c.k; i++ {
		if c.list[i].isNewer(event) {
			count++
		}
	}
	return uint16(count)
}

// insertStrictly adds an event, and drops those of which it is the kth dominator.
// A member stays, since its dominators may be mere equals.
func (c *candidates) insertStrictly(at int, event *candidate, isNewest bool) {
	list, k := c.list, uint16(c.k)
	for i := at - 1; i >= 0 && list[i].key == event.key; i-- {
		if event.isNewer(&list[i]) {
			list[i].dominators = min(list[i].dominators+1, k)
		}
	}
	kept := at
	for i := at; i < len(list); i++ {
		dominators, isMember := list[i].dominators, list[i].member
		if isNewest || event.isNewer(&list[i]) {
			dominators++
		}
		// Copying before counting spares a stall on reading what was just written.
		list[kept] = list[i]
		list[kept].dominators = min(dominators, k)
		if dominators < k || isMember {
			kept++
		}
	}
	c.truncate(kept)
	c.insert(at, event)
}

func (c *candidates) truncate(size int) {
	if size < len(c.list) {
		clear(c.list[size:])
		c.list = c.list[:size]
	}
}

// prune drops the candidates that k better ones outlast. It is for use between steps.
func (c *candidates) prune() {
	if len(c.list) <= c.k {
		return
	}
	// latest is a heap of the k latest expiries so far, the earliest on top.
	latest := make([]uint64, 0, 32)
	for i := range c.k {
		latest = append(latest, c.list[i].expires)
	}
	slices.Sort(latest)
	list, kept := c.list, c.k
	for i := c.k; i < len(list); i++ {
		if expires := list[i].expires; expires > latest[0] {
			replaceLeast(latest, expires)
			if kept < i {
				list[kept] = list[i]
			}
			kept++
		}
	}
	c.truncate(kept)
}

// replaceLeast puts a greater value in the place of a heap's least.
func replaceLeast(heap []uint64, value uint64) {
	at := 0
	for child := 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child+1] < heap[child] {
			child++
		}
		if value <= heap[child] {
			break
		}
		heap[at], at = heap[child], child
	}
	heap[at] = value
}

// expire drops expired candidates until the first few are live. It closes the gaps from
// the front, so its cost does not grow with a long skyband.
func (c *candidates) expire(now uint64, few int) {
	list, end := c.list, 0
	for live := 0; end < len(list) && live < few; end++ {
		if list[end].expires > now {
			live++
		} else if list[end].member {
			c.members--
		}
	}
	start := end
	for i := end - 1; i >= 0; i-- {
		if list[i].expires > now {
			start--
			list[start] = list[i]
		}
	}
	clear(list[:start])
	if c.list = list[start:]; len(c.list) == 0 {
		c.list = nil
	}
}

// firstExpiry is that of the first few candidates.
func (c *candidates) firstExpiry(few int) uint64 {
	first := uint64(window.Never)
	for i := range min(few, len(c.list)) {
		first = min(first, c.list[i].expires)
	}
	return first
}

// settle ends a step: the first k become the members, and the new ones are delivered.
func (c *candidates) settle(owner uint32, deliveries []window.Delivery) []window.Delivery {
	top := c.list[:min(c.k, len(c.list))]
	for i := range top {
		if top[i].member {
			continue
		}
		if !top[i].delivered {
			deliveries = append(deliveries, top[i].delivery(owner, i+1))
		}
		top[i].member, top[i].delivered = true, true
		c.members++
		for j := i; j > 0 && top[j-1].key == top[j].key && top[j].isNewer(&top[j-1]); j-- {
			top[j-1], top[j] = top[j], top[j-1]
		}
	}
	if c.members > c.k {
		c.demote()
	}
	return deliveries
}

// demote takes from displaced members their place ahead of newer equals.
func (c *candidates) demote() {
	end, anyDominated := c.k, false
	isDominated := func(other candidate) bool { return !other.member && int(other.dominators) == c.k }
	for ; c.members > c.k; end++ {
		if displaced := &c.list[end]; displaced.member {
			displaced.member = false
			c.members--
			anyDominated = anyDominated || isDominated(*displaced)
		}
	}
	for end < len(c.list) && c.list[end].key == c.list[end-1].key {
		end++
	}
	slices.SortFunc(c.list[c.k:end], compareCandidates)
	if anyDominated {
		c.list = slices.DeleteFunc(c.list, isDominated)
	}
}

// fit gives up the worst candidates beyond the limits, and returns the bytes of all that stay.
func (c *candidates) fit(limits *window.Limits) (bytes int) {
	spare := 0
	for i := range c.list {
		size := len(c.list[i].event.Data)
		if i >= c.k {
			if spare += size; i-c.k == limits.Events || spare > limits.Bytes {
				limits.Dropped += uint64(len(c.list) - i)
				c.truncate(i)
				break
			}
		}
		bytes += size
	}
	return bytes
}
