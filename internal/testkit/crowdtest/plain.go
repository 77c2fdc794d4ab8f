package crowdtest

import (
	"cmp"
	"slices"
)

// An outcome is a delivery or a member, in a form that can be compared.
type outcome struct {
	Owner    uint32
	Position uint64
	Event    uint64
	Key      float64
	Rank     int32
	Degree   uint32
}

// A plain subscription keeps its whole window, and sorts it at each step.
type plain struct {
	owner       uint32
	k, capacity int
	centre      []float64
	window      []*held
}

type held struct {
	key                    float64
	event, expires         uint64
	isMember, wasDelivered bool
}

func (p *plain) sort() {
	slices.SortFunc(p.window, func(a, b *held) int {
		switch {
		case a.key != b.key:
			return cmp.Compare(a.key, b.key)
		case a.isMember == b.isMember:
			return cmp.Compare(b.event, a.event)
		case a.isMember:
			return -1
		default:
			return 1
		}
	})
}

func (p *plain) step(now uint64, arrival *held, deliveries []outcome) []outcome {
	p.window = slices.DeleteFunc(p.window, func(h *held) bool { return h.expires <= now })
	if arrival != nil {
		p.window = append(p.window, arrival)
	}
	p.sort()
	for i, h := range p.window {
		if h.isMember = i < p.k; h.isMember && !h.wasDelivered {
			h.wasDelivered = true
			deliveries = append(deliveries, p.outcome(i, now))
		}
	}
	if len(p.window) > p.capacity {
		p.sort()
		p.window = p.window[:p.capacity]
	}
	return deliveries
}

func (p *plain) members(now uint64) (members []outcome) {
	p.sort()
	for i := range min(p.k, len(p.window)) {
		members = append(members, p.outcome(i, now))
	}
	return members
}

func (p *plain) outcome(i int, now uint64) outcome {
	h := p.window[i]
	return outcome{p.owner, now, h.event, h.key, int32(i + 1), degreeOf(h.event)}
}

func degreeOf(event uint64) uint32 { return uint32(event*7919%1e6 + 1) }
