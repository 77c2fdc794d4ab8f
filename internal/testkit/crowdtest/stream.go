package crowdtest

import (
	"math"
	"math/rand/v2"

	"github.com/hark/hark/internal/rank/crowds"
)

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// A shape is how points follow one another for a while.
type shape uint8

const (
	uniform shape = iota
	tied
	stuck
	rising
	falling
	clustered
	extreme
	shapes
)

// A pace is how positions follow one another for a while.
type pace uint8

const (
	steady pace = iota
	bursts
	gaps
	paces
)

// A stream draws points and the distances between arrivals, and changes its habits now and then.
type stream struct {
	random        *rand.Rand
	spec          crowds.Spec
	scale, offset float64
	shape         shape
	pace          pace
	// last is in and around the unit cube.
	last []float64
}

func newStream(random *rand.Rand) *stream {
	s := &stream{random: random, scale: 1}
	s.spec.Metric = oneOf(random, crowds.Line, crowds.Euclidean, crowds.Euclidean, crowds.Euclidean, crowds.Cosine, crowds.Sphere, crowds.Gap)
	s.spec.IsCount = random.IntN(2) == 0
	s.spec.Length = oneOf[uint64](random, 1, 2, 3, 5, 12, 30, 30, 80, 80, 200)
	dimensions := oneOf(random, 1, 2, 2, 3, 4, 4, 8, 12)
	switch s.spec.Metric {
	case crowds.Line, crowds.Gap:
		dimensions = 1
	case crowds.Sphere:
		dimensions = 2
	}
	if random.IntN(2) == 0 {
		s.scale = oneOf(random, 1e-165, 1e-9, 1e-3, 1000, 1e12, 1e154)
		s.offset = s.scale * oneOf(random, 0, -0.5, -7, 1e6, 1e15)
	}
	s.last = make([]float64, dimensions)
	s.change()
	return s
}

func (s *stream) change() {
	s.shape, s.pace = shape(s.random.IntN(int(shapes))), pace(s.random.IntN(int(paces)))
}

// wait returns the distance to the next arrival. In a count window, those between failed the filter.
func (s *stream) wait() uint64 {
	if s.random.IntN(120) == 0 {
		s.change()
	}
	var wait uint64
	switch {
	case s.pace == steady:
		wait = 1
	case s.pace == bursts && s.random.IntN(12) == 0:
		wait = s.random.Uint64N(s.spec.Length/3 + 2)
	case s.pace == gaps && s.random.IntN(30) == 0:
		wait = s.random.Uint64N(2*s.spec.Length + 1)
	case s.pace == gaps:
		wait = s.random.Uint64N(4)
	}
	if s.spec.IsCount {
		return max(wait, 1)
	}
	return wait
}

func (s *stream) point() []float64 {
	for i, last := range s.last {
		switch s.shape {
		case tied:
			s.last[i] = float64(s.random.IntN(3)) / 2
		case stuck:
		case rising:
			s.last[i] = last + float64(s.random.IntN(3))/64
		case falling:
			s.last[i] = last - float64(s.random.IntN(3))/64
		case clustered:
			s.last[i] = 0.25 + s.random.NormFloat64()/100
		default:
			s.last[i] = s.random.Float64()
		}
	}
	point := s.placed(s.last)
	if s.shape == extreme && s.spec.Metric != crowds.Sphere && s.random.IntN(3) == 0 {
		point[s.random.IntN(len(point))] = oneOf(s.random, 0, 1e-300, -1e9, 1e100, math.MaxFloat64, -math.MaxFloat64)
	}
	return s.spec.Metric.Prepare(point)
}

func (s *stream) centre() []float64 {
	if s.spec.Metric == crowds.Line {
		return nil
	}
	centre, isRound := make([]float64, len(s.last)), s.random.IntN(3) == 0
	for i := range centre {
		if centre[i] = s.random.Float64(); isRound {
			centre[i] = math.Round(centre[i]*4) / 4
		}
	}
	return s.spec.Metric.Prepare(s.placed(centre))
}

// placed moves a point from the unit cube to where this stream's points are.
func (s *stream) placed(unit []float64) []float64 {
	if s.spec.Metric == crowds.Sphere {
		spread := min(s.scale, 1)
		return []float64{max(-90, min(90, (unit[0]-0.5)*180*spread)), math.Remainder(180+unit[1]*360*spread, 360)}
	}
	point := make([]float64, len(unit))
	for i, coordinate := range unit {
		point[i] = s.offset + s.scale*coordinate
	}
	return point
}
