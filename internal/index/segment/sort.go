package segment

import "slices"

// A sorter orders a table's rows like the leaves of a k-d tree, so that rows
// with like bounds share a block and its summary rules out many events.
type sorter struct {
	columns []sortColumn
	codes   []uint16
	order   []sortKey
}

type sortColumn struct {
	// codes goes by unsorted row, and shares by code.
	codes  []uint16
	shares []float32
	// opposite is the index of the column of the other end, or -1.
	opposite int
}

// A sortKey is a code above a row, which makes all keys distinct.
type sortKey uint64

func (k sortKey) row() uint32 { return uint32(k) }

func (s *sorter) start(rows int) {
	s.columns, s.codes, s.order = s.columns[:0], s.codes[:0], resized(s.order, rows)
}

// addColumn adds a column in which no row has a bound yet.
func (s *sorter) addColumn(shares []float32, opposite int) {
	start := len(s.codes)
	s.codes = append(s.codes, make([]uint16, len(s.order))...)
	s.columns = append(s.columns, sortColumn{s.codes[start:], shares, opposite})
}

func (s *sorter) sort() []sortKey {
	for row := range s.order {
		s.order[row] = sortKey(row)
	}
	if len(s.columns) > 0 {
		s.split(s.order)
	}
	return s.order
}

func (s *sorter) split(keys []sortKey) {
	for len(keys) > lanes {
		codes := s.columns[s.bestColumn(keys)].codes
		for i, key := range keys {
			keys[i] = sortKey(codes[key.row()])<<32 | sortKey(key.row())
		}
		// Cutting at a whole number of the largest summary keeps each summary one subtree.
		unit := lanes
		for unit*lanes < len(keys) {
			unit *= lanes
		}
		half := (len(keys) + unit - 1) / unit / 2 * unit
		selectLeast(keys, half)
		s.split(keys[:half])
		keys = keys[half:]
	}
}

// bestColumn picks the column whose split most shrinks the share of events that reach the rows.
func (s *sorter) bestColumn(keys []sortKey) int {
	samples := min(16+len(keys)/32, 256)
	step := len(keys) / samples
	var least, mean [maxColumns]float32
	for i, column := range s.columns {
		lowest, sum := uint16(len(column.shares)-1), float32(0)
		for at := 0; at < samples*step; at += step {
			code := column.codes[keys[at].row()]
			lowest, sum = min(lowest, code), sum+column.shares[code]
		}
		least[i], mean[i] = column.shares[lowest], sum/float32(samples)
	}
	best, bestGain := 0, float32(0)
	for i, column := range s.columns {
		reached := 1 - least[i]
		if column.opposite >= 0 {
			reached -= least[column.opposite]
		}
		if gain := (mean[i] - least[i]) / max(reached, 1e-6); gain > bestGain {
			best, bestGain = i, gain
		}
	}
	return best
}

// selectLeast moves the count least keys to the front.
func selectLeast(keys []sortKey, count int) {
	for tries := 64; count > 0 && count < len(keys); tries-- {
		if len(keys) <= 8 || tries == 0 {
			slices.Sort(keys)
			return
		}
		// The middle one of three is never the least, so neither side is empty.
		a, b, c := keys[len(keys)/8], keys[len(keys)/2], keys[len(keys)-1-len(keys)/8]
		pivot := max(min(a, b), min(max(a, b), c))
		less := 0
		for i, key := range keys {
			keys[i], keys[less] = keys[less], key
			// The borrow counts without a branch, which would be mispredicted half the time.
			less += int((key - pivot) >> 63)
		}
		if count <= less {
			keys = keys[:less]
		} else {
			keys, count = keys[less:], count-less
		}
	}
}
