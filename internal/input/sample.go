package input

import "slices"

const (
	// sampleRows is how many rows the columns are judged from.
	sampleRows = 1000
	// maxLookAhead limits the bytes held to judge the columns or to settle a doubt.
	maxLookAhead = 8 << 20
)

// A consensus is what all the columns that have settled a question agree on.
type consensus struct {
	decimal  Decimal
	conflict bool
	order    DateOrder
}

// observeAhead lets the columns see up to limit rows below the current one, as
// far as they arrive soon.
func (t *tableReader) observeAhead(limit int) {
	ahead, count := t.rows.fork(), 0
	for count < limit && ahead.at-t.rows.at < maxLookAhead && ahead.scan(ahead.in.fillSoon) && ahead.fault != tooLong {
		if filled := ahead.filled(); filled > 0 && t.fits(ahead, filled) && !t.isHeader(ahead) {
			count++
			t.observe(ahead, t.read+count)
		}
	}
	t.settle()
}

// observe counts the evidence of a row, which has a number from 1, only once.
func (t *tableReader) observe(rows *rowScanner, number int) {
	if rows.line <= t.seenLine {
		return
	}
	t.seenLine = rows.line
	for i := range t.columns {
		c := &t.columns[i]
		if judging := number <= sampleRows || c.values < enoughValues; judging || c.kind != ofText {
			c.observe(rows.text(c.index), judging)
		}
	}
}

func (t *tableReader) settle() {
	for i := range t.columns {
		t.columns[i].settle()
	}
	t.common = nil
}

func (t *tableReader) consensus() *consensus {
	if t.common == nil {
		t.common = &consensus{}
		t.common.decimal, t.common.conflict = agreed(t.columns, ofNumbers, func(c *column) Decimal { return c.decimal })
		t.common.order, _ = agreed(t.columns, ofDates, func(c *column) DateOrder { return c.order })
	}
	return t.common
}

// learn lets the columns that are not yet judged see the current row.
func (t *tableReader) learn() {
	if t.read <= sampleRows {
		t.observe(t.rows, t.read)
		t.settle()
		return
	}
	for _, c := range t.sparse {
		if c.values < enoughValues {
			c.observe(t.rows.text(c.index), true)
			c.settle()
		}
	}
}

func (t *tableReader) lookAhead() {
	// One look serves every column that is in doubt within its reach.
	if t.rows.line < t.lookedUpTo {
		return
	}
	t.rows.row = slices.Clone(t.rows.row) // The buffer is about to move.
	t.rows.in.waited = 0
	t.observeAhead(maxLookAhead)
	t.lookedUpTo = t.rows.line + (t.seenLine-t.rows.line)/2 + 1
}
