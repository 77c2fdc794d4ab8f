package site

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/site/gossip"
	"github.com/hark/hark/internal/site/stream"
	"github.com/hark/hark/internal/testkit"
)

func TestOnlyWantedAndExportedEventsCrossAndRelaysStoreNone(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	origin.publish("public", `{"n":1,"before":true}`)
	relay := newNode(t, "relay", origin.address())
	relay.store.Site.Exports = nil
	relay.start()
	home := newNode(t, "home", relay.address()).start()
	home.subscribe("s", "n < 10", origin, relay)
	if c := home.coverage("s", patience); !c.Complete || !slices.Equal(c.Ready, []string{"origin", "relay"}) {
		t.Errorf("got %+v", c)
	}

	largest := `{"n":4,"pad":"` + strings.Repeat("x", event.MaxBytes-16) + `"}`
	relay.publish("public", `{"n":0}`)
	origin.publish("private", `{"n":1}`)
	backfill := []broker.Event{{Topic: "public", Time: time.Now(), Data: []byte(`{"n":2}`)}}
	testkit.Must(origin.session.Publish(t.Context(), backfill, broker.PublishOptions{Quiet: true}))(t)
	origin.publish("public.a", `{"n":3}`, `{"n":30}`, largest, `{"n":5}`)
	home.gets(`{"n":3}`, largest, `{"n":5}`)

	first, there := testkit.Must(home.session.Event(t.Context(), 1))(t), testkit.Must(origin.session.Event(t.Context(), 4))(t)
	if o := first.Origin; first.Topic != "public.a" || o.Site != "origin" || o.Seq != 4 || !o.Time.Equal(there.Time) {
		t.Errorf("got %+v from %+v", first, o)
	}
	if s := home.sees(origin); s.Via != "relay" || s.EventsReceived != 3 || origin.sees(home).EventsSent != 3 || relay.broker.Stats().LastSeq != 1 {
		t.Errorf("the home sees %+v, the origin %+v, and the relay has %d events", s, origin.sees(home), relay.broker.Stats().LastSeq)
	}
}

func TestEventThatSeveralWantCrossesASharedLinkOnce(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	hub := newNode(t, "hub", origin.address()).start()
	homes := []*node{hub, newNode(t, "left", hub.address()).start(), newNode(t, "right", hub.address()).start()}
	for _, home := range homes {
		home.subscribe("s", "FROM public", origin)
	}
	const count, size = 200, 2000
	events := numbered(count, size)
	origin.publish("public", events...)
	for _, home := range homes {
		home.gets(events...)
	}
	// Gossip and repairs come on top if the machine stalls, so this counts the messages' bytes, and generously.
	m := origin.site.mesh.Load()
	m.locked(func(time.Time) {
		if bytes := m.linkTo("hub").conn.Stats().PayloadBytes; bytes > 5*count*size/2 {
			t.Errorf("%d bytes crossed for three copies of %d", bytes, count*size)
		}
	})
}

func TestHomeThatWasAwayCatchesUpFromARestartedOrigin(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	home := newNode(t, "home", origin.address()).start()
	home.subscribe("s", "n > 0", origin)
	events := numbered(3*stream.WindowBytes/10_000, 10_000)
	origin.publish("public", events[0])
	home.gets(events[0])
	testkit.Check(t, home.broker.Snapshot(t.Context()))
	home.stop()

	origin.publish("public", events[1:300]...)
	origin.stop()
	origin.start().publish("public", events[300:]...)
	home.start().gets(events...)
	if s := home.sees(origin); s.Gaps != 0 || s.EventsReceived != uint64(len(events)) {
		t.Errorf("got %+v", s)
	}
}

func TestAbsentHomeHoldsUpNobodyAndIsWaitedFor(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	absent, present := newNode(t, "absent", origin.address()).start(), newNode(t, "present", origin.address()).start()
	absent.subscribe("s", "n > 0", origin, present)
	absent.stop()
	present.subscribe("s", "n > 0", origin)
	if c := present.coverage("s", 10*time.Millisecond); c.Complete || !slices.Equal(c.Waiting, []string{"absent"}) {
		t.Errorf("got %+v", c)
	}
	const size = 10_000
	events := numbered(3*stream.WindowBytes/size, size)
	origin.publish("public", events...)
	present.gets(events...)
	if sent := origin.sees(absent).EventsSent; sent*size > stream.WindowBytes+2*parcelBytes {
		t.Errorf("%d events are in flight", sent)
	}
	m := origin.site.mesh.Load()
	testkit.Eventually(t, "the link to be down", func() bool { return !origin.sees(absent).Reachable })
	m.locked(func(now time.Time) {
		m.senders["absent"].reached = now.Add(-senderGrace)
		if m.tick(now); m.senders["absent"] != nil {
			t.Error("the stream is still kept")
		}
	})
	absent.start().gets(events...)
}

