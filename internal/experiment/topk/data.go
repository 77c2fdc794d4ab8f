package topk

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"

	"github.com/hark/hark/internal/experiment"
	"github.com/hark/hark/internal/gen/draw"
)

// Data is a stream of points, and the centres of subscriptions that are distributed as they are.
type Data struct {
	name       string
	dimensions int
	// points and centres have their coordinates end to end.
	points, centres []float64
	// skipped counts the records of a file that gave no point.
	skipped int
}

func (d *Data) events() int                { return len(d.points) / d.dimensions }
func (d *Data) point(i int) []float64      { return d.points[i*d.dimensions:][:d.dimensions] }
func (d *Data) centre(owner int) []float64 { return d.centres[owner*d.dimensions:][:d.dimensions] }

// payloads returns each point as a small JSON event, for the rankers to keep.
func (d *Data) payloads() (text []byte, ends []int) {
	ends = make([]int, d.events())
	for i := range ends {
		text = append(text, `{"point":[`...)
		for _, coordinate := range d.point(i) {
			text = append(strconv.AppendFloat(text, coordinate, 'f', 6, 64), ',')
		}
		text = append(text[:len(text)-1], "]}"...)
		ends[i] = len(text)
	}
	return text, ends
}

// Distributions lists the made-up streams.
func Distributions() []string { return []string{"uniform", "clustered", "drifting"} }

// Generate draws one of the Distributions. Uniform data fills the unit cube. Clustered data
// has ten Gaussian clouds in it. Drifting data is one cloud, which goes round a circle in five windows.
func Generate(name string, config Config) *Data {
	const driftDeviation, orbit, windowsToATurn = 0.1, 0.3, 5
	random := draw.New(config.Seed, 0)
	still := experiment.NewPoints(random, config.Dimensions)
	appendPoint := func(points []float64, moment int) []float64 {
		if name != "drifting" {
			return still.Append(points, random, name == "clustered")
		}
		turns := float64(moment) / float64(windowsToATurn*config.Window)
		for axis := range config.Dimensions {
			mean := 0.5
			if axis < 2 {
				mean = draw.Drift(0.5, orbit, turns-float64(axis)/4)
			}
			points = append(points, random.Normal(mean, driftDeviation))
		}
		return points
	}
	data := &Data{name: name, dimensions: config.Dimensions}
	for moment := range config.Events {
		data.points = appendPoint(data.points, moment)
	}
	for range config.Subscriptions {
		data.centres = appendPoint(data.centres, random.Below(config.Events))
	}
	return data
}

// Read takes a point from each record that has a number in all of some top-level fields, and
// scales each field to run from 0 to 1. The centres are points picked at random.
// Each call of next gives a JSON object, or nil for a record that could not be read, until io.EOF.
func Read(name string, next func() ([]byte, error), fields []string, config Config) (*Data, error) {
	if len(fields) == 0 || len(fields) > mostDimensions || len(fields) > mostCoordinates/config.Subscriptions {
		return nil, fmt.Errorf("name from 1 to %d fields", min(mostDimensions, mostCoordinates/config.Subscriptions))
	}
	data := &Data{name: name, dimensions: len(fields)}
	hasNumbers := make([]bool, len(fields))
	for data.events() < config.Events {
		record, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if !data.addRecord(record, fields, hasNumbers) {
			data.skipped++
		}
		if len(data.points) > mostCoordinates {
			return nil, fmt.Errorf("there is room for %d events with so many fields", mostCoordinates/len(fields))
		}
	}
	if data.events() == 0 {
		for i, field := range fields {
			if !hasNumbers[i] {
				return nil, fmt.Errorf("no record has a number in the field %q", field)
			}
		}
		return nil, errors.New("no record has a number in all of the fields")
	}
	data.scale()
	random := draw.New(config.Seed, 0)
	for range config.Subscriptions {
		data.centres = append(data.centres, data.point(random.Below(data.events()))...)
	}
	return data, nil
}

func (d *Data) addRecord(record []byte, fields []string, hasNumbers []bool) bool {
	var values map[string]json.RawMessage
	if json.Unmarshal(record, &values) != nil {
		return false
	}
	points := d.points
	for i, field := range fields {
		if number, err := strconv.ParseFloat(string(values[field]), 64); err == nil {
			points, hasNumbers[i] = append(points, number), true
		}
	}
	if len(points) < len(d.points)+len(fields) {
		return false
	}
	d.points = points
	return true
}

func (d *Data) scale() {
	for axis := range d.dimensions {
		// Halves, since the span itself can overflow.
		low, high := math.Inf(1), math.Inf(-1)
		for i := axis; i < len(d.points); i += d.dimensions {
			low, high = min(low, d.points[i]/2), max(high, d.points[i]/2)
		}
		span := max(high-low, math.SmallestNonzeroFloat64)
		for i := axis; i < len(d.points); i += d.dimensions {
			d.points[i] = (d.points[i]/2 - low) / span
		}
	}
}
