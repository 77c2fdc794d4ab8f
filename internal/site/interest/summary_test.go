package interest

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/testkit/randomcase"
)

var soak = flag.Int("soak", 1, "run the random tests this many times as long")

var (
	onlyRows = limits{rowBytes: 1 << 20}
	cramped  = limits{entries: [...]size{{1, 200}, {1, 200}, {1, 200}}, rowBytes: 100}
)

// wanted asks the plain evaluator.
func wanted(tb testing.TB, state *catalog.State, event *notice.Event, judge *engine.Engine) (query string, found bool) {
	for sub := range state.Subscriptions(admin.Owner, "") {
		explanation, err := judge.Explain(tb.Context(), sub.Source(), *event, false)
		if err != nil {
			tb.Fatal(err)
		}
		if !sub.Paused && explanation.Degree > 0 && explanation.Degree >= explanation.MinDegree {
			return sub.Query, true
		}
	}
	return "", false
}

func TestNothingWantedIsMissed(t *testing.T) {
	var matches, refusals int
	for seed := range uint64(400 * *soak) {
		random, limits := randomcase.New(seed), []limits{standardLimits, onlyRows, onlyRows, cramped}[seed%4]
		h := newHome(t, limits)
		judge, err := engine.New(engine.Config{MinDegree: h.view.Catalog.MinDegree})
		h.check(err)
		setTerm := func(name string) {
			shape := random.Shape()
			h.setTerm(name, shape)
			h.check(judge.SetTerm(name, shape))
		}
		for _, name := range randomcase.Terms {
			setTerm(name)
		}
		for range 8 {
			id := fmt.Sprint(random.IntN(3))
			_, exists := h.view.Catalog.Subscription(admin.Owner, id)
			switch kind := random.IntN(10); {
			case kind == 0:
				setTerm(randomcase.Terms[random.IntN(2)])
			case kind == 1:
				cut := float64(random.IntN(5)) / 4
				h.change(func(d *catalog.Draft) error { return d.SetMinDegree(cut) })
				h.check(judge.SetMinDegree(cut))
			case kind < 5 && exists:
				h.unsubscribe(id)
			default:
				query, _ := random.Query()
				h.put(catalog.SubscriptionSpec{ID: id, Query: query + " -- it's a note", Paused: random.IntN(10) == 0})
			}
			h.sync()
			for range 12 {
				event := h.event(random.Topic(), random.Event())
				query, isWanted := wanted(t, h.view.Catalog, event, judge)
				switch isSent := h.selector.Offer(event); {
				case isWanted && !isSent:
					t.Fatalf("seed %d: %s\nmisses %q %s", seed, query, event.Topic, event.Data)
				case isSent && !isWanted && limits == standardLimits:
					t.Fatalf("seed %d: nobody wants %q %s", seed, event.Topic, event.Data)
				case isWanted:
					matches++
				case !isSent:
					refusals++
				}
			}
		}
	}
	if matches < 3000 || refusals < 3000 {
		t.Errorf("only %d events matched and %d were refused", matches, refusals)
	}
}

// Many subscriptions at once reach the runs, the coarsening and the end of the tables.
func TestCrowdedSummariesMissNothing(t *testing.T) {
	for seed := range uint64(3 * *soak) {
		random := randomcase.New(seed)
		h := newHome(t, limits{rowBytes: []int{1 << 20, 16 << 10, 5 << 10}[seed%3]})
		judge, err := engine.New(engine.Config{})
		h.check(err)
		field := func() string { return fmt.Sprint("f", random.IntN(2)*random.IntN(7)) }
		query := func(i int) string {
			low := random.IntN(1000)
			text := fmt.Sprintf("%s%s BETWEEN %d AND %d AND %s > %d AND id IN (%d, %d)", []string{"", "FROM a.* WHERE ", "FROM *.b WHERE ", "FROM a.> WHERE "}[i%4],
				field(), low, low+random.IntN(60), field(), 700+random.IntN(300), random.IntN(8), random.IntN(3000))
			h.check(judge.Subscribe(fmt.Sprint(i), text))
			return text
		}
		for i := range 1500 {
			if h.subscribe(fmt.Sprint(i), query(i)); i%50 == 0 {
				h.sync()
			}
		}
		h.sync()
		matches := 0
		for range 10_000 {
			data := fmt.Sprintf(`{"id":[%d,"%d"]`, random.IntN(30), random.IntN(3000))
			for f := range 7 {
				data += fmt.Sprintf(`,"f%d":%d`, f, random.IntN(1000))
			}
			event := h.event([]string{"a.b", "a.c.d", "c"}[random.IntN(3)], data+"}")
			notes, err := judge.Publish(t.Context(), *event, nil)
			if h.check(err); !h.selector.Offer(event) && len(notes) > 0 {
				t.Fatalf("seed %d: %q %s is missed", seed, event.Topic, event.Data)
			}
			matches += min(1, len(notes))
		}
		if got := h.tracker.merged.bytes; matches < 500 || got > h.tracker.limits.rowBytes {
			t.Errorf("%d events matched, and the rows take %d bytes", matches, got)
		}
	}
}

