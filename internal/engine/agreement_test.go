package engine_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/published/rankers"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/resort"
)

var soak = flag.Int("soak", 1, "run this many times as many random trials")

func TestAgreementWithSorting(t *testing.T) {
	for _, ranker := range published.Rankers() {
		trials := 2
		if ranker == published.DefaultRanker {
			trials = 30
		} else if !rankers.IsExact(ranker) {
			continue
		}
		for seed := range trials * *soak {
			t.Run(fmt.Sprint(ranker, "/", seed), func(t *testing.T) {
				t.Parallel()
				newTrial(t, ranker, uint64(seed)).run()
			})
		}
	}
}

// A trial does the same random things to an engine and to the model.
type trial struct {
	*testing.T
	random        *rand.Rand
	config        engine.Config
	engine        *engine.Engine
	stream        *stream
	settings      settings
	clock         time.Time
	subscriptions map[string]*subscription
	// families are the queries that many subscriptions are like.
	families []*query
	ids      int
	events   map[uint64]*reading
	// changed has the ids that have changed since an event was prepared.
	changed  map[string]bool
	compared int
}

type subscription struct {
	query *query
	model *resort.Subscription
	// paused is the model's.
	paused bool
}

// themes pick a trial's families from the queries whose code chance alone would seldom stress.
var themes = []func(q *query) bool{
	func(q *query) bool { return !q.Digest && !q.needsDefaultRanker() },
	func(q *query) bool {
		return !q.Digest && !q.needsDefaultRanker() && q.measure != nil && q.where.text == "" && q.Count >= 30 && q.Count < 600
	},
	func(q *query) bool { return q.Digest && q.Distinct && q.oncePer == "id" && q.For != 0 && q.Count >= 30 },
	func(q *query) bool { return !q.Digest && !q.needsDefaultRanker() && !q.Once && q.Count != 1 },
	func(*query) bool { return true },
}

func newTrial(t *testing.T, ranker string, seed uint64) *trial {
	random := rand.New(rand.NewPCG(seed, uint64(len(ranker))+uint64(ranker[0])<<8+uint64(ranker[len(ranker)-2])<<16))
	tr := &trial{
		T: t, random: random, config: engine.Config{Ranker: published.Ranker(ranker), MinDegree: 0.5}, stream: newStream(random), ids: pick(random, 2, 12, 40, 70),
		subscriptions: map[string]*subscription{}, events: map[uint64]*reading{}, changed: map[string]bool{},
	}
	tr.config.Backdating = ranker == published.DefaultRanker && seed%7 == 3
	tr.engine = newEngine(t, tr.config)
	tr.changeSettings()
	theme := themes[seed%uint64(len(themes))]
	for families := random.IntN(4); len(tr.families) < families; {
		if q := randomQuery(random, tr.stream.unit); q.K > 0 && theme(q) {
			q.isSearch = q.measure == nil && random.IntN(2) == 0
			tr.families = append(tr.families, q)
		}
	}
	return tr
}

func (tr *trial) run() {
	for range tr.ids {
		tr.subscribe(tr.randomID())
	}
	// Where little changes, the windows grow old.
	calm := pick(tr.random, 60, 200, 2000)
	for range 700 {
		switch roll := tr.random.IntN(calm); {
		case roll < 8:
			tr.change()
		case roll == 8:
			tr.changeSettings()
		case roll == 9:
			tr.engine.Compact()
		case roll == 10:
			tr.flush()
		case roll == 11:
			tr.commitLate()
		}
		switch roll := tr.random.IntN(200); {
		case roll == 0:
			tr.engine = restored(tr, tr.config, save(tr, tr.engine))
		case roll < 4:
			tr.failToPublish()
		case roll < 12:
			tr.advance()
		case roll < 20:
			tr.compareMembers()
		}
		tr.publish()
	}
	tr.flush()
	if tr.ids > 2 && tr.compared == 0 {
		tr.Error("nothing was delivered")
	}
}

func (tr *trial) randomID() string { return fmt.Sprint("s", tr.random.IntN(tr.ids)) }

func (tr *trial) changeSettings() {
	tr.settings = settings{cut: pick(tr.random, 0, 0.3, 0.5, 1), high: pick(tr.random, 4., 8, 16)}
	testkit.Check(tr, tr.engine.SetMinDegree(tr.settings.cut))
	testkit.Check(tr, tr.engine.SetTerm("high", fmt.Sprintf("rising(0, %v)", tr.settings.high)))
}

