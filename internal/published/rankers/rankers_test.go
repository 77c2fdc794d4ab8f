package rankers

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/testkit/crowdtest"
	"github.com/hark/hark/internal/wire"
)

// The exact rankers are compared with sorting in package crowdtest.

func open(t testing.TB, name string, spec crowds.Spec, options Options) *ranker {
	t.Helper()
	r, err := New(name, spec, options)
	if err != nil {
		t.Fatal(err)
	}
	return r.(*ranker)
}

func countWindow(metric crowds.Metric, length uint64) crowds.Spec {
	return crowds.Spec{Metric: metric, Length: length, IsCount: true, Limits: &window.Limits{Events: math.MaxInt, Bytes: math.MaxInt}}
}

// A feed gives a ranker an event of 10 bytes at each position.
type feed struct {
	*ranker
	source window.Source
}

func (f *feed) publish(point ...float64) []window.Delivery {
	f.source.Start(&notice.Event{Data: []byte(`{"a":1234}`)})
	defer f.source.End()
	return f.Step(f.source.Ordinal(), &crowds.Arrival{Source: &f.source, Point: point}, nil)
}

func lineOf(t *testing.T, name string, spec crowds.Spec, k int) *feed {
	f := &feed{ranker: open(t, name, spec, DefaultOptions())}
	f.Add(0, k, nil)
	return f
}

func TestWorkedExample(t *testing.T) {
	want := [][]uint64{{1}, {2}, nil, nil, {4}, {6}, nil, {7}}
	for _, name := range Names() {
		f := lineOf(t, name, countWindow(crowds.Line, 4), 2)
		for i, score := range []float64{5, 3, 8, 6, 9, 1, 7, 10} {
			var got []uint64
			for _, delivery := range f.publish(score) {
				got = append(got, delivery.Event.Ordinal)
			}
			if !slices.Equal(got, want[i]) {
				t.Errorf("%s delivered %v at step %d, want %v", name, got, i+1, want[i])
			}
			if name == "sa" && i+1 == 7 {
				var skyband []uint64
				for _, c := range f.subscriptions[0].list {
					skyband = append(skyband, c.event.Ordinal)
				}
				if !slices.Equal(skyband, []uint64{6, 4, 7}) {
					t.Errorf("the skyband after step 7 is %v", skyband)
				}
			}
		}
	}
}

