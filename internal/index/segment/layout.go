package segment

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/index/plan"
)

// A layout is a table's rows and columns, before it is written.
type layout struct {
	rows           []uint32
	firstColumn    uint32
	key            plan.Key
	columns, shelf uint8
	// follows says that the layout before has the same key and shelf.
	follows bool
}

const (
	// At most so many tables are peeled off a key's rows, each with at least that part of them.
	maxPeeled = 16
	// Searching a table costs about as much as evaluating this many rows.
	leastTailRows = 8
	// A computed column is worked out for every event that reaches its table.
	// Fewer rows than this do better to wait for the evaluator.
	leastComputedRows = 4
	// The marks in columnScratch of a column that is taken, and of one not worth taking.
	takenColumn, ignoredColumn = 1 << 31, 0
)

// layOut splits the rows of one key into tables. Each takes the commonest
// columns and the rows that need no others, for as long as that is many of them.
func (b *builder) layOut(rows []uint32, key plan.Key, shelf uint8) {
	first := len(b.layouts)
	for tables := 1; len(rows) > 0; tables++ {
		used, firstColumn := b.countColumns(rows), len(b.layoutColumns)
		fitting := len(rows)
		if !b.takeColumns(used, len(rows)) {
			fitting = b.fittingFirst(rows)
		}
		b.clearColumns(used)
		if fitting < len(rows) && (fitting <= len(rows)/maxPeeled || tables == maxPeeled) {
			b.layoutColumns = b.layoutColumns[:firstColumn]
			b.layOutLongTail(rows)
			break
		}
		b.addLayout(rows[:fitting], firstColumn)
		rows = rows[fitting:]
	}
	for i := first; i < len(b.layouts); i++ {
		b.layouts[i].key, b.layouts[i].shelf, b.layouts[i].follows = key, shelf, i > first
	}
}

func (b *builder) addLayout(rows []uint32, firstColumn int) {
	b.layouts = append(b.layouts, layout{rows: rows, firstColumn: uint32(firstColumn), columns: uint8(len(b.layoutColumns) - firstColumn)})
}

// layOutLongTail gives a table to the rows that share their rarest column, where
// they are enough, and one to all the rest. The evaluator checks the bounds that a table lacks.
func (b *builder) layOutLongTail(rows []uint32) {
	used, keyed := b.countColumns(rows), make([]sortKey, len(rows))
	for i, row := range rows {
		rarest, least := uint32(math.MaxUint32), uint32(math.MaxUint32)
		for _, bound := range b.boundsOf(row) {
			if count := b.columnScratch[bound.Column]; count >= leastTailRows && count < least {
				rarest, least = uint32(bound.Column), count
			}
		}
		keyed[i] = sortKey(rarest)<<32 | sortKey(row)
	}
	b.clearColumns(used)
	slices.Sort(keyed)
	add := func(rows []uint32) {
		used, firstColumn := b.countColumns(rows), len(b.layoutColumns)
		b.takeColumns(used, 0)
		b.clearColumns(used)
		b.addLayout(rows, firstColumn)
	}
	// Tables fill rows from the front, and the rest from the back.
	front, back := 0, len(rows)
	for len(keyed) > 0 {
		run := 1
		for run < len(keyed) && keyed[run]>>32 == keyed[0]>>32 {
			run++
		}
		at := front
		if run < leastTailRows {
			back -= run
			at = back
		}
		for i, key := range keyed[:run] {
			rows[at+i] = key.row()
		}
		if keyed = keyed[run:]; run >= leastTailRows {
			add(rows[front : front+run])
			front += run
		}
	}
	if back < len(rows) {
		add(rows[back:])
	}
}

func (b *builder) clearColumns(used []uint32) {
	for _, column := range used {
		b.columnScratch[column] = 0
	}
}

func (b *builder) boundsOf(conjunction uint32) []plan.Bound {
	return b.plans.BoundsOf(&b.plans.Conjunctions[conjunction])
}

// countColumns leaves each column's count in columnScratch, and returns the columns, commonest first.
func (b *builder) countColumns(rows []uint32) []uint32 {
	used := b.usedColumns[:0]
	for _, row := range rows {
		for _, bound := range b.boundsOf(row) {
			if b.columnScratch[bound.Column]++; b.columnScratch[bound.Column] == 1 {
				used = append(used, uint32(bound.Column))
			}
		}
	}
	slices.SortFunc(used, func(x, y uint32) int { return int(b.columnScratch[y]) - int(b.columnScratch[x]) })
	b.usedColumns = used
	return used
}

// takeColumns marks the table's columns, and reports whether all that are worth taking fit.
func (b *builder) takeColumns(used []uint32, rows int) (complete bool) {
	complete = true
	first := len(b.layoutColumns)
	var commonest uint32
	for _, column := range used {
		count := &b.columnScratch[column]
		switch {
		case *count < leastComputedRows && plan.Column(b.columns.items[column]).IsComputed():
			*count = ignoredColumn
		case len(b.layoutColumns)-first == maxColumns || rows > lanes*lanes && *count < commonest/16:
			complete = false
		default:
			commonest, *count = max(commonest, *count), takenColumn
			b.layoutColumns = append(b.layoutColumns, column)
		}
	}
	return complete
}

// fittingFirst moves the rows that need no further column to the front, and counts them.
func (b *builder) fittingFirst(rows []uint32) int {
	fitting := 0
	for i, row := range rows {
		if !slices.ContainsFunc(b.boundsOf(row), func(bound plan.Bound) bool {
			mark := b.columnScratch[bound.Column]
			return mark != takenColumn && mark != ignoredColumn
		}) {
			rows[fitting], rows[i] = row, rows[fitting]
			fitting++
		}
	}
	return fitting
}