func TestGossipRepairsWhileTheOriginIsAway(t *testing.T) {
	for _, style := range gossip.Styles() {
		t.Run(string(style), func(t *testing.T) {
			t.Parallel()
			origin := newNode(t, "origin")
			relay := newNode(t, "relay", origin.address())
			line := relay.behindRelay()
			home := newNode(t, "home", line.Address())
			for _, n := range []*node{origin, relay, home} {
				n.config.Gossip.Style = style
				n.config.Gossip.Forwards = 10_000 // Pushing must outlast the cut.
				n.start()
			}
			home.subscribe("s", "n > 0", origin)
			line.Cut()
			testkit.Eventually(t, "the link to be down", func() bool { return !origin.sees(home).Reachable && !home.sees(relay).Reachable })
			events, m := numbered(40, 100), relay.site.mesh.Load()
			for part := range slices.Chunk(events, 10) {
				origin.publish("public", part...)
			}
			testkit.Eventually(t, "the origin to send all", func() bool { return origin.sees(home).EventsSent == uint64(len(events)) })
			testkit.Eventually(t, "the relay to have all", func() (empty bool) {
				var l *link
				sending := origin.site.mesh.Load()
				sending.locked(func(time.Time) { l = sending.linkTo("relay"); empty = l != nil && len(l.queue) == 0 })
				return empty && l.conn.Flush(t.Context()) == nil
			})
			origin.stop()
			testkit.Eventually(t, "the relay to miss the origin", func() bool { return !relay.sees(origin).Reachable })
			line.Heal()
			home.gets(events...)
			if home.status().Gossiped == 0 || m.store.Stats().LastSeq != 0 {
				t.Errorf("got %+v", home.status())
			}
		})
	}
}

func TestWhatRetentionTookIsAGap(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin")
	origin.store.RetentionBytes, origin.store.UpkeepInterval = 1<<20, 20*time.Millisecond
	origin.start()
	home := newNode(t, "home", origin.address()).start()
	home.subscribe("s", "n > 0", origin)
	home.stop()
	origin.stop()
	origin.open()
	events := numbered(80, 10_000)
	for part := range slices.Chunk(events, 4) {
		origin.publish("public", part...)
	}
	testkit.Eventually(t, "trimming", func() bool { return origin.broker.Stats().TrimmedSeq > 0 })
	origin.stop()
	origin.store.RetentionBytes = 0
	trimmed := origin.start().broker.Stats().TrimmedSeq
	home.start().gets(events[trimmed:]...)
	testkit.Eventually(t, "the warning", func() bool { return home.hasLogged("retention removed") })
	if gaps := home.sees(origin).Gaps; gaps != 1 {
		t.Errorf("got %d gaps", gaps)
	}
}

func TestRestoredOrNewLogIsAGapAndThenGoesOn(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	home := newNode(t, "home", origin.address()).start()
	home.subscribe("s", "n > 0", origin)
	events := numbered(12, 0)
	origin.publish("public", events[:2]...)
	var backup bytes.Buffer
	testkit.Check(t, origin.session.Backup(t.Context(), &backup))
	origin.publish("public", events[2:8]...)
	home.gets(events[:8]...)

	origin.stop()
	origin.store.Storage.Dir = t.TempDir()
	testkit.Check(t, broker.Restore(t.Context(), origin.store, &backup))
	origin.open().publish("public", events[8:10]...)
	origin.start()
	home.gets(events[:10]...)
	testkit.Eventually(t, "the warning", func() bool { return home.hasLogged("restored from a backup") })

	origin.stop()
	origin.store.Storage.Dir = t.TempDir()
	origin.start()
	testkit.Eventually(t, "the warning", func() bool { return home.hasLogged("begun a new log") })
	origin.publish("public", events[10:]...)
	if home.gets(events...); home.sees(origin).Gaps != 2 {
		t.Errorf("got %+v", home.sees(origin))
	}
	origin.stop()
}

