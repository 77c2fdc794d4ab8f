package segment

import (
	"math/bits"
	"slices"

	"github.com/hark/hark/internal/index/kernel"
	"github.com/hark/hark/internal/index/plan"
	"github.com/hark/hark/internal/prefetch"
)

// A tableWriter is the memory that writing one table after another reuses.
type tableWriter struct {
	// words is the segment's until their number is known.
	words       []uint32
	usedColumns []uint32
	sorter      sorter
	// drafts are the table's rows before sorting.
	drafts []draft
	sorted []Row
	// labelOf goes by key and group, and is one more than an index into labels, or 0.
	labelOf  []uint32
	labels   []label
	mentions []mention
	// usedGroups has, for each row, a bit for each group that it has a clause in.
	usedGroups []uint8
	// groupFamilies holds the family of keys that each group was made for.
	groupFamilies []uint32
}

type draft struct {
	conjunction   uint32
	unsure, split bool
}

// A label gathers the rows that have one key in one group.
type label struct {
	key   plan.Key
	group uint8
	// blocks counts those with a row, of which lastBlock is one more than the last.
	blocks, lastBlock uint32
	// posting is as in the directory.
	posting uint32
}

type mention struct{ label, row uint32 }

// A conjunction repeats its other keys under each key of its anchor. A clause
// that would add more than this many in all is left to the evaluator.
const maxRepeatedKeys = 1 << 12

func (b *builder) writeTables() {
	s := b.segment
	codes := lanes
	for _, l := range b.layouts {
		codes += codesFor(len(l.rows), int(l.columns))
	}
	s.codes, s.words = make([]uint16, 0, codes), slices.Grow(b.words[:0], 2*len(b.rows)+16*len(b.layouts))
	b.labelOf = zeroed(b.labelOf, len(b.keys.items)*(vetoGroup+1))
	for i, l := range b.layouts {
		if !l.follows {
			s.shelves[l.shelf].add(l.key<<groupBits, uint32(len(s.words)))
		}
		b.writeTable(l, i+1 < len(b.layouts) && b.layouts[i+1].follows)
	}
	s.codes, s.words, b.words = s.codes[:codes], slices.Clone(s.words), s.words
}

func codesFor(rows, columns int) int {
	if rows <= lanes {
		return rows * columns
	}
	blocks := 0
	for rows > 1 {
		rows = blocksFor(rows)
		blocks += rows
	}
	return blocks * lanes * columns
}

func (b *builder) writeTable(l layout, continues bool) {
	s := b.segment
	t := table{rows: len(l.rows), columns: int(l.columns), codes: uint32(len(s.codes))}
	columns := b.layoutColumns[l.firstColumn : l.firstColumn+uint32(l.columns)]
	b.draft(l.rows, columns)
	order := b.sorter.sort()
	b.writeCodes(order, len(columns))

	b.sorted, b.labels, b.mentions, b.usedGroups, b.groupFamilies = b.sorted[:0], b.labels[:0], b.mentions[:0], b.usedGroups[:0], b.groupFamilies[:0]
	for position, sorted := range order {
		d := b.drafts[sorted.row()]
		record := b.filings[d.conjunction].record
		row := b.slot(record)
		if complete := b.mentionKeys(d.conjunction, uint32(position)); d.unsure || !complete {
			row |= Unsure
		} else {
			t.someSure = 1
		}
		if d.split && t.rows > lanes {
			t.someSplit = 1
		}
		if b.rowCounts[record] > 1 {
			row |= Repeated
		}
		b.sorted = append(b.sorted, row)
	}
	t.groups, t.directorySize = len(b.groupFamilies), directorySizeFor(len(b.labels))
	for _, l := range b.labels {
		t.lastKey = max(t.lastKey, plan.Key(b.keys.items[l.key]))
	}

	start, blocks := len(s.words), blocksFor(t.rows)
	size := headerWords + t.columns + (t.groups+t.someSplit)*blocks + t.directorySize + t.rows + b.placePostings(uint32(blocks))
	if s.words = append(s.words, make([]uint32, size)...); continues {
		t.next = uint32(len(s.words))
	}
	*(*[headerWords]uint32)(s.words[start:]) = t.header()
	var w tableWords
	w.split(&t, s.words[start:])
	for i, column := range columns {
		w.scales[i] = b.censusOf[column] - 1
	}
	copy(w.rows, b.sorted)
	for row := range t.someSplit * t.rows {
		if b.drafts[order[row].row()].split {
			w.splitRows[row/lanes] |= 1 << (row % lanes)
		}
	}
	b.writePostings(&w, t.groups, blocks)
}

// draft gives the sorter the codes of the rows.
func (b *builder) draft(rows, columns []uint32) {
	b.sorter.start(len(rows))
	for i, column := range columns {
		b.columnScratch[column] = uint32(i + 1)
		census := &b.censuses[b.censusOf[column]-1]
		opposite := slices.IndexFunc(columns, func(other uint32) bool { return plan.Column(b.columns.items[other]) == census.column.Opposite() })
		b.sorter.addColumn(census.shares, opposite)
	}
	b.drafts = resized(b.drafts, len(rows))
	for i, conjunction := range rows {
		b.expect(rows[i:])
		c := &b.plans.Conjunctions[conjunction]
		unsure := c.Loose
		for j, bound := range b.plans.BoundsOf(c) {
			if position := b.columnScratch[bound.Column]; position == 0 {
				unsure = true
			} else {
				b.sorter.columns[position-1].codes[i] = b.censuses[b.censusOf[bound.Column]-1].codes[b.distinct[int(c.FirstBound)+j]]
			}
		}
		b.drafts[i] = draft{conjunction, unsure, c.Split}
	}
	for _, column := range columns {
		b.columnScratch[column] = 0
	}
}

