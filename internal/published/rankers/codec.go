package rankers

import (
	"math"

	"github.com/hark/hark/internal/rank/window"
)

func (a algorithm) code() uint64 { return uint64(a.candidates)<<4 | uint64(a.filter) }

// Save leaves out the schedule and the grid, which follow from the rest.
func (r *ranker) Save(e *window.Encoder) {
	e.Uint(r.code())
	if r.recent != nil {
		e.Count(len(r.recent.events))
		for i := range r.recent.events {
			r.recent.events[i].save(e)
		}
		e.Floats(r.recent.points)
	}
	e.Count(len(r.schedule))
	for _, s := range r.subscriptions {
		if s != nil {
			e.Uint(uint64(s.owner))
			s.save(e)
		}
	}
}

func (r *ranker) Restore(d *window.Decoder) {
	d.Check(d.Uint() == r.code())
	if r.recent != nil {
		r.restoreBuffer(d)
	}
	d.Check(d.Count() == len(r.schedule))
	for _, s := range r.subscriptions {
		if s != nil && d.Check(d.Uint() == uint64(s.owner)) && s.restore(d) {
			r.reschedule(s)
			r.publishThreshold(s)
		}
	}
}

func (r *ranker) restoreBuffer(d *window.Decoder) {
	events := restoreCandidates(d)
	points := d.Floats()
	width := max(r.thresholds.width, 1) // A line has no centre.
	if len(r.subscriptions) == 0 && len(events) > 0 {
		width = len(points) / len(events)
	}
	if d.Check(len(points) == width*len(events)) {
		for i, event := range events {
			r.recent.push(event, points[i*width:][:width])
		}
	}
}

func (s *subscription) save(e *window.Encoder) {
	e.Uint(uint64(s.capacity))
	e.Uint(uint64(s.bytes))
	e.Count(len(s.list))
	for i := range s.list {
		s.list[i].save(e)
	}
	if s.filter != nil {
		s.filter.save(e)
	}
}

func (s *subscription) restore(d *window.Decoder) bool {
	s.capacity, s.bytes = int(min(d.Uint(), math.MaxInt)), int(min(d.Uint(), math.MaxInt))
	d.Check(s.capacity >= s.k)
	s.list = restoreCandidates(d)
	s.members = min(s.k, len(s.list))
	for i := range s.members {
		s.list[i].member = true
	}
	if s.filter != nil {
		s.filter.restore(d)
	}
	return d.Err == nil
}

func (c *candidate) save(e *window.Encoder) {
	e.Entry(&window.Entry{Key: c.key, Event: c.event, Expires: c.expires, Degree: c.degree, Delivered: c.delivered})
	e.Uint(uint64(c.dominators))
}

func restoreCandidates(d *window.Decoder) (list []candidate) {
	for count := d.Count(); len(list) < count && d.Err == nil; {
		entry := d.Entry()
		list = append(list, candidate{
			key: entry.Key, expires: entry.Expires, event: entry.Event, degree: entry.Degree,
			delivered: entry.Delivered, dominators: uint16(d.Uint()),
		})
	}
	return list
}

func (f *filter) save(e *window.Encoder) {
	e.Uint(f.startsAfter + e.Shift.Ordinal)
	e.Count(len(f.entries))
	for _, entry := range f.entries {
		e.Float(entry.key)
		e.Uint(entry.ordinal + e.Shift.Ordinal)
		e.Uint(uint64(entry.dominators))
	}
	e.Count(len(f.admitted))
	for _, ordinal := range f.admitted {
		e.Uint(ordinal + e.Shift.Ordinal)
	}
}

func (f *filter) restore(d *window.Decoder) {
	f.startsAfter = d.Uint()
	for range d.Count() {
		f.entries = append(f.entries, filterEntry{key: d.Float(), ordinal: d.Uint(), dominators: int(d.Uint())})
	}
	for range d.Count() {
		f.admitted = append(f.admitted, d.Uint())
	}
}
