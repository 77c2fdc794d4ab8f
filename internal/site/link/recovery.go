package link

import (
	"cmp"
	"slices"
	"time"
)

const (
	// quickProbes follow each other closely. They are tiny, and the first that
	// gets through ends a stall.
	quickProbes = 128
	// fewSymbols is the most that the repairs on their way are expected to mend.
	fewSymbols = 8
)

// acknowledge takes in what the peer reports.
func (s *sender) acknowledge(now time.Duration, a ack) error {
	if a.highest >= s.nextPacket || a.horizon > s.end() || a.limit > a.next+flowWindow {
		return ErrMalformed
	}
	s.limit = max(s.limit, a.limit)
	if a.received <= s.latest.received || a.highest < s.latest.highest || a.next < s.base {
		return nil // overtaken on its way, or repeated
	}
	s.measure(now, a)
	s.latest = a
	s.probes, s.quietSince = 0, now
	s.symbols, s.base = dropFirst(s.symbols, int(a.next-s.base)), a.next
	if len(s.symbols) == 0 {
		s.repairs.rest()
	}
	s.listWanted(a)
	return nil
}

func (s *sender) measure(now time.Duration, a ack) {
	news := tally{sent: float64(a.highest - s.latest.highest), gaps: max(float64(a.gaps)-float64(s.latest.gaps), 0)}
	news.lost = news.sent - float64(a.received-s.latest.received)
	s.loss.add(now, news)

	bytes := 0
	if landed := len(s.flight) - int(s.nextPacket-1-a.highest); landed > 0 {
		s.trip.add(now, now-s.flight[landed-1].sentAt-a.delay)
		bytes = s.land(landed)
	}
	s.congestion.acknowledged(bytes, news, &s.trip)
	if a.highest >= s.congestion.round.end {
		s.congestion.endRound(s.nextPacket, s.inFlight)
	}
}

// listWanted notes the symbols that the peer lacks although it has seen a
// later packet, those sent longest ago first.
func (s *sender) listWanted(a ack) {
	s.wanted = s.wanted[:0]
	for _, missing := range append(a.missing, span{a.horizon, s.end()}) {
		for number := missing.first; number < missing.end; number++ {
			if s.symbol(number).packet <= a.highest {
				s.wanted = append(s.wanted, number)
			}
		}
	}
	slices.SortStableFunc(s.wanted, func(a, b uint64) int { return cmp.Compare(s.symbol(a).packet, s.symbol(b).packet) })
}

// resendAt returns when the first wanted symbol has had its chance to come
// late, or to be decoded from the repairs that followed it.
func (s *sender) resendAt() time.Duration {
	if len(s.wanted) == 0 {
		return never
	}
	roundTrip := max(s.trip.usual(), s.trip.latest)
	patience := roundTrip / 8
	if s.repairs.width > 0 && len(s.wanted) <= fewSymbols {
		patience = max(patience, min(roundTrip/2, repairEvery+ackDelay))
	}
	return s.symbol(s.wanted[0]).sentAt + roundTrip + patience
}

// resend sends a run of wanted symbols again.
func (s *sender) resend(now time.Duration, buffer []byte) []byte {
	first := s.wanted[0]
	datagram, count := s.start(buffer, kindSource, first), 0
	for ; now >= s.resendAt() && s.wanted[0] == first+uint64(count); count++ {
		symbol := s.symbol(s.wanted[0])
		if len(datagram)+len(symbol.data) > MaxDatagram {
			break
		}
		datagram = append(datagram, symbol.data...)
		symbol.packet, symbol.sentAt = s.nextPacket, now
		s.wanted = s.wanted[1:]
	}
	s.stats.Retransmissions += uint64(count)
	s.protect(now, count)
	return s.finish(now, datagram)
}

// probeAt returns when to conclude that the last packets, or the answers to
// them, were lost.
func (s *sender) probeAt() time.Duration {
	wait := s.trip.usual() + max(4*s.trip.variation, time.Millisecond) + ackDelay
	switch {
	case s.settled(), s.dataAt() != never: // what is about to leave will draw an answer
		return never
	case s.probes >= quickProbes, s.base == s.limit:
		wait = max(wait, pingEvery)
	case s.probes > 0:
		wait = max(wait/4, ackDelay)
	}
	return s.quietSince + wait
}

// probe draws an acknowledgement. With one symbol outstanding, as on a quiet
// link, the first probe might as well carry that.
func (s *sender) probe(now time.Duration, buffer []byte) []byte {
	s.probes++
	if s.probes > 1 || len(s.symbols) != 1 || now < s.pacer.readyAt() {
		return s.ping(now, buffer)
	}
	symbol := &s.symbols[0]
	symbol.packet, symbol.sentAt, s.wanted = s.nextPacket, now, nil
	s.stats.Retransmissions++
	datagram := append(s.start(buffer, kindSource, s.base), symbol.data...)
	datagram[0] |= urgentFlag
	return s.finish(now, datagram)
}
