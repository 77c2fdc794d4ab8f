package hark_test

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hark/hark"
)

// whileChanging runs check in a loop on two goroutines, with at least one run between any two changes.
func whileChanging(t *testing.T, changes int, change func(step int), check func()) {
	t.Helper()
	var done atomic.Bool
	var checks atomic.Int64
	var readers sync.WaitGroup
	defer readers.Wait()
	defer done.Store(true)
	for range 2 {
		readers.Go(func() {
			for !done.Load() {
				check()
				checks.Add(1)
				runtime.Gosched()
			}
		})
	}
	for step := 0; step < changes && !t.Failed(); step++ {
		before := checks.Load()
		change(step)
		for checks.Load() == before {
			runtime.Gosched()
		}
	}
}

// subscribeCrowd leaves most of its subscriptions compacted, and the last few fresh.
func subscribeCrowd(t *testing.T, engine *hark.Engine, name string, count int, format string) {
	t.Helper()
	for i := range count {
		subscribe(t, engine, fmt.Sprint(name, i), fmt.Sprintf(format, i))
		if i == count-10 {
			engine.Compact()
		}
	}
}

func TestReplacingIsAtomic(t *testing.T) {
	const count = 300
	engine, event := newEngine(t), newEvent("a.b", `{"x":1,"name":"sea view"}`)
	subscribeCrowd(t, engine, "", count, "x > -%d")
	versions := []string{"x >= -%d", "FROM a.*, t%d", "name CONTAINS 'sea' OR f%d", "x IN (1, %d)", "x ~= 1 +- 1%d"}
	whileChanging(t, 3000, func(step int) {
		subscribe(t, engine, strconv.Itoa(step*7%count), fmt.Sprintf(versions[step/count%len(versions)], step))
	}, func() {
		if got := len(degrees(t, engine, event)); got != count || engine.Len() != count {
			t.Errorf("%d of %d subscriptions matched, not %d", got, engine.Len(), count)
		}
	})
}

func TestATermChangesForAllAtOneEvent(t *testing.T) {
	const count = 1000
	engine := newEngine(t)
	// The shapes overlap only where the event lies.
	shapes, shapeDegrees := []string{"falling(4, 9)", "rising(2, 7)"}, []float64{0.8, 0.6}
	setTerm(t, engine, "fit", shapes[1])
	subscribeCrowd(t, engine, "", count, "x IS fit AND y > -%d")
	degreeOfAll := func() float64 {
		got := slices.Sorted(maps.Values(degrees(t, engine, newEvent("", `{"x":5,"y":1}`))))
		if len(got) != count || got[0] != got[count-1] || !slices.Contains(shapeDegrees, got[0]) {
			t.Errorf("%d of %d matched, with the degrees %v", len(got), count, slices.Compact(got))
			return 0
		}
		return got[0]
	}
	whileChanging(t, 100, func(step int) {
		setTerm(t, engine, "fit", shapes[step%2])
		if got := degreeOfAll(); got != shapeDegrees[step%2] {
			t.Errorf("the event after SetTerm has the degree %v", got)
		}
	}, func() { degreeOfAll() })
}

func TestTheDefaultCutChangesForAllAtOneEvent(t *testing.T) {
	const count = 500
	engine := newEngine(t)
	subscribeCrowd(t, engine, "good", count, "x ~= 11 +- 10 AND y > -%d")
	subscribeCrowd(t, engine, "poor", count, "x ~= 17 +- 10 AND y > -%d")
	matches := func() int {
		got := degrees(t, engine, newEvent("", `{"x":10,"y":1}`))
		if len(got) != count && len(got) != 2*count || got["good0"] != 0.9 {
			t.Errorf("%d matched: neither the good ones nor all", len(got))
		}
		return len(got)
	}
	whileChanging(t, 20, func(step int) {
		if err := engine.SetMinDegree([]float64{0.3, 0.8}[step%2]); err != nil {
			t.Error(err)
		}
		if got := matches(); got != (2-step%2)*count {
			t.Errorf("%d matched the event after SetMinDegree", got)
		}
		// These are planned for the cut now in force, so the next lowering has to widen them.
		subscribeCrowd(t, engine, "poor", count, "x ~= 17 +- 10 AND y > -%d")
	}, func() { matches() })
}