func (tr *trial) subscribe(id string) {
	q := randomQuery(tr.random, tr.stream.unit)
	if len(tr.families) > 0 && tr.random.IntN(4) > 0 {
		*q = *pick(tr.random, tr.families...)
		q.vary(tr.random)
	}
	old, err := tr.subscriptions[id], tr.engine.Subscribe(id, q.String())
	if refused := tr.config.Ranker.New != nil && q.needsDefaultRanker(); refused != (err != nil) {
		tr.Fatalf("%v: %v", q, err)
	}
	if err == nil && (old == nil || old.query.String() != q.String()) {
		s := &subscription{q, resort.New(q.Rule), old != nil && old.paused}
		s.model.Advance(tr.clock)
		s.model.SetPaused(s.paused)
		tr.subscriptions[id] = s
	}
}

func (tr *trial) change() {
	id := tr.randomID()
	s := tr.subscriptions[id]
	var found bool
	tr.changed[id] = true
	switch roll := tr.random.IntN(8); {
	case roll == 0:
		found = tr.engine.Unsubscribe(id)
		delete(tr.subscriptions, id)
	case roll == 1 && s != nil:
		testkit.Check(tr, tr.engine.Subscribe(id, s.query.String()))
		return
	case roll == 2 || s != nil && s.paused && roll < 7:
		paused := tr.random.IntN(4) > 0 == (s == nil || !s.paused)
		var err error
		found, err = tr.engine.SetPaused(id, paused)
		if testkit.Check(tr, err); s != nil {
			s.paused = paused
			s.model.SetPaused(paused)
		}
	default:
		tr.subscribe(id)
		return
	}
	if found != (s != nil) || tr.engine.Len() != len(tr.subscriptions) {
		tr.Fatalf("%s: found is %t, and Len %d of %d", id, found, tr.engine.Len(), len(tr.subscriptions))
	}
}

// outcome has each subscription's deliveries.
type outcome map[string][]resort.Delivery

func (tr *trial) moveClock(to time.Time) outcome {
	if to.After(tr.clock) {
		tr.clock = to
	}
	due := outcome{}
	for id, s := range tr.subscriptions {
		due[id] = s.model.Advance(tr.clock)
	}
	return due
}

func (tr *trial) advance() {
	to := tr.stream.tick()
	next, waits := tr.engine.NextDue()
	if waits && !next.After(tr.clock) {
		tr.Fatalf("NextDue is %v, and the clock at %v", next, tr.clock)
	} else if waits && tr.random.IntN(2) == 0 && next.Before(to.Add(5*tr.stream.unit)) {
		to = next.Add(-time.Duration(tr.random.IntN(2)))
	}
	due := tr.moveClock(to)
	for id, deliveries := range due {
		if len(deliveries) > 0 && (!waits || deliveries[0].Time.Before(next)) {
			tr.Fatalf("NextDue is %v, %t, but %s has %+v", next, waits, id, deliveries[0])
		}
	}
	tr.compare("Advance", tr.engine.Advance(to, nil), due, 0)
}

func (tr *trial) flush() {
	want := outcome{}
	for id, s := range tr.subscriptions {
		want[id] = s.model.Flush()
	}
	tr.compare("Flush", tr.engine.Flush(nil), want, 0)
}

func (tr *trial) compareMembers() {
	for id, s := range tr.subscriptions {
		members, found := tr.engine.Members(id)
		if !found {
			tr.Fatalf("Members does not find %s", id)
		}
		tr.compare("Members", members, outcome{id: s.model.Members()}, 0)
	}
}

func (tr *trial) nextEvent() (*reading, engine.Event) {
	r := tr.stream.next()
	event := r.Event
	tr.events[r.Seq], event.Data = r, bytes.Clone(r.Data)
	return r, event
}

func (tr *trial) publish() {
	r, event := tr.nextEvent()
	notes, err := tr.engine.Publish(tr.Context(), event, []engine.Notification{{Subscription: "earlier"}})
	if testkit.Check(tr, err); notes[0].Subscription != "earlier" {
		tr.Fatal("Publish changed a notification that was already there")
	}
	clear(event.Data)
	tr.compareArrival(r, notes[1:], nil)
}

