package costly_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/hark/hark"
)

func eventAt(minutes int64, data string) hark.Event {
	return hark.Event{Time: time.Unix(60*minutes, 0), Data: []byte(data)}
}

func TestCacheGoesByTheEventsClock(t *testing.T) {
	for _, x := range []string{"1", `"` + strings.Repeat("long", 10_000) + `"`} {
		r, data := newRig(t), `{"x":`+x+`}`
		call := fmt.Sprintf("f[%.200s]", x)
		r.declare("f", hark.CallCache(10*time.Minute))
		r.subscribe("f(x) IS NOT NULL")
		r.expect(eventAt(100, data), "0", call)
		r.expect(eventAt(109, data), "0", "")
		r.expect(eventAt(109, `{"x":2}`), "0", "f[2]")
		r.expect(eventAt(110, data), "0", call)
		// An event that is late, or has no time, arrives at the clock's. So does one that is explained.
		r.expect(eventAt(0, data), "0", "")
		r.expect(eventOf(data), "0", "")
		if must(r.Explain(t.Context(), "f(x)", eventOf(data))); r.calls != nil {
			t.Error("Explain missed the cache")
		}
		r.expect(eventAt(111, data), "0", "")
		r.Advance(time.Unix(60*120, 0), nil)
		r.expect(eventOf(data), "0", call)
		r.declare("f", hark.CallCache(10*time.Minute))
		r.expect(eventOf(data), "0", call)
	}
}

func TestCachedResultSparesOtherCalls(t *testing.T) {
	r := newRig(t)
	r.declare("g", hark.CallCache(time.Hour), hark.CallCost(time.Second))
	r.subscribe("g(y)").expect(eventAt(0, `{"y":false}`), "", "g[false]")
	r.subscribe("f(x) AND g(y)").expect(eventAt(1, `{"x":true,"y":false}`), "", "")
}

func TestCancelledPublishChangesNothing(t *testing.T) {
	for _, query := range []string{"stop(halt)", "stop(halt) ONCE PER id", "TOP 1 BY stop(halt) PER 1h", "x > 0 ONCE PER id UNTIL NOT stop(halt)"} {
		r := newRig(t)
		ctx, cancel := context.WithCancel(t.Context())
		must(0, r.SetFunction("stop", func(ctx context.Context, args []json.RawMessage) (any, error) {
			if string(args[0]) == "true" {
				cancel()
				return nil, ctx.Err()
			}
			return 1, nil
		}))
		r.subscribe(query, "x > 0", "f(x) AS ?x ONCE PER x", "TOP 2 BY x EVERY 1m")
		r.publish(eventAt(0, `{"id":1,"x":1,"halt":false}`))
		var before, after bytes.Buffer
		must(0, r.Save(&before))
		notes, err := r.Publish(ctx, eventAt(5, `{"id":1,"x":2,"halt":true}`), make([]hark.Notification, 1, 8))
		must(0, r.Save(&after))
		if !errors.Is(err, context.Canceled) || len(notes) != 1 || !bytes.Equal(before.Bytes(), after.Bytes()) || r.Stats().FunctionFailures != 0 {
			t.Errorf("%s: got %v, %v and %+v, or the state changed", query, notes, err, r.Stats())
		}
		r.expect(eventAt(5, `{"id":2,"x":2}`), map[bool]string{true: "0 "}[strings.Contains(query, "UNTIL")]+`1 2{"x":2} 3`, "f[2]")
	}
}