// expect starts to fetch, in steps, what the rows to come will need. Those of one
// key lie scattered over the plans.
func (b *builder) expect(rows []uint32) {
	if len(rows) <= 2*prefetchAhead {
		return
	}
	far, near := rows[2*prefetchAhead], rows[prefetchAhead]
	prefetch.One(&b.plans.Conjunctions[far])
	prefetch.One(&b.filings[far])
	c := &b.plans.Conjunctions[near]
	prefetch.Start(b.plans.BoundsOf(c), 2)
	prefetch.Start(b.distinct[c.FirstBound:], 1)
	prefetch.Start(b.plans.ClausesOf(c), 2)
	prefetch.One(&b.slotOf[b.filings[near].record])
	prefetch.One(&b.rowCounts[b.filings[near].record])
	if clauses := b.plans.ClausesOf(&b.plans.Conjunctions[rows[prefetchAhead/2]]); len(clauses) > 0 {
		prefetch.Start(b.plans.Keys[clauses[0].FirstKey:], 1)
	}
}

func (b *builder) writeCodes(order []sortKey, columns int) {
	s := b.segment
	start := len(s.codes)
	s.codes = s.codes[:start+codesFor(len(order), columns)]
	codes, stride := s.codes[start:], min(len(order), lanes)
	for i := range codes {
		codes[i] = kernel.MaxCode
	}
	at := func(row, column int) int { return (row/lanes*columns+column)*stride + row%lanes }
	for column := range columns {
		unsorted := b.sorter.columns[column].codes
		for row, sorted := range order {
			codes[at(row, column)] = unsorted[sorted.row()]
		}
	}
	for blocks := blocksFor(len(order)); blocks > 1; blocks = blocksFor(blocks) {
		summary := codes[blocks*lanes*columns:]
		for block := range blocks {
			for column := range columns {
				summary[at(block, column)] = slices.Min(codes[at(block*lanes, column):][:lanes])
			}
		}
		codes = summary
	}
}

// mentionKeys notes a row's other keys, and reports whether all found a place.
func (b *builder) mentionKeys(conjunction, row uint32) (complete bool) {
	complete = true
	anchor, copies := b.filings[conjunction].anchor, len(b.anchorKeys(conjunction))
	var used uint8
	for index, clause := range b.plans.ClausesOf(&b.plans.Conjunctions[conjunction]) {
		group := uint8(vetoGroup)
		switch {
		case uint8(index) == anchor || clause.Role == plan.ImpliedKey:
			continue
		case (copies-1)*(int(clause.Keys)-1) > maxRepeatedKeys || clause.Role == plan.AnyKey && used == 1<<maxGroups-1:
			complete = false
			continue
		case clause.Role == plan.AnyKey:
			group = b.groupFor(b.familyOf[b.plans.KeysOf(clause)[0]], used)
			used |= 1 << group
		}
		for _, key := range b.plans.KeysOf(clause) {
			number := &b.labelOf[int(key)*(vetoGroup+1)+int(group)]
			if *number == 0 {
				b.labels = append(b.labels, label{key: key, group: group})
				*number = uint32(len(b.labels))
			}
			if l := &b.labels[*number-1]; l.lastBlock != row/lanes+1 {
				l.blocks, l.lastBlock = l.blocks+1, row/lanes+1
			}
			b.mentions = append(b.mentions, mention{*number - 1, row})
		}
	}
	b.usedGroups = append(b.usedGroups, used)
	return complete
}

// groupFor picks a group that the row has not used. Keeping a family to one group
// gives each of its keys one posting, and not one in every group.
func (b *builder) groupFor(family uint32, used uint8) uint8 {
	for group, owner := range b.groupFamilies {
		if owner == family && used>>group&1 == 0 {
			return uint8(group)
		}
	}
	if len(b.groupFamilies) == maxGroups {
		return uint8(bits.TrailingZeros8(^used))
	}
	b.groupFamilies = append(b.groupFamilies, family)
	return uint8(len(b.groupFamilies) - 1)
}

// placePostings chooses each posting's form and offset, and returns their size.
func (b *builder) placePostings(blocks uint32) int {
	var size uint32
	for i := range b.labels {
		switch l := &b.labels[i]; {
		case blocks == 1:
		case blocks <= 8*l.blocks:
			l.posting, size = size<<1, size+blocks
		default:
			l.posting, size = size<<1|1, size+1+2*l.blocks
		}
	}
	return int(size)
}

func (b *builder) writePostings(w *tableWords, groups, blocks int) {
	for row, used := range b.usedGroups {
		for group := range groups {
			w.free[group*blocks+row/lanes] |= uint32(^used>>group&1) << (row % lanes)
		}
	}
	for _, m := range b.mentions {
		l, block, bit := &b.labels[m.label], m.row/lanes, uint32(1)<<(m.row%lanes)
		if blocks == 1 {
			l.posting |= bit
			continue
		}
		data := w.postings[l.posting>>1:]
		if l.posting&1 == 0 {
			data[block] |= bit
			continue
		}
		if data[0] == 0 || data[2*data[0]-1] != block {
			data[0]++
		}
		data[2*data[0]-1] = block
		data[2*data[0]] |= bit
	}
	for _, l := range b.labels {
		w.directory.add(uint32(b.keys.items[l.key])<<groupBits|uint32(l.group), l.posting)
		b.labelOf[int(l.key)*(vetoGroup+1)+int(l.group)] = 0
	}
}
