package sites

import (
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/testkit"
)

// A step takes a second.
func timeOf(step int) time.Time { return time.Unix(1e9+int64(step), 0) }

func (p point) String() string { return fmt.Sprintf("[%v, %v, %v, %v]", p[0], p[1], p[2], p[3]) }

// summaryOf subscribes at a home as a server would, and returns what that tells the origins.
func summaryOf(t *testing.T, tried *trial, home int) [][]byte {
	view, before := &ledger.View{Catalog: catalog.New()}, timeOf(-1)
	draft := view.Catalog.Draft(before)
	testkit.Check(t, draft.SetLinkDelay(time.Second))
	for owner, s := range tried.subscriptions {
		if s.peer == home {
			query := fmt.Sprintf("FROM points TOP %d BY euclidean(at, %v) ASC PER %ds", tried.K, s.point, tried.Window)
			_, _, err := draft.PutSubscription(&catalog.Grant{Owner: "owner", Role: catalog.Admin}, catalog.SubscriptionSpec{ID: fmt.Sprint("s", owner), Query: query})
			testkit.Check(t, err)
		}
	}
	view.Catalog = view.Catalog.Fork()
	for _, data := range draft.Changes {
		change, err := catalog.DecodeChange(data)
		testkit.Check(t, err)
		view.Step++
		view.Catalog.Apply(&change, view.Step, before)
	}
	return interest.NewTracker(func() *ledger.View { return view }).Update(interest.Version{})
}

func TestOwnThresholdsSendWhatServersSend(t *testing.T) {
	const peers = 4
	tried := newTrial(small(), peers, 10)
	modelled, served := tried.newTraffic(), tried.newTraffic()
	arrivals := tried.ownThresholds(modelled)
	for home := range peers {
		want, got := map[int32]int32{}, map[int32]int32{} // the step at which each event is sent
		for owner, s := range tried.subscriptions {
			for _, a := range arrivals[owner] {
				if step, isSent := want[a.event]; s.peer == home && (!isSent || a.step < step) {
					want[a.event] = a.step
				}
			}
		}
		summary := summaryOf(t, tried, home)
		for origin := range peers {
			selector := interest.NewSelector()
			for _, message := range summary {
				testkit.Check(t, selector.Apply(message))
			}
			for step, born := range tried.events {
				sent := selector.Advance(timeOf(step), nil)
				if born.peer == origin {
					event := notice.Event{Topic: "points", Seq: uint64(step + 1), Time: timeOf(step), Data: fmt.Appendf(nil, `{"at":%v}`, born.point)}
					if selector.Offer(&event) {
						sent = append(sent, event)
					}
				}
				for _, event := range sent {
					got[int32(event.Seq-1)] = int32(step)
					served.send(step, &served.events, origin, home)
				}
			}
		}
		if !maps.Equal(got, want) {
			t.Errorf("home %d: servers send %d events and the model %d, or at other steps", home, len(got), len(want))
		}
	}
	if served.events != modelled.events || served.events == 0 {
		t.Errorf("servers send %d messages, and the model %d", served.events, modelled.events)
	}
}
