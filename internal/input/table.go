package input

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/hark/hark/internal/event"
)

// warnings is a set of those that are given only once for a column or a table.
type warnings uint16

const (
	oddValue warnings = 1 << iota
	guessed
	mixedMarks
	mixedCurrencies
	brackets
	shortYears
	serialDates
	respelled
	joinedRows
	notUTF8
	strayQuote
	shortRows
	repeatedHeader
	unnamed
	noRows
)

// first adds a warning, and reports whether it is new.
func (w *warnings) first(warning warnings) bool {
	isNew := *w&warning == 0
	*w |= warning
	return isNew
}

// A tableReader turns the rows of CSV and its kin into objects.
type tableReader struct {
	options Options
	rows    *rowScanner
	fill    func() bool
	header  []byte
	// columns are in the order of their cells. A cell has several if the fields in
	// use spell its name in several ways.
	columns []column
	// A row has cells up to the last that has a name, and none filled past width.
	named, width int
	// ragged is set for a table whose writer leaves out empty cells at a row's end.
	ragged bool

	// read counts the rows so far.
	read int
	// sparse holds the columns that showed too few values to be judged for good.
	sparse []*column
	// lookedUpTo is the line before which another look ahead would bring little.
	lookedUpTo int
	// seenLine is the last line whose evidence has been counted.
	seenLine int
	// common caches what the columns agree on.
	common *consensus
	// totalLine is the line of the latest row, if that calls itself a total.
	totalLine int
	warned    warnings
	// room and object hold the JSON of a clean row and of any other.
	room, object []byte
}

func newTableReader(in *buffer, layout tableLayout, options Options) *tableReader {
	t := &tableReader{options: options, rows: newRowScanner(in, layout.delimiter), fill: in.fill, ragged: layout.ragged}
	for t.rows.scan(t.fill) && t.rows.line < layout.headerLine {
	}
	t.header = bytes.Clone(bytes.TrimPrefix(t.rows.row, []byte(byteOrderMark)))
	t.named, t.width = t.rows.filled(), len(t.rows.cells)
	if layout.skipped != "" {
		t.warn("this is taken as the header, and what stands above it is skipped, from %s on", excerpt(layout.skipped))
	}
	t.noteRepair()
	t.columns = nameColumns(t.rows, options, t.warn)
	if layout.doubtful {
		t.warn("this row is taken as the header, although it looks like data; a table needs a row of names")
	}
	if layout.unitsLine > 0 {
		for t.rows.scan(t.fill) && t.rows.line < layout.unitsLine {
		}
		t.warn("this row is skipped, because it seems to hold units or notes: %s", excerpt(t.rows.row))
	}
	t.room = t.cleanRoom()
	t.observeAhead(sampleRows)
	for i := range t.columns {
		c := &t.columns[i]
		if c.values < enoughValues {
			t.sparse = append(t.sparse, c)
		}
		if c.index >= t.named && c.values > 0 && t.warned.first(unnamed) {
			t.warn("some rows have a cell past the header's last name, which is read as %s", excerpt(c.name))
		}
	}
	return t
}

func (t *tableReader) warn(format string, arguments ...any) {
	t.options.Warn(t.rows.line, fmt.Sprintf(format, arguments...))
}

func (t *tableReader) warnOf(c *column, format string, arguments ...any) {
	t.warn("column %s: %s", excerpt(c.name), fmt.Sprintf(format, arguments...))
}

func (t *tableReader) noteRepair() {
	if t.rows.repaired && t.warned.first(notUTF8) {
		t.warn("the text is not UTF-8, and is read as Windows-1252; --encoding names another character set")
	}
}

func (t *tableReader) fits(rows *rowScanner, filled int) bool {
	return filled <= t.width && (len(rows.cells) >= t.named || t.ragged)
}

func (t *tableReader) isHeader(rows *rowScanner) bool {
	return bytes.Equal(bytes.TrimPrefix(rows.row, []byte(byteOrderMark)), t.header)
}

func (t *tableReader) next() (Record, error) {
	if object := t.cleanRow(); object != nil {
		return Record{Data: object, Line: t.rows.line}, nil
	}
	for t.scan() {
		isEvent, err := t.checkRow()
		if err == nil && !isEvent {
			continue
		}
		t.warned |= noRows
		if err == nil {
			err = t.convertRow()
		}
		if err != nil {
			return Record{}, &LineError{t.rows.line, err.Error()}
		}
		return Record{Data: t.object, Line: t.rows.line}, nil
	}
	if t.warned.first(noRows) {
		t.warn("no rows follow what was taken as a table's header: %s", excerpt(t.header))
	}
	if t.totalLine > 0 {
		t.options.Warn(t.totalLine, "the last row looks like a total, but was read as an event")
		t.totalLine = 0
	}
	return Record{}, t.rows.in.err
}

