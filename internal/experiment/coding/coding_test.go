package coding

import (
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/hark/hark/internal/site/coding"
)

func small() Config {
	config := DefaultConfig()
	config.Losses, config.Packets, config.Size, config.Nodes, config.Runs, config.Seconds = []float64{0, 10}, 8, 40, 16, 1, 1
	return config
}

func run(t *testing.T, config Config) Result {
	t.Helper()
	if err := config.Check(); err != nil {
		t.Fatal(err)
	}
	result, err := Run(config, func(string) {})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestFiguresAgreeWithTheory(t *testing.T) {
	result := run(t, small())
	near := func(what string, got, want, tolerance float64) {
		t.Helper()
		if !(math.Abs(got-want) <= tolerance) {
			t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
		}
	}
	relay := func(trials []RelayTrial, method string, loss float64) float64 {
		for _, trial := range trials {
			if strings.HasPrefix(trial.Method, method) && trial.Loss == loss {
				return trial.Mean
			}
		}
		return math.NaN()
	}
	near("GF(2)'s chance in theory", result.Fields[0].EnoughInTheory, 0.290, 0.001)
	for _, trial := range result.Fields {
		near("the chance of no waste", trial.Enough, trial.EnoughInTheory, 0.05)
		near("the waste", trial.Extra, trial.ExtraInTheory, 0.2)
	}
	pulls := map[string]float64{}
	for _, trial := range result.Pulls {
		pulls[trial.Variant] = trial.Rounds // The largest generation comes last.
	}
	near("collecting 8 coupons", pulls["plain, blind"], 21.74, 3)
	near("pulling by number", pulls["plain, digests"], 8, 1e-9)
	near("pulling combinations", pulls["GF(256), blind"], 8, 0.05)
	for _, trial := range result.Reaches {
		if trial.Forwards > 2 {
			near("the reach", trial.Reached, trial.ReachedInTheory, 6)
		}
	}
	near("a plain chain", relay(result.Chains, "plain", 0), 8+chainLinks-1, 0)
	near("a decoding chain", relay(result.Chains, "decode", 0), 8*chainLinks, 0.2)
	near("a chain coded at the source", relay(result.Chains, "code at", 10), 8/math.Pow(0.9, chainLinks)+chainLinks-1, 1.5)
	near("a plain swap", relay(result.Swaps, "plain", 0), 4, 0)
	near("an XOR swap", relay(result.Swaps, "XOR", 0), 3, 0)
	near("a lossy XOR swap", relay(result.Swaps, "XOR", 10), 4/0.9-1/0.99, 0.1)
	near("a routed butterfly", relay(result.Butterflies, "plain", 0), 1.5, 0.05)
	near("a coded butterfly", relay(result.Butterflies, "recode, GF(256)", 0), 2, 0.1)

	plain, coded := result.Links[1], result.Links[4]
	near("a perfect link's latency", result.Links[0].P99, 40, 5)
	near("the share resent", plain.Resent, 11, 4)
	if plain.IsCoded || !coded.IsCoded || coded.Loss != 10 || coded.Mean >= plain.Mean {
		t.Errorf("coding does not pay: %+v against %+v", coded, plain)
	}
	rounds := map[string]float64{}
	for _, trial := range result.Gossip {
		rounds[trial.Variant] += trial.Rounds
		if trial.Latency > trial.Rounds || trial.WireRatio < 1 || trial.Busiest < 1 {
			t.Errorf("impossible: %+v", trial)
		}
	}
	if rounds["plain, blind"] < 2*rounds["GF(256), blind"] {
		t.Errorf("rounds in all: %v", rounds)
	}
}

func TestFiguresDependOnTheSeedAlone(t *testing.T) {
	config := small()
	config.Experiments, config.Nodes = []string{"xor", "gossip"}, 5
	together := run(t, config)
	config.Experiments = []string{"gossip"}
	if alone := run(t, config); !reflect.DeepEqual(alone.Gossip, together.Gossip) || alone.Swaps != nil {
		t.Error("gossip differs when it runs alone")
	}
	config.Seed++
	if reflect.DeepEqual(run(t, config).Gossip, together.Gossip) {
		t.Error("another seed gives the same")
	}
}

func TestWrongBytesFailATrial(t *testing.T) {
	b := &bench{small(), rand.New(rand.NewPCG(1, 1))}
	faulty := method{choose: func(e edge, nodes []node) *coding.Packet {
		packet := nodes[e.from].Recode(coding.GF256, b.random)
		packet.Payload[0] ^= 1
		return &packet
	}}
	if _, err := b.carry(b.newSources(4), []edge{{0, 1}}, []int{1}, faulty, 0); err == nil {
		t.Error("a flipped bit went unnoticed")
	}
}
