// Package sites repeats the distributed experiment of Podnar Žarko, Pripužić and Aberer, "Top-k/w
// publish/subscribe": subscriptions to the k nearest of the last n points, on peers in a CAN
// overlay. It counts the messages of their scheme, of hark's and of sending everything to one place.
package sites

import (
	"fmt"
	"slices"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/experiment/topk"
	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/published/rankers"
)

const dimensions = 4

type point [dimensions]float64

// Config sizes the experiment, which has a trial for each number of peers with each number of subscriptions.
type Config struct {
	Peers         []int  `json:"peers"`
	Subscriptions []int  `json:"subscriptions"`
	Data          string `json:"data"`
	K             int    `json:"k"`
	Window        int    `json:"window"` // in events
	// Windows is how many are counted. One more comes first, in which the thresholds settle.
	Windows    int    `json:"windows"`
	Resolution int    `json:"resolution"`
	Seed       uint64 `json:"seed"`
}

// DefaultConfig ends at the sizes of the paper, on a shorter stream.
func DefaultConfig() Config {
	paper := topk.DefaultConfig()
	return Config{
		Peers: []int{4, 16, 64, 256}, Subscriptions: []int{1, 10, 100, paper.Subscriptions},
		Data: "uniform", K: paper.K, Window: paper.Window, Windows: 2, Resolution: 12, Seed: 1,
	}
}

// Distributions lists the kinds of points.
func Distributions() []string { return []string{"uniform", "clustered"} }

// mostPairs bounds events times subscriptions, and so the experiment's time and memory.
const mostPairs = 500_000_000

// Check says which setting is out of range.
func (c Config) Check() error {
	for _, setting := range []struct {
		name        string
		values      []int
		least, most int
	}{
		{"resolution", []int{c.Resolution}, 1, 16},
		{"peers", c.Peers, 1, min(1024, cellCount(c.Resolution))},
		{"k", []int{c.K}, 1, 100},
		{"window", []int{c.Window}, 100 * c.K, 1_000_000},
		{"windows", []int{c.Windows}, 1, 5_000_000/max(c.Window, 1) - 1},
		{"subscriptions", c.Subscriptions, 1, min(10_000, mostPairs/max(c.events(), 1))},
	} {
		if len(setting.values) == 0 {
			return fmt.Errorf("name at least one number of %s", setting.name)
		}
		for _, value := range setting.values {
			if value < setting.least || value > setting.most {
				return fmt.Errorf("%s must be from %d to %d here, not %d", setting.name, setting.least, setting.most, value)
			}
		}
	}
	return experiment.CheckChoices("data", []string{c.Data}, Distributions())
}

func (c Config) events() int { return (1 + c.Windows) * c.Window }

// A placed point is an event and the peer where it is born, or a subscription's centre and its owner.
type placed struct {
	point
	peer int
}

// A trial has one event at each step, from 0, so a window of n events is also one of n steps.
type trial struct {
	Config
	overlay               *overlay
	events, subscriptions []placed
}

func newTrial(config Config, peers, subscriptions int) *trial {
	points := experiment.NewPoints(draw.New(config.Seed, 0), dimensions)
	// The points have streams of their own, so that they are the same for any number of peers.
	place := func(count int, stream uint64) []placed {
		random, peerRandom, all := draw.New(config.Seed, stream), draw.New(config.Seed, stream+1), make([]placed, count)
		for i := range all {
			all[i].peer = peerRandom.Below(peers)
			points.Append(all[i].point[:0], random, config.Data == "clustered")
		}
		return all
	}
	return &trial{config, newOverlay(peers, config.Resolution), place(config.events(), 1), place(subscriptions, 3)}
}

// The schemes.
const (
	Central = "one place"
	PA      = "CAN, PA"
	RAPF    = "CAN, RAPF"
	Hark    = "own thresholds"
)

// Run runs the trials of a checked Config, and tells starting of each. It fails if a scheme other
// than PA delivers anything but what one exact ranker does.
func Run(config Config, starting func(peers, subscriptions int)) (Result, error) {
	result := Result{Config: config}
	for _, subscriptions := range slices.Compact(slices.Sorted(slices.Values(config.Subscriptions))) {
		var exact [][]delivery
		for _, peers := range slices.Compact(slices.Sorted(slices.Values(config.Peers))) {
			starting(peers, subscriptions)
			t := newTrial(config, peers, subscriptions)
			if exact == nil {
				exact = t.rankEverything()
			}
			measured, err := t.run(exact)
			if err != nil {
				return result, fmt.Errorf("%d peers, %d subscriptions: %w", peers, subscriptions, err)
			}
			result.Trials = append(result.Trials, measured)
		}
	}
	return result, nil
}

func (t *trial) run(exact [][]delivery) (Trial, error) {
	measured := Trial{Peers: len(t.overlay.routes), Subscriptions: len(t.subscriptions), Measurements: []Measurement{t.central(exact)}}
	for _, deliveries := range exact {
		measured.Deliveries += len(deliveries)
	}
	options := rankers.DefaultOptions()
	for _, scheme := range []struct {
		name, ranker string
		route        func(*traffic) [][]arrival
	}{
		{PA, "pa", func(tr *traffic) [][]arrival { return t.newCAN(tr, t.Window, options.Sigma).run() }},
		{RAPF, "rapf", func(tr *traffic) [][]arrival {
			return t.newCAN(tr, int(options.Buffer*float64(t.Window)), options.Sigma).run()
		}},
		{Hark, "rasf", t.ownThresholds},
	} {
		tr := t.newTraffic()
		arrivals := scheme.route(tr)
		m := tr.measurement(scheme.name)
		for owner := range arrivals {
			delivered, err := t.rankAtOwner(scheme.ranker, owner, arrivals[owner])
			if err != nil {
				return measured, err
			}
			missed, added := differences(exact[owner], delivered)
			m.Missed, m.False = m.Missed+missed, m.False+added
		}
		if rankers.IsExact(scheme.ranker) && m.Missed+m.False > 0 {
			return measured, fmt.Errorf("%s lacks %d deliveries of one exact ranker, and adds %d", scheme.name, m.Missed, m.False)
		}
		measured.Measurements = append(measured.Measurements, m)
	}
	return measured, nil
}

// central sends every event to one peer, which is the exact ranker, and its deliveries to the owners.
func (t *trial) central(exact [][]delivery) Measurement {
	const hub = 0
	tr := t.newTraffic()
	for step, event := range t.events {
		tr.send(step, &tr.events, event.peer, hub)
	}
	for owner, deliveries := range exact {
		for _, d := range deliveries {
			tr.send(int(d.step), &tr.events, hub, t.subscriptions[owner].peer)
		}
	}
	return tr.measurement(Central)
}
