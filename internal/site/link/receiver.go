package link

import "time"

const (
	// ackDelay is the longest that a packet waits for its acknowledgement.
	ackDelay = 10 * time.Millisecond
	// recentPackets is how far back a late packet is told from a repeated one.
	recentPackets = 512
)

// A receiver turns the peer's packets into messages and acknowledgements.
type receiver struct {
	decoder   decoder
	assembler assembler
	read      uint64 // symbols given to the assembler
	err       error

	highest, received, gaps uint64
	highestAt               time.Duration
	recent                  [recentPackets]uint64 // packet numbers, each at its remainder

	ackAt      time.Duration
	advertised uint64 // the limit that the peer was last told
}

func newReceiver() receiver {
	return receiver{ackAt: never, advertised: flowWindow}
}

func (r *receiver) limit() uint64 { return r.read + flowWindow }

func (r *receiver) take(now time.Duration, p packet) error {
	if p.covers.end > r.limit() {
		return ErrMalformed
	}
	slot := &r.recent[p.number%recentPackets]
	if *slot >= p.number {
		return nil
	}
	*slot = p.number
	r.received++
	if p.number > r.highest {
		if p.number > r.highest+1 {
			r.gaps++
		}
		r.highest, r.highestAt = p.number, now
	}
	if r.ackAt = min(r.ackAt, now+ackDelay); p.urgent {
		r.ackAt = now
	}
	if r.decoder.take(p); r.decoder.broken {
		r.err = ErrMalformed
	}
	return nil
}

func (r *receiver) message() (message []byte, ok bool) {
	for r.err == nil {
		if message, ok, r.err = r.assembler.next(); ok || r.read == r.decoder.next {
			break
		}
		r.assembler.unread = r.decoder.symbol(r.read)[lengthSize:]
		r.read++
		r.decoder.forget(r.read)
		if r.limit() >= r.advertised+flowWindow/4 {
			r.ackAt = 0
		}
	}
	return message, ok
}

func (r *receiver) report(now time.Duration) ack {
	r.ackAt, r.advertised = never, r.limit()
	return ack{
		highest: r.highest, delay: now - r.highestAt, received: r.received, gaps: r.gaps,
		next: r.decoder.next, horizon: r.decoder.horizon(), limit: r.limit(), missing: r.decoder.missing(),
	}
}
