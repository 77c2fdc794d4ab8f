// Package rankers has the sliding-window rankers of Pripužić, Podnar Žarko and
// Aberer, "Time- and Space-Efficient Sliding Window Top-k Query Processing".
//
// Each subscription keeps candidates in one of three ways: a strict k-skyband (SA),
// a relaxed one that is pruned from time to time (RA), or a short queue of the events
// that are likely to be needed (PA). A buffer of recent events, with a strict (SF) or
// probabilistic (PF) filter, spares SA and RA most arrivals. All but PA are exact.
package rankers

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hark/hark/internal/rank/crowds"
)

// A policy says which events a list holds on to.
type policy uint8

const (
	absent policy = iota
	strict
	relaxed
	probabilistic
)

type algorithm struct{ candidates, filter policy }

var algorithms = map[string]algorithm{
	"sa":   {strict, absent},
	"ra":   {relaxed, absent},
	"pa":   {probabilistic, absent},
	"sasf": {strict, strict},
	"sapf": {strict, probabilistic},
	"rasf": {relaxed, strict},
	"rapf": {relaxed, probabilistic},
}

// Names lists the algorithms.
func Names() []string { return []string{"sa", "ra", "pa", "sasf", "sapf", "rasf", "rapf"} }

// IsExact reports whether an algorithm always delivers what sorting the window would.
func IsExact(name string) bool { return algorithms[name].candidates != probabilistic }

// CanUseGrid reports whether the grid serves an algorithm for Euclidean distances.
// SA and RA take every arrival, so they have no threshold to index.
func CanUseGrid(name string, dimensions int) bool {
	return algorithms[name].hasThreshold() && dimensions <= mostGridAxes
}

func (a algorithm) hasThreshold() bool { return a.candidates == probabilistic || a.filter != absent }

// Options tune the algorithms. Only Sigma can change what is delivered, and only by PA.
type Options struct {
	// Grid indexes the thresholds, where the metric is Euclidean in at most 8 dimensions.
	Grid bool `json:"-"`
	// Resolution is the number of cells along each axis of the grid.
	Resolution int `json:"resolution"`
	// Buffer is the share of the window's length that the recent buffer covers, at most a half.
	Buffer float64 `json:"buffer"`
	// Gamma is the share by which a relaxed skyband grows before it is pruned.
	Gamma float64 `json:"gamma"`
	// Sigma is the chance of being needed below which a probabilistic queue lets an event go.
	Sigma float64 `json:"sigma"`
}

// DefaultOptions has the values of the paper.
func DefaultOptions() Options {
	return Options{Grid: true, Resolution: 10, Buffer: 0.05, Gamma: 0.2, Sigma: 1e-3}
}

// Check says which option is out of range.
func (o Options) Check() error {
	switch {
	case o.Resolution < 1 || o.Resolution > finestResolution:
		return fmt.Errorf("resolution must be from 1 to %d, not %d", finestResolution, o.Resolution)
	case !(o.Buffer > 0 && o.Buffer <= 0.5):
		return fmt.Errorf("buffer must be above 0 and at most 0.5, not %v", o.Buffer)
	case !(o.Gamma >= 0 && o.Gamma <= 100):
		return fmt.Errorf("gamma must be from 0 to 100, not %v", o.Gamma)
	case !(o.Sigma > 0 && o.Sigma < 1):
		return fmt.Errorf("sigma must be between 0 and 1, not %v", o.Sigma)
	}
	return nil
}

// New returns a ranker, or says why the algorithm cannot serve such a crowd.
func New(name string, spec crowds.Spec, options Options) (crowds.Ranker, error) {
	if !slices.Contains(Names(), name) {
		return nil, fmt.Errorf("there is no ranker %q; there are: %s", name, strings.Join(Names(), ", "))
	}
	if err := options.Check(); err != nil {
		return nil, err
	}
	chosen := algorithms[name]
	if chosen.candidates == probabilistic && !spec.IsCount {
		// No guess at the count is safe: as a window drains in a lull, every event in it gets its turn.
		return nil, errors.New("the ranker pa must know how many events a window holds, and a time window " +
			"does not say: write PER n EVENTS, or choose another ranker")
	}
	r := &ranker{algorithm: chosen, spec: spec, gamma: options.Gamma, sigma: options.Sigma}
	r.thresholds.metric = spec.Metric
	if options.Grid && chosen.hasThreshold() && spec.Metric == crowds.Euclidean {
		r.thresholds.grid = &grid{resolution: options.Resolution}
	}
	// A window of one has no half to buffer.
	if length := min(max(uint64(options.Buffer*float64(spec.Length)), 1), spec.Length/2); chosen.filter != absent && length > 0 {
		r.recent = &buffer{length: length}
	}
	return r, nil
}
