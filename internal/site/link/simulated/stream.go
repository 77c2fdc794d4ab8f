package simulated

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hark/hark/internal/site/link"
)

// Overhead is the bytes that IPv4, UDP and DTLS add to a datagram.
const Overhead = 20 + 8 + 29

// maxDrain is how long a stream's last message may take.
const maxDrain = 10 * time.Minute

// Stream is an experiment: equal messages at a steady rate, one way.
type Stream struct {
	Link link.Config
	Path Path // in each direction
	// Stalls are those of each end.
	Stalls Stalls
	Seed   uint64

	Rate, Size int // messages a second, and bytes in each
	// Batch, if above 1, is how many messages are due at once.
	Batch int
	// Messages are sent for Warmup and then for Duration, and only the latter count.
	Warmup, Duration time.Duration
}

// Result is what a Stream measured.
type Result struct {
	// Latencies are in ascending order, from when each message was due.
	Latencies []time.Duration
	// WireRatio is the bytes sent in both directions for each byte of payload.
	WireRatio float64
	// Sender and Receiver include the warm-up.
	Sender, Receiver link.Stats
}

// Percentile returns the latency that so many percent of messages kept within.
func (r Result) Percentile(percent float64) time.Duration {
	return r.Latencies[int(percent/100*float64(len(r.Latencies)-1))]
}

// Run runs the stream until every message has arrived.
func (s Stream) Run() (Result, error) {
	count := func(d time.Duration) int { return int(d.Seconds() * float64(s.Rate)) }
	due := func(index int) time.Duration {
		return time.Duration(index-index%max(s.Batch, 1)) * time.Second / time.Duration(s.Rate)
	}
	skipped, total := count(s.Warmup), count(s.Warmup+s.Duration)
	if s.Size <= 0 || skipped < 0 || total <= skipped {
		return Result{}, errors.New("the stream has nothing to measure")
	}

	var result Result
	pair, received := NewPair(s.Link, s.Path, s.Seed), 0
	pair.A.Stalls, pair.B.Stalls = s.Stalls, s.Stalls
	pair.B.OnMessage = func([]byte) {
		if received >= skipped {
			result.Latencies = append(result.Latencies, pair.Now-due(received))
		}
		received++
	}
	wireBytes := func() uint64 { return pair.A.Stats().BytesSent + pair.B.Stats().BytesSent }
	message, warmupBytes := make([]byte, s.Size), uint64(0)
	for sent := 0; received < total; {
		wake := pair.Now + time.Millisecond
		for ; sent < total && due(sent) <= pair.Now; sent++ {
			if sent == skipped {
				warmupBytes = wireBytes()
			}
			if err := pair.A.Send(message); errors.Is(err, link.ErrFull) {
				break
			} else if err != nil {
				return Result{}, err
			}
		}
		if sent < total && due(sent) > pair.Now {
			wake = due(sent)
		}
		if err := pair.RunUntil(wake); err != nil {
			return Result{}, err
		}
		if pair.Now > s.Warmup+s.Duration+maxDrain {
			return Result{}, fmt.Errorf("only %d of %d messages arrived in %v", received, total, pair.Now)
		}
	}
	slices.Sort(result.Latencies)
	result.WireRatio = float64(wireBytes()-warmupBytes) / float64((total-skipped)*s.Size)
	result.Sender, result.Receiver = pair.A.Stats(), pair.B.Stats()
	return result, nil
}
