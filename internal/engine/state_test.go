package engine_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/testkit"
)

func TestWhichKeysAreEqual(t *testing.T) {
	long := strings.Repeat("k", 100)
	// Each row is one key.
	rows := [][]string{
		{`300`, `300.0`, `3e2`, `"300"`, `[300]`, `"\u003300"`}, {`"300.0"`}, {`" 300"`}, {`0`, `-0`, `0.0`, `-0.0`, `"0"`}, {`0.5`, `5e-1`, `"0.5"`},
		{`9007199254740992`, `9007199254740992.0`}, {`9007199254740993`, `"9007199254740993"`}, {`-9007199254740993`},
		{`18446744073709551614`}, {`18446744073709551615`}, {`1000000000000000000`, `1e18`}, {`1e30`, `1000000000000000000000000000000`}, {`1e999`, `10e998`}, {`2e999`},
		{`89440000000000000001`, `"89440000000000000001"`, `8.9440000000000000001e19`}, {`89440000000000000002`}, {`0.00012`, `1.20E-4`}, {`-12.5`, `-125e-1`},
		{`true`, `"true"`}, {`1`}, {`""`}, {`"é"`, `"e\u0301"`}, {`"É"`},
		{`"` + long + `a"`, `"` + long + `\u0061"`}, {`"` + long + `b"`}, {`"` + long[:62] + `"`}, {`"` + long[:63] + `"`}, {`"` + long[:64] + `"`},
	}
	for _, query := range []string{"ONCE PER id", "TOP 100 DISTINCT id PER 1h", "TOP 100 LATEST id PER 1h"} {
		e := newEngine(t, engine.Config{})
		testkit.Check(t, e.Subscribe("s", query))
		for _, row := range rows {
			for i, key := range row {
				if notes := publish(t, e, engine.Event{Data: []byte(`{"id":` + key + `}`)}); (len(notes) == 1) != (i == 0) {
					t.Errorf("%s: %s, in %v, gives %v", query, key, row, notes)
				}
			}
		}
	}
}

func TestThePartsOfAKeyDoNotRunTogether(t *testing.T) {
	e := newEngine(t, engine.Config{})
	testkit.Check(t, e.Subscribe("s", "ONCE PER a, b"))
	for _, data := range []string{`{"a":"xy","b":""}`, `{"a":"x","b":"y"}`, `{"a":"","b":"xy"}`, `{"a":"y","b":"x"}`, `{"a":1,"b":23}`, `{"a":12,"b":3}`} {
		if event := (engine.Event{Data: []byte(data)}); len(publish(t, e, event)) != 1 || len(publish(t, e, event)) != 0 {
			t.Errorf("%s is not delivered just once", data)
		}
	}
}

func TestHalfLifeKeepsNeighbouringScoresApart(t *testing.T) {
	e := newEngine(t, engine.Config{})
	testkit.Check(t, e.Subscribe("s", "TOP 1 BY v HALF LIFE 7s PER 1ms"))
	for seq := range 300 {
		for _, v := range []float64{math.Nextafter(0.5, 0), 0.5, 0.9, math.Nextafter(0.9, 1), math.MaxFloat64} {
			if len(publish(t, e, scored(seq*37, v, 0))) != 1 {
				t.Fatalf("after %d ms, %v does not beat the score below it", seq*37, v)
			}
		}
	}
}

func TestNothingIsDueOnceTheLastWindowHasGone(t *testing.T) {
	e := newEngine(t, engine.Config{})
	testkit.Check(t, e.Subscribe("s", "TOP 1 BY v EVERY 1h"))
	publish(t, e, scored(1, 1, 0))
	e.Unsubscribe("s")
	if due, waits := e.NextDue(); waits {
		t.Errorf("something is due at %v", due)
	}
}

