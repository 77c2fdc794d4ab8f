package main

import (
	"errors"
	"fmt"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/hark/hark/internal/experiment/topics"
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []color.RGBA{{0, 114, 178, 255}, {230, 159, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255}}

func (r report) writePlots(directory string) error {
	var failures []error
	write := func(name string, panels ...panel) {
		failures = append(failures, writeSVG(filepath.Join(directory, strings.ReplaceAll(name, " ", "-")+".svg"), panels))
	}
	byWorkload := map[string][]caseResult{}
	for _, c := range r.Cases {
		byWorkload[c.Workload] = append(byWorkload[c.Workload], c)
	}
	for name, cases := range byWorkload {
		write(name, scaling(name, cases))
	}
	if r.Structures != nil {
		for _, e := range r.Structures.Experiments {
			write("structures "+e.Name, structurePanels(e)...)
		}
	}
	if h := r.HotTopics; h != nil {
		write("hot topics", bars(fmt.Sprintf("%d hot topics, %d patterns", h.Topics, h.Patterns), "ns a lookup",
			[]string{"hark, to ids", "Sublist, to ids", "Sublist, bare"},
			[]float64{h.HarkNanoseconds, h.SublistNanoseconds, h.BareSublistNanoseconds}))
	}
	return errors.Join(failures...)
}

// panel fills in one plot.
type panel func(*plot.Plot) error

// writeSVG draws the panels side by side.
func writeSVG(path string, panels []panel) error {
	const width, height = 13 * vg.Centimeter, 9 * vg.Centimeter
	canvas := vgsvg.New(width*vg.Length(len(panels)), height)
	page := draw.New(canvas)
	page.FillPolygon(color.White, []vg.Point{page.Min, {X: page.Max.X}, page.Max, {Y: page.Max.Y}})
	tiles := draw.Tiles{Rows: 1, Cols: len(panels), PadX: 16, PadLeft: 8, PadRight: 8, PadTop: 8, PadBottom: 8}
	for i, fill := range panels {
		p := plot.New()
		if err := fill(p); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		p.Draw(tiles.At(page, i, 0))
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = canvas.WriteTo(file)
	return errors.Join(err, file.Close())
}

// scaling plots each matcher's time an event against the number of subscriptions.
func scaling(workload string, cases []caseResult) panel {
	return func(p *plot.Plot) error {
		p.Title.Text, p.X.Label.Text, p.Y.Label.Text = workload, "subscriptions", "µs an event"
		p.Legend.Top, p.Legend.Padding = true, 2
		names := []string{cases[0].Hark.Name}
		for _, other := range peers {
			names = append(names, other.name)
		}
		for style, name := range names {
			var points plotter.XYs
			for _, c := range cases {
				if m, measured := c.matcher(name); measured {
					points = append(points, plotter.XY{X: float64(c.Subscriptions), Y: m.EventNanoseconds / 1000})
				}
			}
			if len(points) == 0 {
				continue
			}
			line, marks, err := plotter.NewLinePoints(points)
			if err != nil {
				return err
			}
			line.Color, line.Width = palette[style], 1.5
			marks.Color, marks.Shape = palette[style], plotutil.Shape(style)
			p.Add(line, marks)
			p.Legend.Add(name+"  ", line, marks)
		}
		logarithmic(&p.X)
		logarithmic(&p.Y)
		p.X.Max *= 5 // room for the legend
		return nil
	}
}

// logarithmic widens an axis to whole powers of ten, and marks each.
func logarithmic(axis *plot.Axis) {
	low, high := int(math.Floor(math.Log10(axis.Min)+1e-9)), int(math.Ceil(math.Log10(axis.Max)-1e-9))
	high = max(high, low+1)
	var ticks plot.ConstantTicks
	for power := low; power <= high; power++ {
		value := math.Pow10(power)
		ticks = append(ticks, plot.Tick{Value: value, Label: strconv.FormatFloat(value, 'f', -1, 64)})
	}
	axis.Scale, axis.Tick.Marker, axis.Min, axis.Max = plot.LogScale{}, ticks, math.Pow10(low), math.Pow10(high)
}

func structurePanels(e topics.Experiment) []panel {
	var (
		names                     []string
		subscribe, lookup, memory []float64
	)
	for _, m := range e.Measurements {
		names = append(names, m.Index)
		subscribe = append(subscribe, m.SubscribeNanoseconds)
		lookup = append(lookup, m.LookupNanoseconds)
		memory = append(memory, float64(m.HeapBytes)/1024)
	}
	panels := []panel{bars(e.Name+": subscribe time", "ns a subscription", names, subscribe)}
	if e.Messages > 0 {
		panels = append(panels, bars(e.Name+": lookup time", "ns a message", names, lookup))
	}
	return append(panels, bars(e.Name+": memory", "KiB", names, memory))
}

// bars plots a bar for each name, the first on top.
func bars(title, unit string, names []string, values []float64) panel {
	return func(p *plot.Plot) error {
		p.Title.Text, p.X.Label.Text = title, unit
		chart, err := plotter.NewBarChart(plotter.Values(values), 12)
		if err != nil {
			return err
		}
		chart.Horizontal, chart.Color, chart.LineStyle.Width = true, palette[0], 0
		p.Add(chart)
		labels := make([]string, len(names))
		for i, name := range names {
			labels[i] = fmt.Sprintf("%s (%s)", name, figure(values[i]))
		}
		p.NominalY(labels...)
		p.Y.Padding = 28 // for viewers whose font is wider than the one measured here
		p.Y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
		return nil
	}
}
