package simulated

import (
	"fmt"
	"math/rand/v2"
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
	Stalls    Stalls

	schedule schedule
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
	end := func(seed uint64) End {
		return End{Link: link.New(config), Out: Transit{Wire: NewWire(path, seed)}, schedule: schedule{random: rand.New(rand.NewPCG(seed, 2))}}
	}
	return &Pair{A: end(2 * seed), B: end(2*seed + 1), overhead: config.Overhead}
}

// RunUntil lets time pass. It fails if a link misbehaves.
func (p *Pair) RunUntil(end time.Duration) error {
	ways := [...][2]*End{{&p.A, &p.B}, {&p.B, &p.A}}
	for {
		for _, ends := range ways {
			if near := ends[0]; near.schedule.runsAt(p.Now, near.Stalls) == p.Now {
				if err := p.serve(near, &ends[1].Out); err != nil {
					return err
				}
			}
		}
		next := Never
		for _, ends := range ways {
			near := ends[0]
			next = min(next, max(min(near.Deadline(), ends[1].Out.Next()), near.schedule.runsAt(p.Now, near.Stalls)))
		}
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
