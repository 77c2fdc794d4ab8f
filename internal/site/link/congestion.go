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
	// maxQueueing, or when it stays heavyLoss above the noise for a whole spell.
	maxQueueing = 10 * time.Millisecond
	heavyLoss   = 0.15
	// A spell is at least so many rounds and packets.
	spellRounds, spellPackets = 4, 32
	// maxNoise is the most loss that is put down to the path itself.
	maxNoise = 0.6
	// A cut leaves so much of the window.
	cutShare = 0.7
	// Above slightQueueing the path is full, and the window grows only slowly.
	slightQueueing = 2 * time.Millisecond
)

// congestion limits the bytes in flight, repairs included. It decides once a
// round, which ends when a packet sent after its start is acknowledged.
type congestion struct {
	window   int
	starting bool    // the window doubles each round, until the path first pushes back
	settling bool    // this round's packets were sent before the last cut
	heavy    spell   // the rounds in a row with heavy loss
	calm     int     // rounds in a row with no sign of a full path
	noise    float64 // the loss that sending less has been found not to mend
	trial    *trial
	round    round
}

// A spell is some rounds in a row.
type spell struct {
	rounds  int
	packets tally
}

func (s *spell) add(r *round) {
	s.rounds++
	s.packets.add(r.packets, 1)
}

func (s *spell) isWhole() bool { return s.rounds >= spellRounds && s.packets.sent >= spellPackets }

// A trial holds the window for a spell after a cut for heavy loss, to see whether that has helped.
type trial struct {
	// These are from before the cut.
	loss     float64
	window   int
	starting bool

	after spell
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
	} else if c.starting && c.heavy.rounds == 0 && !c.isHeavy(r) {
		c.grow(bytes)
	}
}

func (c *congestion) isHeavy(r *round) bool { return r.packets.rate() > c.noise+heavyLoss*(1-c.noise) }

// grow gives no room that the sender has shown no use for, but for the headroom.
func (c *congestion) grow(bytes int) {
	c.window = max(c.window, min(c.window+bytes, max(headroom*c.round.peak, initialWindow), maxWindow))
}

func (c *congestion) endRound(nextPacket uint64, inFlight int) {
	r := &c.round
	if c.heavy.add(r); !c.isHeavy(r) {
		c.heavy = spell{}
	}
	// To cut a window far above what the path delivered would change nothing.
	useful := min(c.window, max(int(2*r.delivered), initialWindow))
	calm := 0
	switch {
	case c.settling:
		c.settling, c.heavy = false, spell{}
	case r.congested && r.packets.lost > 0:
		c.trial = nil
		c.cut(useful)
	case c.trial != nil:
		if c.trial.after.add(r); c.trial.after.isWhole() {
			c.endTrial()
		}
	case c.heavy.isWhole():
		c.trial = &trial{loss: c.heavy.packets.rate(), window: c.window, starting: c.starting}
		c.cut(min(useful, r.peak))
	case r.queued, r.queueing > slightQueueing, c.heavy.rounds > 0:
		c.grow(MaxDatagram)
	default:
		// The longer the path has room, the faster: up to a quarter each round.
		calm = min(c.calm+1, 16)
		c.grow(max(MaxDatagram, c.window*calm/64))
	}
	c.calm = calm
	c.round = round{end: nextPacket, peak: inFlight, queueing: never}
}

func (c *congestion) cut(from int) {
	c.window = max(int(float64(from)*cutShare), minWindow)
	c.starting, c.settling = false, true
}

// endTrial undoes a cut that mended less than half of what it would have, had a full path caused the loss.
func (c *congestion) endTrial() {
	t := c.trial
	c.trial = nil
	loss, hoped := t.after.packets.rate(), max(1-(1-t.loss)/cutShare, 0)
	if loss < (t.loss+hoped)/2 {
		c.noise = min(c.noise, loss)
		return
	}
	c.noise, c.heavy = min(loss, t.loss, maxNoise), spell{}
	if t.loss <= maxNoise {
		c.window, c.starting = t.window, t.starting
	}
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
