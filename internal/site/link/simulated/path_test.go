package simulated

import (
	"math"
	"reflect"
	"testing"
	"time"
)

const ms = time.Millisecond

func TestLossHasTheStatedRateAndRuns(t *testing.T) {
	const count = 200_000
	for _, c := range []struct {
		path Path
		run  float64
	}{
		{Path{Loss: 0.1}, 1 / 0.9},
		{Path{Loss: 0.1, Burst: 8}, 8},
		{Path{Loss: 0.1, Outage: 20 * ms}, 20.5},
	} {
		wire, lost, runs, losing := NewWire(c.path, 1), 0.0, 0.0, false
		for i := range count {
			was := losing
			if losing = len(wire.Arrivals(time.Duration(i)*ms, 100)) == 0; losing {
				lost++
			}
			if losing && !was {
				runs++
			}
		}
		if math.Abs(lost/count-0.1) > 0.01 || math.Abs(lost/runs/c.run-1) > 0.1 {
			t.Errorf("%+v lost %.3f in runs of %.1f", c.path, lost/count, lost/runs)
		}
	}
}

func TestABottleneckQueuesAndThenDrops(t *testing.T) {
	wire := NewWire(Path{Delay: 5 * ms, Rate: 100_000, Queue: 2 * ms}, 1)
	var got []time.Duration
	for range 5 {
		got = append(got, wire.Arrivals(0, 100)...)
	}
	if !reflect.DeepEqual(got, []time.Duration{6 * ms, 7 * ms, 8 * ms}) || wire.Overflows != 2 {
		t.Errorf("arrivals %v, %d overflows", got, wire.Overflows)
	}
}

func TestDatagramsAreReorderedAndRepeated(t *testing.T) {
	transit := Transit{Wire: NewWire(Path{Reorder: 0.5, Jitter: 10 * ms, Duplicate: 0.5}, 1)}
	for i := range 200 {
		transit.Put(time.Duration(i)*ms, []byte{byte(i)}, 0)
	}
	count, late, previous := 0, 0, byte(0)
	for datagram, ok := transit.Take(time.Second); ok; datagram, ok = transit.Take(time.Second) {
		if count++; datagram[0] < previous {
			late++
		}
		previous = datagram[0]
	}
	if count < 275 || count > 325 || late < 50 {
		t.Errorf("%d arrived, %d of them late", count, late)
	}
}

func TestAStreamFollowsFromItsSeed(t *testing.T) {
	run := func(seed uint64) Result {
		result, err := Stream{Path: Path{Delay: 10 * ms, Loss: 0.1}, Seed: seed, Rate: 500, Size: 100, Batch: 2, Warmup: time.Second, Duration: time.Second}.Run()
		if err != nil || len(result.Latencies) != 500 || result.Percentile(0) != 10*ms {
			t.Fatalf("%v, %v", result.Latencies, err)
		}
		return result
	}
	if first := run(1); !reflect.DeepEqual(first, run(1)) || reflect.DeepEqual(first, run(2)) {
		t.Error("the seed does not decide the result")
	}
}
