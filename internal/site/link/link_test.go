package link_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/hark/hark/internal/site/link"
	"github.com/hark/hark/internal/site/link/simulated"
)

// All times in these tests are simulated.
const ms = time.Millisecond

var (
	coded = link.Config{Overhead: simulated.Overhead}
	plain = link.Config{Overhead: simulated.Overhead, NoCoding: true}
)

func runFor(t *testing.T, pair *simulated.Pair, d time.Duration) {
	t.Helper()
	if err := pair.RunUntil(pair.Now + d); err != nil {
		t.Fatal(err)
	}
}

func stream(t *testing.T, config link.Config, path simulated.Path, rate int, d time.Duration) simulated.Result {
	t.Helper()
	path.Delay = 40 * ms
	result, err := simulated.Stream{Link: config, Path: path, Seed: 1, Rate: rate, Size: 400, Warmup: time.Second, Duration: d}.Run()
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// flood keeps A's queue full for d, and returns the bytes a second that B got.
func flood(t *testing.T, pair *simulated.Pair, d time.Duration) float64 {
	t.Helper()
	received, message := 0, make([]byte, 5000)
	pair.B.OnMessage = func(message []byte) { received += len(message) }
	for end := pair.Now + d; pair.Now < end; runFor(t, pair, 10*ms) {
		for pair.A.Send(message) == nil {
		}
	}
	return float64(received) / d.Seconds()
}

// A talker sends random messages from one end, and checks them at the other.
type talker struct {
	from     *simulated.End
	expected [][]byte
}

func newTalker(t *testing.T, from, to *simulated.End) *talker {
	talker := &talker{from: from}
	to.OnMessage = func(message []byte) {
		if len(talker.expected) == 0 || !bytes.Equal(message, talker.expected[0]) {
			t.Fatalf("got a message of %d bytes that was not next", len(message))
		}
		talker.expected = talker.expected[1:]
	}
	return talker
}

func (k *talker) say(source *rand.ChaCha8, size int) {
	message := make([]byte, size)
	_, _ = source.Read(message)
	if k.from.Send(message) == nil {
		k.expected = append(k.expected, bytes.Clone(message))
	}
	clear(message)
}

func randomPath(random *rand.Rand) simulated.Path {
	pick := func(values ...float64) float64 { return values[random.IntN(len(values))] }
	return simulated.Path{
		Delay: time.Duration(pick(0, 1, 40, 300)) * ms,
		Loss:  pick(0, 0.01, 0.1, 0.3, 0.5), Burst: pick(0, 0, 3, 20), Outage: time.Duration(pick(0, 0, 0, 200)) * ms,
		Reorder: pick(0, 0.1, 1), Jitter: time.Duration(pick(1, 30, 500)) * ms, Duplicate: pick(0, 0.3),
		Rate: int(pick(0, 0, 50e3, 5e6)), Queue: time.Duration(pick(5, 200)) * ms,
	}
}

func TestMessagesArriveOnceAndInOrderOnAnyPath(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			source := rand.NewChaCha8([32]byte{byte(seed)})
			random := rand.New(source)
			config := link.Config{NoCoding: seed%5 == 0, RateCap: random.IntN(2) * 100_000, Overhead: simulated.Overhead}
			pair := simulated.NewPair(config, randomPath(random), seed)
			talkers := []*talker{newTalker(t, &pair.A, &pair.B), newTalker(t, &pair.B, &pair.A)}
			for step := range 300 {
				if step == 150 {
					pair.A.Out.Path = randomPath(random)
				}
				talkers[random.IntN(2)].say(source, random.IntN(1<<random.IntN(15)))
				runFor(t, pair, time.Duration(random.IntN(1<<random.IntN(16)))*time.Microsecond)
			}
			for !pair.A.Settled() || !pair.B.Settled() {
				if runFor(t, pair, time.Second); pair.Now > time.Hour {
					t.Fatalf("stuck on %+v", pair.A.Out.Path)
				}
			}
			if left := len(talkers[0].expected) + len(talkers[1].expected); left > 0 {
				t.Fatalf("%d messages were acknowledged and not delivered", left)
			}
		})
	}
}

