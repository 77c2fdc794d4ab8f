package interest

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/notice"
)

var benchSubscriptions = flag.Int("subscriptions", 1_000_000, "how many BenchmarkSummary has")

// A demand draws n subscriptions that together want about 1% of its events.
type demand struct {
	name  string
	query func(r *rand.Rand, n int) string
	event func(r *rand.Rand, n int) (topic, data string)
}

func place(r *rand.Rand, _ int) (topic, data string) {
	return "t", fmt.Sprintf(`{"lat":%.6f,"lon":%.6f}`, 10*r.Float64(), 10*r.Float64())
}

var demands = []demand{
	{
		"ids", func(r *rand.Rand, n int) string { return fmt.Sprintf("id = 'user-%d'", r.IntN(100*n)) },
		func(r *rand.Rand, n int) (string, string) { return "t", fmt.Sprintf(`{"id":"user-%d"}`, r.IntN(100*n)) },
	},
	{
		"topics", func(r *rand.Rand, n int) string { return fmt.Sprintf("FROM devices.d%d.>", r.IntN(100*n)) },
		func(r *rand.Rand, n int) (string, string) { return fmt.Sprintf("devices.d%d.up", r.IntN(100*n)), "{}" },
	},
	{
		"key+range", func(r *rand.Rand, n int) string {
			low := r.IntN(990)
			return fmt.Sprintf("sensor = %d AND value BETWEEN %d AND %d", r.IntN(n), low, low+9)
		},
		func(r *rand.Rand, n int) (string, string) {
			return "t", fmt.Sprintf(`{"sensor":%d,"value":%d}`, r.IntN(n), r.IntN(1000))
		},
	},
	{
		"boxes", func(r *rand.Rand, n int) string {
			lat, lon, side := 10*r.Float64(), 10*r.Float64(), 1/math.Sqrt(float64(n))
			return fmt.Sprintf("lat BETWEEN %.6f AND %.6f AND lon BETWEEN %.6f AND %.6f", lat, lat+side, lon, lon+side)
		}, place,
	},
	{
		"circles", func(r *rand.Rand, n int) string {
			return fmt.Sprintf("distance(point(lat, lon), point(%.6f, %.6f)) IS falling(0, %.1f)", 10*r.Float64(), 10*r.Float64(), 125_000/math.Sqrt(float64(n)))
		}, place,
	},
}

// shares returns the percentages of some events that are wanted and that cross, and fails if a wanted one does not.
func (d *demand) shares(h *home, n int, events []*notice.Event) (wanted, crossing float64) {
	judge, err := engine.New(engine.Config{MinDegree: h.view.Catalog.MinDegree})
	h.check(err)
	for sub := range h.view.Catalog.Subscriptions(admin.Owner, "") {
		h.check(judge.Subscribe(sub.ID, sub.Query))
	}
	for _, event := range events {
		notes, err := judge.Publish(h.Context(), *event, nil)
		isSent := h.selector.Offer(event)
		if err != nil || len(notes) > 0 && !isSent {
			h.Fatalf("%d %s miss %s: %v", n, d.name, event.Data, err)
		}
		if wanted += float64(min(1, len(notes))); isSent {
			crossing++
		}
	}
	h.check(judge.Close())
	return 100 * wanted / float64(len(events)), 100 * crossing / float64(len(events))
}

func (d *demand) events(h *home, r *rand.Rand, n, count int) (events []*notice.Event) {
	for range count {
		events = append(events, h.event(d.event(r, n)))
	}
	return events
}

func TestLittleMoreCrossesThanIsWanted(t *testing.T) {
	const n = 5000
	for _, d := range demands {
		h, r := newHome(t, standardLimits), rand.New(rand.NewPCG(1, 2))
		h.subscribeMany(n, func(int) string { return d.query(r, n) })
		h.sync()
		if wanted, crossing := d.shares(h, n, d.events(h, r, n, 20_000)); wanted < 0.7 || crossing > 1.5*wanted {
			t.Errorf("%s: %.2f%% are wanted, and %.2f%% cross", d.name, wanted, crossing)
		}
	}
}

