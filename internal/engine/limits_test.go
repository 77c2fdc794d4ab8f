package engine_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/published"
	"github.com/hark/hark/internal/testkit"
	"github.com/hark/hark/internal/testkit/resort"
)

// scored returns an event with a key of its own, a millisecond after the one before.
func scored(seq int, v float64, padding int) engine.Event {
	data := fmt.Appendf(nil, `{"id":%d,"v":%v,"padding":"%s"}`, seq, v, strings.Repeat("x", padding))
	return engine.Event{Time: noon.Add(time.Duration(seq) * time.Millisecond), Data: data, Seq: uint64(seq)}
}

func seqs(notes []engine.Notification) (list []uint64) {
	for _, note := range notes {
		list = append(list, note.Event.Seq)
	}
	return list
}

// subscribeMany fills the query with each subscription's number.
func subscribeMany(t testing.TB, e *engine.Engine, count int, query string) {
	t.Helper()
	for i := range count {
		testkit.Check(t, e.Subscribe(fmt.Sprint("s", i), strings.ReplaceAll(query, "$", fmt.Sprint(i))))
	}
}

func TestAPublishedRankerRefusesWhatItCannotServe(t *testing.T) {
	e := newEngine(t, engine.Config{Ranker: published.Ranker("pa")})
	testkit.Check(t, e.Subscribe("s", "TOP 1 BY v PER 2 EVENTS"))
	for _, query := range []string{"TOP 1 BY v PER 1h", "TOP 1 DISTINCT v PER 9 EVENTS"} {
		if err := e.Subscribe("s", query); err == nil || !strings.Contains(err.Error(), "ranker pa") {
			t.Errorf("%s: got %v", query, err)
		}
	}
	var delivered []uint64
	for seq, v := range []float64{9, 5, 3} {
		delivered = append(delivered, seqs(publish(t, e, scored(seq, v, 0)))...)
	}
	if !slices.Equal(delivered, []uint64{0, 1}) {
		t.Errorf("after the refusals the first query delivers the events %v, want 0 and 1", delivered)
	}
}

// Each of the holders keeps every event of a steady fall, unless a limit stops it.
var holders = []struct {
	name, ranker, query string
	count               int
}{
	{"alone", "", "TOP 3 BY v PER 1h", 1},
	{"searches", "", "id > -$ TOP 3 BY v PER 1h", 12},
	{"a few alike", "", "TOP 3 BY euclidean([v], [$]) ASC PER 1h", 12},
	{"many alike", "", "TOP 3 BY euclidean([v], [$]) ASC PER 1h", 300},
	{"distinct", "", "TOP 3 DISTINCT id BY v PER 1h", 1},
	{"one key", "", "TOP 3 DISTINCT padding BY v PER 1h", 1},
	{"latest", "", "TOP 3 LATEST id BY v PER 1h", 1},
	{"half life", "", "TOP 3 BY v + 1e6 HALF LIFE 1w PER 1h", 1},
	{"digest", "", "TOP 3 LATEST id BY v EVERY 1h", 1},
	{"strict skyband", "sa", "TOP 3 BY v PER 1h", 1},
	{"buffered skyband", "rapf", "TOP 3 BY v PER 1h", 1},
}

