package broker

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/testkit"
)

var plainQueries = []string{
	"FROM a WHERE x > 50",
	"x IS high",
	"FROM b WHERE x ~= 40 +- 30 MIN DEGREE 0.1",
	"FROM a, b TOP 2 BY x PER 7 EVENTS",
	"WHERE x IS high TOP 3 PER 40ms",
	"FROM a TOP 2 DISTINCT key BY x ASC PER 300ms",
	"TOP 2 LATEST key BY x PER 100ms",
	"FROM b TOP 3 BY x EVERY 70ms",
	"TOP 3 BY x EVERY 11 EVENTS ONCE PER key FOR 50ms",
	"WHERE x > 20 ONCE PER key",
	"WHERE x > 70 ONCE PER key UNTIL x < 30",
}

var callingQueries = []string{
	"FROM a WHERE x > 50 AND f(n) AS ?answer AND ?answer > 30",
	"FROM b TOP 2 BY f(n) PER 9 EVENTS",
	"FROM a WHERE x > 60 ONCE PER key UNTIL f(n) < 40",
}

// A scenario drives brokers at random, and reads their feeds as a client would.
type scenario struct {
	*rand.Rand
	t       *testing.T
	nodes   []*rig
	model   *model
	padding int
	// acknowledged has the events by seq.
	acknowledged map[uint64]string
	readers      map[string]*feedReader
	compared     int
}

type feedReader struct {
	feed   catalog.Feed
	cursor string
	lines  []string
	ids    []string
}

func newScenario(t *testing.T, f callee, nodes ...*rig) *scenario {
	s := &scenario{
		Rand: rand.New(rand.NewPCG(7, uint64(len(t.Name())))), t: t, nodes: nodes, model: newModel(t, f),
		acknowledged: make(map[uint64]string), readers: make(map[string]*feedReader),
	}
	testkit.Must(nodes[0].Apply(t.Context(), Bulk{Terms: []Term{{Name: "high", Shape: "rising(30, 90)"}}, Functions: []string{"f(n) = nats('f')"}}))(t)
	for _, id := range []string{"calls1", "calls2"} {
		_, _, err := nodes[0].PutChannel(t.Context(), ChannelSpec{ID: id, Calls: new(true)})
		testkit.Check(t, err)
	}
	for range 25 {
		s.subscribe(nodes[0])
	}
	return s
}

func (s *scenario) node() *rig { return s.nodes[s.IntN(len(s.nodes))] }

func (s *scenario) id() string {
	if n := s.IntN(30); n > 1 {
		return fmt.Sprint("s", n)
	}
	return strings.Repeat("long", 31) + fmt.Sprint(1000+s.IntN(2))
}

func (s *scenario) subscribe(r *rig) {
	spec := SubscriptionSpec{ID: s.id(), Query: plainQueries[s.IntN(len(plainQueries))], Channel: []string{"", "c1", "c2", "c3", "calls1"}[s.IntN(5)]}
	switch old, err := r.Subscription(spec.ID); {
	case s.IntN(5) == 0:
		spec.Query, spec.Channel = callingQueries[s.IntN(len(callingQueries))], fmt.Sprint("calls", 1+s.IntN(2))
	case s.IntN(10) == 0:
		spec.Query, spec.IsPattern = `{"key": [1, 2]}`, true
	case err == nil && s.IntN(2) == 0:
		spec = SubscriptionSpec{ID: old.ID, Query: old.Query, IsPattern: old.IsPattern, Channel: old.Channel, Paused: !old.Paused && s.IntN(2) == 0}
	}
	if s.IntN(8) == 0 {
		spec.Expires = time.Now().Add(time.Duration(20+s.IntN(200)) * time.Millisecond)
	}
	// A slow machine may miss the time of expiry.
	if _, err := r.PutSubscription(s.t.Context(), spec); err != nil && !strings.Contains(err.Error(), "has passed") {
		s.t.Fatal(err)
	}
}

