package coding

import (
	"math"

	"github.com/hark/hark/internal/site/coding"
)

// A FieldTrial decodes generations from uniformly random combinations.
type FieldTrial struct {
	Field int `json:"field"` // its number of elements
	// Enough is the share of generations that needed no more combinations than they have packets.
	Enough         float64 `json:"enough"`
	EnoughInTheory float64 `json:"enough_in_theory"`
	// Extra is the mean number of combinations that told nothing new.
	Extra         float64 `json:"extra"`
	ExtraInTheory float64 `json:"extra_in_theory"`
}

func (b *bench) fields(result *Result) error {
	runs := 1000 * b.Runs
	packets := b.newSources(b.Packets)
	for _, field := range fields {
		var enough, extra int
		for range runs {
			sink, useless := coding.NewGeneration(b.Packets), 0
			for sink.Rank() < b.Packets {
				if !sink.Add(coding.Combine(packets, field, b.random)) {
					useless++
				}
			}
			if err := packets.checkAll(sink); err != nil {
				return err
			}
			if extra += useless; useless == 0 {
				enough++
			}
		}
		trial := FieldTrial{Field: field.Size(), Enough: float64(enough) / float64(runs), Extra: float64(extra) / float64(runs), EnoughInTheory: 1}
		for lacking := 1; lacking <= b.Packets; lacking++ {
			dependent := math.Pow(float64(field.Size()), -float64(lacking))
			trial.EnoughInTheory *= 1 - dependent
			trial.ExtraInTheory += dependent / (1 - dependent)
		}
		result.Fields = append(result.Fields, trial)
	}
	return nil
}
