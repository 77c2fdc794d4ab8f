package link

import (
	"encoding/binary"
	"time"
)

type kind byte

const (
	kindSource kind = 1 + iota
	kindRepair
	kindPing
	kindAck

	// urgentFlag, beside the kind, asks for an acknowledgement at once.
	urgentFlag = 0x80
)

const (
	maxHeader = 24
	// A symbol starts with the length of its rest, so that the length is
	// decoded along with it.
	lengthSize = 2
	// maxSymbol is half a datagram because a repair is as long as the longest
	// symbol that it covers: one full symbol should not make it dear.
	maxSymbol = (MaxDatagram - maxHeader) / 2
	// maxSpan is the most symbols that one repair covers.
	maxSpan = 512
	// maxRepairs is the most repairs in one packet.
	maxRepairs = 4
	// flowWindow is the most symbols that a receiver holds unread.
	flowWindow = 8192
	// maxMissing is the most ranges that one acknowledgement asks for.
	maxMissing = 256
	// maxNumber keeps sums of a packet's numbers from overflowing.
	maxNumber = 1 << 62
	// maxReportedDelay is the longest that an acknowledgement admits to have waited.
	maxReportedDelay = time.Minute
)

// A span is the symbols numbered from first up to, but without, end.
type span struct{ first, end uint64 }

type packet struct {
	kind    kind
	urgent  bool
	number  uint64   // from 1; acknowledgements have none
	covers  span     // the symbols carried or combined
	symbols [][]byte // source symbols, or repairs of equal length
	ack     ack
}

// An ack is all that a receiver has to tell, so a later one makes up for any
// that were lost.
type ack struct {
	highest  uint64        // the highest packet number seen
	delay    time.Duration // since that packet came
	received uint64        // distinct packets seen
	gaps     uint64        // how often a packet's number jumped ahead
	next     uint64        // the first symbol not held
	horizon  uint64        // the first symbol not heard of
	limit    uint64        // the first symbol that there is no room for
	missing  []span        // between next and horizon, in order
}

func appendNumbers(datagram []byte, numbers ...uint64) []byte {
	for _, number := range numbers {
		datagram = binary.AppendUvarint(datagram, number)
	}
	return datagram
}

func (a ack) append(datagram []byte) []byte {
	datagram = appendNumbers(append(datagram, byte(kindAck)),
		a.highest, uint64(min(a.delay, maxReportedDelay).Microseconds()), a.highest-a.received, a.gaps,
		a.next, a.horizon-a.next, a.limit-a.horizon)
	previous := a.next
	for _, missing := range a.missing {
		datagram = appendNumbers(datagram, missing.first-previous, missing.end-missing.first)
		previous = missing.end
	}
	return datagram
}

// A reader takes a datagram apart, and remembers whether anything was amiss.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) require(condition bool) {
	if !condition {
		r.rest, r.failed = nil, true
	}
}

func (r *reader) number(least, most uint64) uint64 {
	number, size := binary.Uvarint(r.rest)
	if r.require(size > 0 && least <= number && number <= most); r.failed {
		return least
	}
	r.rest = r.rest[size:]
	return number
}

func (r *reader) symbol(size int) []byte {
	if r.require(lengthSize < size && size <= min(maxSymbol, len(r.rest))); r.failed {
		return nil
	}
	symbol := r.rest[:size]
	r.rest = r.rest[size:]
	return symbol
}

// symbolSize returns the size that the symbol at the start of data claims.
func symbolSize(data []byte) int {
	if len(data) < lengthSize {
		return 0
	}
	return lengthSize + int(binary.BigEndian.Uint16(data))
}

// parse returns a packet whose symbols point into datagram.
func parse(datagram []byte) (packet, error) {
	if len(datagram) == 0 || len(datagram) > MaxDatagram {
		return packet{}, ErrMalformed
	}
	p := packet{kind: kind(datagram[0] &^ urgentFlag), urgent: datagram[0]&urgentFlag != 0}
	r := reader{rest: datagram[1:]}
	if p.kind != kindAck {
		p.number = r.number(1, maxNumber)
	}
	switch p.kind {
	case kindSource:
		p.covers.first = r.number(0, maxNumber)
		for r.require(len(r.rest) > 0); len(r.rest) > 0; {
			p.symbols = append(p.symbols, r.symbol(symbolSize(r.rest)))
		}
		p.covers.end = p.covers.first + uint64(len(p.symbols))
	case kindRepair:
		p.covers.first = r.number(0, maxNumber)
		p.covers.end = p.covers.first + r.number(1, maxSpan)
		count := int(r.number(1, maxRepairs))
		size := len(r.rest) / count
		for range count {
			p.symbols = append(p.symbols, r.symbol(size))
		}
	case kindAck:
		p.ack = r.ack()
	case kindPing:
	default:
		return packet{}, ErrMalformed
	}
	if r.failed || len(r.rest) > 0 {
		return packet{}, ErrMalformed
	}
	return p, nil
}

func (r *reader) ack() (a ack) {
	a.highest = r.number(0, maxNumber)
	a.delay = time.Duration(r.number(0, uint64(maxReportedDelay.Microseconds()))) * time.Microsecond
	a.received = a.highest - r.number(0, a.highest)
	a.gaps = r.number(0, a.highest)
	a.next = r.number(0, maxNumber)
	a.horizon = a.next + r.number(0, flowWindow)
	a.limit = a.horizon + r.number(0, flowWindow)
	for previous := a.next; len(r.rest) > 0; {
		first := previous + r.number(0, flowWindow)
		previous = first + r.number(1, flowWindow)
		a.missing = append(a.missing, span{first, previous})
		r.require(previous <= a.horizon && len(a.missing) <= maxMissing)
	}
	return a
}