func (s *scenario) edit() {
	ctx, r := s.t.Context(), s.node()
	switch s.IntN(12) {
	case 0:
		testkit.Must(r.Apply(ctx, Bulk{Delete: []string{s.id()}}))(s.t)
	case 1:
		testkit.Must(r.PutTerm(ctx, Term{Name: "high", Shape: fmt.Sprintf("rising(%d, 90)", s.IntN(80))}))(s.t)
	case 2:
		testkit.Check(s.t, r.PutSettings(ctx, Settings{MinDegree: 0.2 + s.Float64()/2}))
	case 3:
		if err := r.DeleteChannel(ctx, "c3"); err != nil {
			refused(s.t, err, ErrNotFound)
		}
	default:
		s.subscribe(r)
	}
}

// round publishes from several goroutines, among edits. Each keyed request is sent twice at once.
func (s *scenario) round() {
	var publishers sync.WaitGroup
	var mutex sync.Mutex
	for range 4 {
		var events []Event
		options := PublishOptions{Quiet: s.IntN(10) == 0}
		for range 1 + s.IntN(12) {
			data := fmt.Appendf(nil, `{"n":%d,"x":%d,"key":%d,"pad":"%s"}`, s.Uint32(), s.IntN(100), s.IntN(6), strings.Repeat("p", s.padding))
			events = append(events, Event{Topic: []string{"a", "b"}[s.IntN(2)], Data: data, Time: time.Unix(1e9, 0)})
		}
		copies := 1 + s.IntN(2)
		if copies > 1 {
			options.IdempotencyKey = fmt.Sprint(s.Uint64())
		}
		for range copies {
			r := s.node()
			publishers.Go(func() {
				receipt, err := r.Publish(s.t.Context(), events, options)
				if err != nil {
					s.t.Error(err)
					return
				}
				mutex.Lock()
				defer mutex.Unlock()
				for i, event := range events {
					s.acknowledged[receipt.LastSeq-uint64(len(events)-1-i)] = string(event.Data)
				}
			})
		}
		s.edit()
	}
	publishers.Wait()
}

// compare reads all feeds on from their cursors, and holds them against the model.
func (s *scenario) compare() {
	s.t.Helper()
	r := s.node()
	view := testkit.Must(r.broker.ledger.CatchUp(s.t.Context()))(s.t)
	testkit.Check(s.t, r.broker.Sync(s.t.Context()))
	s.model.follow(r.broker, view.Step)
	testkit.Equal(s.t, len(s.model.events), len(s.acknowledged))
	for i, data := range s.model.events {
		if data != s.acknowledged[uint64(i+1)] {
			s.t.Fatalf("event %d is %s, but %s was acknowledged", i+1, data, s.acknowledged[uint64(i+1)])
		}
	}
	for channel := range view.Catalog.Channels(DefaultOwner, "") {
		if reader := s.readers[channel.ID]; reader == nil || reader.feed != channel.Feed {
			s.readers[channel.ID] = &feedReader{feed: channel.Feed}
		}
		reader := s.readers[channel.ID]
		reader.readOn(r, channel.ID, 1+s.IntN(40), view.Step)
		if want := s.model.feeds[channel.ID]; strings.Join(reader.lines, "\n") != strings.Join(want, "\n") {
			testkit.Equal(s.t, reader.lines, want)
		}
		s.compared = max(s.compared, len(reader.lines))
	}
}

// readOn stops at a step, as ticks may have delivered more since.
func (f *feedReader) readOn(r *rig, channel string, limit int, last uint64) {
	for more := true; more; {
		page := testkit.Must(r.Read(r.t.Context(), ReadRequest{Channel: channel, After: f.cursor, Limit: limit}))(r.t)
		if more = len(page.Notifications) > 0; page.Gap {
			r.t.Fatalf("%s has a gap after %s", channel, f.cursor)
		}
		for _, n := range page.Notifications {
			if place, _, _ := parseCursor(r.broker.ledger.View(), n.ID); place.Step > last {
				return
			}
			f.cursor, f.lines, f.ids = n.ID, append(f.lines, spell(n)), append(f.ids, n.ID)
		}
	}
}