func TestSecondSiteOfANameStops(t *testing.T) {
	t.Parallel()
	first := newNode(t, "twin").start()
	home := newNode(t, "home", first.address()).start()
	home.subscribe("s", "n > 0", first)
	second := newNode(t, "twin", home.address()).start()
	first.publish("public", `{"n":1}`)
	testkit.Eventually(t, "the second to stop", func() bool { return second.broker.Err() != nil })
	if err := second.broker.Err(); !strings.Contains(err.Error(), "another site is named twin") {
		t.Errorf("got %v", err)
	}
	first.publish("public", `{"n":2}`)
	home.gets(`{"n":1}`, `{"n":2}`)
}

func TestLateEventsAreForRankedQueriesAlone(t *testing.T) {
	t.Parallel()
	home := newNode(t, "home").open()
	watch := testkit.Must(home.session.Watch(broker.Trial{Query: "n > 0"}))(t)
	arrival := ledger.Arrival{Source: ledger.Source{Site: "origin"}, To: ledger.Mark{Step: 1}}
	for i, data := range []string{`{"n":1}`, `{"n":`, `{"n":2}`} {
		arrival.Events = append(arrival.Events, ledger.RemoteEvent{Event: broker.Event{Seq: uint64(i + 1), Topic: "a", Time: time.Now(), Data: []byte(data)}, Late: i == 0})
	}
	testkit.Check(t, home.broker.TakeIn(t.Context(), arrival))
	if cursor := home.broker.Ledger().View().Cursors[arrival.Source]; cursor.Events != 2 || cursor.Gaps != 1 {
		t.Errorf("with a broken event, the cursor is %+v", cursor)
	}
	if got := testkit.Must(watch.Next(t.Context(), patience))(t); len(got) != 1 || got[0].Event.Seq != 2 {
		t.Errorf("the watch got %+v", got)
	}
	testkit.Check(t, watch.Close())
	for query, want := range map[string]uint64{"n > 0": 1, "TOP 5 BY n PER 1h": 2} {
		if got := testkit.Must(home.session.Backtest(t.Context(), broker.BacktestRequest{Trial: broker.Trial{Query: query}}))(t); got.Notifications != want {
			t.Errorf("the backtest of %s gives %d, want %d", query, got.Notifications, want)
		}
	}
}

func TestWhatAnOriginHeldBackIsSentAfterItsRestart(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	home := newNode(t, "home", origin.address()).start()
	home.subscribe("best", "TOP 1 BY score PER 3s")
	home.subscribe("s", "n > 0", origin)
	origin.publish("public", `{"score":9}`)
	origin.publish("public", `{"score":5}`, `{"n":1}`)
	home.gets(`{"n":1}`)
	origin.stop()
	origin.start()
	testkit.Eventually(t, "the second best", func() bool {
		stored := testkit.Must(home.session.Events(t.Context(), broker.EventsRequest{}))(t).Events
		return slices.ContainsFunc(stored, func(e broker.StoredEvent) bool { return e.Origin.Seq == 2 })
	})
}

func TestBestEventsAreTakenInOnceThroughRestarts(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	home := newNode(t, "home", origin.address()).start()
	home.subscribe("best", "TOP 3 BY score PER 1h")
	home.subscribe("s", "n > 0", origin)
	var marks []string
	for n, restarted := range [][]*node{nil, {origin}, {origin, home}, {origin}} {
		for _, node := range restarted {
			node.stop()
			node.start()
		}
		marks = append(marks, fmt.Sprintf(`{"n":%d}`, n+1))
		origin.publish("public", fmt.Sprintf(`{"score":%d}`, n), marks[n])
		home.gets(marks...)
	}
	var got []uint64
	for _, stored := range testkit.Must(home.session.Events(t.Context(), broker.EventsRequest{}))(t).Events {
		got = append(got, stored.Origin.Seq)
	}
	if !slices.Equal(got, []uint64{1, 2, 3, 4, 5, 6, 7, 8}) {
		t.Errorf("the home has stored %v", got)
	}
}

