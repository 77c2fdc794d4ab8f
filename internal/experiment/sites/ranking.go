package sites

import (
	"cmp"
	"math"
	"slices"

	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/published/rankers"
	"github.com/hark/hark/internal/rank/balls"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
)

// An arrival is an event that reaches a subscription's owner at a step, and a delivery one that
// the subscriber then gets.
type (
	arrival  struct{ event, step int32 }
	delivery = arrival
)

func (t *trial) spec(isCount bool) crowds.Spec {
	return crowds.Spec{Metric: crowds.Euclidean, Length: uint64(t.Window), IsCount: isCount, Limits: &window.Limits{Events: math.MaxInt, Bytes: math.MaxInt}}
}

// rank gives a ranker some of the events, each at its own step, and runs it to the trial's end.
func (t *trial) rank(ranker crowds.Ranker, isCount bool, events []int32, deliver func(owner int, d delivery)) {
	var (
		source     window.Source
		event      notice.Event
		deliveries []window.Delivery
	)
	// A ranker's positions start at 1.
	step := func(position uint64, arriving *crowds.Arrival) {
		deliveries = ranker.Step(position, arriving, deliveries[:0])
		for _, d := range deliveries {
			deliver(int(d.Owner), delivery{int32(d.Event.Seq - 1), int32(position - 1)})
		}
	}
	for _, index := range events {
		position := uint64(index + 1)
		// In a time window, what expires at the instant of an arrival has a step of its own.
		for ranker.Due() < position || !isCount && ranker.Due() == position {
			step(ranker.Due(), nil)
		}
		event.Seq = position
		source.Start(&event)
		step(position, &crowds.Arrival{Source: &source, Point: t.events[index].point[:], Degree: window.Millionths(1)})
		source.End()
	}
	for ranker.Due() <= uint64(len(t.events)) {
		step(ranker.Due(), nil)
	}
}

// rankForAll ranks some of the events exactly, for every subscription.
func (t *trial) rankForAll(isCount bool, events []int32, deliver func(owner int, d delivery)) {
	ranker := balls.New(t.spec(isCount))
	for owner := range t.subscriptions {
		ranker.Add(uint32(owner), t.K, t.subscriptions[owner].point[:])
	}
	t.rank(ranker, isCount, events, deliver)
}

// rankEverything returns the right deliveries of each subscription.
func (t *trial) rankEverything() [][]delivery {
	events, exact := make([]int32, len(t.events)), make([][]delivery, len(t.subscriptions))
	for i := range events {
		events[i] = int32(i)
	}
	t.rankForAll(true, events, func(owner int, d delivery) { exact[owner] = append(exact[owner], d) })
	return exact
}

// ownThresholds is hark's scheme: each peer ranks the events born there in a time window, and
// sends those that come among its own best k. An event goes to a peer once, whatever the number
// of its subscriptions that want it.
func (t *trial) ownThresholds(tr *traffic) [][]arrival {
	peers := len(t.overlay.routes)
	born, arrivals := make([][]int32, peers), make([][]arrival, len(t.subscriptions))
	for index, event := range t.events {
		born[event.peer] = append(born[event.peer], int32(index))
	}
	for origin, events := range born {
		isSent := make([]bool, len(events)*peers)
		t.rankForAll(false, events, func(owner int, d delivery) {
			home := t.subscriptions[owner].peer
			nth, _ := slices.BinarySearch(events, d.event)
			if sent := &isSent[nth*peers+home]; !*sent {
				*sent = true
				tr.send(int(d.step), &tr.events, origin, home)
			}
			arrivals[owner] = append(arrivals[owner], d)
		})
	}
	return arrivals
}

// rankAtOwner returns what a subscription's owner delivers from the events that reach it. One
// that comes late takes its own place in the window, but is not delivered before it has come.
func (t *trial) rankAtOwner(name string, owner int, arrivals []arrival) (delivered []delivery, err error) {
	options := rankers.DefaultOptions()
	options.Grid = false
	ranker, err := rankers.New(name, t.spec(true), options)
	if err != nil {
		return nil, err
	}
	ranker.Add(0, t.K, t.subscriptions[owner].point[:])
	slices.SortFunc(arrivals, func(a, b arrival) int { return cmp.Compare(a.event, b.event) })
	events := make([]int32, len(arrivals))
	for i, a := range arrivals {
		events[i] = a.event
	}
	t.rank(ranker, true, events, func(_ int, d delivery) {
		nth, _ := slices.BinarySearch(events, d.event)
		delivered = append(delivered, delivery{d.event, max(d.step, arrivals[nth].step)})
	})
	return delivered, nil
}

// differences counts the deliveries that are lacking and those that are wrong. One at another step is both.
func differences(exact, delivered []delivery) (missed, added int) {
	isRight := make(map[delivery]bool, len(exact))
	for _, d := range exact {
		isRight[d] = true
	}
	for _, d := range delivered {
		if !isRight[d] {
			added++
		}
		delete(isRight, d)
	}
	return len(isRight), added
}
