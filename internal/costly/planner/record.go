package planner

import (
	"math"
	"sync/atomic"
	"time"
)

// A Record is what has been learned of a test: how often it passes, and what its calls take
// together. The zero value knows nothing. It is safe for concurrent use; of two observations
// made at the same instant, one may be lost.
type Record struct {
	packed atomic.Uint64
	// idle counts the events that have done without the test since it was last observed.
	idle atomic.Uint32
}

// knowledge is the unpacked content of a Record.
type knowledge struct {
	cost float32 // nanoseconds
	pass float32
	seen uint32 // how many observations the means stand for, or preset
}

const (
	// memory is how many observations a mean stands for at most, so that it follows drift.
	memory = 128
	// fading is how many idle events halve the weight of what was seen before them.
	fading = 256
	// patience is after how many idle events a test looks half as costly. One that is r times
	// worse than its rival is then tried once in about r × patience events, so exploring it adds
	// about one part in patience to the rival's cost, however costly it is.
	patience = 512
	// passing is the degree from which a graded test counts as passed: the usual cut.
	passing = 0.5

	seenBits  = 8
	preset    = 1<<seenBits - 1
	passSteps = 1<<(32-seenBits) - 1
)

// Preset fixes the pass rate, from 0 to 1, and the cost. The Record then learns no more.
func (r *Record) Preset(passRate float64, cost time.Duration) {
	r.store(knowledge{cost: float32(cost), pass: float32(min(max(passRate, 0), 1)), seen: preset})
	r.idle.Store(0)
}

func (r *Record) load() knowledge {
	word := r.packed.Load()
	return knowledge{
		cost: math.Float32frombits(uint32(word >> 32)),
		pass: float32(uint32(word)>>seenBits) * (1.0 / passSteps),
		seen: uint32(word) & preset,
	}
}

func (r *Record) store(k knowledge) {
	pass := uint64(min(k.pass*passSteps, passSteps))
	r.packed.Store(uint64(math.Float32bits(k.cost))<<32 | pass<<seenBits | uint64(k.seen))
}

func (r *Record) observe(degree float64, cost float32) {
	k := r.load()
	if k.seen == preset {
		return
	}
	if idle := r.idle.Load(); idle > 0 {
		r.idle.Store(0)
		k.seen = uint32(float32(k.seen)*fading/(fading+float32(idle)) + 0.5)
	}
	var passed float32
	if degree >= passing {
		passed = 1
	}
	k.seen = min(k.seen+1, memory)
	weight := 1 / float32(k.seen)
	k.pass += (passed - k.pass) * weight
	k.cost += (cost - k.cost) * weight
	r.store(k)
}

// skip notes that an event did without the test.
func (r *Record) skip() {
	if r.load().seen != preset && r.idle.Load() < math.MaxInt32 {
		r.idle.Add(1)
	}
}

// eagerness is a factor from 1 up, by which a test is worth trying for what that would teach.
func (r *Record) eagerness() float32 { return 1 + float32(r.idle.Load())/patience }

// passRate is Laplace's estimate, which a few observations cannot drive to 0 or 1.
func (k knowledge) passRate() float32 {
	if k.seen == preset {
		const margin = 1e-6 // Planners divide by both the rate and its complement.
		return min(max(k.pass, margin), 1-margin)
	}
	return (k.pass*float32(k.seen) + 1) / float32(k.seen+2)
}
