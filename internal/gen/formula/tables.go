package formula

import "github.com/hark/hark/internal/gen/draw"

// maxTableEntries bounds the numbers in all of a script's tables.
const maxTableEntries = 10_000_000

// Tables are what zipf and clusters prepare once for a script. Calls with the same arguments share
// one, so that events and subscriptions meet in the same clusters.
type Tables struct {
	seed     uint64
	entries  int
	zipfs    map[[3]float64]draw.Weights
	clusters map[[2]int]draw.Clusters
}

// NewTables returns empty ones.
func NewTables(seed uint64) *Tables {
	return &Tables{seed: seed, zipfs: make(map[[3]float64]draw.Weights), clusters: make(map[[2]int]draw.Clusters)}
}

func (t *Tables) reserve(entries, offset int) {
	if t.entries += entries; t.entries > maxTableEntries {
		Fail(offset, "zipf and clusters may keep %d numbers in all", maxTableEntries)
	}
}

func zipf(t *Tables, a []operand) Formula {
	const steepest, flattest = 10, 1e9
	count, exponent, offset := a[0].fixed().whole(nil, 1, maxTableEntries), 1.0, 0.0
	if len(a) > 1 {
		exponent = a[1].fixed().between(nil, 0, steepest)
	}
	if len(a) > 2 {
		offset = a[2].fixed().between(nil, 0, flattest)
	}
	key := [3]float64{float64(count), exponent, offset}
	if t.zipfs[key] == nil {
		t.reserve(count, a[0].offset)
		t.zipfs[key] = draw.Zipf(count, exponent, 1+offset)
	}
	weights := t.zipfs[key]
	return func(s *State) Value { return float64(1 + weights.Draw(s.Source)) }
}

func clusters(t *Tables, a []operand) Formula {
	const mostDimensions = 4096
	count, dimensions := a[0].fixed().whole(nil, 1, maxTableEntries), a[1].fixed().whole(nil, 1, mostDimensions)
	key := [2]int{count, dimensions}
	clouds, found := t.clusters[key]
	if !found {
		t.reserve(count*dimensions, a[0].offset)
		clouds = draw.NewClusters(draw.New(t.seed, uint64(count)<<32|uint64(dimensions)), count, dimensions)
		t.clusters[key] = clouds
	}
	return func(s *State) Value {
		s.spend(a[1].offset, dimensions)
		point := make([]Value, dimensions)
		for i, coordinate := range clouds.AppendPoint(nil, s.Source, a[2].atLeast(s, 0)) {
			point[i] = checkFinite(coordinate, a[2].offset)
		}
		return point
	}
}
