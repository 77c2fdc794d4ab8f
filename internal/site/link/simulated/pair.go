package simulated

import (
	"fmt"
	"time"

	"github.com/hark/hark/internal/site/link"
)

// End is a link, and the way that its datagrams take.
type End struct {
	*link.Link
	Out Transit
	// OnMessage gets each message that this end receives. While it is nil,
	// nobody reads.
	OnMessage func(message []byte)
}

// Pair is the two ends of a link, and the simulated clock.
type Pair struct {
	A, B End
	Now  time.Duration

	overhead int
	buffer   [link.MaxDatagram]byte
}

// NewPair joins two links by path in each direction.
func NewPair(config link.Config, path Path, seed uint64) *Pair {
	return &Pair{
		A:        End{Link: link.New(config), Out: Transit{Wire: NewWire(path, 2*seed)}},
		B:        End{Link: link.New(config), Out: Transit{Wire: NewWire(path, 2*seed+1)}},
		overhead: config.Overhead,
	}
}

// RunUntil lets time pass. It fails if a link misbehaves.
func (p *Pair) RunUntil(end time.Duration) error {
	for {
		if err := p.serve(&p.A, &p.B.Out); err != nil {
			return err
		}
		if err := p.serve(&p.B, &p.A.Out); err != nil {
			return err
		}
		next := min(p.A.Deadline(), p.B.Deadline(), p.A.Out.Next(), p.B.Out.Next())
		if next > end {
			p.Now = max(p.Now, end)
			return nil
		}
		p.Now = next
	}
}

func (p *Pair) serve(end *End, in *Transit) error {
	for datagram, ok := in.Take(p.Now); ok; datagram, ok = in.Take(p.Now) {
		if err := end.Input(p.Now, datagram); err != nil {
			return fmt.Errorf("at %v: %w", p.Now, err)
		}
	}
	for end.OnMessage != nil {
		message, ok := end.Receive()
		if !ok {
			break
		}
		end.OnMessage(message)
	}
	for datagram := end.Output(p.Now, p.buffer[:]); datagram != nil; datagram = end.Output(p.Now, p.buffer[:]) {
		end.Out.Put(p.Now, datagram, p.overhead)
	}
	if end.Deadline() <= p.Now {
		return fmt.Errorf("at %v: a link has nothing to send, yet its deadline is %v", p.Now, end.Deadline())
	}
	return end.Err()
}
