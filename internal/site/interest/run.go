package interest

import (
	"cmp"
	"slices"
	"sort"
)

// Each node of a run's tree stands for 1 << fanBits below it.
const fanBits = 3

// A run is rows in order of hash, and within one hash with like bounds together.
type run struct {
	rows
	// levels[0] is the rows' bounds. Each further one holds the least of those below it.
	levels [][]float32
}

func newRun(unsorted rows, width int) *run {
	r := &run{rows: sorted(unsorted, width)}
	r.levels = [][]float32{r.bounds}
	for below := r.bounds; len(below) > width<<fanBits; below = r.levels[len(r.levels)-1] {
		level := make([]float32, 0, len(below)>>fanBits+width)
		for block := range slices.Chunk(below, width<<fanBits) {
			level = append(level, block[:width]...)
			for node := range slices.Chunk(block, width) {
				lower(level[len(level)-width:], node)
			}
		}
		r.levels = append(r.levels, level)
	}
	return r
}

func lower(bounds, others []float32) {
	for i := range bounds {
		bounds[i] = min(bounds[i], others[i])
	}
}

// quantiles returns a sorted sample of a column.
func quantiles(some rows, width, column int) []float32 {
	marks := make([]float32, min(len(some.hashes)/4+1, 1<<placeBits-1))
	for i := range marks {
		marks[i] = some.bounds[i*len(some.hashes)/len(marks)*width+column]
	}
	slices.Sort(marks)
	return marks
}

// placeBits is how finely a column decides the order of rows.
const placeBits = 10

// sorted follows a Z-curve through the ranks of the bounds, which suits any scale and spread.
func sorted(some rows, width int) rows {
	type item struct {
		place     uint64
		hash, row uint32
	}
	items := make([]item, len(some.hashes))
	for i, hash := range some.hashes {
		items[i] = item{hash: hash, row: uint32(i)}
	}
	for column := range width {
		marks := quantiles(some, width, column)
		// Each count of marks has its bits spread out, from the top, among those of the other columns.
		spread := make([]uint64, len(marks)+1)
		for count := range spread {
			for bit := range placeBits {
				spread[count] |= uint64(count<<placeBits/len(spread)) >> (placeBits - 1 - bit) << 63 >> (bit*width + column)
			}
		}
		for i := range items {
			count, _ := slices.BinarySearch(marks, some.bounds[i*width+column])
			items[i].place |= spread[count]
		}
	}
	slices.SortFunc(items, func(a, b item) int {
		switch {
		case a.hash != b.hash || width == 0:
			return cmp.Compare(a.hash, b.hash)
		case a.place != b.place:
			return cmp.Compare(a.place, b.place)
		}
		return cmp.Compare(some.bounds[int(a.row)*width], some.bounds[int(b.row)*width])
	})
	result := rows{make([]uint32, len(items)), make([]float32, 0, len(some.bounds))}
	for i, it := range items {
		result.hashes[i], result.bounds = it.hash, append(result.bounds, some.bounds[int(it.row)*width:][:width]...)
	}
	return result
}

func reaches(point, bounds []float32) bool {
	for i, x := range point {
		if x < bounds[i] {
			return false
		}
	}
	return true
}

func (r *run) passes(hash uint32, point []float32) bool {
	first, found := slices.BinarySearch(r.hashes, hash)
	if !found || len(point) == 0 {
		return found
	}
	// Most hashes have few rows, so their end is sought from nearby.
	reach := 1
	for first+reach < len(r.hashes) && r.hashes[first+reach] == hash {
		reach *= 8
	}
	last := first + sort.Search(min(reach, len(r.hashes)-first), func(i int) bool { return r.hashes[first+i] != hash }) - 1
	level := 0
	for (last-first)>>(fanBits*(level+1)) > 0 {
		level++
	}
	return r.search(level, first, last, point)
}

// search looks at the nodes of a level that stand for the rows from first to last.
func (r *run) search(level, first, last int, point []float32) bool {
	shift := fanBits * level
	for node := first >> shift; node <= last>>shift; node++ {
		if reaches(point, r.levels[level][node*len(point):]) &&
			(level == 0 || r.search(level-1, max(first, node<<shift), min(last, (node+1)<<shift-1), point)) {
			return true
		}
	}
	return false
}