func TestEverySizeAroundASymbol(t *testing.T) {
	pair := simulated.NewPair(coded, simulated.Path{Delay: 5 * ms, Loss: 0.1}, 1)
	talker, source := newTalker(t, &pair.A, &pair.B), rand.NewChaCha8([32]byte{})
	for size := range 1300 {
		talker.say(source, size)
		runFor(t, pair, ms)
	}
	if runFor(t, pair, time.Second); pair.B.Stats().MessagesReceived != 1300 || pair.B.Stats().Recovered == 0 {
		t.Errorf("%+v", pair.B.Stats())
	}
}

func TestCodingMendsRandomLossWithoutARoundTrip(t *testing.T) {
	previous := 0.0
	for _, loss := range []float64{0, 0.01, 0.05, 0.1} {
		result := stream(t, coded, simulated.Path{Loss: loss}, 2000, 2*time.Second)
		if p99 := result.Percentile(99); p99 > 55*ms || result.WireRatio > 1.6 || result.WireRatio <= previous {
			t.Errorf("at loss %v: p99 %v with %.2f wire bytes, after %.2f", loss, p99, result.WireRatio, previous)
		}
		if measured := result.Sender.Loss; measured < 0.7*loss || measured > 1.3*loss+0.001 {
			t.Errorf("measured a loss of %v as %v", loss, measured)
		}
		previous = result.WireRatio
	}
	result := stream(t, plain, simulated.Path{Loss: 0.05}, 2000, 2*time.Second)
	if result.Percentile(99) < 120*ms || result.Sender.Repairs > 0 || result.Sender.Retransmissions == 0 {
		t.Errorf("without coding: p99 %v, %+v", result.Percentile(99), result.Sender)
	}
}

func TestBurstsEarnMoreRepairs(t *testing.T) {
	even := stream(t, coded, simulated.Path{Loss: 0.05}, 2000, 4*time.Second)
	bursts := stream(t, coded, simulated.Path{Loss: 0.05, Burst: 10}, 2000, 4*time.Second)
	if bursts.Percentile(99) > 220*ms || bursts.Sender.Burst < 5 || bursts.Sender.Repairs < even.Sender.Repairs*5/4 {
		t.Errorf("p99 %v, %+v, beside %d repairs", bursts.Percentile(99), bursts.Sender, even.Sender.Repairs)
	}
}

func TestRareMessagesAreProtectedToo(t *testing.T) {
	if p99 := stream(t, coded, simulated.Path{Loss: 0.1}, 5, 200*time.Second).Percentile(99); p99 > 70*ms {
		t.Errorf("p99 is %v", p99)
	}
}

func TestRepairsFollowAChangeInLoss(t *testing.T) {
	pair := simulated.NewPair(coded, simulated.Path{Delay: 40 * ms}, 1)
	pair.B.OnMessage = func([]byte) {}
	repairsIn := func(d time.Duration) uint64 {
		before := pair.A.Stats().Repairs
		for range d / ms {
			_ = pair.A.Send(make([]byte, 500))
			runFor(t, pair, ms)
		}
		return pair.A.Stats().Repairs - before
	}
	repairsIn(time.Second)
	clean := repairsIn(time.Second)
	pair.A.Out.Path.Loss = 0.1
	lossy := repairsIn(500 * ms)
	pair.A.Out.Path.Loss = 0
	repairsIn(10 * time.Second)
	if healed := repairsIn(time.Second); clean > 0 || lossy < 50 || healed > 0 {
		t.Errorf("repairs: %d while clean, %d while lossy, %d once healed", clean, lossy, healed)
	}
}

