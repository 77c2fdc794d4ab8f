package topk

import (
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/rank/balls"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/testkit/corpus"
)

func smallConfig(rankers ...string) Config {
	config := DefaultConfig()
	config.Events, config.Subscriptions, config.Window, config.Rankers = 40_000, 12, 2000, rankers
	return config
}

func mustRun(t *testing.T, config Config, data *Data) Experiment {
	t.Helper()
	result, err := Run(config, data)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestDeliveriesDoNotDependOnTheDistribution(t *testing.T) {
	config := smallConfig("pa")
	uniform, clustered := mustRun(t, config, Generate("uniform", config)), mustRun(t, config, Generate("clustered", config))
	for _, e := range []Experiment{uniform, clustered} {
		if pa := e.Measurements[0]; math.Abs(e.Ranked.Mean-12.35) > 0.7 || math.Abs(e.Later-3.34) > 0.4 || pa.Missed+pa.False > 0 {
			t.Errorf("%+v", e)
		}
	}
	// Balls near the cube's faces stick out of it.
	if uniform.Boolean.Mean < 6 || uniform.Boolean.Mean > 9.5 || clustered.Boolean.Mean < 50 {
		t.Errorf("Boolean subscriptions got %v and %v", uniform.Boolean, clustered.Boolean)
	}
}

func TestDriftMisleadsOnlyTheQueue(t *testing.T) {
	config := smallConfig(Rankers()...)
	config.Events = 12_000
	result := mustRun(t, config, Generate("drifting", config))
	if len(result.Measurements) != 13 {
		t.Errorf("got %d measurements", len(result.Measurements))
	}
	for _, m := range result.Measurements {
		if (m.Missed > 0) != (m.Ranker == "pa") || m.HeapBytes < 10_000 {
			t.Errorf("%+v", m)
		}
	}
}

// misranking makes the right deliveries, but one has the wrong rank.
type misranking struct{ crowds.Ranker }

func (m misranking) Step(now uint64, arrival *crowds.Arrival, deliveries []window.Delivery) []window.Delivery {
	if deliveries = m.Ranker.Step(now, arrival, deliveries); now == 5 {
		deliveries[0].Rank++
	}
	return deliveries
}

func TestDisagreementFailsTheRun(t *testing.T) {
	config := smallConfig()
	config.Events = 100
	faulty := contender{Measurement{Ranker: "faulty", IsExact: true}, func(spec crowds.Spec) (crowds.Ranker, error) { return misranking{balls.New(spec)}, nil }}
	if _, err := compare(config, Generate("uniform", config), []contender{faulty}); err == nil || !strings.Contains(err.Error(), "faulty disagrees") {
		t.Errorf("got %v", err)
	}
}

func recordsOf(source io.Reader) func() ([]byte, error) {
	reader := input.NewReader(source, input.Options{})
	return func() ([]byte, error) {
		record, err := reader.Next()
		return record.Data, err
	}
}

func TestReadScalesAndSkips(t *testing.T) {
	const table = "PM2.5,flat,wide\n10,7,-1e308\nNA,7,0\n30,7,1e308\n15,7,0\n"
	data, err := Read("air", recordsOf(strings.NewReader(table)), []string{"PM2.5", "flat", "wide"}, smallConfig())
	if err != nil {
		t.Fatal(err)
	}
	if want := []float64{0, 0, 0, 1, 0, 1, 0.25, 0, 0.5}; !slices.Equal(data.points, want) || data.skipped != 1 {
		t.Errorf("got %v, and skipped %d", data.points, data.skipped)
	}
}

func TestExactRankersAgreeOnAirReadings(t *testing.T) {
	config := smallConfig(Rankers()...)
	config.Events = 8000
	file, err := os.Open(corpus.Path(t, "beijing_air_12_sites.csv.gz"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	data, err := Read("air", recordsOf(file), []string{"PM2.5", "TEMP"}, config)
	if err != nil {
		t.Fatal(err)
	}
	if result := mustRun(t, config, data); result.Events != config.Events || result.Later == 0 {
		t.Errorf("%+v", result)
	}
}
