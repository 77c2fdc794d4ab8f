// Package link carries messages reliably and in order over datagrams that are
// lost, reordered or repeated. It mends most losses without a round trip, by
// systematic sliding-window random linear coding, and the rest by
// retransmission on request. docs/link.md describes the protocol.
//
// A Link has no clock, socket, goroutine or randomness. Its owner calls Output
// until it gives nil after each Send, Receive or Input, and again at Deadline.
// Times are durations since the link was made, and never go back.
package link

import (
	"errors"
	"fmt"
	"math"
	"time"
)

const (
	// Version changes whenever the packet format does.
	Version = 1
	// MaxMessage is the size of the largest message.
	MaxMessage = 16 << 20
	// MaxDatagram is the size of the largest datagram. With DTLS, UDP and IPv6
	// headers it stays within the 1,280 bytes that every IPv6 path carries.
	MaxDatagram = 1200
	// MaxQueue is the number of waiting bytes from which Send refuses more.
	MaxQueue = 2 << 20

	// A link that has heard nothing for pingAfter asks for a sign of life,
	// and then again each pingEvery.
	pingAfter = time.Second
	pingEvery = 250 * time.Millisecond

	never = time.Duration(math.MaxInt64)
)

var (
	// ErrFull means that the message was not taken, and may fit later.
	ErrFull = errors.New("the link's queue is full")
	// ErrTooLarge means that the message is longer than MaxMessage.
	ErrTooLarge = fmt.Errorf("a message may have at most %d bytes", MaxMessage)
	// ErrMalformed means that the peer sent what no link would.
	ErrMalformed = errors.New("malformed packet")
)

// Config sets how one end sends. The two ends need not agree.
type Config struct {
	// NoCoding leaves all losses to retransmission.
	NoCoding bool
	// RateCap is the most bytes a second to send, or 0 for no cap.
	RateCap int
	// Overhead is the bytes that lower layers add to a datagram. They count
	// towards the cap, the congestion window and the statistics.
	Overhead int
}

// Stats describes one end of a link. Bytes include Config.Overhead.
type Stats struct {
	RoundTrip time.Duration // smoothed; 0 until measured
	Loss      float64       // the recent share of our packets that were lost
	Burst     float64       // the mean length of a run of lost packets
	Window    int           // the congestion window, in bytes
	Queued    int           // bytes of messages that wait to be sent

	MessagesSent, MessagesReceived uint64
	PacketsSent, PacketsReceived   uint64
	BytesSent, BytesReceived       uint64
	PayloadBytes                   uint64 // bytes of the messages taken by Send
	AckBytes                       uint64 // the part of BytesSent that acknowledged

	Symbols         uint64 // source symbols sent for the first time
	Repairs         uint64 // repair symbols sent
	Retransmissions uint64 // source symbols sent again
	Recovered       uint64 // symbols that we decoded from the peer's repairs
}

// Link is one end of a link. It is not safe for concurrent use.
type Link struct {
	overhead int
	sender   sender
	receiver receiver
	heardAt  time.Duration
	pingAt   time.Duration
	// dueAt is the Deadline as it was when Output last gave nil.
	dueAt time.Duration
	stats Stats
}

// New returns one end of a link, at time 0.
func New(config Config) *Link {
	l := &Link{overhead: config.Overhead, receiver: newReceiver(), pingAt: pingAfter, dueAt: never}
	l.sender = newSender(config, &l.stats)
	return l
}

// Send queues a copy of message, or fails with ErrFull or ErrTooLarge.
func (l *Link) Send(message []byte) error {
	if err := l.sender.queue.push(message); err != nil {
		return err
	}
	l.stats.MessagesSent++
	l.stats.PayloadBytes += uint64(len(message))
	return nil
}

// Receive returns the next message, if all of it has arrived. A link whose
// owner does not call Receive soon makes the peer wait.
func (l *Link) Receive() (message []byte, ok bool) {
	if message, ok = l.receiver.message(); ok {
		l.stats.MessagesReceived++
	}
	return message, ok
}

// Input takes a datagram from the peer, and does not keep it. A malformed one
// gives ErrMalformed and changes nothing.
func (l *Link) Input(now time.Duration, datagram []byte) error {
	p, err := parse(datagram)
	if err != nil {
		return err
	}
	l.noteLateness(now)
	if p.kind == kindAck {
		err = l.sender.acknowledge(now, p.ack)
	} else {
		err = l.receiver.take(now, p)
	}
	if err != nil {
		return err
	}
	l.heardAt, l.pingAt = now, now+pingAfter
	l.stats.PacketsReceived++
	l.stats.BytesReceived += uint64(len(datagram) + l.overhead)
	return nil
}

// Output returns the next datagram to send now, or nil. It writes over
// buffer, which may be nil.
func (l *Link) Output(now time.Duration, buffer []byte) []byte {
	l.noteLateness(now)
	var datagram []byte
	if now >= l.receiver.ackAt {
		datagram = l.receiver.report(now).append(buffer[:0])
		l.sender.pacer.owe(len(datagram) + l.overhead)
		l.stats.AckBytes += uint64(len(datagram) + l.overhead)
	} else if datagram = l.sender.output(now, buffer[:0]); datagram == nil {
		if now < l.pingAt {
			l.dueAt = l.Deadline()
			return nil
		}
		datagram, l.pingAt = l.sender.ping(now, buffer[:0]), now+pingEvery
	}
	l.stats.PacketsSent++
	l.stats.BytesSent += uint64(len(datagram) + l.overhead)
	return datagram
}

func (l *Link) noteLateness(now time.Duration) {
	if now > l.dueAt {
		l.sender.trip.stalls.add(now, now-l.dueAt-pacerBurstTime)
		l.dueAt = never
	}
}

// Deadline returns when to call Output next, once it has given nil.
func (l *Link) Deadline() time.Duration {
	return min(l.receiver.ackAt, l.sender.deadline(), l.pingAt)
}

// HeardAt returns when the last packet came. A live peer answers about once a
// second even when there is nothing to say.
func (l *Link) HeardAt() time.Duration { return l.heardAt }

// Settled reports whether the peer has acknowledged every message.
func (l *Link) Settled() bool { return l.sender.settled() }

// Err returns ErrMalformed once well-formed packets have added up to something
// that is no message. The link then delivers nothing more.
func (l *Link) Err() error { return l.receiver.err }

// Stats returns the link's figures.
func (l *Link) Stats() Stats {
	stats := l.stats
	stats.RoundTrip = l.sender.trip.smoothed
	stats.Loss, stats.Burst = l.sender.loss.rate(), l.sender.loss.burst()
	stats.Window = l.sender.congestion.window
	stats.Queued = l.sender.queue.bytes
	stats.Recovered = l.receiver.decoder.recovered
	return stats
}
