package link

import "time"

const (
	initialWindow = 32 * MaxDatagram
	minWindow     = 4 * MaxDatagram
	maxWindow     = 2 * flowWindow * maxSymbol

	// Loss means congestion when packets also queue for longer than
	// maxQueueing, or when it stays above heavyLoss for heavyRounds.
	maxQueueing = 10 * time.Millisecond
	heavyLoss   = 0.15
	heavyRounds = 4
	// A round's loss says little before this many packets.
	tellingPackets = 32
)

// congestion limits the bytes in flight, repairs included. It decides once a
// round, which ends when a packet sent after its start is acknowledged.
type congestion struct {
	window   int
	starting bool // the window doubles each round, until the path first pushes back
	heavy    int  // rounds in a row with heavy loss

	roundEnd uint64        // the packet number that ends this round
	packets  tally         // in this round
	queueing time.Duration // the least in this round, which jitter does not raise
	peak     int           // the most bytes in flight in this round
	settling bool          // this round's packets were sent before the last cut
}

func newCongestion() congestion {
	return congestion{window: initialWindow, starting: true, queueing: never}
}

// acknowledged takes what an acknowledgement of so many more bytes has told.
func (c *congestion) acknowledged(bytes int, news tally, queueing time.Duration) {
	c.packets.add(news, 1)
	c.queueing = min(c.queueing, queueing)
	if c.starting {
		c.grow(bytes)
	}
}

// grow leaves a sender twice the room that it has shown a use for.
func (c *congestion) grow(bytes int) {
	c.window = max(c.window, min(c.window+bytes, 2*c.peak, maxWindow))
}

func (c *congestion) endRound(nextPacket uint64, inFlight int) {
	queued, heavy := c.queueing > maxQueueing, c.packets.rate() > heavyLoss
	if c.heavy++; !heavy {
		c.heavy = 0
	}
	switch {
	case c.settling:
		c.settling, c.heavy = false, 0
	case queued && c.packets.lost > 0, c.heavy >= heavyRounds:
		c.window = max(c.window*7/10, minWindow)
		c.starting, c.settling = false, true
	case queued, heavy && c.packets.sent >= tellingPackets:
		// Only a sender that filled its window can have found the path's limit.
		c.starting = c.starting && 2*c.peak <= c.window
		c.grow(MaxDatagram)
	default:
		c.grow(max(MaxDatagram, c.window/16))
	}
	c.roundEnd, c.packets, c.queueing, c.peak = nextPacket, tally{}, never, inFlight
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
}

func (p *pacer) refill(now time.Duration, rate float64) {
	most := max(pacerBurstBytes, rate*pacerBurstTime.Seconds())
	p.balance = min(p.balance+rate*(now-p.updatedAt).Seconds(), most)
	p.rate, p.updatedAt = rate, now
}

// spend forgives deep debt, or acknowledgements alone could silence a link
// with a low cap for good.
func (p *pacer) spend(bytes int) { p.balance = max(p.balance-float64(bytes), -pacerBurstBytes) }

func (p *pacer) readyAt() time.Duration {
	if p.balance >= 0 {
		return p.updatedAt
	}
	return p.updatedAt + time.Duration(-p.balance/p.rate*float64(time.Second)) + time.Microsecond
}
