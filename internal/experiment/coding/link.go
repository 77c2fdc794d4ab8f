package coding

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hark/hark/internal/site/link"
	"github.com/hark/hark/internal/site/link/simulated"
)

const (
	linkDelay  = 40 * time.Millisecond
	linkRate   = 2000 // events a second
	linkWarmUp = 3    // seconds
	// linkPatience is how long a link that has fallen behind gets to catch up.
	linkPatience           = time.Hour
	burstLoss, burstLength = 5, 8
)

// A LinkTrial is a steady stream of events over one link.
type LinkTrial struct {
	Loss float64 `json:"loss"`
	// Burst is the mean length of a run of lost datagrams, or 0 if each is lost by itself.
	Burst   float64 `json:"burst"`
	IsCoded bool    `json:"coded"`
	// These are of the time from sending an event to reading it.
	Mean      float64 `json:"mean_ms"`
	Deviation float64 `json:"deviation_ms"`
	P99       float64 `json:"p99_ms"`
	// WireRatio is the bytes sent both ways, with all headers, for each byte of the events.
	WireRatio float64 `json:"wire_ratio"`
	// Resent is the retransmissions, in percent of the first transmissions.
	Resent float64 `json:"resent"`
}

func (b *bench) links(result *Result) error {
	for _, isCoded := range []bool{false, true} {
		var trials []LinkTrial
		for _, loss := range b.Losses {
			trials = append(trials, LinkTrial{Loss: loss, IsCoded: isCoded})
		}
		for _, trial := range append(trials, LinkTrial{Loss: burstLoss, Burst: burstLength, IsCoded: isCoded}) {
			if err := b.stream(&trial); err != nil {
				return fmt.Errorf("at %v%% loss: %w", trial.Loss, err)
			}
			result.Links = append(result.Links, trial)
		}
	}
	return nil
}

func (b *bench) stream(trial *LinkTrial) error {
	const distinct = 251 // so that an event out of place shows
	var (
		events = b.newSources(distinct)
		path   = simulated.Path{Delay: linkDelay, Loss: trial.Loss / 100, Burst: trial.Burst}
		pair   = simulated.NewPair(link.Config{NoCoding: !trial.IsCoded, Overhead: simulated.Overhead}, path, b.Seed)
		total  = (linkWarmUp + b.Seconds) * linkRate

		latencies []float64
		wrong     error
	)
	due := func(index int) time.Duration { return time.Duration(index) * time.Second / linkRate }
	pair.B.OnMessage = func(event []byte) {
		if wrong == nil {
			wrong = events.check(len(latencies)%distinct, event)
		}
		latencies = append(latencies, (pair.Now-due(len(latencies))).Seconds()*1000)
	}
	for sent := 0; len(latencies) < total; {
		for ; sent < total && due(sent) <= pair.Now; sent++ {
			if err := pair.A.Send(events[sent%distinct].Payload); errors.Is(err, link.ErrFull) {
				break
			} else if err != nil {
				return err
			}
		}
		if err := errors.Join(pair.RunUntil(pair.Now+due(1)), wrong); err != nil {
			return err
		}
		if pair.Now > due(total)+linkPatience {
			return fmt.Errorf("only %d of %d events arrived", len(latencies), total)
		}
	}
	latencies = latencies[linkWarmUp*linkRate:]
	slices.Sort(latencies)
	var squares float64
	for _, latency := range latencies {
		trial.Mean += latency / float64(len(latencies))
	}
	for _, latency := range latencies {
		squares += (latency - trial.Mean) * (latency - trial.Mean)
	}
	trial.Deviation, trial.P99 = math.Sqrt(squares/float64(len(latencies))), latencies[len(latencies)*99/100]
	sender := pair.A.Stats()
	trial.WireRatio = float64(sender.BytesSent+pair.B.Stats().BytesSent) / float64(sender.PayloadBytes)
	trial.Resent = 100 * float64(sender.Retransmissions) / float64(sender.Symbols)
	return nil
}
