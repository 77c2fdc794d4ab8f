package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/hark/hark/internal/experiment/topk"
)

// plotTopK prints and plots what "hark bench topk --format json" wrote:
//
//	go run -C bench . topk -out out topk.json
func plotTopK(arguments []string, out, usage io.Writer) error {
	isGenuine := func(result topk.Result) bool { return len(result.Experiments) > 0 && result.Config.K != 0 }
	return replot("topk", arguments, out, usage, isGenuine, func(result topk.Result) map[string][]panel {
		plots := map[string][]panel{"deliveries": deliveryPanels(result)}
		for _, e := range result.Experiments {
			plots[filepath.Base(e.Data)] = rankerPanels(e)
		}
		return plots
	})
}

func rankerPanels(e topk.Experiment) []panel {
	var (
		names        []string
		time, memory []float64
	)
	for _, m := range e.Measurements {
		names = append(names, m.Label())
		time = append(time, m.Seconds*1e6/float64(e.Events))
		memory = append(memory, float64(m.HeapBytes)/(1<<20))
	}
	return []panel{bars(e.Data+": time", "µs an event", names, time), bars(e.Data+": memory", "MiB", names, memory)}
}

// deliveryPanels sets the streams side by side: ranked and Boolean deliveries, and the errors of PA.
func deliveryPanels(result topk.Result) []panel {
	var (
		streams, kinds          []string
		ranked, boolean, faults []float64
	)
	for _, e := range result.Experiments {
		name := fmt.Sprintf("%.11s", e.Data) // A longer one runs into its bar.
		streams, ranked, boolean = append(streams, name), append(ranked, e.Ranked.Mean), append(boolean, e.Boolean.Mean)
		for _, m := range e.Measurements {
			if !m.IsExact {
				missed, added := m.Errors()
				kinds, faults = append(kinds, name+", missed", name+", false"), append(faults, missed, added)
				break // The grid changes nothing that is delivered.
			}
		}
	}
	const unit = "deliveries a window"
	panels := []panel{bars(fmt.Sprintf("the %d nearest", result.Config.K), unit, streams, ranked), bars("all within a fixed radius", unit, streams, boolean)}
	if len(faults) > 0 {
		panels = append(panels, bars("errors of pa", "% of deliveries", kinds, faults))
	}
	return panels
}
