package link

import (
	"math"
	"time"
)

const (
	assumedRoundTrip = 100 * time.Millisecond
	// leastPeriod is how long the least round trip is remembered, at least. A
	// route that grew longer looks like a queue for up to twice that.
	leastPeriod = 10 * time.Second
)

// A tripMeter estimates the round trip as TCP does (RFC 6298).
type tripMeter struct {
	latest, smoothed, variation time.Duration

	least     [2]time.Duration // in this period and the one before
	periodEnd time.Duration
	stalls    stallMeter
	// excused is as much of the latest sample as stalls may account for.
	excused time.Duration

	// standingQueue is whether every sample for a quarter of a round trip has
	// queued for over maxQueueing. Jitter does not do that.
	standingQueue bool
	queuedSince   time.Duration // 0 if the latest did not
}

func (m *tripMeter) add(now, sample time.Duration) {
	sample = max(sample, time.Microsecond)
	if m.smoothed == 0 {
		m.latest, m.smoothed, m.variation, m.least[0] = sample, sample, sample/2, sample
	}
	// A queue grows by less than the time between two acknowledgements. A leap is a stall, at either end or between.
	m.stalls.add(now, sample-m.latest-ackDelay)
	m.latest, m.excused = sample, 2*m.stalls.longest(now)
	m.variation += ((m.smoothed - sample).Abs() - m.variation) / 4
	m.smoothed += (sample - m.smoothed) / 8
	if now >= m.periodEnd {
		m.least, m.periodEnd = [2]time.Duration{sample, m.least[0]}, now+leastPeriod
	}
	m.least[0] = min(m.least[0], sample)

	if m.queueing() <= maxQueueing {
		m.queuedSince = 0
	} else if m.queuedSince == 0 {
		m.queuedSince = now
	}
	m.standingQueue = m.queuedSince > 0 && now-m.queuedSince >= m.smoothed/4
}

func (m *tripMeter) usual() time.Duration {
	if m.smoothed == 0 {
		return assumedRoundTrip
	}
	return m.smoothed
}

// queueing returns how long the latest packet waited in queues on its way.
func (m *tripMeter) queueing() time.Duration {
	return m.latest - min(m.least[0], m.least[1]) - m.excused
}

const (
	// A stall counts for up to maxStall, and fades over about stallMemory.
	maxStall    = 500 * time.Millisecond
	stallMemory = 2 * time.Second
)

// A stallMeter remembers how long a process on the path has lately been kept from running. That
// delays packets as a queue does, but sending less would not help.
type stallMeter struct{ length, at time.Duration }

func (m *stallMeter) add(now, length time.Duration) {
	if length > 0 && length > m.longest(now) {
		m.length, m.at = min(length, maxStall), now
	}
}

func (m *stallMeter) longest(now time.Duration) time.Duration {
	return time.Duration(float64(m.length) * math.Exp(float64(m.at-now)/float64(stallMemory)))
}

// A tally counts packets. A late packet takes back a loss, so lost can be
// negative over a short time.
type tally struct{ sent, lost, gaps float64 }

func (t *tally) add(more tally, keep float64) {
	*t = tally{t.sent*keep + more.sent, t.lost*keep + more.lost, t.gaps*keep + more.gaps}
}

func (t *tally) rate() float64 {
	if t.sent == 0 {
		return 0
	}
	return min(max(t.lost/t.sent, 0), 1)
}

const (
	// The two averages of loss reach back about this many packets, and at
	// most about lossMemory. Loss that comes in runs needs more to average out.
	steadyPackets = 2000
	suddenPackets = 150
	lossMemory    = time.Minute
)

// A lossMeter estimates how many packets are lost, and in what runs.
type lossMeter struct {
	steady, sudden tally
	updatedAt      time.Duration
}

// newLossMeter assumes a little loss, so that the first messages are protected.
func newLossMeter() lossMeter {
	return lossMeter{steady: tally{sent: 10, lost: 0.2, gaps: 0.2}}
}

func (m *lossMeter) add(now time.Duration, news tally) {
	age := float64(now-m.updatedAt) / float64(lossMemory)
	m.updatedAt = now
	m.steady.add(news, math.Exp(-age-news.sent/steadyPackets/min(m.burst(), longBurst)))
	m.sudden.add(news, math.Exp(-age-news.sent/suddenPackets))
}

// rate follows a rise in loss quickly, but not the noise of a short average,
// nor one long run, which is over by the time that we hear of it.
func (m *lossMeter) rate() float64 {
	runs := tally{sent: m.sudden.sent, lost: min(m.sudden.lost, m.sudden.gaps)}
	return max(m.steady.rate(), runs.rate()/2)
}

func (m *lossMeter) burst() float64 { return max(m.steady.lost/max(m.steady.gaps, 1), 1) }