func TestNumberThatARestoreGaveAgainIsNoCopy(t *testing.T) {
	t.Parallel()
	home, born := newNode(t, "home").open(), time.Now()
	event := func(seq uint64, after time.Duration) ledger.RemoteEvent {
		return ledger.RemoteEvent{Event: broker.Event{Seq: seq, Topic: "a", Time: born.Add(after), Data: []byte("{}")}, Late: true}
	}
	source, before, after := ledger.Source{Site: "origin"}, ledger.Mark{Epoch: 1, Seq: 3}, ledger.Mark{Epoch: 2, Seq: 4}
	testkit.Check(t, home.broker.TakeIn(t.Context(), ledger.Arrival{Source: source, To: before, Events: []ledger.RemoteEvent{event(1, 0), event(3, 1)}}))
	testkit.Check(t, home.broker.TakeIn(t.Context(), ledger.Arrival{Source: source, From: before, To: after, Events: []ledger.RemoteEvent{event(4, 9)}}))
	arrival := ledger.Arrival{Events: []ledger.RemoteEvent{event(1, 0), event(2, 0), event(3, 8), event(4, 9)}}
	filter := copyFilter{mesh: &mesh{Config: &home.config, store: home.broker}, site: "origin", seq: 4}
	if testkit.Check(t, filter.apply(t.Context(), &arrival)); len(arrival.Events) != 2 || arrival.Events[0].Seq != 2 || arrival.Events[1].Seq != 3 {
		t.Errorf("got %+v", arrival.Events)
	}
}

func TestEventLeavesOnlyIfItsTopicWasExportedAndStillIs(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin")
	origin.store.Site.Exports = []string{"public.kept", "withdrawn"}
	origin.start()
	home := newNode(t, "home", origin.address()).start()
	home.subscribe("best", "TOP 5 BY score PER 1h")
	home.subscribe("s", "n > 0", origin)
	origin.publish("public.added", `{"score":1}`)
	origin.publish("public.kept", `{"n":1}`)
	home.gets(`{"n":1}`)
	home.stop()
	origin.publish("public.added", `{"n":2}`)
	origin.publish("withdrawn", `{"n":3}`)
	origin.publish("public.kept", `{"n":4}`)
	origin.stop()
	origin.store.Site.Exports = []string{"public.#"}
	origin.start().publish("public.added", `{"n":5}`)
	if home.start().gets(`{"n":1}`, `{"n":4}`, `{"n":5}`); home.sees(origin).EventsReceived != 3 {
		t.Errorf("got %+v", home.sees(origin))
	}
}

func TestRetiredSiteIsForgotten(t *testing.T) {
	t.Parallel()
	home := newNode(t, "home").start()
	retired, staying := newNode(t, "retired", home.address()).start(), newNode(t, "staying", home.address()).start()
	home.subscribe("s", "n > 0", retired, staying)
	forget := func(want error) {
		t.Helper()
		if err := home.site.Forget(t.Context(), "retired"); !errors.Is(err, want) {
			t.Fatalf("got %v, want %v", err, want)
		}
	}
	forget(broker.ErrConflict)
	retired.stop()
	testkit.Eventually(t, "the link to be down", func() bool { return !home.sees(retired).Reachable })
	home.subscribe("later", "n < 0", staying)
	forget(nil)
	forget(broker.ErrNotFound)
	if c := home.coverage("later", 0); !c.Complete || len(home.status().Links) != 1 {
		t.Errorf("got %+v and %+v", c, home.status())
	}
	staying.stop()
	home.stop()
	if sites := home.start().status().Sites; len(sites) != 1 {
		t.Errorf("after a restart: %+v", sites)
	}
	retired.start()
	home.subscribe("again", "n = 0", retired)
	retired.publish("public", `{"n":1}`)
	home.gets(`{"n":1}`)
}

func TestBothEndsGoOnAfterMovingToOtherPartitions(t *testing.T) {
	t.Parallel()
	origin := newNode(t, "origin").start()
	home := newNode(t, "home", origin.address()).start()
	home.subscribe("s", "n > 0", origin)
	move := func(n *node) {
		n.stop()
		var backup bytes.Buffer
		testkit.Check(t, broker.BackupStopped(t.Context(), n.store, &backup))
		n.store.Storage.Dir, n.store.Partitions = t.TempDir(), 3
		testkit.Check(t, broker.Restore(t.Context(), n.store, &backup))
	}
	events := numbered(6, 0)
	origin.publish("public", events[:2]...)
	home.gets(events[:2]...)
	move(home)
	origin.publish("public", events[2:4]...)
	move(origin)
	origin.start().publish("public", events[4:]...)
	if home.start().gets(events...); home.sees(origin).EventsReceived != 6 {
		t.Errorf("got %+v", home.sees(origin))
	}
}
