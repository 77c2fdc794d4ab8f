package broker

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/testkit"
)

func remoteEvent(seq uint64, born time.Time, x int, late bool) ledger.RemoteEvent {
	return ledger.RemoteEvent{Event: Event{Seq: seq, Topic: "a", Time: born, Data: fmt.Appendf(nil, `{"x":%d}`, x)}, Late: late}
}

func (r *rig) takeIn(events ...ledger.RemoteEvent) {
	r.t.Helper()
	source := ledger.Source{Site: "east"}
	from := r.broker.ledger.View().Cursors[source].Mark
	testkit.Check(r.t, r.broker.TakeIn(r.t.Context(), ledger.Arrival{Source: source, From: from, To: ledger.Mark{Step: from.Step + 1}, Events: events}))
}

func TestWhyAtALinkedSite(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("staying", "TOP 1 BY x PER 1h")
	r.config.Site = Site{Name: "west", Delay: time.Hour}
	r.restart()
	r.subscribe("travelling", "x > 0 TOP 1 BY x PER 1h")
	r.subscribe("plain", "x > 0")
	r.publish("a", `{"x":5}`)
	r.takeIn(remoteEvent(1, time.Now(), -1, false), remoteEvent(2, time.Now(), 3, true))
	expect := func(want map[string][]Reason) {
		t.Helper()
		testkit.Check(t, r.broker.Sync(t.Context()))
		for id, reasons := range want {
			var got []Reason
			for seq := range uint64(len(reasons)) {
				got = append(got, testkit.Must(r.Why(t.Context(), id, seq+1))(t).Reason)
			}
			testkit.Equal(t, fmt.Sprint(id, got), fmt.Sprint(id, reasons))
		}
	}
	expect(map[string][]Reason{
		"staying":    {NotMatchedYet, NotMatchedYet, CameLate},
		"travelling": {NotMatchedYet, FailedTest, NotMatchedYet},
		"plain":      {Delivered, FailedTest, CameLate},
	})
	r.config.Site = Site{}
	r.restart()
	expect(map[string][]Reason{"staying": {Delivered, Outranked, CameLate}, "travelling": {Delivered, FailedTest, Outranked}})
}

func TestNodeWithoutSiteSettingsLeavesThoseOfTheOthers(t *testing.T) {
	t.Parallel()
	url, site := externalServer(t), Site{Name: "east", Delay: time.Second, Exports: []string{"a"}}
	linked := newRig(t, Config{Storage: Storage{URL: url}, Site: site})
	plain := newRig(t, Config{Storage: Storage{URL: url}})
	settings := func() string {
		state := plain.broker.catalog()
		return fmt.Sprint(state.LinkDelay(), state.Exports().Cover("a"))
	}
	testkit.Equal(t, settings(), "1s true")
	if warnings := fmt.Sprint(testkit.Must(plain.Status())(t).Warnings); !strings.Contains(warnings, "in site, link-delay, link-export:") {
		t.Errorf("got %s", warnings)
	}
	linked.close()
	plain.restart()
	testkit.Equal(t, settings(), "0s false")
}
