// Package topk repeats the experiment of Pripužić, Podnar Žarko and Aberer, "Time- and
// Space-Efficient Sliding Window Top-k Query Processing": subscriptions to the k points
// nearest their own among the last n. It runs on bare rankers: points in, deliveries out.
package topk

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"time"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/published/rankers"
	"github.com/hark/hark/internal/rank/balls"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/vector"
)

type contender struct {
	Measurement
	open func(crowds.Spec) (crowds.Ranker, error)
}

var defaultContender = contender{
	Measurement{Ranker: published.DefaultRanker, IsExact: true},
	func(spec crowds.Spec) (crowds.Ranker, error) { return balls.New(spec), nil },
}

func (c Config) contenders(dimensions int) (contenders []contender) {
	for _, name := range c.Rankers {
		if name == published.DefaultRanker {
			contenders = append(contenders, defaultContender)
			continue
		}
		grids := []bool{false}
		if rankers.CanUseGrid(name, dimensions) && c.Grid != "off" {
			if grids = []bool{false, true}; c.Grid == "on" {
				grids = grids[1:]
			}
		}
		for _, hasGrid := range grids {
			options := c.Options
			options.Grid = hasGrid
			contenders = append(contenders, contender{
				Measurement{Ranker: name, HasGrid: hasGrid, IsExact: rankers.IsExact(name)},
				func(spec crowds.Spec) (crowds.Ranker, error) { return rankers.New(name, spec, options) },
			})
		}
	}
	return contenders
}

// Run measures the rankers of a checked Config on one stream. It fails if an exact one
// differs from the default in any delivery, its step, its rank or its score.
func Run(config Config, data *Data) (Experiment, error) {
	return compare(config, data, config.contenders(data.dimensions))
}

func compare(config Config, data *Data, contenders []contender) (Experiment, error) {
	t := trial{Config: config, data: data}
	if data.events() >= 2*config.Window {
		t.warmUp = config.Window
	}
	t.payloads, t.payloadEnds = data.payloads()
	reference, err := t.run(defaultContender)
	if err != nil {
		return Experiment{}, err
	}
	result := Experiment{
		Data: data.name, Dimensions: data.dimensions, Events: data.events(), Skipped: data.skipped,
		Ranked: t.spread(reference.byOwner), Later: t.perWindow(reference.laterWhenWarm) / float64(config.Subscriptions),
		Radius: radiusHolding(config.K, config.Window, data.dimensions),
	}
	result.Boolean = t.spread(t.countWithin(result.Radius))
	// Rounds are the outer loop, so that a slow spell of the machine falls on all rankers.
	seconds := make([][]float64, len(contenders))
	for range config.Rounds {
		for i := range contenders {
			c := &contenders[i]
			got, err := t.run(*c)
			if err != nil {
				return Experiment{}, fmt.Errorf("%s: %w", c.Label(), err)
			}
			c.Deliveries, c.Later, c.HeapBytes = len(got.pairs), got.later, got.heapBytes
			c.Missed, c.False = countAbsent(reference.pairs, got.pairs), countAbsent(got.pairs, reference.pairs)
			if c.IsExact && got.checksum != reference.checksum {
				return Experiment{}, fmt.Errorf("%s disagrees with the ranker auto: it lacks %d deliveries, "+
					"adds %d, and may have others at another step or rank", c.Label(), c.Missed, c.False)
			}
			seconds[i] = append(seconds[i], got.seconds)
		}
	}
	for i, c := range contenders {
		c.Seconds = experiment.Median(seconds[i])
		result.Measurements = append(result.Measurements, c.Measurement)
	}
	return result, nil
}

type trial struct {
	Config
	data        *Data
	payloads    []byte
	payloadEnds []int
	// warmUp is how many events are left out of the rates. A window that is filling delivers far more.
	warmUp int
}

// An outcome is what one ranker did with the whole stream.
type outcome struct {
	// pairs has each delivery's owner and event, in order.
	pairs []uint64
	// checksum covers every delivery in full, in any order.
	checksum uint64
	later    int
	// These two leave out the warm-up.
	byOwner       []int
	laterWhenWarm int
	seconds       float64
	heapBytes     int64
}

