package main

import (
	"fmt"
	"io"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/hark/hark/internal/experiment/shared"
	"github.com/hark/hark/internal/published"
)

// plotShared prints and plots what "hark bench shared --format json" wrote:
//
//	go run -C bench . shared -out out shared.json
func plotShared(arguments []string, out, usage io.Writer) error {
	foreign := func(e shared.Experiment) bool {
		return len(e.Trials) == 0 || !slices.Contains(shared.Experiments(), e.Name)
	}
	isGenuine := func(result shared.Result) bool {
		return len(result.Experiments) > 0 && !slices.ContainsFunc(result.Experiments, foreign)
	}
	return replot("shared", arguments, out, usage, isGenuine, func(result shared.Result) map[string][]panel {
		plots := map[string][]panel{}
		for _, e := range result.Experiments {
			plots[e.Name] = plannerPanels(e)
		}
		return plots
	})
}

// A sweep is the setting that an experiment varies.
type sweep struct {
	label string
	of    func(shared.Shape) int
}

var sweeps = map[string]sweep{
	shared.Subscriptions: {"subscriptions", func(s shared.Shape) int { return s.Subscriptions }},
	shared.Predicates:    {"predicates", func(s shared.Shape) int { return s.Predicates }},
	shared.Length:        {"longest subscription", func(s shared.Shape) int { return s.Longest }},
}

// plotted leaves out naive and memo, whose costs would flatten the others.
var plotted = []string{published.DefaultPlanner, "greedy", "suborder", "sequential"}

// plannerPanels has a panel for uniform popularity and one for Zipf.
func plannerPanels(e shared.Experiment) (panels []panel) {
	for _, zipf := range []bool{false, true} {
		trials := slices.DeleteFunc(slices.Clone(e.Trials), func(t shared.Trial) bool { return t.Zipf != zipf })
		if len(trials) == 0 {
			continue
		}
		if s, isSweep := sweeps[e.Name]; isSweep {
			panels = append(panels, s.panel(trials))
			continue
		}
		var (
			names  []string
			ratios []float64
		)
		for _, t := range trials {
			costs := "equal: "
			if t.Unequal {
				costs = "unequal: "
			}
			for _, name := range plotted {
				names, ratios = append(names, costs+name), append(ratios, t.Cost(name)/t.Bound)
			}
		}
		panels = append(panels, bars(trials[0].Name(), "cost ÷ lower bound", names, ratios))
	}
	return panels
}

func (s sweep) panel(trials []shared.Trial) panel {
	points := func(cost func(shared.Trial) float64) (xys plotter.XYs) {
		for _, t := range trials {
			xys = append(xys, plotter.XY{X: float64(s.of(t.Shape)), Y: cost(t)})
		}
		return xys
	}
	return func(p *plot.Plot) error {
		p.Title.Text, p.X.Label.Text, p.Y.Label.Text = trials[0].Name(), s.label, "calls an event"
		p.Legend.Top, p.Legend.Left, p.Legend.Padding = true, true, 2
		// The default is drawn last, as greedy's line often lies under it.
		for style, name := range slices.Backward(plotted) {
			line, marks, err := plotter.NewLinePoints(points(func(t shared.Trial) float64 { return t.Cost(name) }))
			if err != nil {
				return err
			}
			line.Color, line.Width, marks.Color, marks.Shape = palette[style], 1.5, palette[style], plotutil.Shape(style)
			p.Add(line, marks)
			p.Legend.Add(name, line, marks)
		}
		bound, err := plotter.NewLine(points(func(t shared.Trial) float64 { return t.Bound }))
		if err != nil {
			return err
		}
		bound.Dashes = []vg.Length{4, 3}
		p.Add(bound)
		p.Legend.Add("lower bound", bound)
		var ticks plot.ConstantTicks
		for _, t := range trials {
			ticks = append(ticks, plot.Tick{Value: float64(s.of(t.Shape)), Label: fmt.Sprint(s.of(t.Shape))})
		}
		p.X.Scale, p.X.Tick.Marker, p.X.Max = plot.LogScale{}, ticks, 1.1*p.X.Max
		p.Y.Min, p.Y.Max = 0, 1.5*p.Y.Max // with room for the legend
		return nil
	}
}