func TestQueueCapacity(t *testing.T) {
	for _, c := range []struct {
		n     uint64
		k     int
		sigma float64
		want  int
	}{
		{1000, 1, 1e-3, 18}, {2000, 9, 1e-3, 40}, {40_000, 9, 1e-3, 46}, {40_000, 9, 1e-6, 59},
		{40_000, 100, 1e-3, 189}, {1_000_000, 9, 1e-3, 52},
		{1, 1, 1e-3, 1}, {5, 9, 1e-3, 9}, {4, 2, 1e-3, 4},
	} {
		if got := QueueCapacity(c.n, c.k, c.sigma); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
	if q := chanceBound(50, 3, 6) / 25; math.Abs(q-0.141) > 0.0005 {
		t.Errorf("rank 6 of 50 ends in the top 3 with a chance of %v, want 0.141", q)
	}
}

func TestQueueAgreesWithCuttingASortedWindow(t *testing.T) {
	for seed := range uint64(80) {
		options := DefaultOptions()
		options.Grid, options.Sigma = seed%4 != 0, []float64{1e-3, 0.9, 0.1}[seed%3]
		script := crowdtest.NewBoundedScript(seed, func(spec crowds.Spec, k int) int { return QueueCapacity(spec.Length, k, options.Sigma) })
		if !script.Spec().IsCount {
			continue
		}
		if err := script.Check(func(spec crowds.Spec) crowds.Ranker { return open(t, "pa", spec, options) }); err != nil {
			t.Error(err)
		}
	}
}

// Agreeing with a sort does not show that an algorithm lets go of what it should.
func TestCandidatesAreFew(t *testing.T) {
	const n, k, skyband = 2000, 9, 57.1
	for name, want := range map[string][2]float64{
		"sa": {0.97 * skyband, 1.03 * skyband}, "ra": {skyband, 1.2 * skyband}, "pa": {39, 40},
		"sasf": {k, skyband}, "sapf": {k, skyband}, "rasf": {k, skyband}, "rapf": {k, skyband},
	} {
		f, random, total := lineOf(t, name, countWindow(crowds.Line, n), k), rand.New(rand.NewPCG(1, 2)), 0
		for range 100 * n {
			f.publish(random.Float64())
			total += len(f.subscriptions[0].list)
		}
		if mean := float64(total) / (100 * n); mean < want[0] || mean > want[1] {
			t.Errorf("%s holds %.1f candidates, want %.1f", name, mean, want)
		}
	}
}

func TestGridListsFewSubscriptions(t *testing.T) {
	const subscriptions = 128
	f, random := &feed{ranker: open(t, "sasf", countWindow(crowds.Euclidean, 20_000), DefaultOptions())}, rand.New(rand.NewPCG(1, 2))
	draw := func() []float64 { return []float64{-5000 + 1000*random.Float64(), 1e6 + 1000*random.Float64()} }
	for owner := range uint32(subscriptions) {
		f.Add(owner, 3, draw())
	}
	listed := 0
	for range 3000 {
		f.publish(draw()...)
		for _, word := range f.thresholds.grid.cell(draw()) {
			for ; word != 0; word &= word - 1 {
				listed++
			}
		}
	}
	if share := float64(listed) / 3000 / subscriptions; share > 0.2 {
		t.Errorf("a cell lists %.2f of the subscriptions", share)
	}
}

func TestLimits(t *testing.T) {
	const k, spare = 2, 5
	for _, name := range Names() {
		for _, limits := range []window.Limits{{Events: spare, Bytes: math.MaxInt}, {Events: math.MaxInt, Bytes: 10 * spare}} {
			spec := countWindow(crowds.Line, 400)
			spec.Limits = &limits
			f, delivered := lineOf(t, name, spec, k), map[uint64]bool{}
			for i := range 1000 {
				// Scores get steadily worse, so no event is dominated.
				for _, delivery := range f.publish(float64(i)) {
					if delivered[delivery.Event.Ordinal] {
						t.Fatalf("%s delivered event %d again", name, delivery.Event.Ordinal)
					}
					delivered[delivery.Event.Ordinal] = true
				}
				if held := len(f.subscriptions[0].list); held > k+spare || f.recent != nil && len(f.recent.events) > spare {
					t.Fatalf("%s holds %d candidates and %+v", name, held, f.recent)
				}
			}
			for event := range uint64(k + spare) {
				if !delivered[event+1] {
					t.Errorf("%s gave up event %d, which was among the best", name, event+1)
				}
			}
			if name != "pa" && limits.Dropped == 0 {
				t.Errorf("%s counted nothing as dropped", name)
			}
		}
	}
}

func TestDamagedStateIsRefused(t *testing.T) {
	restore := func(name string, data []byte) error {
		d := window.Decoder{Decoder: wire.Decoder{Data: data}}
		lineOf(t, name, countWindow(crowds.Line, 100), 2).Restore(&d)
		return d.Err
	}
	for i, name := range Names() {
		f := lineOf(t, name, countWindow(crowds.Line, 100), 2)
		for score := range 20 {
			f.publish(float64(score % 7))
		}
		var e window.Encoder
		f.Save(&e)
		for size := range len(e.Data) + 1 {
			if err := restore(name, e.Data[:size]); (err == nil) != (size == len(e.Data)) {
				t.Fatalf("%s, %d bytes of %d: %v", name, size, len(e.Data), err)
			}
		}
		if other := Names()[(i+1)%len(Names())]; restore(other, e.Data) == nil {
			t.Errorf("%s took the state of %s", other, name)
		}
	}
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*Options)
		want   string
	}{
		{"pa", func(*Options) {}, "PER n EVENTS"},
		{"best", func(*Options) {}, `no ranker "best"`},
		{"sa", func(o *Options) { o.Resolution = 0 }, "resolution"},
		{"sa", func(o *Options) { o.Buffer = 0.51 }, "buffer"},
		{"sa", func(o *Options) { o.Gamma = math.NaN() }, "gamma"},
		{"sa", func(o *Options) { o.Sigma = 0 }, "sigma"},
	} {
		options := DefaultOptions()
		c.change(&options)
		if _, err := New(c.name, crowds.Spec{Length: 1e9}, options); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
