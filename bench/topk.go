package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hark/hark/internal/experiment/topk"
)

// plotTopK prints and plots what "hark bench topk --format json" wrote:
//
//	go run -C bench . topk -out out topk.json
func plotTopK(arguments []string, out, usage io.Writer) error {
	flags := flag.NewFlagSet("bench topk", flag.ContinueOnError)
	flags.SetOutput(usage)
	directory := flags.String("out", "out", "`directory` for the plots")
	if err := flags.Parse(arguments); errors.Is(err, flag.ErrHelp) {
		return nil
	} else if err != nil {
		return err
	}
	if flags.NArg() != 1 {
		return errors.New(`name one file that "hark bench topk --format json" wrote`)
	}
	result, err := readTopK(flags.Arg(0))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(*directory, 0o755); err != nil {
		return err
	}
	failures := []error{result.WriteTable(out), writeSVG(filepath.Join(*directory, "topk-deliveries.svg"), deliveryPanels(result))}
	for _, e := range result.Experiments {
		failures = append(failures, writeSVG(filepath.Join(*directory, "topk-"+filepath.Base(e.Data)+".svg"), rankerPanels(e)))
	}
	return errors.Join(failures...)
}

func readTopK(path string) (result topk.Result, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return result, err
	}
	if err := json.Unmarshal(text, &result); err != nil || len(result.Experiments) == 0 || result.Config.K == 0 {
		return result, errors.Join(fmt.Errorf(`%s is not what "hark bench topk --format json" writes`, path), err)
	}
	return result, nil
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
