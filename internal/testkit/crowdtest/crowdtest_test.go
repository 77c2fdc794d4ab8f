package crowdtest_test

import (
	"flag"
	"testing"

	"github.com/hark/hark/internal/published/rankers"
	"github.com/hark/hark/internal/rank/balls"
	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/rank/window"
	"github.com/hark/hark/internal/testkit/crowdtest"
)

var seeds = flag.Uint64("seeds", 60, "how many random histories to play")

func TestExactRankersAgreeWithSorting(t *testing.T) {
	for seed := range *seeds {
		script := crowdtest.NewScript(seed)
		if err := script.Check(balls.New); err != nil {
			t.Errorf("balls: %v", err)
		}
		options := rankers.Options{
			Grid:       seed%4 != 0,
			Resolution: []int{10, 1, 100}[seed%3],
			Buffer:     []float64{0.05, 0.2, 0.5, 0.5, 0.33}[seed%5],
			Gamma:      []float64{0.2, 0.2, 0.2, 0, 0, 3, 3}[seed%7],
			Sigma:      []float64{1e-3, 0.9}[seed/4%2],
		}
		for _, name := range rankers.Names() {
			if !rankers.IsExact(name) {
				continue
			}
			err := script.Check(func(spec crowds.Spec) crowds.Ranker {
				ranker, err := rankers.New(name, spec, options)
				if err != nil {
					t.Fatal(err)
				}
				return ranker
			})
			if err != nil {
				t.Errorf("%s with %+v: %v", name, options, err)
			}
		}
	}
}

// sleeper never asks for a step.
type sleeper struct{ crowds.Ranker }

func (sleeper) Due() uint64 { return window.Never }

// amnesiac restores nothing.
type amnesiac struct{ crowds.Ranker }

func (amnesiac) Save(*window.Encoder)    {}
func (amnesiac) Restore(*window.Decoder) {}

func TestFaultsAreCaught(t *testing.T) {
	for name, faulty := range map[string]func(crowds.Spec) crowds.Ranker{
		"no steps for expiries": func(spec crowds.Spec) crowds.Ranker { return sleeper{balls.New(spec)} },
		"nothing restored":      func(spec crowds.Spec) crowds.Ranker { return amnesiac{balls.New(spec)} },
		"a longer window":       func(spec crowds.Spec) crowds.Ranker { spec.Length++; return balls.New(spec) },
	} {
		isCaught := false
		for seed := uint64(0); seed < 10 && !isCaught; seed++ {
			isCaught = crowdtest.NewScript(seed).Check(faulty) != nil
		}
		if !isCaught {
			t.Errorf("a ranker with %s passed", name)
		}
	}
}
