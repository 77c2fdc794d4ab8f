package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hark/hark/internal/testkit/lossy"
)

const (
	linkDelay     = 40 * time.Millisecond
	linkEventSize = 400
	linkEventGap  = time.Second / 2000
	// linkDrain is how long after the last event a carrier may still deliver.
	linkDrain = 2 * time.Second
	// linkConnect is how long a carrier may take to connect.
	linkConnect = 30 * time.Second

	mostWireBytes  = 1.6
	mostShareOfBBR = 0.25
)

// A linkCase is a kind of loss, and what hark aims for under it.
type linkCase struct {
	name      string
	path      lossy.Path
	mostP99   float64 // in ms
	random    bool    // the target for wire bytes applies
	besideBBR bool    // so does the one for a share of BBR's p99
}

var linkCases = []linkCase{
	{name: "no loss", mostP99: 70, random: true},
	{name: "1% loss", path: lossy.Path{Loss: 0.01}, mostP99: 70, random: true},
	{name: "5% loss", path: lossy.Path{Loss: 0.05}, mostP99: 70, random: true, besideBBR: true},
	{name: "10% loss", path: lossy.Path{Loss: 0.10}, mostP99: 70, random: true},
	{name: "5% in bursts of 10 packets", path: lossy.Path{Loss: 0.05, Burst: 10}, mostP99: 220},
	{name: "5% in outages of 20 ms", path: lossy.Path{Loss: 0.05, Outage: 20 * time.Millisecond}, mostP99: 220},
}

// linkRun measures the link between sites beside the kernel's TCP. As root:
//
//	go run -C bench . link
type linkRun struct {
	warmup, duration time.Duration
	seed             uint64
}

// linkResult is how one carrier did.
type linkResult struct {
	// p50 and p99 are in ms, from when each event was due. An event that never
	// came counts with the time that it was waited for.
	p50, p99 float64
	missing  int
	// forward and both are wire bytes a payload byte, without and with the way back.
	forward, both float64
}

func measureLink(arguments []string, out, usage io.Writer) error {
	flags := flag.NewFlagSet("bench link", flag.ContinueOnError)
	flags.SetOutput(usage)
	var r linkRun
	flags.DurationVar(&r.warmup, "warmup", 2*time.Second, "send for this `time` before measuring")
	flags.DurationVar(&r.duration, "duration", 10*time.Second, "measure each case for this `time`")
	flags.Uint64Var(&r.seed, "seed", 1, "the `seed` of the losses")
	if err := flags.Parse(arguments); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil || r.warmup < 0 || r.duration < 100*time.Millisecond {
		return errors.Join(err, errors.New("-warmup is at least 0, and -duration at least 100ms"))
	}

	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "%d events of %d bytes a second, %v each way, loss in both directions; %v after a warm-up of %v.\n",
		time.Second/linkEventGap, linkEventSize, linkDelay, r.duration, r.warmup)
	fmt.Fprintln(w, "Wire bytes are whole IP packets, with UDP and DTLS or TCP headers, for each byte of payload.")
	fmt.Fprintln(w, "The target counts acknowledgements too. TCP is not encrypted.")
	var verdicts []verdict
	for _, c := range linkCases {
		judged, err := r.compare(w, c)
		if err := errors.Join(err, w.Flush()); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		verdicts = append(verdicts, judged...)
	}
	report{Targets: verdicts}.writeTargets(w)
	return w.Flush()
}

