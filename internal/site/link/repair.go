package link

import (
	"math"
	"time"
)

const (
	// On a lossy link a symbol waits at most repairEvery for a repair.
	repairEvery = 10 * time.Millisecond
	// A link that loses less than this needs no repairs.
	negligibleLoss = 0.001
	// Runs of loss longer than this are mostly beyond repairs, and earn no more.
	longBurst = 4
	// deviations is the margin over the mean loss.
	deviations = 2.8
	// maxTailRepairs is the most repair packets after a stream pauses.
	maxTailRepairs = 4
)

// A repairPlan decides when to send repairs: in proportion to source symbols
// while they flow, and by the clock when they are few or stop.
type repairPlan struct {
	credit float64       // repairs earned and not yet sent
	tail   int           // repair packets still to send if no more symbols come
	width  int           // symbols in the latest source packet
	tailAt time.Duration // when the next of those is due

	gap      time.Duration // the mean time between source packets, up to repairEvery
	sourceAt time.Duration // when the latest left
}

// rest ends the repairs once the peer has every symbol.
func (p *repairPlan) rest() { p.credit, p.tail, p.width = 0, 0, 0 }

// repairRatio returns the repairs to send for each source symbol, when so many
// packets leave in repairEvery: enough for their mean loss and some deviations
// more. The faster a stream, the smaller the share that it needs.
func repairRatio(loss, burst, packets float64) float64 {
	return min(loss/(1-loss)+deviations*math.Sqrt(loss*min(burst, longBurst)/packets), 1)
}

// protect earns repairs for a packet of so many source symbols.
func (p *repairPlan) protect(now time.Duration, symbols int, meter *lossMeter) {
	p.gap += (min(now-p.sourceAt, repairEvery) - p.gap) / 32
	p.sourceAt = now
	loss := min(meter.rate(), 0.5)
	if loss < negligibleLoss {
		return
	}
	p.credit += float64(symbols) * repairRatio(loss, meter.burst(), float64(repairEvery)/float64(max(p.gap, 1)))
	if p.tail == 0 {
		p.tailAt = now + repairEvery
	}
	// So many that losing the packet and all of them is negligible.
	p.tail = min(max(int(math.Log(negligibleLoss)/math.Log(loss)), 1), maxTailRepairs)
	p.width = symbols
}

func (p *repairPlan) dueAt() time.Duration {
	switch {
	case p.credit >= float64(max(p.width, 1)):
		return 0
	case p.tail > 0:
		return p.tailAt
	}
	return never
}

// take returns how many repairs to put in a packet with room for so many. It
// aims at the width of a source packet, so that one makes up for one.
func (p *repairPlan) take(now time.Duration, room int) int {
	count := min(max(p.width, int(p.credit)), room, maxRepairs)
	p.credit = max(p.credit-float64(count), 0)
	p.tail, p.tailAt = max(p.tail-1, 0), now+repairEvery
	return count
}