func TestShapesPastTheTablesStillPass(t *testing.T) {
	h := newHome(t, onlyRows)
	const count = 2 * maxTables
	h.subscribeMany(count, func(i int) string { return fmt.Sprintf("FROM t WHERE key%d = 1 AND x%d > 5", i, i) })
	h.sync()
	for i := range count {
		if !h.offer("t", fmt.Sprintf(`{"key%d":1,"x%d":6}`, i, i)) {
			t.Fatalf("the event for subscription %d is missed", i)
		}
	}
}

func TestWhatCrosses(t *testing.T) {
	type events []string
	for _, c := range []struct {
		query      string
		sent, kept events
	}{
		{"FROM t WHERE x > 30 ONCE PER id UNTIL x < 28", events{`{"x":31}`, `{"x":27}`}, events{`{"x":29}`, `{"x":30}`, `u {"x":27}`}},
		{"FROM t WHERE x > 30 TOP 1 BY x PER 5 EVENTS", events{`{}`}, events{`u {"x":31}`}},
		{"FROM t WHERE x > 30 TOP 1 LATEST id BY x PER 1h", events{`{"id":1}`}, events{`u {"x":31}`}},
		{"x > 30 TOP 1 BY x EVERY 1h ONCE PER id", events{`{"x":40}`, `{"x":31}`}, events{`{"x":1}`}},
		{"x > 30 TOP 1 BY f(x) PER 1h", events{`{"x":40}`, `{"x":31}`}, events{`{"x":1}`}},
		{"x = 1 AND f(y) AS ?v AND ?v > 5", events{`{"x":1}`, `{"x":["2"," +1.0"]}`}, events{`{"x":2}`}},
		{"x = 1 AND NOT (f(y) OR z = 1) IS TRUE", events{`{"x":1}`}, events{`{"x":2}`}},
		{"NOT (f(y) > 2 AND z = 1)", events{`{"z":1}`, `{}`}, nil},
		{"ANY a (x = 1 AND f(y) != 2)", events{`{"a":[{"x":1}]}`}, events{`{"a":[{"x":2}]}`}},
		{"x != 5 AND y = 1", events{`{"x":[],"y":1}`}, events{`{"x":4}`}},
		{"x > 5 AND x < 1", events{`{"x":[0,9]}`}, events{`{"x":3}`}},
		{"FROM t, it's--so WHERE x = '--' -- why\n AND y = 1", events{`{"x":"--","y":1}`, `it's--so {"x":"--","y":1}`}, events{`{"x":"--"}`}},
		{"x LIKE 'ab%' OR x CONTAINS 'Sea'", events{`{"x":"abc"}`, `{"x":"the SEA"}`}, events{`{"x":"a seal"}`}},
		{"distance(p, point(0, 180)) < 200km", events{`{"p":[-179,1]}`, `{"p":{"lat":0,"lon":179}}`}, events{`{"p":[170,0]}`}},
		{"within(point(y, x), 'POLYGON((0 0, 3 0, 0 2, 0 0))')", events{`{"x":1,"y":"0.5"}`}, events{`{"x":4,"y":1}`}},
		{`{"a":{"x":[1],"y":[{"numeric":[">",2]}]}}`, events{`{"a":[{"x":1,"y":3}]}`, `{"a.x":1,"a.y":3}`}, events{`{"a":{"x":"1","y":3}}`, `u {"a":{"x":1,"y":3}}`}},
		{`{"x":[{"anything-but":"a"}],"y":[{"exists":false}],"z":[true,{"prefix":"n"}]}`, events{`{"x":null,"z":true}`, `{"x":"b","z":"no"}`}, events{`{"x":"b","z":1}`}},
	} {
		for _, limits := range []limits{standardLimits, onlyRows} {
			h := newHome(t, limits)
			h.declare("f(x) = nats('f')")
			spec := catalog.SubscriptionSpec{ID: "s", Query: c.query, IsPattern: c.query[0] == '{'}
			if spec.IsPattern {
				spec.Topics = []string{"t"}
			}
			h.put(spec)
			h.sync()
			for _, event := range slices.Concat(c.sent, c.kept) {
				topic, data := "t", event
				if event[0] != '{' {
					topic, data, _ = strings.Cut(event, " ")
				}
				if got := h.offer(topic, data); got != slices.Contains(c.sent, event) {
					t.Errorf("%s (as rows: %t)\nsends %s: %t", c.query, limits == onlyRows, event, got)
				}
			}
		}
	}
}

