package balls

import (
	"math"

	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/rank/crowds"
)

const axes = 4

// A place stands in for a point in the tree. Whatever the metric, points that are
// near have places that are near in a straight line.
type place [axes]float64

func (p *place) squaredDistance(q *place) float64 {
	a, b, c, d := p[0]-q[0], p[1]-q[1], p[2]-q[2], p[3]-q[3]
	return a*a + b*b + c*c + d*d
}

func placeOf(metric crowds.Metric, point []float64) (p place) {
	switch metric {
	case crowds.Line:
		if len(point) > 0 { // A centre has none, and lies below every key.
			p[0] = squashed(point[0])
		}
	case crowds.Euclidean, crowds.Gap:
		copy(p[:], point)
	case crowds.Cosine:
		last := len(point) - 1
		for i := range min(axes, last) {
			// Without a direction there is no key, so any place will do.
			if scaled := point[i] / point[last]; math.Abs(scaled) <= 2 {
				p[i] = scaled
			}
		}
	case crowds.Sphere:
		sine, cosine := math.Sincos(point[1] * math.Pi / 180)
		p = place{point[2] * cosine, point[2] * sine, math.Sin(point[0] * math.Pi / 180)}
	}
	return p
}

// squashed maps keys into 0 to 1, in order.
func squashed(key float64) float64 {
	bits := math.Float64bits(key)
	if key < 0 {
		return float64(^bits) * 0x1p-64
	}
	return float64(bits|1<<63) * 0x1p-64
}

// reachOf returns a squared distance that holds the places of all points whose
// key is at most radius. It errs on the wide side, by far more than rounding can.
func reachOf(metric crowds.Metric, radius float64) float64 {
	switch {
	case math.IsInf(radius, 1):
		return radius
	case metric == crowds.Line:
		radius = squashed(radius)
	case metric == crowds.Cosine:
		return 2 + 2*radius + 1e-9
	case metric == crowds.Sphere:
		radius = 2*math.Sin(min(radius/(2*geo.EarthRadius), math.Pi/2))*(1+1e-7) + 1e-9
	}
	return radius*radius*(1+1e-14) + 0x1p-1000
}