func TestSmallMessagesShareDatagrams(t *testing.T) {
	pair := simulated.NewPair(plain, simulated.Path{Delay: ms}, 1)
	pair.B.OnMessage = func([]byte) {}
	for range 1000 {
		_ = pair.A.Send(make([]byte, 10))
	}
	if runFor(t, pair, 500*ms); pair.B.Stats().MessagesReceived != 1000 || pair.A.Stats().PacketsSent > 10 {
		t.Errorf("%d messages in %d packets", pair.B.Stats().MessagesReceived, pair.A.Stats().PacketsSent)
	}
}

func TestAnIdleLinkIsNearlySilentButHeard(t *testing.T) {
	pair := simulated.NewPair(coded, simulated.Path{Delay: 40 * ms, Loss: 0.1}, 1)
	for range 100 {
		if runFor(t, pair, time.Second); pair.Now-min(pair.A.HeardAt(), pair.B.HeardAt()) > 2500*ms {
			t.Fatalf("silence at %v", pair.Now)
		}
	}
	if packets := pair.A.Stats().PacketsSent; packets > 250 {
		t.Errorf("%d packets in 100 s", packets)
	}
}

func TestAReaderThatPausesHoldsTheSenderBack(t *testing.T) {
	pair := simulated.NewPair(coded, simulated.Path{Delay: ms, Loss: 0.02}, 1)
	sent, message := 0, make([]byte, 10_000)
	for range 10 {
		for ; pair.A.Send(message) == nil; sent++ {
		}
		runFor(t, pair, time.Second)
	}
	before := pair.A.Stats().PacketsSent
	if runFor(t, pair, 10*time.Second); sent*len(message) > 7<<20 || pair.A.Stats().PacketsSent-before > 60 {
		t.Fatalf("took %d messages, and sent %d packets while held back", sent, pair.A.Stats().PacketsSent-before)
	}
	// The news that there is room again gets lost.
	pair.B.OnMessage, pair.B.Out.Path.Loss = func([]byte) { sent-- }, 1
	runFor(t, pair, 100*ms)
	pair.B.Out.Path.Loss = 0
	if runFor(t, pair, 2*time.Second); sent != 0 {
		t.Errorf("%d messages never came", sent)
	}
}

func TestQueueLimits(t *testing.T) {
	l := link.New(coded)
	if err := l.Send(make([]byte, link.MaxMessage+1)); !errors.Is(err, link.ErrTooLarge) {
		t.Errorf("too large a message: %v", err)
	}
	taken := 0
	for ; taken < link.MaxQueue && l.Send(nil) == nil; taken++ {
	}
	if err := l.Send(nil); !errors.Is(err, link.ErrFull) || taken == 0 {
		t.Errorf("after %d empty messages: %v", taken, err)
	}
}

func TestRateCapCountsEverything(t *testing.T) {
	const limit = 200_000
	pair := simulated.NewPair(link.Config{RateCap: limit, Overhead: simulated.Overhead}, simulated.Path{Delay: 40 * ms, Loss: 0.05}, 1)
	flood(t, pair, 10*time.Second)
	if rate := pair.A.Stats().BytesSent / 10; rate > limit*101/100 || rate < limit*95/100 {
		t.Errorf("sent %d bytes a second", rate)
	}
}

func TestALowCapIsSpentOnMessages(t *testing.T) {
	pair := simulated.NewPair(link.Config{RateCap: 10_000, Overhead: simulated.Overhead}, simulated.Path{Delay: ms}, 1)
	if rate := flood(t, pair, 20*time.Second); rate < 8500 {
		t.Errorf("%.0f bytes a second arrived", rate)
	}
}

func TestAcknowledgementsCannotUseUpALowCap(t *testing.T) {
	pair := simulated.NewPair(coded, simulated.Path{Delay: 10 * ms, Rate: 1e6, Queue: 20 * ms}, 1)
	pair.B.Link = link.New(link.Config{RateCap: 3000, Overhead: simulated.Overhead})
	pair.A.OnMessage = func([]byte) {}
	flood(t, pair, 2*time.Second)
	_ = pair.B.Send(make([]byte, 6000))
	if flood(t, pair, 5*time.Second); pair.A.Stats().MessagesReceived != 1 {
		t.Error("the capped end could not send")
	}
}

