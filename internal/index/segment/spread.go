package segment

import (
	"math/bits"
	"slices"
)

// The kernel sees only the least and the greatest value of an array. This file
// rules out the ranges that lie between those, yet hold none of its values.

// A spread is an array as a scale of lower ends and its opposite see it.
type spread struct {
	// lower and upper are the columns of the table at hand.
	lower, upper int
	// limits holds, sorted, a value's limit among the lower ends, above
	// the highest limit among the upper ends that it or any later value has.
	limits []uint32
}

// reaches reports whether some value may pass two codes.
func (s *spread) reaches(lower, upper uint16) bool {
	at, _ := slices.BinarySearch(s.limits, uint32(lower)<<16)
	return at < len(s.limits) && uint16(s.limits[at]) >= upper
}

// findSpreads lists the table's pairs of columns in which the event has several values.
func (s *Searcher) findSpreads(columns []uint32, rows int) {
	if s.spreads, s.spreadLimits = s.spreads[:0], s.spreadLimits[:0]; rows <= lanes {
		return
	}
	scales := s.segment.scales
	for lower, index := range columns {
		column := scales[index].column
		if !s.limits[index].isWide || !column.IsLowerEnd() {
			continue
		}
		upper := slices.IndexFunc(columns, func(other uint32) bool { return scales[other].column == column.Opposite() })
		if upper < 0 {
			continue
		}
		// Placing a value costs about as much as evaluating a row.
		values := s.facts.Values(column)
		if len(values) < 2 || len(values) > 2*rows {
			continue
		}
		start := len(s.spreadLimits)
		for _, v := range values {
			s.spreadLimits = append(s.spreadLimits, uint32(scales[index].stepsUpTo(v.High))<<16|uint32(scales[columns[upper]].stepsUpTo(-v.Low)))
		}
		limits := s.spreadLimits[start:]
		slices.Sort(limits)
		for i := len(limits) - 2; i >= 0; i-- {
			limits[i] = limits[i]&^0xffff | max(limits[i]&0xffff, limits[i+1]&0xffff)
		}
		s.spreads = append(s.spreads, spread{lower, upper, limits})
	}
}

// sift clears the lanes of one level that no single value reaches. A summary holds the hull of
// the ranges below it, so the same test serves it. Lanes with a split row at or below them stay.
func (s *Searcher) sift(codes []uint16, columns, level int, split []uint32) {
	for i, block := range s.blocks {
		codes := codes[int(block)*columns*lanes:]
		for mask := s.masks[i]; mask != 0; mask &= mask - 1 {
			lane := bits.TrailingZeros32(mask)
			for j := range s.spreads {
				p := &s.spreads[j]
				if !p.reaches(codes[p.lower*lanes+lane], codes[p.upper*lanes+lane]) && !hasSplit(split, level, int(block)*lanes+lane) {
					s.masks[i] &^= 1 << lane
				}
			}
		}
	}
}

// hasSplit reports whether a lane of a level is, or sums up, a split row.
func hasSplit(split []uint32, level, lane int) bool {
	if len(split) == 0 {
		return false
	}
	if level == 0 {
		return split[lane/lanes]>>(lane%lanes)&1 != 0
	}
	blocks := 1
	for range level - 1 {
		blocks *= lanes
	}
	return slices.ContainsFunc(split[lane*blocks:min((lane+1)*blocks, len(split))], func(rows uint32) bool { return rows != 0 })
}