func (r linkRun) compare(out io.Writer, c linkCase) ([]verdict, error) {
	carriers := []carrier{
		harkCarrier("hark", true), tcpCarrier("TCP BBR", "bbr"),
		tcpCarrier("TCP cubic", "cubic"), harkCarrier("hark, retransmission only", false),
	}
	// To save time they run in pairs, each on a network of its own. The two
	// that the targets compare run together, and so share the machine's moods.
	results := make([]linkResult, len(carriers))
	for first := 0; first < len(carriers); first += 2 {
		var pair errgroup.Group
		for i := first; i < first+2; i++ {
			pair.Go(func() (err error) {
				if results[i], err = r.measure(carriers[i], c.path); err != nil {
					return fmt.Errorf("%s: %w", carriers[i].name, err)
				}
				return nil
			})
		}
		if err := pair.Wait(); err != nil {
			return nil, err
		}
	}

	fmt.Fprintf(out, "\n%s\n", c.name)
	row(out, "", "p50, ms", "p99, ms", "wire bytes", "with acknowledgements")
	for i, result := range results {
		if result.missing > 0 {
			row(out, carriers[i].name, "-", "-", "-", fmt.Sprintf("falls behind: %d events had not come %v after the last was due", result.missing, linkDrain))
		} else {
			row(out, carriers[i].name, figure(result.p50), figure(result.p99), figure(result.forward), figure(result.both))
		}
	}
	return c.judge(results[0], results[1]), nil
}

func (c linkCase) judge(hark, bbr linkResult) []verdict {
	verdicts := []verdict{atMost(c.name, "p99, ms", hark.p99, c.mostP99)}
	if c.random {
		verdicts = append(verdicts, atMost(c.name, "wire bytes a payload byte", hark.both, mostWireBytes))
	}
	if c.besideBBR {
		verdicts = append(verdicts, atMost(c.name, "p99 as a share of BBR's", hark.p99/bbr.p99, mostShareOfBBR))
	}
	return verdicts
}

func linkEvent(index int) []byte {
	return bytes.Repeat(binary.BigEndian.AppendUint32(nil, uint32(index)), linkEventSize/4)
}

func (r linkRun) measure(c carrier, path lossy.Path) (linkResult, error) {
	path.Delay = linkDelay
	network, err := NewBadNetwork(path, r.seed)
	if err != nil {
		return linkResult{}, err
	}
	defer network.Close()
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	deadline := time.AfterFunc(linkConnect, stop)
	defer deadline.Stop()
	pipe, err := c.open(ctx, network)
	if err != nil {
		return linkResult{}, fmt.Errorf("cannot connect: %w", err)
	}
	deadline.Reset(r.warmup + r.duration + linkDrain)

	start := time.Now()
	due := func(index int) time.Time { return start.Add(time.Duration(index) * linkEventGap) }
	skipped, total := int(r.warmup/linkEventGap), int((r.warmup+r.duration)/linkEventGap)
	var warmForward, warmBack int64
	var sending errgroup.Group
	sending.Go(func() error {
		for index := range total {
			if time.Sleep(time.Until(due(index))); index == skipped {
				warmForward, warmBack = network.near.sent.Load(), network.far.sent.Load()
			}
			if err := pipe.send(linkEvent(index)); err != nil && ctx.Err() == nil {
				return err
			}
		}
		return nil
	})

	var result linkResult
	var latencies []float64
	for index := 0; index < total && err == nil; index++ {
		switch event, receiveErr := pipe.receive(); {
		case receiveErr != nil && ctx.Err() != nil:
			result.missing++
		case receiveErr != nil:
			err = receiveErr
		case !bytes.Equal(event, linkEvent(index)):
			err = fmt.Errorf("event %d came wrong or out of order", index)
		}
		if index >= skipped {
			latencies = append(latencies, time.Since(due(index)).Seconds()*1000)
		}
	}
	stop()
	if err := errors.Join(err, sending.Wait()); err != nil {
		return linkResult{}, err
	}
	slices.Sort(latencies)
	result.p50, result.p99 = latencies[len(latencies)/2], latencies[len(latencies)*99/100]
	payload := float64(len(latencies) * linkEventSize)
	result.forward = float64(network.near.sent.Load()-warmForward) / payload
	result.both = result.forward + float64(network.far.sent.Load()-warmBack)/payload
	return result, nil
}