func (t *tableReader) scan() bool {
	rows := t.rows
	rows.in.consume(rows.at)
	rows.at = 0
	if rows.fault == tooLong {
		rows.in.skipTo("\r\n")
	}
	return rows.scan(t.fill)
}

// checkRow reports whether the current row is an event, or why it is a bad one.
func (t *tableReader) checkRow() (bool, error) {
	rows := t.rows
	if rows.fault != noFault {
		return false, rows.fault.err()
	}
	filled := rows.filled()
	if filled == 0 {
		return false, nil
	}
	if t.isHeader(rows) {
		if t.warned.first(repeatedHeader) {
			t.warn("a row that repeats the header is skipped")
		}
		return false, nil
	}
	if t.totalLine = 0; isTotalLabel(rows.text(0)) {
		if kind := t.columns[0].kind; kind != ofText {
			t.warn("this row is skipped, because it is a total")
			return false, nil
		}
		t.totalLine = rows.line
	}
	if !t.fits(rows, filled) {
		return false, t.widthError()
	}
	if len(rows.cells) < t.named && t.warned.first(shortRows) {
		t.warn("some rows have fewer cells than the header; their last cells are taken as empty")
	}
	if rows.strayQuotes > 0 && t.warned.first(strayQuote) {
		t.warn("a cell goes on after its closing quote, so its quotes are read as part of its text")
	}
	if t.holdsRows() && t.warned.first(joinedRows) {
		t.warn("lines %d to %d look like rows, but are read as one, because a pair of quotes joins them", rows.line, rows.nextLine-1)
	}
	if rows.repaired && t.options.Encoding.charset != nil {
		return false, errors.New("the text is not UTF-8, as --encoding says it is")
	}
	t.noteRepair()
	return true, nil
}

// holdsRows reports whether each line of a row of several has a whole row's
// delimiters. Then the quotes that join them were probably meant as text.
func (t *tableReader) holdsRows() bool {
	rows := t.rows
	if rows.nextLine == rows.line+1 || t.named < 2 {
		return false
	}
	for line := range bytes.FieldsFuncSeq(rows.row, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if bytes.Count(line, []byte{rows.delimiter}) != t.width-1 {
			return false
		}
	}
	// Whoever doubles quotes means them.
	return slices.ContainsFunc(rows.cells, func(c cell) bool {
		text := rows.row[c.start:c.end]
		return !c.doubled && bytes.Count(text, []byte{rows.delimiter}) == (t.width-1)*(rows.nextLine-1-rows.line) && countBreaks(text) > 0
	})
}

func (t *tableReader) widthError() error {
	cells := len(t.rows.cells)
	if cells < t.named {
		return fmt.Errorf("the row has only %d of the header's %d cells: %s", cells, t.named, excerpt(t.rows.row))
	}
	return fmt.Errorf("the row has %d cells and the header %d; a cell that holds %q needs double quotes", cells, t.width, t.rows.delimiter)
}

func (t *tableReader) convertRow() error {
	if t.read++; t.rows.line > t.seenLine {
		t.learn()
	}
	for {
		var err error
		if t.object, err = t.appendObject(t.object[:0]); err == nil && len(t.object) > event.MaxBytes {
			return event.ErrTooLarge
		} else if err == nil || !errors.Is(err, errLookAhead) {
			return err
		}
		t.lookAhead()
	}
}

func isTotalLabel(text []byte) bool {
	if len(text) < len("sum") || len(text) > len("total général:") || !isLetter(text[0]) {
		return false
	}
	if first := text[0] | 0x20; first != 't' && first != 's' && first != 'g' {
		return false
	}
	text = bytes.TrimSuffix(text, []byte{':'})
	for _, label := range [...]string{"total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "total général"} {
		if len(text) == len(label) && bytes.EqualFold(text, []byte(label)) {
			return true
		}
	}
	return false
}

func (f rowFault) err() error {
	switch f {
	case tooLong:
		return event.ErrTooLarge
	case tooWide:
		return fmt.Errorf("a row has at most %d cells", maxColumns)
	}
	return fmt.Errorf("a cell's opening quote has no closing one at the cell's end, within the %d MiB that an event may have", event.MaxBytes>>20)
}