// commitLate lets other events and changes come between Prepare and Commit.
func (tr *trial) commitLate() {
	r, event := tr.nextEvent()
	prepared, err := tr.engine.Prepare(tr.Context(), event)
	testkit.Check(tr, err)
	clear(tr.changed)
	// An event that is prepared while nothing has state belongs before any later change.
	for range tr.random.IntN(6) * int(truth(tr.engine.Stateful())) {
		pick(tr.random, tr.change, tr.change, tr.publish, tr.advance, tr.engine.Compact)()
	}
	notes, err := prepared.Commit(tr.Context(), nil)
	testkit.Check(tr, err)
	clear(event.Data)
	// A change that involves no state may or may not apply to the event.
	tr.compareArrival(r, notes, func(id string) bool {
		s := tr.subscriptions[id]
		return tr.changed[id] && (s == nil || !s.query.isStateful())
	})
}

// failToPublish tells the model nothing.
func (tr *trial) failToPublish() {
	ctx, cancel := context.WithCancel(tr.Context())
	defer cancel()
	event := engine.Event{Topic: "air.north", Time: tr.clock.Add(1000 * tr.stream.unit), Data: []byte(`{"v":1e9,"w":9,"site":1,"id":1}`)}
	switch tr.random.IntN(4) {
	case 0:
		cancel()
	case 1:
		event.Data = event.Data[:len(event.Data)-1]
	case 2:
		event.Topic = "air.*"
	default:
		prepared, err := tr.engine.Prepare(ctx, event)
		testkit.Check(tr, err)
		prepared.Discard()
		return
	}
	if notes, err := tr.engine.Publish(ctx, event, nil); err == nil || len(notes) > 0 {
		tr.Fatalf("a bad event gives %v, %v", notes, err)
	}
}

func (tr *trial) compareArrival(r *reading, notes []engine.Notification, isOpen func(id string) bool) {
	due, own, count := tr.moveClock(r.Time), outcome{}, 0
	for id, s := range tr.subscriptions {
		if count += len(due[id]); s.query.hears(r.Topic) {
			own[id] = s.model.Arrive(s.query.sight(r, tr.settings))
		}
	}
	if isOpen != nil {
		maps.DeleteFunc(own, func(id string, _ []resort.Delivery) bool { return isOpen(id) })
		notes = slices.DeleteFunc(notes, func(note engine.Notification) bool { return isOpen(note.Subscription) })
	}
	count = min(count, len(notes))
	tr.compare(fmt.Sprint("due before event ", r.Seq), notes[:count], due, 0)
	tr.compare(fmt.Sprintf("event %s on %s", r.Data, r.Topic), notes[count:], own, r.Seq)
}

// compare also checks that the notes are in order of time, and that within one moment each subscription's stand together.
func (tr *trial) compare(what string, notes []engine.Notification, want outcome, seq uint64) {
	got, last := outcome{}, time.Time{}
	var disorder string
	for i, note := range notes {
		id := note.Subscription
		d := resort.Delivery{Seq: seq, Degree: note.Degree, Score: note.Score, Rank: int(note.Rank), Cleared: note.Cleared}
		if e := note.Event; e != nil {
			if r := tr.events[e.Seq]; r == nil || e.Topic != r.Topic || !e.Time.Equal(r.Time) || !bytes.Equal(e.Data, r.Data) {
				tr.Fatalf("%s: %s gets an event that was not published: %+v", what, id, *e)
			}
			d.Seq = e.Seq
		}
		if before := got[id]; len(before) < len(want[id]) {
			d.Time = want[id][len(before)].Time
			if d.Time.Before(last) || len(before) > 0 && before[len(before)-1].Time.Equal(d.Time) && notes[i-1].Subscription != id {
				disorder = id
			}
			last = d.Time
		}
		got[id] = append(got[id], d)
	}
	for _, side := range []outcome{got, want} {
		for id := range side {
			if !slices.Equal(got[id], want[id]) {
				text, _ := tr.engine.Query(id)
				tr.Fatalf("%s, at %v\n%s: %s\n got %+v\nwant %+v", what, tr.clock, id, text, got[id], want[id])
			}
		}
	}
	if disorder != "" {
		tr.Fatalf("%s: %s is out of order in %+v", what, disorder, notes)
	}
	tr.compared += len(notes)
}