// The size of a snapshot shows what is held. A window may grow to a few times its limit before it is cut back.
func TestWindowsKeepToTheirLimits(t *testing.T) {
	const events, padding = 3000, 2000
	for _, limit := range []struct {
		name   string
		limits engine.Limits
		// small is how many small events come first.
		small int
	}{
		{"events", engine.Limits{Events: 50}, 0},
		{"bytes", engine.Limits{Bytes: 50 * padding}, 0},
		{"bytes after many small events", engine.Limits{Bytes: 50 * padding}, 2000},
	} {
		for _, holder := range holders {
			t.Run(limit.name+"/"+holder.name, func(t *testing.T) {
				var reports []error
				e := newEngine(t, engine.Config{Ranker: published.Ranker(cmp.Or(holder.ranker, published.DefaultRanker)), Limits: limit.limits, Report: func(err error) { reports = append(reports, err) }})
				subscribeMany(t, e, holder.count, holder.query)
				for seq := 1; seq <= events; seq++ {
					if publish(t, e, scored(seq, -float64(seq), padding*int(truth(seq > limit.small)))); seq%250 != 0 {
						continue
					}
					if held := strings.Count(string(save(t, e)), strings.Repeat("x", padding)); held > 4*50 {
						t.Fatalf("after %d events, %d large ones are held", seq, held)
					}
				}
				if dropped := e.Stats().DroppedEvents; dropped == 0 || len(reports) == 0 || len(reports) > 6 || !strings.Contains(reports[0].Error(), "limit") {
					t.Errorf("%d were dropped, and the reports are %v", dropped, reports)
				}
				if members, _ := e.Members("s0"); members[0].Event.Seq != 1 {
					t.Errorf("the members are %v", seqs(members))
				}
				if holder.count > 256 {
					return // These share one window, and lose its oldest.
				}
				// The best of those that waited are the ones that were kept.
				late := e.Advance(noon.Add(time.Hour+20*time.Millisecond), nil)
				late = slices.DeleteFunc(late, func(note engine.Notification) bool { return note.Subscription != "s0" })
				if got := seqs(late); len(got) < 3 || !slices.IsSorted(got) || int(got[len(got)-1]-got[0]) != len(got)-1 {
					t.Errorf("later come %v", got)
				}
			})
		}
	}
}

// agreeOnScores publishes scores to subscriptions that all follow one rule, and one of which is s0.
func agreeOnScores(t *testing.T, e *engine.Engine, rule resort.Rule, events int, score func(seq int) float64) {
	t.Helper()
	model := resort.New(rule)
	for seq := 1; seq <= events; seq++ {
		v := score(seq)
		event := scored(seq, v, 0)
		var want []uint64
		for _, d := range append(model.Advance(event.Time), model.Arrive(resort.Sight{Seq: event.Seq, Degree: 1, Score: v})...) {
			want = append(want, d.Seq)
		}
		got := map[string][]uint64{}
		for _, note := range publish(t, e, event) {
			got[note.Subscription] = append(got[note.Subscription], note.Event.Seq)
		}
		for i := range e.Len() {
			if id := fmt.Sprint("s", i); !slices.Equal(got[id], want) {
				t.Fatalf("event %d: %s gets %v, want %v", seq, id, got[id], want)
			}
		}
	}
}

func TestASharedWindowPastTheLimitStaysExact(t *testing.T) {
	for window, rule := range map[string]resort.Rule{"300 EVENTS": {K: 2, Count: 300}, "300ms": {K: 2, Period: resort.Period{Length: 300 * time.Millisecond}}} {
		e, random := newEngine(t, engine.Config{Limits: engine.Limits{Events: 120}}), rand.New(rand.NewPCG(1, 1))
		subscribeMany(t, e, 30, "TOP 2 BY v PER "+window)
		agreeOnScores(t, e, rule, 2000, func(int) float64 { return float64(random.IntN(200)) })
		if held := strings.Count(string(save(t, e)), "padding"); held > 120 || e.Stats().DroppedEvents > 0 {
			t.Errorf("PER %s holds %d events, with %+v", window, held, e.Stats())
		}
	}
}

// Long trends fill the reserves, which short random trials do not.
func TestLongTrendsStayExact(t *testing.T) {
	for _, query := range []string{"id > -$ TOP 3 BY v PER 400 EVENTS", "TOP 3 BY v PER 400 EVENTS"} {
		e, random := newEngine(t, engine.Config{}), rand.New(rand.NewPCG(1, 1))
		subscribeMany(t, e, 20, query)
		agreeOnScores(t, e, resort.Rule{K: 3, Count: 400}, 3000, func(seq int) float64 {
			return math.Round(400*math.Sin(float64(seq*seq)/4e5)) + float64(random.IntN(3))
		})
	}
}

func TestTheOldestRepeatKeysAreForgotten(t *testing.T) {
	var reports []error
	e := newEngine(t, engine.Config{Limits: engine.Limits{Keys: 100}, Report: func(err error) { reports = append(reports, err) }})
	testkit.Check(t, e.Subscribe("s", "ONCE PER id"))
	// Without times, only the order of arrival says which are the oldest.
	isDelivered := func(id int) bool {
		return len(publish(t, e, engine.Event{Data: fmt.Appendf(nil, `{"id":%d}`, id)})) > 0
	}
	for id := 999; id >= 0; id-- {
		if !isDelivered(id) || id == 900 && len(reports) > 0 {
			t.Fatalf("%d was held back, or reported early: %v", id, reports)
		}
	}
	if forgotten := e.Stats().ForgottenKeys; forgotten != 900 || len(reports) != 1 || !strings.Contains(reports[0].Error(), "limit of 100 keys") {
		t.Errorf("%d were forgotten, and the reports are %v", forgotten, reports)
	}
	for id := range 101 {
		if isDelivered(id) != (id == 100) {
			t.Errorf("%d is not among the newest 100, or was forgotten", id)
		}
	}
}

