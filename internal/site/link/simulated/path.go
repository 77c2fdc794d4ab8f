// Package simulated is a seeded model of a bad network, and runs links over
// it in simulated time.
package simulated

import (
	"math/rand/v2"
	"time"
)

// Path describes one direction of a network path. The zero Path is perfect.
type Path struct {
	Delay time.Duration
	// Loss is the share of datagrams lost. With Burst above 1 they are lost in
	// runs of that mean length (the Gilbert model), and otherwise independently.
	// A run is counted in datagrams, so it lasts long when few are sent.
	Loss, Burst float64
	// Outage, if set, makes the runs last that long on average instead, however
	// many datagrams are sent meanwhile, as on a radio link.
	Outage time.Duration
	// Reorder is the share of datagrams held back, each by up to Jitter.
	Reorder float64
	Jitter  time.Duration
	// Duplicate is the share of datagrams that arrive twice.
	Duplicate float64
	// Rate is a bottleneck's bytes a second, or 0 for none. It drops datagrams
	// that would wait longer than Queue.
	Rate  int
	Queue time.Duration
}

// Wire decides what happens to each datagram on a Path, which may be changed
// between calls.
type Wire struct {
	Path Path
	// Overflows counts the datagrams that the bottleneck dropped.
	Overflows int

	random    *rand.Rand
	losing    bool
	busyUntil time.Duration

	// weather times the outages, so that a seed gives any traffic the same ones.
	weather                *rand.Rand
	outageStart, outageEnd time.Duration
}

// NewWire returns a wire whose choices follow from seed.
func NewWire(path Path, seed uint64) *Wire {
	return &Wire{Path: path, random: rand.New(rand.NewPCG(seed, 0)), weather: rand.New(rand.NewPCG(seed, 1))}
}

// Arrivals returns when a datagram of size bytes, sent now, arrives: never,
// once or twice.
func (w *Wire) Arrivals(now time.Duration, size int) []time.Duration {
	if w.Path.Rate > 0 {
		if w.busyUntil-now > w.Path.Queue {
			w.Overflows++
			return nil
		}
		w.busyUntil = max(w.busyUntil, now) + time.Duration(size)*time.Second/time.Duration(w.Path.Rate)
		now = w.busyUntil
	}
	if w.loses(now) {
		return nil
	}
	arrivals := []time.Duration{now + w.delay()}
	if w.random.Float64() < w.Path.Duplicate {
		arrivals = append(arrivals, now+w.delay())
	}
	return arrivals
}

func (w *Wire) loses(now time.Duration) bool {
	chance := w.Path.Loss
	switch {
	case chance <= 0 || chance >= 1:
	case w.Path.Outage > 0:
		for w.outageEnd <= now {
			mean := float64(w.Path.Outage)
			w.outageStart = w.outageEnd + time.Duration(w.weather.ExpFloat64()*mean*(1-chance)/chance)
			w.outageEnd = w.outageStart + time.Duration(w.weather.ExpFloat64()*mean)
		}
		return now >= w.outageStart
	case w.Path.Burst > 1 && w.losing:
		chance = 1 - 1/w.Path.Burst
	case w.Path.Burst > 1:
		chance = chance / (1 - chance) / w.Path.Burst
	}
	w.losing = w.random.Float64() < chance
	return w.losing
}

func (w *Wire) delay() time.Duration {
	if w.random.Float64() < w.Path.Reorder {
		return w.Path.Delay + time.Duration(w.random.Float64()*float64(w.Path.Jitter))
	}
	return w.Path.Delay
}