func TestStatelessEventsMoveTheClock(t *testing.T) {
	e := newEngine(t, engine.Config{})
	publish(t, e, engine.Event{Time: noon.Add(90 * time.Minute), Data: []byte(`{}`)})
	e = restored(t, engine.Config{}, save(t, e))
	testkit.Check(t, e.Subscribe("s", "TOP 1 BY v EVERY 1h"))
	publish(t, e, scored(1, 1, 0))
	if due, _ := e.NextDue(); !due.Equal(noon.Add(2 * time.Hour)) {
		t.Errorf("the late event's period ends at %v", due)
	}
}

func TestEachEventSeesOneVersionOfASubscription(t *testing.T) {
	// Each of these delivers every event at once.
	versions := []string{
		"v > 0", "v > 0 ONCE PER id", "TOP 1 BY v PER 1 EVENTS", "FROM #", "TOP 1 BY v EVERY 1 EVENTS", "TOP 1 LATEST id BY v PER 1 EVENTS",
		"double(v) > 0", "TOP 1 BY euclidean([v], [0]) PER 1 EVENTS", "double(v) > 0 ONCE PER id UNTIL double(v) < 0",
	}
	e := newEngine(t, engine.Config{})
	testkit.Check(t, e.Subscribe("s", versions[0]))
	var published atomic.Int64
	var publishers sync.WaitGroup
	changed := make(chan struct{})
	for range 3 {
		publishers.Go(func() {
			for range changed {
				for range 5 {
					event := scored(int(published.Add(1)), 1, 0)
					if notes, err := e.Publish(t.Context(), event, nil); err != nil || len(notes) != 1 || notes[0].Event != nil && notes[0].Event.Seq != event.Seq {
						t.Errorf("event %d gives %v, %v", event.Seq, notes, err)
					}
				}
			}
		})
	}
	for i := 0; i < 3000 && !t.Failed(); i++ {
		changed <- struct{}{}
		if err := e.Subscribe("s", versions[i*(1+i/100)%len(versions)]); err != nil {
			t.Error(err)
		}
		if _, found := e.Members("s"); !found || i%100 == 0 && restored(t, engine.Config{}, save(t, e)).Len() != 1 {
			t.Error("the subscription is missing")
		}
	}
	close(changed)
	publishers.Wait()
}

func TestPublishersAtOnceDeliverEachEventOnce(t *testing.T) {
	const publishers, each = 4, 500
	e := newEngine(t, engine.Config{})
	testkit.Check(t, e.Subscribe("s", "TOP 10000 BY v EVERY 50ms"))
	var delivered [publishers][]engine.Notification
	var all sync.WaitGroup
	for p := range publishers {
		all.Go(func() {
			for i := range each {
				event := scored(i*publishers+p, 1, 0)
				var err error
				if delivered[p], err = e.Publish(t.Context(), event, e.Advance(event.Time, delivered[p])); err != nil {
					t.Error(err)
				}
				if other := fmt.Sprint("other", p); !e.Unsubscribe(other) && e.Subscribe(other, "v < 0 TOP 1 BY v PER 5 EVENTS") != nil {
					t.Error("cannot subscribe")
				}
			}
		})
	}
	all.Wait()
	got := seqs(e.Flush(slices.Concat(delivered[:]...)))
	if slices.Sort(got); len(got) != publishers*each || len(slices.Compact(got)) != len(got) {
		t.Errorf("%d deliveries for %d events, or some twice", len(got), publishers*each)
	}
}

// A late event can rule out two picks at once, and so bring back one that had no place.
func TestADigestKeepsWhatTwoKeysCanBringBack(t *testing.T) {
	e := newEngine(t, engine.Config{})
	testkit.Check(t, e.Subscribe("s", "TOP 2 DISTINCT site BY v EVERY 1h ONCE PER id"))
	for i := range 50 {
		publish(t, e, engine.Event{Seq: uint64(i), Data: fmt.Appendf(nil, `{"site":%d,"id":%[1]d,"v":-%[1]d}`, i)})
	}
	publish(t, e, engine.Event{Seq: 50, Data: []byte(`{"site":0,"id":1,"v":1}`)})
	if got := seqs(e.Flush(nil)); !slices.Equal(got, []uint64{50, 2}) {
		t.Errorf("got %v, want 50 and 2", got)
	}
}