func TestTheClockEnds(t *testing.T) {
	e := newEngine(t, engine.Config{})
	testkit.Check(t, e.Subscribe("s", "TOP 1 BY v PER 36500d"))
	for century := range 10 {
		event := scored(century, 1, 0)
		event.Time = noon.AddDate(100*century, 0, 0)
		if notes, err := e.Publish(t.Context(), event, nil); err != nil && century > 3 && len(notes) == 0 {
			return
		} else if err != nil || len(notes) != 1 {
			t.Fatalf("century %d: %v, %v", century, notes, err)
		}
	}
	t.Error("the clock ran for 900 years")
}

func liveBytes() int {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The whole window would take over 8 MB.
func TestALargeWindowOfRandomScoresTakesLittleMemory(t *testing.T) {
	for _, c := range []struct {
		query string
		count int
	}{
		{"TOP 10 BY v PER 1000000 EVENTS", 1}, {"TOP 10 DISTINCT id BY v PER 1d", 1}, {"TOP 10 BY v HALF LIFE 1h PER 1d", 1},
		{"TOP 10 DISTINCT id BY v EVERY 1d ONCE PER id", 1}, {"TOP 10 BY euclidean([v], [0.5]) ASC PER 1d", 1}, {"id > -$ TOP 10 BY v PER 1d", 10},
		{"TOP 10 LATEST id BY v PER 100 EVENTS ONCE PER id FOR 1s", 1}, {"v > 0 ONCE PER id FOR 1s", 1},
	} {
		e, random := newEngine(t, engine.Config{}), rand.New(rand.NewPCG(1, 1))
		subscribeMany(t, e, c.count, c.query)
		before := liveBytes()
		for seq := range 50_000 {
			publish(t, e, scored(seq, random.Float64(), 0))
		}
		if grown := liveBytes() - before; grown > 1_500_000 || e.Stats() != (engine.Stats{}) {
			t.Errorf("%s takes %d bytes, with %+v", c.query, grown, e.Stats())
		}
	}
}

var trends = map[string]func(seq int) float64{
	"rise": func(seq int) float64 { return 1e7 + float64(seq) }, "fall": func(seq int) float64 { return 1e7 - float64(seq) }, "stuck": func(int) float64 { return 1e7 },
}

// BenchmarkTrends shows whether the cost of an event grows with the window, or faster than k.
func BenchmarkTrends(b *testing.B) {
	for _, kind := range []struct {
		name, query string
		count       int
	}{
		{"alone", "TOP %d BY v PER %d EVENTS", 1}, {"alike", "TOP %d BY euclidean([v], [-$]) ASC PER %d EVENTS", 8}, {"searches", "id > -$ TOP %d BY v PER %d EVENTS", 16},
		{"distinct", "TOP %d DISTINCT id BY v PER %d EVENTS", 1}, {"latest", "TOP %d LATEST id BY v PER %d EVENTS", 1}, {"digest", "TOP %d DISTINCT id BY v EVERY %d EVENTS", 1},
	} {
		for _, size := range []struct{ k, window int }{{10, 2000}, {10, 50_000}, {10_000, 20_000}} {
			for _, trend := range []string{"rise", "fall", "stuck"} {
				b.Run(fmt.Sprintf("%s/k=%d/window=%d/%s", kind.name, size.k, size.window, trend), func(b *testing.B) {
					for b.Loop() {
						e := newEngine(b, engine.Config{})
						subscribeMany(b, e, kind.count, fmt.Sprintf(kind.query, size.k, size.window))
						for seq := range 2 * size.window {
							publish(b, e, scored(seq, trends[trend](seq), 0))
						}
					}
					b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*2*size.window*kind.count), "ns/step")
				})
			}
		}
	}
}
