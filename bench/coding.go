package main

import (
	"image/color"
	"io"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"

	"github.com/hark/hark/internal/experiment/coding"
	"github.com/hark/hark/internal/site/gossip"
)

// plotCoding prints and plots what "hark bench coding --format json" wrote:
//
//	go run -C bench . coding -out out coding.json
func plotCoding(arguments []string, out, usage io.Writer) error {
	isGenuine := func(result coding.Result) bool { return len(result.Config.Losses) > 0 }
	return replot("coding", arguments, out, usage, isGenuine, func(result coding.Result) map[string][]panel {
		plots := map[string][]panel{}
		add := func(name string, c *chart) {
			if len(c.names) > 0 {
				plots[name] = append(plots[name], c.draw)
			}
		}
		const loss = "loss, %"
		latency := &chart{title: "link: latency", x: loss, y: "p99, ms", isLogY: true}
		overhead := &chart{title: "link: overhead", x: loss, y: "wire bytes a payload byte"}
		for _, t := range result.Links {
			if t.Burst == 0 {
				latency.add(t.Method(), t.Loss, t.P99)
				overhead.add(t.Method(), t.Loss, t.WireRatio)
			}
		}
		add("link", latency)
		add("link", overhead)

		waste := &chart{title: "dependent combinations", x: "elements in the field", y: "wasted in a generation", isLogX: true}
		for _, t := range result.Fields {
			waste.add("measured", float64(t.Field), t.Extra)
			waste.add("in theory", float64(t.Field), t.ExtraInTheory)
		}
		add("fields", waste)
		pulls := &chart{title: "pulling from a node that has all", x: "packets", y: "rounds"}
		for _, t := range result.Pulls {
			pulls.add(t.Variant, float64(t.Packets), t.Rounds)
		}
		add("fields", pulls)

		for _, style := range gossip.Styles() {
			rounds := &chart{title: string(style), x: loss, y: "rounds until all have all", isLogY: true}
			for _, t := range result.Gossip {
				if t.Style == style {
					rounds.add(t.Variant, t.Loss, t.Rounds)
				}
			}
			add("gossip", rounds)
		}
		relays := func(title, unit string, trials []coding.RelayTrial) {
			c := &chart{title: title, x: loss, y: unit}
			for _, t := range trials {
				c.add(t.Method, t.Loss, t.Mean)
			}
			add("relays", c)
		}
		relays("a chain of relays", "steps", result.Chains)
		relays("a swap through a relay", "transmissions", result.Swaps)
		relays("the butterfly network", "packets a step", result.Butterflies)
		return plots
	})
}

// A chart has a line for each name, in the order in which they first came.
type chart struct {
	title, x, y    string
	isLogX, isLogY bool
	names          []string
	lines          []plotter.XYs
}

func (c *chart) add(name string, x, y float64) {
	if !slices.Contains(c.names, name) {
		c.names, c.lines = append(c.names, name), append(c.lines, nil)
	}
	if (x > 0 || !c.isLogX) && (y > 0 || !c.isLogY) {
		line := &c.lines[slices.Index(c.names, name)]
		*line = append(*line, plotter.XY{X: x, Y: y})
	}
}

// moreColours carries on where palette ends.
var moreColours = []color.RGBA{{213, 94, 0, 255}, {0, 0, 0, 255}}

func (c *chart) draw(p *plot.Plot) error {
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = c.title, c.x, c.y
	p.Legend.Top, p.Legend.Left, p.Legend.TextStyle.Font.Size, p.Legend.XOffs = true, true, 9, 6
	colours := slices.Concat(palette, moreColours)
	var ticks plot.ConstantTicks
	for style, points := range c.lines {
		if len(points) == 0 {
			continue
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		colour := colours[style%len(colours)]
		line.Color, line.Width, marks.Color, marks.Shape = colour, 1.5, colour, plotutil.Shape(style)
		p.Add(line, marks)
		p.Legend.Add(c.names[style], line, marks)
		for _, point := range points {
			if tick := (plot.Tick{Value: point.X, Label: strconv.FormatFloat(point.X, 'f', -1, 64)}); !slices.Contains(ticks, tick) {
				ticks = append(ticks, tick)
			}
		}
	}
	if len(ticks) == 0 {
		return nil
	}
	if p.X.Tick.Marker = ticks; c.isLogX && len(ticks) > 1 {
		p.X.Scale = plot.LogScale{}
	}
	// The legend needs room above the lines.
	if c.isLogY {
		p.Y.Max *= 2
		logarithmic(&p.Y)
	} else {
		p.Y.Min, p.Y.Max = 0, (1+0.1*float64(len(c.lines)))*p.Y.Max
	}
	return nil
}