// Subscriptions crowd in a few places, as people do, so merging them loses little.
func TestCoarseningIsGraceful(t *testing.T) {
	const n = 8000
	d := demand{"towns", func(r *rand.Rand, _ int) string {
		town := float64(r.IntN(10))
		lat, lon := town+0.25*r.Float64(), math.Mod(3*town, 10)+0.25*r.Float64()
		return fmt.Sprintf("lat BETWEEN %.6f AND %.6f AND lon BETWEEN %.6f AND %.6f", lat, lat+0.03, lon, lon+0.03)
	}, place}
	h, r := newHome(t, limits{rowBytes: 16 * n / 20}), rand.New(rand.NewPCG(1, 2))
	h.subscribeMany(n, func(int) string { return d.query(r, n) })
	size := h.sync()
	if wanted, crossing := d.shares(h, n, d.events(h, r, n, 20_000)); wanted < 0.5 || crossing > 1.5*wanted || size > n {
		t.Errorf("%.2f%% are wanted, and %.2f%% cross a summary of %d bytes", wanted, crossing, size)
	}
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkSummary is for -benchtime 1x.
func BenchmarkSummary(b *testing.B) {
	n := *benchSubscriptions
	for _, d := range demands {
		b.Run(d.name, func(b *testing.B) {
			h, r := newHome(b, standardLimits), rand.New(rand.NewPCG(1, 2))
			h.subscribeMany(n, func(int) string { return d.query(r, n) })
			size, events := h.sync(), d.events(h, r, n, 100_000)
			began := time.Now()
			for _, event := range events {
				h.selector.Offer(event)
			}
			b.ReportMetric(time.Since(began).Seconds()*1e6/float64(len(events)), "µs/event(≤5)")
			b.ReportMetric(h.following.Seconds()*1e6/float64(n), "µs/change(≤50)")
			b.ReportMetric(float64(size)/(1<<20), "MiB-summary(≤24)")
			with := heapBytes()
			h.tracker = nil
			b.ReportMetric((with-heapBytes())/(1<<20), "MiB-tracker")
			wanted, crossing := d.shares(h, n, events)
			b.ReportMetric(wanted, "%wanted")
			b.ReportMetric(crossing, "%crossing(≤2)")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// rankedShare returns the percentage that crosses from ten sites, each with 2,000 random scores in each window.
func rankedShare(tb testing.TB, query string, windows int) float64 {
	const sites, perWindow = 10, 2000
	sent, r := 0, rand.New(rand.NewPCG(3, 4))
	for range sites {
		h := newHome(tb, standardLimits)
		h.subscribe("top", query)
		h.sync()
		for range windows * perWindow {
			event := h.event("t", fmt.Sprintf(`{"score":%d}`, r.Uint32()))
			if sent += len(h.selector.Advance(event.Time, nil)); h.selector.Offer(event) {
				sent++
			}
		}
	}
	return 100 * float64(sent) / float64(sites*windows*perWindow)
}

func TestATopTenTakesUnderOnePercent(t *testing.T) {
	if share := rankedShare(t, "TOP 10 BY score PER 2s", 15); share > 1 || share < 0.5 {
		t.Errorf("%.2f%% cross", share)
	}
}

// BenchmarkTopTen is for -benchtime 1x.
func BenchmarkTopTen(b *testing.B) {
	b.ReportMetric(rankedShare(b, "TOP 10 BY score PER 2s", 100), "%crossing(≤1)")
	b.ReportMetric(rankedShare(b, "TOP 10 BY score PER 2s", 1), "%first-window")
	b.ReportMetric(rankedShare(b, "TOP 10 BY score EVERY 2s", 20), "%digest")
	b.ReportMetric(0, "ns/op")
}

func TestHoldingBack(t *testing.T) {
	h := newHome(t, standardLimits)
	offer := func(score int, want bool) {
		t.Helper()
		if h.offer("t", fmt.Sprintf(`{"x":%d}`, score)) != want {
			t.Errorf("sending %d should be %t", score, want)
		}
	}
	expectLate := func(now time.Time, want ...string) {
		t.Helper()
		var got []string
		for _, event := range h.selector.Advance(now, nil) {
			got = append(got, string(event.Data))
		}
		if !slices.Equal(got, want) {
			t.Errorf("late are %q, not %q", got, want)
		}
	}
	older := h.event("t", `{"x":100}`)
	h.now = h.now.Add(time.Millisecond)
	h.subscribe("top", "TOP 1 BY x PER 1s")
	if h.sync(); h.selector.Offer(older) {
		t.Error("an event from before the subscription is sent")
	}
	offer(9, true)
	due := h.now.Add(time.Second)
	offer(7, false)
	offer(5, false)
	offer(3, false)
	if at, found := h.selector.NextDue(); !found || !at.Equal(due) || h.selector.Reach() != time.Second {
		t.Errorf("the next is due at %v, not %v, and the reach is %v", at, due, h.selector.Reach())
	}
	// A home that starts again sends the same entry.
	h.tracker = NewTracker(h.tracker.view)
	h.sync()
	expectLate(due.Add(-1))
	expectLate(due, `{"x":7}`)

	h.now = due
	h.put(catalog.SubscriptionSpec{ID: "top", Query: "TOP 1 BY x PER 1s", Paused: true})
	h.subscribe("top", "TOP 1 BY x PER 1s")
	h.sync()
	expectLate(due, `{"x":5}`, `{"x":3}`)
	offer(2, true)
	offer(2, true)
	offer(1, false)
	h.selector.heldBytes = 0
	offer(0, true)
}

func TestAFullContestRecovers(t *testing.T) {
	h, r := newHome(t, standardLimits), rand.New(rand.NewPCG(5, 6))
	h.selector.heldBytes = 20 << 10
	h.subscribe("top", "TOP 1 BY x PER 1s")
	h.sync()
	for x := range 500 { // None of a steady fall can be pruned.
		h.offer("t", fmt.Sprintf(`{"x":%d}`, -x))
	}
	sent := 0
	for i := range 6000 { // It is full until the fall has expired.
		if h.offer("t", fmt.Sprintf(`{"x":%d}`, r.Uint32())) && i >= 1000 {
			sent++
		}
	}
	if sent > 200 {
		t.Errorf("%d of 5000 are sent on arrival", sent)
	}
}

func TestPastTheCapAQueryIsItsFilter(t *testing.T) {
	h := newHome(t, standardLimits)
	h.subscribeMany(catalog.MaxTravellers+1, func(i int) string { return fmt.Sprintf("k = %d TOP 1 BY x PER 1h", i) })
	sendsWorse := func(k int) bool {
		h.sync()
		return !h.offer("t", fmt.Sprintf(`{"k":%d,"x":2}`, k)) || h.offer("t", fmt.Sprintf(`{"k":%d,"x":1}`, k))
	}
	if sendsWorse(catalog.MaxTravellers-1) || !sendsWorse(catalog.MaxTravellers) {
		t.Error("the cap is not where it should be")
	}
	h.unsubscribe("s0")
	if h.subscribe("next", "k = -1 TOP 1 BY x PER 1h"); sendsWorse(-1) {
		t.Error("a place that was freed is not taken")
	}
}
