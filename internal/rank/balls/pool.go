package balls

import "github.com/hark/hark/internal/rank/window"

// A pool is the crowd's whole window, stored once, as a ring. Serials number its
// events, and those from first up to next are live.
type pool struct {
	// events has no keys. Its length is a power of two.
	events      []window.Entry
	points      []float64
	width       int
	first, next uint64
	bytes       int
	// sizes spares an expiry the look at an event, which has long left the cache.
	sizes []int32
}

func (p *pool) len() int { return int(p.next - p.first) }

func (p *pool) slot(serial uint64) int { return int(serial) & (len(p.events) - 1) }

func (p *pool) event(serial uint64) *window.Entry { return &p.events[p.slot(serial)] }

func (p *pool) point(serial uint64) []float64 { return p.points[p.slot(serial)*p.width:][:p.width] }

func (p *pool) add(event *window.Entry, point []float64) {
	if p.width = len(point); p.len() == len(p.events) {
		p.resize(max(2*p.len(), 16))
	}
	slot := p.slot(p.next)
	p.events[slot], p.sizes[slot] = *event, int32(len(event.Event.Data))
	copy(p.points[slot*p.width:], point)
	p.next, p.bytes = p.next+1, p.bytes+len(event.Event.Data)
}

func (p *pool) resize(capacity int) {
	old := *p
	p.events, p.points, p.sizes = make([]window.Entry, capacity), make([]float64, capacity*p.width), make([]int32, capacity)
	for serial := p.first; serial < p.next; serial++ {
		*p.event(serial), p.sizes[p.slot(serial)] = *old.event(serial), old.sizes[old.slot(serial)]
		copy(p.point(serial), old.point(serial))
	}
}

func (p *pool) dropOldest() {
	slot := p.slot(p.first)
	p.events[slot].Event, p.bytes, p.first = nil, p.bytes-int(p.sizes[slot]), p.first+1
}

func (p *pool) expire(now uint64) {
	for p.first < p.next && p.event(p.first).Expires <= now {
		p.dropOldest()
	}
	if len(p.events) > 16*p.len()+64 {
		p.resize(len(p.events) / 4)
	}
}

func (p *pool) exceeds(limits *window.Limits) bool {
	return p.len() > limits.Events || p.bytes > limits.Bytes
}
