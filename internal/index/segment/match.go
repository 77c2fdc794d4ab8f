package segment

import (
	"math"
	"math/bits"
	"slices"

	"github.com/hark/hark/internal/index/kernel"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/prefetch"
)

// A Searcher looks events up in segments. It is reused by one goroutine at a
// time; the zero value is ready.
type Searcher struct {
	segment *Segment
	facts   *plan.Facts
	rows    []Row

	// A limit counts only if it has the search's serial.
	serial uint64
	limits []limit
	// someWide says that a limit of this search is wide. Only then do spreads count.
	someWide bool

	tables            []Tables
	shelved, postings []entry
	// masks[i] holds the rows of blocks[i] that have passed so far.
	blocks, masks []uint32
	spare         []uint32
	// spreads are those of the table at hand, and spreadLimits is their memory.
	spreads      []spread
	spreadLimits []uint32
}

type limit struct {
	serial          uint64
	surely, perhaps uint16
	isWide          bool
}

// Tables are those of an event's keys in one segment.
type Tables struct {
	Segment *Segment
	shelved []entry
}

// Find returns the tables of an event's keys in the segments that have any, until
// the next call, among the subscriptions that the topic alone decides or among the
// others. It starts to fetch them all, so that their cache misses overlap.
func (s *Searcher) Find(segments []*Segment, facts *plan.Facts, topicOnly bool) []Tables {
	lines := 4
	if topicOnly {
		// These come while the event is scanned, so there is time for more.
		lines = 28
	}
	s.facts, s.tables, s.shelved = facts, s.tables[:0], s.shelved[:0]
	for _, segment := range segments {
		start := len(s.shelved)
		s.shelved = segment.shelves[shelfOf(topicOnly)].find(s.shelved, facts, plan.Always, math.MaxUint32)
		for _, shelved := range s.shelved[start:] {
			prefetch.Start(segment.words[shelved.value:], min(lines, 3+len(segment.words)>>14))
		}
		if len(s.shelved) > start {
			s.tables = append(s.tables, Tables{segment, s.shelved[start:]})
		}
	}
	return s.tables
}

// Search returns the rows that the event passes, or may, until the next call.
// It empties the Tables, so that a Searcher at rest keeps no segment alive.
func (s *Searcher) Search(tables *Tables) []Row {
	segment := tables.Segment
	s.segment, s.rows, s.someWide = segment, s.rows[:0], false
	s.serial++
	if len(s.limits) < len(segment.scales) {
		s.limits = make([]limit, len(segment.scales))
	}
	for _, shelved := range tables.shelved {
		for at, more := shelved.value, true; more; more = at != 0 {
			t := tableOf((*[headerWords]uint32)(segment.words[at:]))
			s.searchTable(&t, segment.words[at:])
			at = t.next
		}
	}
	s.segment, tables.Segment = nil, nil
	return s.rows
}

func shelfOf(topicOnly bool) int {
	if topicOnly {
		return 1
	}
	return 0
}

func resized[T any](list []T, length int) []T { return slices.Grow(list[:0], length)[:length] }

// Up to this many blocks, all rows are fetched before it is known which pass.
const fewBlocks = 4

func (s *Searcher) searchTable(t *table, words []uint32) {
	var w tableWords
	w.split(t, words)
	rows, scales, blocks := w.rows, w.scales, blocksFor(t.rows)
	if blocks <= fewBlocks {
		prefetch.Start(rows, 2*fewBlocks)
	}

	var surely, perhaps [maxColumns]uint16
	for i, scale := range scales {
		l := &s.limits[scale]
		if l.serial != s.serial {
			l.surely, l.perhaps, l.isWide = s.segment.scales[scale].limits(s.facts)
			l.serial, s.someWide = s.serial, s.someWide || l.isWide
		}
		surely[i], perhaps[i] = l.surely, l.perhaps
	}
	if s.someWide {
		s.findSpreads(scales, t.rows)
	}
	codes, stride := s.segment.codes[t.codes:], min(len(rows), lanes)
	if len(scales) > 0 {
		s.descend(codes, stride, perhaps[:len(scales)], blocks, w.splitRows)
	} else {
		s.blocks, s.masks = resized(s.blocks, blocks), resized(s.masks, blocks)
		for i := range blocks {
			s.blocks[i], s.masks[i] = uint32(i), ^uint32(0)
		}
	}
	if last := len(s.blocks) - 1; last >= 0 && int(s.blocks[last]) == blocks-1 {
		s.masks[last] &= firstLanes(len(rows))
	}
	if len(scales) > 0 {
		s.dropEmptyBlocks()
	}
	if len(s.blocks) > 0 && t.directorySize > 0 {
		s.checkKeys(t, &w, blocks)
	}
	if blocks > fewBlocks {
		s.dropEmptyBlocks()
		prefetch.Each(rows, lanes, s.blocks, ^uint32(0))
	}
	if surely == perhaps || t.someSure == 0 {
		s.collect(rows, s.masks, 0)
		return
	}
	s.spare = resized(s.spare, len(s.blocks))
	kernel.Filter(codes, stride, surely[:len(scales)], s.blocks, s.spare)
	for i, mask := range s.masks {
		s.spare[i], s.masks[i] = mask&s.spare[i], mask&^s.spare[i]
	}
	s.collect(rows, s.spare, 0)
	s.collect(rows, s.masks, Unsure)
}

