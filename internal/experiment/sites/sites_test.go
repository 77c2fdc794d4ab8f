package sites

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/hark/hark/internal/vector"
)

func small() Config {
	config := DefaultConfig()
	config.Peers, config.Subscriptions, config.K, config.Window, config.Resolution = []int{1, 7, 16}, []int{12}, 3, 1000, 6
	return config
}

func TestOverlayIsATorusOfEqualZones(t *testing.T) {
	// On a ring of 2 zones the mean distance is 1/2, and on one of 4 it is 1.
	for peers, want := range map[int]float64{1: 0, 2: 0.5, 4: 1, 16: 2, 64: 3, 256: 4} {
		tr := (&trial{overlay: newOverlay(peers, 12)}).newTraffic()
		cells := make([]int, peers)
		for _, peer := range tr.overlay.peerOf {
			cells[peer]++
		}
		for from := range peers {
			for to := range peers {
				tr.send(0, &tr.events, from, to)
			}
		}
		tr.announce(0, 0, slices.Repeat([]bool{true}, peers))
		if hops := float64(tr.events) / float64(peers*peers); hops != want || tr.control != peers-1 || slices.Min(cells) != slices.Max(cells) {
			t.Errorf("%d peers: %v hops, want %v; %d to tell all; %d to %d cells", peers, hops, want, tr.control, slices.Min(cells), slices.Max(cells))
		}
	}
}

func TestMergersCoverTheirBalls(t *testing.T) {
	config := small()
	config.Data = "clustered"
	tried := newTrial(config, 16, 12)
	c := tried.newCAN(tried.newTraffic(), 100, 1e-3)
	c.run()
	for owner, s := range tried.subscriptions {
		threshold := c.thresholds[owner]
		if math.IsInf(threshold.radius, 1) {
			t.Errorf("subscription %d has no threshold", owner)
		}
		for _, event := range tried.events {
			if vector.Euclidean(event.point[:], s.point[:]) <= threshold.radius && c.covering[c.overlay.cellOf(event.point)][threshold.rendezvous] == 0 {
				t.Fatalf("the merger of subscription %d leaves out %v", owner, event.point)
			}
		}
	}
}

func TestExactRankerAgreesWithSortingEachWindow(t *testing.T) {
	config := small()
	config.Window = 100
	tried := newTrial(config, 1, 3)
	for owner, got := range tried.rankEverything() {
		var want []delivery
		isDelivered := map[int]bool{}
		distance := func(event int) float64 {
			return vector.Euclidean(tried.events[event].point[:], tried.subscriptions[owner].point[:])
		}
		for step := range tried.events {
			first := max(0, step-config.Window+1)
			for event := first; event <= step; event++ {
				better := 0
				for other := first; other <= step && better < config.K; other++ {
					if distance(other) < distance(event) {
						better++
					}
				}
				if better < config.K && !isDelivered[event] {
					isDelivered[event], want = true, append(want, delivery{int32(event), int32(step)})
				}
			}
		}
		if missed, added := differences(want, got); missed+added > 0 {
			t.Errorf("subscription %d: %d missed, %d false", owner, missed, added)
		}
	}
}

func TestSchemesAreExactAndRepeatable(t *testing.T) {
	for _, data := range Distributions() {
		config := small()
		config.Data = data
		result, err := Run(config, func(int, int) {})
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := Run(config, func(int, int) {}); !reflect.DeepEqual(again, result) {
			t.Error("a second run differs")
		}
		for _, tried := range result.Trials {
			for _, m := range tried.Measurements {
				if (m.Messages == 0) != (tried.Peers == 1) || m.Control > m.Messages || m.Busiest > m.Messages || 20*m.Missed > tried.Deliveries {
					t.Errorf("%s, %d peers: %+v", data, tried.Peers, m)
				}
			}
		}
	}
}

func TestLostOrLateEventIsFound(t *testing.T) {
	tried := newTrial(small(), 4, 1)
	exact := tried.rankEverything()[0]
	last := exact[len(exact)-1]
	for name, spoil := range map[string]func([]arrival, int) []arrival{
		"lost": func(arrivals []arrival, at int) []arrival { return slices.Delete(arrivals, at, at+1) },
		"late": func(arrivals []arrival, at int) []arrival { arrivals[at].step = last.step + 1; return arrivals },
	} {
		arrivals := tried.ownThresholds(tried.newTraffic())[0]
		arrivals = spoil(arrivals, slices.IndexFunc(arrivals, func(a arrival) bool { return a.event == last.event }))
		delivered, err := tried.rankAtOwner("rasf", 0, arrivals)
		if missed, _ := differences(exact, delivered); err != nil || missed != 1 {
			t.Errorf("a %s event gave %d misses, %v", name, missed, err)
		}
	}
}
