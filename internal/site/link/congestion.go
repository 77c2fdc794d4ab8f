package link

import "time"

const (
	initialWindow = 32 * MaxDatagram
	minWindow     = 4 * MaxDatagram
	maxWindow     = 2 * flowWindow * maxSymbol
	// headroom times the bytes in flight keeps a steady stream going while
	// acknowledgements are lost.
	headroom = 3

	// Loss means congestion when packets also queue for longer than
	// maxQueueing, or when it stays above heavyLoss for heavyRounds.
	maxQueueing = 10 * time.Millisecond
	heavyLoss   = 0.15
	heavyRounds = 4
	// Above slightQueueing the path is full, and the window grows only slowly.
	slightQueueing = 2 * time.Millisecond
)

// congestion limits the bytes in flight, repairs included. It decides once a
// round, which ends when a packet sent after its start is acknowledged.
type congestion struct {
	window   int
	starting bool // the window doubles each round, until the path first pushes back
	settling bool // this round's packets were sent before the last cut
	heavy    int  // rounds in a row with heavy loss
	calm     int  // rounds in a row with no sign of a full path
	round    round
}

type round struct {
	end       uint64 // the packet number that ends it
	packets   tally
	delivered float64       // bytes
	peak      int           // the most bytes in flight
	queueing  time.Duration // the least, which jitter does not raise
	queued    bool          // a queue stood for part of it
	congested bool          // packets were lost meanwhile
}

func newCongestion() congestion {
	return congestion{window: initialWindow, starting: true, round: round{queueing: never}}
}

// acknowledged takes the news of so many more bytes having arrived or been lost.
func (c *congestion) acknowledged(bytes int, news tally, trip *tripMeter) {
	r := &c.round
	r.packets.add(news, 1)
	r.delivered += float64(bytes) * (1 - news.rate())
	r.queueing = min(r.queueing, trip.queueing())
	r.queued = r.queued || trip.standingQueue
	r.congested = r.congested || trip.standingQueue && news.lost > 0
	if r.queued {
		// Only a sender that fills its window can have found the path's limit.
		c.starting = c.starting && 2*r.peak <= c.window
	} else if c.starting && c.heavy == 0 && r.packets.rate() <= heavyLoss {
		c.grow(bytes)
	}
}

// grow gives no room that the sender has shown no use for, but for the headroom.
func (c *congestion) grow(bytes int) {
	c.window = max(c.window, min(c.window+bytes, max(headroom*c.round.peak, initialWindow), maxWindow))
}

func (c *congestion) endRound(nextPacket uint64, inFlight int) {
	r := &c.round
	if c.heavy++; r.packets.rate() <= heavyLoss {
		c.heavy = 0
	}
	calm := 0
	switch {
	case c.settling:
		c.settling, c.heavy = false, 0
	case r.congested && r.packets.lost > 0, c.heavy >= heavyRounds:
		// To cut a window far above what the path delivered would change nothing.
		useful := min(c.window, max(int(2*r.delivered), initialWindow))
		c.window = max(useful*7/10, minWindow)
		c.starting, c.settling = false, true
	case r.queued, r.queueing > slightQueueing, c.heavy > 0:
		c.grow(MaxDatagram)
	default:
		// The longer the path has room, the faster: up to a quarter each round.
		calm = min(c.calm+1, 16)
		c.grow(max(MaxDatagram, c.window*calm/64))
	}
	c.calm = calm
	c.round = round{end: nextPacket, peak: inFlight, queueing: never}
}

// rate returns the bytes a second that spread a window over a round trip,
// with room for it to grow.
func (c *congestion) rate(roundTrip time.Duration) float64 {
	gain := 1.25
	if c.starting {
		gain = 2
	}
	return gain * float64(c.window) / roundTrip.Seconds()
}

const (
	// A pacer saves up for this long or for this many bytes, whichever is
	// more, because timers fire late.
	pacerBurstTime  = 2 * time.Millisecond
	pacerBurstBytes = 4 * MaxDatagram
)

// A pacer is a token bucket that may go into debt.
type pacer struct {
	rate      float64 // bytes a second
	balance   float64
	updatedAt time.Duration
	owed      int // bytes of acknowledgements, not yet taken from the balance
}

func (p *pacer) refill(now time.Duration, rate float64) {
	most := max(pacerBurstBytes, rate*pacerBurstTime.Seconds())
	p.balance = min(p.balance+rate*(now-p.updatedAt).Seconds(), most)
	p.rate, p.updatedAt = rate, now
}

func (p *pacer) spend(bytes int) {
	p.balance -= float64(bytes + p.owed)
	p.owed = 0
}

// owe charges an acknowledgement to the next packet, within a limit: a fast
// peer's acknowledgements must not use up a low cap altogether.
func (p *pacer) owe(bytes int) { p.owed = min(p.owed+bytes, MaxDatagram) }

func (p *pacer) readyAt() time.Duration {
	if p.balance >= 0 {
		return p.updatedAt
	}
	return p.updatedAt + time.Duration(-p.balance/p.rate*float64(time.Second)) + time.Microsecond
}