// descend goes from the top summary down to the blocks of rows.
func (s *Searcher) descend(codes []uint16, stride int, limits []uint16, blocks int, split []uint32) {
	var starts [maxLevels]int
	level := 0
	for ; blocks > 1; level, blocks = level+1, blocksFor(blocks) {
		starts[level+1] = starts[level] + blocks*lanes*len(limits)
	}
	s.blocks = append(s.blocks[:0], 0)
	for ; ; level-- {
		s.masks = resized(s.masks, len(s.blocks))
		kernel.Filter(codes[starts[level]:], stride, limits, s.blocks, s.masks)
		if s.someWide && len(s.spreads) > 0 {
			s.sift(codes[starts[level]:], len(limits), level, split)
		}
		if level == 0 {
			return
		}
		below := s.spare[:0]
		for i, mask := range s.masks {
			for first := s.blocks[i] * lanes; mask != 0; mask &= mask - 1 {
				below = append(below, first+uint32(bits.TrailingZeros32(mask)))
			}
		}
		s.blocks, s.spare = below, s.blocks
	}
}

func (s *Searcher) dropEmptyBlocks() {
	blocks, masks, kept := s.blocks, s.masks[:len(s.blocks)], 0
	for i, mask := range masks {
		blocks[kept], masks[kept] = blocks[i], mask
		if mask != 0 {
			kept++
		}
	}
	s.blocks, s.masks = blocks[:kept], masks[:kept]
}

// checkKeys clears the rows that lack one of their other keys, or are vetoed.
func (s *Searcher) checkKeys(t *table, w *tableWords, blocks int) {
	free, words := w.free, w.postings
	s.postings = w.directory.find(s.postings[:0], s.facts, plan.Always+1, t.lastKey)
	if blocks == 1 {
		var passed [1 << groupBits]uint32
		for _, posting := range s.postings {
			passed[posting.label%(1<<groupBits)] |= posting.value
		}
		mask := s.masks[0] &^ passed[vetoGroup]
		for group, free := range free {
			mask &= free | passed[group]
		}
		s.masks[0] = mask
		return
	}
	for _, posting := range s.postings {
		prefetch.Start(words[posting.value>>1:][:min(blocks, len(words)-int(posting.value>>1))], 2)
	}
	for group := range uint32(t.groups) {
		s.spare = resized(s.spare, len(s.blocks))
		passed, free := s.spare, free[int(group)*blocks:]
		for i, block := range s.blocks {
			passed[i] = free[block]
		}
		s.addPostings(passed, group, words)
		for i, bits := range passed {
			s.masks[i] &= bits
		}
		if len(s.blocks) > lanes {
			s.dropEmptyBlocks()
		}
	}
	if slices.ContainsFunc(s.postings, func(posting entry) bool { return posting.label%(1<<groupBits) == vetoGroup }) {
		s.spare = resized(s.spare, len(s.blocks))
		clear(s.spare)
		s.addPostings(s.spare, vetoGroup, words)
		for i, bits := range s.spare {
			s.masks[i] &^= bits
		}
	}
}

// addPostings sets the bits, for each block in s.blocks, of a group's postings.
func (s *Searcher) addPostings(into []uint32, group uint32, words []uint32) {
	blocks := s.blocks[:len(into)]
	for _, posting := range s.postings {
		if posting.label%(1<<groupBits) != group {
			continue
		}
		data := words[posting.value>>1:]
		if posting.value&1 == 0 {
			for i, block := range blocks {
				into[i] |= data[block]
			}
			continue
		}
		for pairs, i := data[1:1+2*data[0]], 0; len(pairs) > 0; pairs = pairs[2:] {
			skip, found := slices.BinarySearch(blocks[i:], pairs[0])
			if i += skip; found {
				into[i] |= pairs[1]
			}
		}
	}
}

func (s *Searcher) collect(rows []Row, masks []uint32, flags Row) {
	found := s.rows
	for i, mask := range masks {
		for first := int(s.blocks[i]) * lanes; mask != 0; mask &= mask - 1 {
			found = append(found, rows[first+bits.TrailingZeros32(mask)]|flags)
		}
	}
	s.rows = found
}
