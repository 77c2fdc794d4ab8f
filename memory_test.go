package hark_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"weak"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/testkit/randomcase"
	"github.com/hark/hark/internal/testkit/workload"
)

// checkNoAllocation publishes the events once to grow the buffers, and then again to count.
func checkNoAllocation(t *testing.T, engine *hark.Engine, events []hark.Event) {
	t.Helper()
	engine.Compact()
	// A collection empties pools, which then fill again.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	ctx, matches := t.Context(), 0
	var notes []hark.Notification
	publishAll := func() {
		for _, event := range events {
			var err error
			if notes, err = engine.Publish(ctx, event, notes[:0]); err != nil {
				t.Fatal(err)
			}
			matches += len(notes)
		}
	}
	if allocations := testing.AllocsPerRun(3, publishAll); allocations != 0 || matches == 0 {
		t.Errorf("%v allocations in %d events, with %d matches", allocations, len(events), matches)
	}
}

func TestPublishAllocatesNothing(t *testing.T) {
	if underRaceDetector {
		t.Skip("the race detector makes pools drop what they hold")
	}
	const subscriptions = 5000
	for _, name := range workload.Names() {
		if name == "nearest" {
			continue // It needs ranking.
		}
		t.Run(name, func(t *testing.T) {
			source, err := workload.New(name, subscriptions, 1)
			if err != nil {
				t.Fatal(err)
			}
			engine, events := newEngine(t), make([]hark.Event, 300)
			for i := range subscriptions {
				subscribe(t, engine, strconv.Itoa(i), source.Query().String())
			}
			for i := range events {
				event := source.Event()
				events[i] = hark.Event{Topic: event.Topic, Data: event.Data}
			}
			checkNoAllocation(t, engine, events)
		})
	}
	t.Run("random", func(t *testing.T) {
		engine, random, events := newEngine(t), randomcase.New(1), make([]hark.Event, 200)
		subscribeRandom(t, engine, random, 2000)
		for i := range events {
			events[i] = newEvent(random.Topic(), random.Event())
		}
		checkNoAllocation(t, engine, events)
	})
}

func TestPublishKeepsNoReferenceToData(t *testing.T) {
	engine, random := newEngine(t), randomcase.New(2)
	subscribeRandom(t, engine, random, 1000)
	engine.Compact()
	for range 30 {
		// The padding keeps Data out of the blocks that tiny allocations share.
		event := newEvent(random.Topic(), random.Event()+strings.Repeat(" ", 32))
		text, data := string(event.Data), weak.Make(&event.Data[0])
		degrees(t, engine, event)
		// What a pool holds outlives one collection, so a reference from there shows.
		runtime.GC()
		if data.Value() != nil {
			t.Fatalf("the engine still refers to %s", text)
		}
	}
}

func TestTheCallerMayReuseData(t *testing.T) {
	engine := newEngine(t)
	subscribe(t, engine, "one", "name = 'one' AND name CONTAINS 'one'")
	subscribe(t, engine, "two", "upper(name) LIKE '%TWO%'")
	engine.Compact()
	var buffer []byte
	for _, name := range []string{"one", "two", "one"} {
		buffer = fmt.Appendf(buffer[:0], `{"name":%q}`, name)
		if got := degrees(t, engine, hark.Event{Data: buffer}); len(got) != 1 || got[name] != 1 {
			t.Errorf("%s matched %v", buffer, got)
		}
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryLevelsOffUnderChurn(t *testing.T) {
	if underRaceDetector {
		t.Skip("this much churn is slow under the race detector")
	}
	const live, round = 500, 12_000
	forms := []struct{ query, data string }{
		{"f# = 'v#'", `{"f#":"v#"}`},
		{"k IN ('a#', #) AND x < #.5", `{"k":"a#","x":0}`},
		{"FROM t#.*", `{}`},
		{"name LIKE '%p#q%'", `{"name":"p#q"}`},
		{"name MATCHES 'r#[a-z]'", `{"name":"r#z"}`},
		{"name CONTAINS 'w# s#*'", `{"name":"w# s#x"}`},
		{"ANY list#.items (g# + # > 0)", `{"list#":{"items":[{"g#":1}]}}`},
		{"distance(p, point(1.#, 2)) IS falling(1, 2#)", `{"p":[2,1.#]}`},
		{"within(p, 'POLYGON((0 0, 9.# 0, 0 9, 0 0))')", `{"p":[1,1]}`},
	}
	engine, step := newEngine(t), 0
	churn := func(steps int) int64 {
		for range steps {
			step++
			form, id := forms[step%len(forms)], strconv.Itoa(step)
			subscribe(t, engine, id, strings.ReplaceAll(form.query, "#", id))
			engine.Unsubscribe(strconv.Itoa(step - live))
			event := newEvent("t"+id+".a", strings.ReplaceAll(form.data, "#", id))
			if step%4 == 0 && degrees(t, engine, event)[id] != 1 {
				t.Fatalf("%s missed %s", form.query, event.Data)
			}
		}
		return liveHeap()
	}
	// Merges make the heap rise and fall, so each stretch is judged by its low point.
	lowest := func() int64 { return min(churn(round/3), churn(round/3), churn(round/3)) }
	churn(round)
	early := lowest()
	churn(2 * round)
	late := lowest()
	t.Logf("the heap went from %d to %d bytes", early, late)
	if perChange := (late - early) / (3 * round); perChange > 4 {
		t.Errorf("each change left %d bytes behind", perChange)
	}
}