func TestHangingFunctionCostsOnlyThoseThatNeedIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reports []string
		r := newRig(t, hark.WithReport(func(err error) { reports = append(reports, err.Error()) }))
		must(0, r.SetFunction("hang", func(ctx context.Context, _ []json.RawMessage) (any, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}, hark.CallTimeout(time.Second)))
		r.subscribe("hang(y)", "NOT hang(y)", "f(x) = 1", "hang(y) OR x = 1", "x = 1 ONCE PER y", "x = 1 TOP 1 BY hang(y) PER 1h")
		start, slow := time.Now(), make(chan string)
		go func() { slow <- r.publish(eventOf(`{"x":1,"y":1}`)) }()
		synctest.Wait()
		if got := r.publish(eventOf(`{"x":1}`)); got != "2 3 4" || time.Since(start) != 0 {
			t.Errorf("an event that needs no such call got %q after %v", got, time.Since(start))
		}
		if got := <-slow; got != "2 3 4" || time.Since(start) != 3*time.Second {
			t.Errorf("got %q after %v, want three attempts", got, time.Since(start))
		}
		if stats := r.Stats(); stats.FunctionFailures != 1 || len(reports) != 1 || !strings.Contains(reports[0], "hang") {
			t.Errorf("got %+v and the reports %q", stats, reports)
		}
	})
}

func TestEventsWhileEverythingChanges(t *testing.T) {
	r := newRig(t)
	r.declare("g", hark.CallCache(time.Minute))
	r.subscribe("f(x) AS ?a AND g(?a) = x", "ANY f(rows) (g(x) AS ?a) ONCE PER x", "f(x) < 0")
	var done atomic.Bool
	var changer, publishers sync.WaitGroup
	changer.Go(func() {
		for i := 0; !done.Load(); i++ {
			name := fmt.Sprint("other", i%3)
			must(0, r.SetFunction(name, first))
			must(0, r.Subscribe("other", fmt.Sprintf("%s(x).key%d = 1 %s", name, i, []string{"", "TOP 1 PER 1h"}[i%2])))
			must(r.DeleteFunction(fmt.Sprint("other", (i+1)%3)))
			if r.Stats(); i%20 == 0 {
				r.Compact()
			}
		}
	})
	const events = 4 * 300
	for publisher := range 4 {
		publishers.Go(func() {
			for x := publisher; x < events; x += 4 {
				got := r.publish(eventAt(int64(x), fmt.Sprintf(`{"x":%d,"rows":[{"x":%[1]d}]}`, x)))
				if want := fmt.Sprintf(`0{"a":%d} 1{"a":%[1]d}`, x); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
		})
	}
	publishers.Wait()
	done.Store(true)
	changer.Wait()
	if len(r.calls) != 3*events {
		t.Errorf("%d events made %d calls, want 3 each, also where one was matched again", events, len(r.calls))
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSubscriptionsLeaveNothingBehind(t *testing.T) {
	const round = 2000
	r, step := newRig(t), 0
	churn := func() int64 {
		for range round {
			step++
			form := []string{
				"f(a#, #).b# AS ?v AND ANY ?v (g(c#, 'd#') IN (1, #) OR e# ~= #)",
				"FROM t# WHERE NOT f(g(#)) TOP 1 BY degree() * h(a#).b# PER 1h",
				"f(#) ONCE PER id UNTIL g(a#) LIKE '%#'",
			}[step%3]
			if r.subscribe(strings.ReplaceAll(form, "#", fmt.Sprint(step))); step%10 == 0 {
				r.publish(eventOf(`{}`))
			}
		}
		r.Unsubscribe("0")
		r.Compact()
		r.calls = nil
		return liveHeap()
	}
	early := churn()
	churn()
	if perChange := (churn() - early) / (2 * round); perChange > 8 {
		t.Errorf("each change left %d bytes behind", perChange)
	}
	for _, name := range []string{"f", "g", "h"} {
		if _, err := r.DeleteFunction(name); err != nil {
			t.Error(err)
		}
	}
}

func TestPublishKeepsNoReferenceToData(t *testing.T) {
	r := newRig(t).subscribe("f(x) AS ?a AND ANY rows (g(x, ?a) CONTAINS 'word') AND h(x) = x")
	event := eventOf(`{"x":"a word that is long enough for an allocation of its own","rows":[{"x":"word"}]}`)
	data := weak.Make(&event.Data[0])
	got := r.publish(event)
	// What a pool holds outlives one collection, so a reference from there shows.
	if runtime.GC(); got == "" || data.Value() != nil {
		t.Errorf("got %q, or the engine still refers to the event", got)
	}
}
