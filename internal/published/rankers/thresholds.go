package rankers

import (
	"math"
	"math/bits"

	"github.com/hark/hark/internal/rank/crowds"
	"github.com/hark/hark/internal/vector"
)

// thresholds finds the subscriptions for which a point's key is good enough.
type thresholds struct {
	metric crowds.Metric
	// centres has width numbers for each owner.
	centres []float64
	width   int
	// radii goes by owner. It has NaN, which no key is within, where there is none.
	radii []float64
	grid  *grid
	hits  []hit
}

type hit struct {
	key   float64
	owner uint32
}

func (t *thresholds) centre(owner int) []float64 { return t.centres[owner*t.width:][:t.width] }

// add starts an owner with an infinite threshold.
func (t *thresholds) add(owner uint32, centre []float64) {
	t.width = len(centre)
	t.radii = extended(t.radii, int(owner)+1, math.NaN())
	t.centres = extended(t.centres, len(t.radii)*t.width, 0)
	copy(t.centre(int(owner)), centre)
	if t.width > mostGridAxes || t.width == 0 {
		t.grid = nil
	}
	if t.grid != nil {
		t.grid.noteAdded(int(owner))
	}
	t.set(owner, math.Inf(1))
}

func (t *thresholds) remove(owner uint32) { t.set(owner, math.NaN()) }

func (t *thresholds) set(owner uint32, radius float64) {
	if t.radii[owner] == radius {
		return
	}
	t.radii[owner] = radius
	if t.grid != nil && t.grid.isLaidOut {
		t.grid.register(int(owner), t.centre(int(owner)), radius)
	}
}

// within returns the owners whose threshold a point meets. The list lasts until the next search.
func (t *thresholds) within(point []float64) []hit {
	if t.grid == nil {
		return t.scan(point, false)
	}
	if !t.grid.isLaidOut {
		t.grid.layOut(t)
	}
	hits := t.hits[:0]
	for i, word := range t.grid.cell(point) {
		for ; word != 0; word &= word - 1 {
			owner := i*64 + bits.TrailingZeros64(word)
			if key := vector.Euclidean(point, t.centre(owner)); key <= t.radii[owner] && key <= math.MaxFloat64 {
				hits = append(hits, hit{key, uint32(owner)})
			}
		}
	}
	t.hits = hits
	return hits
}

// all is within, with no regard to thresholds.
func (t *thresholds) all(point []float64) []hit { return t.scan(point, true) }

func (t *thresholds) scan(point []float64, wantsAll bool) []hit {
	hits := t.hits[:0]
	for owner, radius := range t.radii {
		var key float64
		var isKnown bool
		if t.metric == crowds.Euclidean { // This saves a call where it matters most.
			key = vector.Euclidean(point, t.centre(owner))
			isKnown = key <= math.MaxFloat64
		} else {
			key, isKnown = t.metric.Key(point, t.centre(owner))
		}
		if isKnown && (key <= radius || wantsAll && !math.IsNaN(radius)) {
			hits = append(hits, hit{key, uint32(owner)})
		}
	}
	t.hits = hits
	return hits
}