func TestOnlyFiltersTravel(t *testing.T) {
	h := newHome(t, standardLimits)
	h.setTerm("high", "rising(1, 2) -- private")
	h.subscribe("secret-id", "-- private\nFROM a, -- private\n b WHERE x IS high -- private")
	update := bytes.Join(h.tracker.Update(Version{}), nil)
	for text, want := range map[string]bool{"secret-id": false, admin.Owner: false, "private": false, "x IS high": true} {
		if bytes.Contains(update, []byte(text)) != want {
			t.Errorf("holding %q should be %t: %q", text, want, update)
		}
	}
}

func TestNarrowing(t *testing.T) {
	h := newHome(t, limits{entries: [...]size{plain: {1, 1000}, ranked: {}}, rowBytes: 1000})
	expect := func(x int, want bool) {
		t.Helper()
		if h.sync(); h.offer("t", fmt.Sprintf(`{"x":%d}`, x)) != want {
			t.Errorf("sending %d should be %t", x, want)
		}
	}
	h.subscribe("whole", "x = 1")
	h.subscribe("twin", "x = 1")
	h.subscribe("row", "x = 2")
	h.unsubscribe("whole")
	expect(1, true)
	h.unsubscribe("twin")
	expect(1, false)

	// This entry's filter is in the rows too, so its count says nothing.
	h.subscribe("later", "x = 2")
	h.unsubscribe("row")
	expect(2, true)
	h.unsubscribe("later")
	h.view = &ledger.View{Point: ledger.Point{Step: h.view.Step + 1}, Catalog: h.view.Catalog}
	h.check(h.tracker.Follow(&ledger.Step{Number: h.view.Step, Event: notice.Event{Time: h.now.Add(2 * time.Minute)}}))
	expect(2, false)
}

func TestUpdates(t *testing.T) {
	h := newHome(t, standardLimits)
	h.subscribeMany(1000, func(i int) string { return fmt.Sprintf("x = %d AND y = '%0300d'", i, i) })
	whole := h.tracker.Update(Version{})
	if err := h.selector.Apply(whole[1]); len(whole) != 2 || !errors.Is(err, ErrOutOfStep) {
		t.Fatalf("the second of %d messages gives %v", len(whole), err)
	}
	h.sync()
	before := h.selector.Version()
	h.subscribe("more", "z = 1")
	if err := NewSelector().Apply(h.tracker.Update(before)[0]); !errors.Is(err, ErrOutOfStep) {
		t.Errorf("changes without a summary give %v", err)
	}
	if size := h.sync(); size > 100 || h.selector.Version().Step != h.view.Step || !h.offer("t", `{"z":1}`) {
		t.Errorf("a change takes %d bytes, and leads to %v at step %d", size, h.selector.Version(), h.view.Step)
	}
	// An origin that has missed more changes than are kept gets the whole.
	for i := range 12 {
		h.subscribe("long", fmt.Sprintf("z = '%0100000d'", i))
	}
	if size := h.sync(); size > 600<<10 || !h.offer("t", fmt.Sprintf(`{"z":"%0100000d"}`, 11)) {
		t.Errorf("catching up takes %d bytes, or loses a subscription", size)
	}
}

func FuzzApply(f *testing.F) {
	for _, limits := range []limits{standardLimits, onlyRows} {
		h := newHome(f, limits)
		h.setTerm("high", "rising(1, 2)")
		h.declare("f(x) = nats('f')")
		for i, query := range []string{
			"FROM a.*.> WHERE x = 1 AND y[0] > 2", "x IS high AND f(y)", "distance(p, point(1, 2)) < 5km", "t CONTAINS 'a' AND t LIKE 'a%'",
			"TOP 2 DISTINCT t BY x HALF LIFE 1s PER 1m", "TOP 2 BY x EVERY 1d AT '08:00' IN 'UTC'",
		} {
			h.subscribe(fmt.Sprint(i), query)
		}
		h.put(catalog.SubscriptionSpec{ID: "p", Query: `{"x":[1]}`, IsPattern: true, Topics: []string{"a"}})
		f.Add(h.tracker.Update(Version{})[0])
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		h := newHome(t, standardLimits)
		h.subscribe("s", "kept = 1")
		h.sync()
		if before := h.selector.Version(); h.selector.Apply(message) != nil {
			if h.selector.Version() != before || !h.offer("t", `{"kept":1}`) || h.offer("a", `{"x":1}`) {
				t.Fatal("a refused update has changed the summary")
			}
		}
		for x := range 4 {
			h.offer("a.b.c", fmt.Sprintf(`{"x":%d,"y":[3],"p":[2,1],"t":"a b"}`, 4-x))
		}
		h.selector.Advance(h.now.Add(time.Hour), nil)
	})
}