func (s *scenario) finish() {
	s.t.Helper()
	if s.compare(); s.compared < 200 {
		s.t.Errorf("the longest feed has only %d notifications", s.compared)
	}
}

// fickle returns a function that never answers the same twice, and one that gives its last answers.
// So a feed is right only if a replay calls nothing.
func fickle() (live, recalled callee) {
	var answers sync.Map
	live = func(ctx context.Context, request string) (any, error) {
		time.Sleep(rand.N(time.Millisecond))
		answer := rand.IntN(100)
		if ctx.Err() == nil {
			answers.Store(request, answer)
		}
		return answer, nil
	}
	return live, func(_ context.Context, request string) (any, error) {
		answer, _ := answers.Load(request)
		return answer, nil
	}
}

var steady callee = func(_ context.Context, request string) (any, error) {
	sum := 0
	for _, c := range request {
		sum = (sum*31 + int(c)) % 100
	}
	return sum, nil
}

func TestFeedsEqualOneEngineAcrossRestarts(t *testing.T) {
	t.Parallel()
	live, recalled := fickle()
	r := newRig(t, Config{Partitions: 3, CallPartitions: 1, NATSFunction: live.open})
	s := newScenario(t, recalled, r)
	for round := range 40 {
		switch s.round(); round % 8 {
		case 2, 5:
			testkit.Check(t, r.broker.Snapshot(t.Context()))
		case 3:
			s.compare()
			fallthrough
		case 7:
			r.restart()
		}
	}
	s.finish()

	before := s.readers
	r.close()
	testkit.Check(t, os.RemoveAll(filepath.Join(r.config.Storage.Dir, FeedFolder)))
	r.open()
	s.readers = make(map[string]*feedReader)
	s.compare()
	for channel, reader := range s.readers {
		if ids := before[channel].ids; len(ids) > 0 {
			testkit.Equal(t, reader.ids[:len(ids)], ids)
		}
	}
}

func TestFeedsEqualOneEngineWhileTrimmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, Config{
		NATSFunction: steady.open, RetentionBytes: 1 << 20, SnapshotBytes: 1, UpkeepInterval: 20 * time.Millisecond, Patience: time.Minute,
	})
	s := newScenario(t, steady, r)
	s.padding = 1000
	for round := range 50 {
		s.round()
		if s.compare(); round%10 == 9 {
			r.restart()
		}
	}
	s.finish()
	testkit.Eventually(t, "trimming", func() bool { return r.broker.Stats().TrimmedSeq > 0 })
	if oldest := r.read("calls1", "").Notifications[0]; oldest.ID == s.readers["calls1"].ids[0] {
		t.Error("no output was trimmed")
	}
}

// Both nodes run every partition, as they would if leases failed.
func TestRacingNodesRepeatNothing(t *testing.T) {
	t.Parallel()
	config := Config{Storage: Storage{URL: externalServer(t)}, Partitions: 2, CallPartitions: 1, NATSFunction: steady.open}
	first, second := newRig(t, config), newRig(t, config)
	testkit.Eventually(t, "the second node's share", func() bool {
		return !slices.Contains(second.broker.member.Roster().Holders, "") && len(second.broker.member.Roster().HeldBy(second.broker.peers.id)) > 0
	})
	for _, b := range []*Broker{first.broker, second.broker} {
		for number, p := range b.partitions {
			if !b.member.Holds(number) {
				b.work("racing", func(ctx context.Context) error { return p.Run(ctx, func(context.Context) error { return nil }) })
			}
		}
	}
	s := newScenario(t, steady, first, second)
	s.padding = 300
	for round := range 25 {
		if s.round(); round%6 == 2 {
			testkit.Check(t, s.node().broker.Snapshot(t.Context()))
			s.compare()
		}
	}
	s.finish()
	starts := uint64(0)
	for _, p := range append(first.broker.Stats().Partitions, second.broker.Stats().Partitions...) {
		starts += p.Starts
	}
	// Each has started once on each node, and the second's share once more on the first.
	if starts <= 2*3+2 {
		t.Error("no matcher was ever fenced")
	}
}