func TestAFloodFillsABottleneckWithoutSwampingIt(t *testing.T) {
	for _, c := range []struct {
		name                   string
		path                   simulated.Path
		leastShare, mostSpills float64
	}{
		{"deep queue", simulated.Path{Queue: 100 * ms}, 0.85, 0.01},
		{"short queue", simulated.Path{Queue: 20 * ms}, 0.8, 0.02},
		{"queue too short to notice", simulated.Path{Queue: 5 * ms}, 0.7, 0.2},
		{"random loss too", simulated.Path{Queue: 50 * ms, Loss: 0.1}, 0.6, 0.01},
	} {
		c.path.Delay, c.path.Rate = 40*ms, 1e6
		pair := simulated.NewPair(coded, c.path, 1)
		share := flood(t, pair, 10*time.Second) / 1e6
		if spills := float64(pair.A.Out.Overflows) / float64(pair.A.Stats().PacketsSent); share < c.leastShare || spills > c.mostSpills {
			t.Errorf("%s: used %.2f of the path, and %.3f of the packets overflowed", c.name, share, spills)
		}
	}
}

func TestTheWindowFollowsTheBottleneck(t *testing.T) {
	pair := simulated.NewPair(coded, simulated.Path{Delay: 40 * ms, Rate: 2e6, Queue: 50 * ms}, 1)
	flood(t, pair, 2*time.Second)
	pair.A.Out.Path.Rate = 200e3
	flood(t, pair, 3*time.Second)
	narrow := pair.A.Stats().Window
	pair.A.Out.Path.Rate = 2e6
	flood(t, pair, 3*time.Second)
	if rate := flood(t, pair, time.Second); narrow > 35_000 || rate < 1.5e6 {
		t.Errorf("the window fell to %d, and the rate came back to %.0f", narrow, rate)
	}
}

func TestHeavySteadyLossIsNotTakenForCongestion(t *testing.T) {
	for _, loss := range []float64{0.2, 0.4} {
		if result := stream(t, coded, simulated.Path{Loss: loss}, 1000, 4*time.Second); result.Percentile(75) > 70*ms {
			t.Errorf("at loss %v, a quarter took over %v", loss, result.Percentile(75))
		}
	}
	// A bottleneck behind such loss is still found.
	pair := simulated.NewPair(coded, simulated.Path{Delay: 40 * ms, Loss: 0.25, Rate: 1e6, Queue: 5 * ms}, 1)
	share := flood(t, pair, 12*time.Second) / 1e6
	if spills := float64(pair.A.Out.Overflows) / float64(pair.A.Stats().PacketsSent); share < 0.35 || spills > 0.2 {
		t.Errorf("used %.2f of the path, and %.3f of the packets overflowed", share, spills)
	}
}

func TestStallsAreNotTakenForAQueue(t *testing.T) {
	for _, delay := range []time.Duration{ms, 40 * ms} {
		for _, stalls := range []simulated.Stalls{{Run: 3 * ms, Wait: 10 * ms}, {Run: 3 * ms, Wait: 30 * ms}, {Run: 20 * ms, Wait: 50 * ms}} {
			path := simulated.Path{Delay: delay, Loss: 0.05}
			result, err := simulated.Stream{Link: coded, Path: path, Stalls: stalls, Seed: 1, Rate: 2000, Size: 400, Warmup: time.Second, Duration: 2 * time.Second}.Run()
			if err != nil {
				t.Fatal(err)
			}
			if p99 := result.Percentile(99); p99 > 3*delay+12*stalls.Wait {
				t.Errorf("with %+v and a delay of %v, p99 is %v", stalls, delay, p99)
			}
		}
	}
}
