package link

import "time"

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

// refill also saves up through a stall, or a process that runs a tenth of the time would send at a tenth of the rate.
func (p *pacer) refill(now time.Duration, rate float64, stall time.Duration) {
	most := max(pacerBurstBytes, rate*(pacerBurstTime+stall).Seconds())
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
