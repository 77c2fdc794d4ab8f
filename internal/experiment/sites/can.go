package sites

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/published/rankers"
	"github.com/hark/hark/internal/vector"
)

// can is the paper's scheme. An event goes to the peer whose zone holds its point, from there to
// each rendezvous peer whose merger covers its cell, and from there to the owners whose threshold
// it passes. A merger is the cells touched by the balls of all subscriptions centred in one zone.
type can struct {
	*traffic
	// horizon is how long an event counts towards a threshold: PA's window, or RAPF's recent buffer.
	horizon, capacity int
	thresholds        []threshold
	// merged lists the subscriptions of each rendezvous peer.
	merged [][]int
	// covering[cell][peer] counts the balls in that peer's merger that touch the cell.
	covering [][]uint16
	arrivals [][]arrival
}

// A threshold is what a subscription's owner has announced, and the queue behind it.
//
// A queue that an expiry has left short has no threshold at all, and announcing that each time
// would flood the overlay. So the radius follows the queue loosely: it shrinks when the queue is
// half as long again as its capacity, and the ball doubles whenever it holds less than half. It is
// infinite only with fewer than k, which is all that RAPF needs to stay exact.
type threshold struct {
	radius     float64
	rendezvous int
	// queue has the events within the radius, oldest first.
	queue []queued
}

type queued struct {
	event    int
	distance float64
}

// An offer remembers who has an event, so that offering it again costs only what is new.
type offer struct{ rendezvous, subscriptions []int }

func (t *trial) newCAN(tr *traffic, horizon int, sigma float64) *can {
	peers := len(t.overlay.routes)
	c := &can{
		traffic: tr, horizon: horizon, capacity: rankers.QueueCapacity(uint64(horizon), t.K, sigma),
		merged: make([][]int, peers), arrivals: make([][]arrival, len(t.subscriptions)),
		covering: slices.Collect(slices.Chunk(make([]uint16, peers*len(t.overlay.peerOf)), peers)),
	}
	for owner, s := range t.subscriptions {
		rendezvous := t.overlay.peerOf[t.overlay.cellOf(s.point)]
		c.thresholds = append(c.thresholds, threshold{radius: -1, rendezvous: rendezvous})
		c.merged[rendezvous] = append(c.merged[rendezvous], owner)
		c.setRadius(0, owner, math.Inf(1))
	}
	return c
}

// run returns the events that reach each subscription.
func (c *can) run() [][]arrival {
	recent := make([]offer, c.horizon)
	for step, event := range c.trial.events {
		slot := &recent[step%c.horizon]
		if leaving := step - c.horizon; leaving >= 0 {
			for _, owner := range slot.subscriptions {
				c.expire(step, owner, leaving)
			}
			if c.horizon < c.Window {
				c.offer(step, leaving, slot)
			}
		}
		slot.rendezvous, slot.subscriptions = slot.rendezvous[:0], slot.subscriptions[:0]
		c.send(step, &c.events, event.peer, c.overlay.peerOf[c.overlay.cellOf(event.point)])
		c.offer(step, step, slot)
	}
	return c.arrivals
}

// offer passes an event on from the peer that holds its point.
func (c *can) offer(step, event int, had *offer) {
	p, isNew := &c.trial.events[event].point, step == event
	cell := c.overlay.cellOf(*p)
	var owners []int
	for rendezvous, balls := range c.covering[cell] {
		if balls == 0 {
			continue
		}
		if isNew || !slices.Contains(had.rendezvous, rendezvous) {
			c.send(step, &c.events, c.overlay.peerOf[cell], rendezvous)
			had.rendezvous = append(had.rendezvous, rendezvous)
		}
		owners = owners[:0]
		for _, owner := range c.merged[rendezvous] {
			s := &c.subscriptions[owner]
			distance := vector.Euclidean(p[:], s.point[:])
			if distance > c.thresholds[owner].radius || !isNew && slices.Contains(had.subscriptions, owner) {
				continue
			}
			if !slices.Contains(owners, s.peer) {
				c.send(step, &c.events, rendezvous, s.peer)
				owners = append(owners, s.peer)
			}
			c.arrivals[owner] = append(c.arrivals[owner], arrival{int32(event), int32(step)})
			if isNew {
				had.subscriptions = append(had.subscriptions, owner)
				c.enqueue(step, owner, queued{event, distance})
			}
		}
	}
}

func (c *can) enqueue(step, owner int, entry queued) {
	t := &c.thresholds[owner]
	if t.queue = append(t.queue, entry); 2*len(t.queue) <= 3*c.capacity {
		return
	}
	distances := make([]float64, len(t.queue))
	for i, q := range t.queue {
		distances[i] = q.distance
	}
	slices.Sort(distances)
	c.setRadius(step, owner, distances[c.capacity-1])
	t.queue = slices.DeleteFunc(t.queue, func(q queued) bool { return q.distance > t.radius })
}

func (c *can) expire(step, owner, event int) {
	t := &c.thresholds[owner]
	if len(t.queue) == 0 || t.queue[0].event != event {
		return
	}
	switch t.queue = t.queue[1:]; {
	case len(t.queue) < c.K:
		c.setRadius(step, owner, math.Inf(1))
	case 2*len(t.queue) < c.capacity:
		c.setRadius(step, owner, t.radius*math.Pow(2, 1.0/dimensions))
	}
}

// setRadius tells the rendezvous peer, which tells the zones where its merger changes.
func (c *can) setRadius(step, owner int, radius float64) {
	t, s := &c.thresholds[owner], c.subscriptions[owner]
	if radius == t.radius {
		return
	}
	c.send(step, &c.control, s.peer, t.rendezvous)
	isChanged := make([]bool, len(c.merged))
	c.overlay.eachCellBetween(s.point, min(radius, t.radius), max(radius, t.radius), func(cell int) {
		balls := &c.covering[cell][t.rendezvous]
		wasCovered := *balls > 0
		if radius > t.radius {
			*balls++
		} else {
			*balls--
		}
		if wasCovered != (*balls > 0) {
			isChanged[c.overlay.peerOf[cell]] = true
		}
	})
	t.radius = radius
	c.announce(step, t.rendezvous, isChanged)
}
