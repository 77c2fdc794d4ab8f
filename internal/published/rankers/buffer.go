package rankers

import (
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
)

// A buffer holds the newest events for all subscriptions, oldest first. Each is offered
// to them twice, and refused if k others in the buffer beat it. On entry those k outlast
// its stay, since the buffer is at most half the window. On exit they outlast the event.
type buffer struct {
	// length is on the window's axis.
	length uint64
	events []candidate
	// points has the events' points, end to end.
	points []float64
	bytes  int
}

func (b *buffer) push(event candidate, point []float64) {
	b.events, b.points = append(b.events, event), append(b.points, point...)
	b.bytes += len(event.event.Data)
}

func (b *buffer) pop() (event candidate, point []float64) {
	width := len(b.points) / len(b.events)
	event, point = b.events[0], b.points[:width]
	b.events[0].event = nil
	if b.events, b.points = b.events[1:], b.points[width:]; len(b.events) == 0 {
		b.events, b.points = nil, nil
	}
	b.bytes -= len(event.event.Data)
	return event, point
}

// nextExit returns when the oldest event leaves the buffer.
func (r *ranker) nextExit() uint64 {
	if r.recent == nil || len(r.recent.events) == 0 {
		return window.Never
	}
	return r.recent.events[0].expires - r.spec.Length + r.recent.length
}

func (r *ranker) stepThroughBuffer(now uint64, arrival *crowds.Arrival) {
	for len(r.recent.events) > 0 && r.nextExit() <= now {
		r.leaveBuffer()
	}
	if arrival == nil {
		return
	}
	r.enterBuffer(r.candidateOf(now, arrival), arrival.Point)
	// An early exit costs time, but loses nothing.
	for len(r.recent.events) > r.spec.Limits.Events || r.recent.bytes > r.spec.Limits.Bytes {
		r.leaveBuffer()
	}
}

func (r *ranker) enterBuffer(event candidate, point []float64) {
	r.recent.push(event, point)
	var hits []hit
	if r.filter == strict && r.thresholds.grid == nil {
		// Every arrival belongs to a skyband. Only the grid makes the filter do without some.
		hits = r.thresholds.all(point)
	} else {
		hits = r.thresholds.within(point)
	}
	ordinal, oldest := event.event.Ordinal, r.recent.events[0].event.Ordinal
	for _, hit := range hits {
		s := r.subscriptions[hit.owner]
		betters := s.filter.enter(hit.key, ordinal)
		if betters < s.k {
			s.filter.noteAdmitted(ordinal, oldest)
			event.key = hit.key
			r.admit(s, &event, true)
		}
		if betters < s.filter.depth {
			r.thresholds.set(s.owner, s.filter.threshold())
		}
	}
}

func (r *ranker) leaveBuffer() {
	event, point := r.recent.pop()
	ordinal := event.event.Ordinal
	for _, hit := range r.thresholds.within(point) {
		s := r.subscriptions[hit.owner]
		if ordinal <= s.filter.startsAfter {
			continue
		}
		if s.filter.leave(hit.key, ordinal) {
			r.thresholds.set(s.owner, s.filter.threshold())
		}
		if !s.filter.beats(hit.key, s.k) && !s.filter.wasAdmitted(ordinal) {
			event.key = hit.key
			r.admit(s, &event, false)
		}
	}
}
