package link

import (
	"time"

	"github.com/hark/hark/internal/site/field"
)

// maxFlight is the most packets that a sender remembers.
const maxFlight = 4 * flowWindow

type sentSymbol struct {
	data   []byte
	packet uint64 // the latest packet that carried it
	sentAt time.Duration
}

type sentPacket struct {
	size   int
	sentAt time.Duration
}

// A sender turns messages into packets, and keeps their symbols until the
// peer has them.
type sender struct {
	config Config
	stats  *Stats
	queue  queue

	base    uint64 // the number of symbols[0]; the peer has all before it
	symbols []sentSymbol
	limit   uint64 // the first symbol that the peer has no room for

	nextPacket  uint64
	flight      []sentPacket // the latest packets, after the highest acknowledged
	inFlight    int          // their bytes
	sinceUrgent int          // bytes sent since an acknowledgement was last urged

	latest     ack           // the newest acknowledgement
	wanted     []uint64      // symbols that it shows to be missing, and not yet resent
	probes     int           // sent since the last news
	quietSince time.Duration // when the wait for news began

	trip       tripMeter
	loss       lossMeter
	congestion congestion
	pacer      pacer
	repairs    repairPlan
}

func newSender(config Config, stats *Stats) sender {
	return sender{
		config: config, stats: stats, limit: flowWindow, nextPacket: 1,
		loss: newLossMeter(), congestion: newCongestion(), pacer: pacer{balance: pacerBurstBytes},
		repairs: repairPlan{gap: repairEvery},
	}
}

func (s *sender) end() uint64 { return s.base + uint64(len(s.symbols)) }

func (s *sender) symbol(number uint64) *sentSymbol { return &s.symbols[number-s.base] }

func (s *sender) settled() bool { return s.queue.empty() && len(s.symbols) == 0 }

func (s *sender) hasFresh() bool { return !s.queue.empty() && s.end() < s.limit }

// backlogged reports whether new messages wait about a round trip anyway.
// Repairs would then save no time, and take room from them.
func (s *sender) backlogged() bool { return s.queue.bytes > min(s.congestion.window, MaxQueue/2) }

// dataAt returns when there is next a packet of symbols to send.
func (s *sender) dataAt() time.Duration {
	if s.inFlight >= s.congestion.window {
		return never
	}
	if s.hasFresh() {
		return s.pacer.readyAt()
	}
	return max(s.pacer.readyAt(), min(s.resendAt(), s.repairs.dueAt()))
}

func (s *sender) deadline() time.Duration { return min(s.dataAt(), s.probeAt()) }

func (s *sender) output(now time.Duration, buffer []byte) []byte {
	rate := s.congestion.rate(s.trip.usual())
	if s.config.RateCap > 0 {
		rate = min(rate, float64(s.config.RateCap))
	}
	s.pacer.refill(now, rate, s.trip.stalls.longest(now))
	switch {
	case now < s.dataAt():
		if now < s.probeAt() {
			return nil
		}
		return s.probe(now, buffer)
	case now >= s.resendAt():
		return s.resend(now, buffer)
	case now >= s.repairs.dueAt():
		return s.repair(now, buffer)
	}
	return s.fresh(now, buffer)
}

func (s *sender) start(buffer []byte, k kind, numbers ...uint64) []byte {
	return appendNumbers(appendNumbers(append(buffer, byte(k)), s.nextPacket), numbers...)
}

// finish records a packet as sent.
func (s *sender) finish(now time.Duration, datagram []byte) []byte {
	size := len(datagram) + s.config.Overhead
	if len(s.flight) == maxFlight {
		s.land(1)
	}
	s.nextPacket++
	s.flight = append(s.flight, sentPacket{size, now})
	s.inFlight += size
	s.quietSince = now
	s.congestion.round.peak = max(s.congestion.round.peak, s.inFlight)
	s.pacer.spend(size)
	// On a short path the window would fill long before a delayed acknowledgement.
	if s.sinceUrgent += size; s.sinceUrgent >= s.congestion.window/4 {
		datagram[0] |= urgentFlag
		s.sinceUrgent = 0
	}
	return datagram
}

// land takes the oldest packets out of flight, and returns their bytes.
func (s *sender) land(packets int) (bytes int) {
	for _, p := range s.flight[:packets] {
		bytes += p.size
	}
	s.flight = s.flight[packets:]
	s.inFlight -= bytes
	return bytes
}

func (s *sender) ping(now time.Duration, buffer []byte) []byte {
	datagram := s.start(buffer, kindPing)
	datagram[0] |= urgentFlag
	return s.finish(now, datagram)
}

func (s *sender) fresh(now time.Duration, buffer []byte) []byte {
	datagram, count := s.start(buffer, kindSource, s.end()), 0
	for ; s.hasFresh(); count++ {
		data := s.queue.cut(MaxDatagram - len(datagram))
		if data == nil {
			break
		}
		s.symbols = append(s.symbols, sentSymbol{data, s.nextPacket, now})
		datagram = append(datagram, data...)
	}
	s.stats.Symbols += uint64(count)
	s.protect(now, count)
	return s.finish(now, datagram)
}

func (s *sender) protect(now time.Duration, symbols int) {
	if !s.config.NoCoding && !s.backlogged() {
		s.repairs.protect(now, symbols, &s.loss)
	}
}

// repair combines the latest symbols that the peer may lack.
func (s *sender) repair(now time.Duration, buffer []byte) []byte {
	covered := s.symbols[max(len(s.symbols)-maxSpan, 0):]
	size := 0
	for _, symbol := range covered {
		size = max(size, len(symbol.data))
	}
	count := s.repairs.take(now, min(len(covered), (MaxDatagram-maxHeader)/size))
	datagram := s.start(buffer, kindRepair, s.end()-uint64(len(covered)), uint64(len(covered)), uint64(count))
	var coefficients [maxSpan]byte
	for index := range count {
		drawCoefficients(coefficients[:len(covered)], s.nextPacket, index)
		datagram = append(datagram, make([]byte, size)...)
		for i, symbol := range covered {
			field.AddScaled(datagram[len(datagram)-size:], symbol.data, coefficients[i])
		}
	}
	s.stats.Repairs += uint64(count)
	return s.finish(now, datagram)
}
