package segment

import (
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
	maxTablesOfKey = 32
	// A computed column is worked out for every event that reaches its table.
	// Fewer rows than this do better to wait for the evaluator.
	leastComputedRows = 4
	// The marks in columnScratch of a column that is taken, and of one not worth taking.
	takenColumn, ignoredColumn = 1 << 31, 0
)

// layOut splits the rows of one key into tables. Each takes the commonest
// columns and the rows that need no others. Where that would leave most rows
// over, one table takes them all, and the evaluator checks the bounds that it lacks.
func (b *builder) layOut(rows []uint32, key plan.Key, shelf uint8) {
	for tables := 1; len(rows) > 0; tables++ {
		used := b.countColumns(rows)
		first := len(b.layoutColumns)
		complete := b.takeColumns(used, len(rows))
		fitting := len(rows)
		if !complete && tables < maxTablesOfKey {
			if count := b.fittingFirst(rows); count >= len(rows)/maxTablesOfKey && count > 0 {
				fitting = count
			}
		}
		for _, column := range used {
			b.columnScratch[column] = 0
		}
		b.layouts = append(b.layouts, layout{rows[:fitting], uint32(first), key, uint8(len(b.layoutColumns) - first), shelf, tables > 1})
		rows = rows[fitting:]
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