func (t *trial) run(c contender) (*outcome, error) {
	unlimited := &window.Limits{Events: math.MaxInt, Bytes: math.MaxInt}
	ranker, err := c.open(crowds.Spec{Metric: crowds.Euclidean, Length: uint64(t.Window), IsCount: true, Limits: unlimited})
	if err != nil {
		return nil, err
	}
	for owner := range t.Subscriptions {
		ranker.Add(uint32(owner), t.K, t.data.centre(owner))
	}
	got := &outcome{byOwner: make([]int, t.Subscriptions)}
	runtime.GC()
	start := time.Now()
	if err := t.feed(ranker, got); err != nil {
		return nil, err
	}
	got.seconds = time.Since(start).Seconds()
	with := experiment.LiveHeap()
	runtime.KeepAlive(ranker)
	got.heapBytes = with - experiment.LiveHeap()
	slices.Sort(got.pairs)
	return got, nil
}

func (t *trial) feed(ranker crowds.Ranker, got *outcome) error {
	var (
		source     window.Source
		deliveries []window.Delivery
		start      int
	)
	event := notice.Event{Topic: "points"}
	arrival := crowds.Arrival{Source: &source, Degree: window.Millionths(1)}
	for i, end := range t.payloadEnds {
		now := uint64(i + 1)
		event.Data, event.Seq, arrival.Point, start = t.payloads[start:end], now, t.data.point(i), end
		source.Start(&event)
		deliveries = ranker.Step(now, &arrival, deliveries[:0])
		source.End()
		for _, d := range deliveries {
			got.add(now, d, i >= t.warmUp)
		}
		if len(got.pairs) > mostDeliveries {
			return fmt.Errorf("there are more than %d deliveries to compare: use fewer events or subscriptions", mostDeliveries)
		}
	}
	return nil
}

func (o *outcome) add(now uint64, d window.Delivery, isWarm bool) {
	pair := uint64(d.Owner)<<32 | d.Event.Seq
	o.pairs = append(o.pairs, pair)
	o.checksum += mixed(mixed(mixed(pair)^(now<<32|uint64(d.Rank))) ^ math.Float64bits(d.Key))
	later := 0
	if d.Event.Seq != now {
		later = 1
	}
	if o.later += later; isWarm {
		o.byOwner[d.Owner]++
		o.laterWhenWarm += later
	}
}

func mixed(n uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	n = (n ^ n>>32) * odd
	n = (n ^ n>>29) * odd
	return n ^ n>>32
}

// countAbsent counts the items of one sorted list that another lacks.
func countAbsent(items, from []uint64) (absent int) {
	for _, item := range items {
		for len(from) > 0 && from[0] < item {
			from = from[1:]
		}
		if len(from) == 0 || from[0] != item {
			absent++
		}
	}
	return absent
}

// radiusHolding is that of a ball with k of n points that fill the unit cube evenly: what
// a subscriber would choose who wanted k events a window, and knew nothing of the data.
func radiusHolding(k, n, dimensions int) float64 {
	half := float64(dimensions) / 2
	logGamma, _ := math.Lgamma(half + 1)
	logUnitBall := half*math.Log(math.Pi) - logGamma
	return math.Exp((math.Log(float64(k)/float64(n)) - logUnitBall) / float64(dimensions))
}

// countWithin returns the deliveries of a Boolean subscription at each centre.
func (t *trial) countWithin(radius float64) []int {
	counts := make([]int, t.Subscriptions)
	for i := t.warmUp; i < t.data.events(); i++ {
		point := t.data.point(i)
		for owner := range counts {
			if vector.Euclidean(point, t.data.centre(owner)) <= radius {
				counts[owner]++
			}
		}
	}
	return counts
}

func (t *trial) perWindow(deliveries int) float64 {
	return float64(deliveries) * float64(t.Window) / float64(t.data.events()-t.warmUp)
}

func (t *trial) spread(byOwner []int) Spread {
	total := 0
	for _, count := range byOwner {
		total += count
	}
	return Spread{t.perWindow(slices.Min(byOwner)), t.perWindow(total) / float64(len(byOwner)), t.perWindow(slices.Max(byOwner))}
}
