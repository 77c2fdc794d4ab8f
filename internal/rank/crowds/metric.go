package crowds

import (
	"math"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/vector"
)

// A Metric gives an event's key for a subscription, from the event's point and the
// subscription's centre. The lowest key is best.
type Metric uint8

// The metrics. Each gives the very float that the evaluator does, or its negation.
const (
	// Line has the key as its point, and no centre.
	Line Metric = iota
	// Euclidean has vectors, all of one length.
	Euclidean
	// Cosine has vectors, all of one length, each followed by its norm.
	Cosine
	// Sphere has a latitude, a longitude and the radius of the parallel.
	Sphere
	// Gap has single numbers, and is how far they are apart.
	Gap
)

// Prepare appends what the metric needs beside the coordinates.
func (m Metric) Prepare(coordinates []float64) []float64 {
	switch m {
	case Cosine:
		return append(coordinates, vector.Norm(coordinates))
	case Sphere:
		return append(coordinates, geo.SpotAt(geo.Point{Lat: coordinates[0], Lon: coordinates[1]}).Parallel)
	default:
		return coordinates
	}
}

// Key returns false where the score is unknown, and the event is not ranked.
func (m Metric) Key(point, centre []float64) (key float64, ok bool) {
	switch m {
	case Euclidean:
		key = vector.Euclidean(point, centre)
		return key, builtin.Finite(key)
	case Gap:
		key = math.Abs(point[0] - centre[0])
		return key, builtin.Finite(key)
	case Cosine:
		last := len(point) - 1
		key, ok = vector.Cosine(point[:last], centre[:last], point[last]*centre[last])
		return -key, ok
	case Sphere:
		from, to := spotOf(point), spotOf(centre)
		return from.Distance(&to), true
	default:
		return point[0], true
	}
}

func spotOf(point []float64) geo.Spot {
	return geo.Spot{Point: geo.Point{Lat: point[0], Lon: point[1]}, Parallel: point[2]}
}
