package segment

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/index/kernel"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/prefetch"
)

// A scale gives codes to the bounds of one column, in their order. Code 0 is no
// bound, and kernel.MaxCode fills unused lanes.
type scale struct {
	column plan.Column
	// Code i+1 stands for the bounds from firsts[i] to lasts[i]. lasts is nil if
	// every bound has a code of its own, which makes the codes exact.
	firsts, lasts []float64
	// marks holds the last of each run of firsts. It stays in the cache where they would not.
	marks []float64
}

const markedRun = 32

// stepsUpTo counts the steps that start at or below a number.
func (s *scale) stepsUpTo(limit float64) int {
	start := countUpTo(s.marks, limit) * markedRun
	run := s.firsts[start:min(start+markedRun, len(s.firsts))]
	prefetch.Start(run, markedRun)
	return start + countUpTo(run, limit)
}

const maxSteps = kernel.MaxCode - 1

// limits returns the highest code that surely passes and the highest that may, and
// whether the event has more than one number.
func (s *scale) limits(facts *plan.Facts) (surely, perhaps uint16, isWide bool) {
	low, high, ok := facts.Reach(s.column)
	if !ok {
		return 0, 0, false
	}
	steps := s.stepsUpTo(high)
	sure := steps
	if low != high {
		sure = s.stepsUpTo(low)
	}
	if sure > 0 && s.lasts != nil && s.lasts[sure-1] > low {
		sure--
	}
	return uint16(sure), uint16(steps), low != high
}

// countUpTo counts the sorted numbers that are at most limit, without a branch to mispredict.
func countUpTo(sorted []float64, limit float64) int {
	count := 0
	for size := len(sorted); size > 0; size /= 2 {
		var passes int
		if sorted[count+size/2] <= limit {
			passes = 1
		}
		count += -passes & (size - size/2)
	}
	return count
}

// A census gathers the bounds of one column while a segment is built.
type census struct {
	column   plan.Column
	distinct numbering
	// counts and codes go by the number of a distinct bound.
	counts []uint32
	codes  []uint16
	// upTo counts the bounds with each code or less.
	upTo []uint32
	// shares estimates, for each code, the share of events that fail it.
	shares []float32
}

func (c *census) count(least float64) uint32 {
	number := c.distinct.of(math.Float64bits(least))
	if int(number) == len(c.counts) {
		c.counts = append(c.counts, 0)
	}
	c.counts[number]++
	return number
}

// scale gives out the codes. Where there are too few, neighbours share one.
func (c *census) scale() scale {
	type distinct struct {
		least  float64
		number int
	}
	sorted, total := make([]distinct, len(c.counts)), 0
	for number, bits := range c.distinct.items {
		sorted[number], total = distinct{math.Float64frombits(bits), number}, total+int(c.counts[number])
	}
	slices.SortFunc(sorted, func(a, b distinct) int {
		if a.least < b.least {
			return -1
		} else if a.least > b.least {
			return 1
		}
		return 0
	})
	// Two neighbouring steps hold more than perStep, so the codes suffice, and a
	// bound that many use gets a step of its own.
	perStep := 0
	if len(sorted) > maxSteps {
		perStep = 2*total/(maxSteps-1) + 1
	}
	steps := min(len(sorted), maxSteps)
	s := scale{c.column, make([]float64, 0, steps), make([]float64, 0, steps), nil}
	c.codes, c.upTo = make([]uint16, len(sorted)), make([]uint32, 1, steps+1)
	inStep := 0
	for i, bound := range sorted {
		count := int(c.counts[bound.number])
		if inStep += count; i == 0 || inStep > perStep {
			s.firsts, s.lasts, c.upTo = append(s.firsts, bound.least), append(s.lasts, 0), append(c.upTo, c.upTo[len(s.firsts)])
			inStep = count
		}
		code := len(s.firsts)
		s.lasts[code-1], c.codes[bound.number] = bound.least, uint16(code)
		c.upTo[code] += uint32(count)
	}
	if perStep == 0 {
		s.lasts = nil
	}
	for end := markedRun; end <= len(s.firsts); end += markedRun {
		s.marks = append(s.marks, s.firsts[end-1])
	}
	return s
}

// estimate takes events to be spread like the bounds, those of the opposite
// end included, which may be nil.
func (c *census) estimate(own *scale, opposite *census, oppositeScale *scale) {
	total, passed := c.upTo[len(own.firsts)], 0
	var oppositeTotal uint32
	if opposite != nil {
		passed = len(oppositeScale.firsts)
		oppositeTotal = opposite.upTo[passed]
	}
	c.shares = make([]float32, len(c.upTo))
	for i, least := range own.firsts {
		below := c.upTo[i+1]
		if opposite != nil {
			for passed > 0 && -oppositeScale.firsts[passed-1] < least {
				passed--
			}
			below += oppositeTotal - opposite.upTo[passed]
		}
		c.shares[i+1] = float32(below) / float32(total+oppositeTotal+1)
	}
}
