package broker

import (
	"fmt"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/ledger"
)

func remoteEvent(seq uint64, born time.Time, x int, late bool) ledger.RemoteEvent {
	return ledger.RemoteEvent{Event: Event{Seq: seq, Topic: "a", Time: born, Data: fmt.Appendf(nil, `{"x":%d}`, x)}, Late: late}
}

func (r *rig) takeIn(events ...ledger.RemoteEvent) {
	r.t.Helper()
	source := ledger.Source{Site: "east"}
	from := r.broker.ledger.View().Cursors[source].Mark
	check(r.t, r.broker.TakeIn(r.t.Context(), ledger.Arrival{Source: source, From: from, To: ledger.Mark{Step: from.Step + 1}, Events: events}))
}

func TestWhyAtALinkedSite(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	r.subscribe("staying", "TOP 1 BY x PER 1h")
	check(t, r.broker.SetLinkDelay(t.Context(), time.Hour))
	r.subscribe("travelling", "x > 0 TOP 1 BY x PER 1h")
	r.subscribe("plain", "x > 0")
	r.publish("a", `{"x":5}`)
	r.takeIn(remoteEvent(1, time.Now(), -1, false), remoteEvent(2, time.Now(), 3, true))
	expect := func(want map[string][]Reason) {
		t.Helper()
		check(t, r.broker.Sync(t.Context()))
		for id, reasons := range want {
			var got []Reason
			for seq := range uint64(len(reasons)) {
				got = append(got, must(r.Why(t.Context(), id, seq+1))(t).Reason)
			}
			equal(t, fmt.Sprint(id, got), fmt.Sprint(id, reasons))
		}
	}
	expect(map[string][]Reason{
		"staying":    {NotMatchedYet, NotMatchedYet, CameLate},
		"travelling": {NotMatchedYet, FailedTest, NotMatchedYet},
		"plain":      {Delivered, FailedTest, CameLate},
	})
	check(t, r.broker.SetLinkDelay(t.Context(), 0))
	expect(map[string][]Reason{"staying": {Delivered, Outranked, CameLate}, "travelling": {Delivered, FailedTest, Outranked}})
}

func TestTrialsRankAnEventOnceThatIsSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{})
	trial, born := Trial{Query: "TOP 5 BY x PER 1h"}, time.Now()
	watch := must(r.Watch(trial))(t)
	// The last has the first one's number in a log that has begun anew.
	r.takeIn(remoteEvent(1, born, 1, false), remoteEvent(1, born, 1, true), remoteEvent(2, born, 2, true), remoteEvent(2, born, 2, true),
		remoteEvent(1, born.Add(time.Nanosecond), 3, true))
	equal(t, brief(must(watch.Next(t.Context(), time.Minute))(t)), ":1 :3 :5")
	check(t, watch.Close())
	equal(t, brief(must(r.Backtest(t.Context(), BacktestRequest{Trial: trial}))(t).Samples), ":1 :3 :5")
}

func TestRemoteMemoryKeepsTheLatest(t *testing.T) {
	t.Parallel()
	var memory remoteMemory
	for seq := range uint64(2*rememberedRemoteEvents + 1) {
		memory.add(&ledger.Origin{Seq: seq})
	}
	equal(t, memory.add(&ledger.Origin{Seq: rememberedRemoteEvents}), false)
	equal(t, memory.add(&ledger.Origin{Seq: rememberedRemoteEvents - 1}), true)
}
