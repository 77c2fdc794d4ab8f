package input

import (
	"bytes"
	"io"
	"slices"

	"github.com/hark/hark/internal/value"
)

// A cellKind is what a cell looks like by itself.
type cellKind uint8

const (
	emptyCell cellKind = iota
	missingCell
	// valueCell is a number or a date.
	valueCell
	// noteCell is in brackets, a rule of dashes or the sign of a unit.
	noteCell
	labelCell
)

func kindOfCell(text []byte) cellKind {
	if len(text) == 0 {
		return emptyCell
	}
	if isMissing(text) {
		return missingCell
	}
	_, isNumber := parseLocalNumber(text)
	_, isISO := value.ParseTime(text)
	if _, isDate := parseLocalDate(text); isNumber || isISO || isDate {
		return valueCell
	}
	if first, last := text[0], text[len(text)-1]; first == '(' && last == ')' || first == '[' && last == ']' || len(bytes.Trim(text, "-:=+ %$€£¥")) == 0 {
		return noteCell
	}
	return labelCell
}

// A headRow is the outline of one of a table's first rows that is not empty.
type headRow struct {
	line       int
	first      string
	kinds      []cellKind
	afterBlank bool
	// How many cells are not empty, are values, are different texts, and name a field in use.
	filled, values, distinct, fields int
}

// A reading is the head of a table under one choice of delimiter.
type reading struct {
	delimiter byte
	rows      []headRow
	header    int
	// misfits counts the lines that this reading has to skip or to refuse, or in
	// which it finds stray quotes.
	misfits int
}

// readHead returns nil if no row is left after skipping some lines.
func readHead(text []byte, delimiter byte, skip int, fields FieldSet) *reading {
	r := &reading{delimiter: delimiter}
	rows := newRowScanner(&buffer{data: text, err: io.EOF}, delimiter)
	for afterBlank := false; rows.scan(nil) && rows.fault != tooLong; {
		switch {
		case rows.line <= skip:
		case rows.fault != noFault:
			r.misfits++
		case rows.filled() == 0:
			afterBlank = true
		default:
			r.misfits += min(rows.strayQuotes, 1)
			r.rows = append(r.rows, outline(rows, afterBlank, fields))
			afterBlank = false
		}
	}
	if len(r.rows) == 0 {
		return nil
	}
	r.header = r.findHeader()
	r.misfits += r.header
	for _, row := range r.body() {
		header := r.rows[r.header]
		if width := len(header.kinds); len(row.kinds) < header.filled || len(row.kinds) > width && slices.Max(row.kinds[width:]) != emptyCell {
			r.misfits++
		}
	}
	return r
}

func outline(rows *rowScanner, afterBlank bool, fields FieldSet) headRow {
	row := headRow{line: rows.line, afterBlank: afterBlank, kinds: make([]cellKind, len(rows.cells))}
	seen := map[string]bool{}
	for i := range rows.cells {
		text := rows.text(i)
		if row.kinds[i] = kindOfCell(text); row.kinds[i] == emptyCell {
			continue
		}
		if row.filled++; row.filled == 1 {
			row.first = string(text)
		}
		if row.kinds[i] == valueCell {
			row.values++
		} else if row.kinds[i] != missingCell && !seen[string(text)] {
			seen[string(text)] = true
			if row.kinds[i] == labelCell {
				row.distinct++
			}
			if len(fields) > 0 && len(fields.spellings(string(text))) > 0 {
				row.fields++
			}
		}
	}
	return row
}

func (r *reading) body() []headRow { return r.rows[r.header+1:] }

// findHeader takes the first row that is about as wide as the table, unless one
// a little further down has a better claim.
func (r *reading) findHeader() int {
	top := r.rows[:min(len(r.rows), maxPreamble)]
	// The median, so that neither a few short rows nor a few overlong ones count.
	fills := make([]int, len(r.rows))
	for i, row := range r.rows {
		fills[i] = row.filled
	}
	slices.Sort(fills)
	usual := fills[len(fills)/2]
	header := max(0, slices.IndexFunc(top, func(row headRow) bool {
		// A table with an index often leaves the first name out.
		return row.filled*2 > usual || row.filled == usual-1 && row.kinds[0] == emptyCell
	}))
	for i := range top[:header] {
		if top[i].fields > top[header].fields && len(top[i].kinds) >= usual {
			header = i // Many of its names are empty, but those in use are there.
		}
	}
	for i := header + 1; i < len(top); i++ {
		if r.hasBetterClaim(i, header) {
			header = i
		}
	}
	return header
}

// hasBetterClaim reports whether a row is more likely the header than one above
// it, which would then be a title, a detail of the export or a row of groups.
func (r *reading) hasBetterClaim(index, header int) bool {
	row, above, below := r.rows[index], r.rows[header], r.rows[index+1:]
	if row.values > 0 || row.fields < above.fields || len(below) == 0 {
		return false
	}
	widest := slices.MaxFunc(r.rows[header:index], func(a, b headRow) int { return a.filled - b.filled }).filled
	if len(row.kinds) > len(above.kinds) && row.filled > widest && len(below[0].kinds) == len(row.kinds) {
		// Lines of fewer cells are not part of this table, unless the rest has as few.
		if len(below[len(below)/2].kinds) == len(row.kinds) && (row.afterBlank || row.fields > above.fields || below[0].values > 0) {
			return true
		}
	}
	if row.filled < widest || row.distinct < row.filled && row.fields == above.fields {
		return false
	}
	setOff := row.afterBlank || row.filled > widest
	belowGroups := index == header+1 && above.distinct < row.distinct
	if row.fields > above.fields {
		return setOff || belowGroups || index == header+1 && r.labelsValues(index)
	}
	if above.fields > 0 || !r.labelsValues(index) {
		return false
	}
	sparseAbove := above.distinct < len(above.kinds)-1
	if sparseAbove && (belowGroups || row.filled > widest) {
		return true
	}
	return row.afterBlank && (index == header+1 || above.values > 0 || row.filled > widest)
}

// valueColumns returns the columns in which most rows from one on have values.
func (r *reading) valueColumns(from int) []int {
	var columns []int
	for column := range r.rows[from-1].kinds {
		values, labels := 0, 0
		for _, row := range r.rows[from:] {
			if column < len(row.kinds) && row.kinds[column] == valueCell {
				values++
			} else if column < len(row.kinds) && row.kinds[column] == labelCell {
				labels++
			}
		}
		if values > labels {
			columns = append(columns, column)
		}
	}
	return columns
}

// labelsValues reports whether a row has a text above each column of values.
func (r *reading) labelsValues(index int) bool {
	columns := r.valueColumns(index + 1)
	return len(columns) > 0 && !slices.ContainsFunc(columns, func(column int) bool {
		return r.rows[index].kinds[column] < noteCell && column > 0
	})
}

// hasUnits reports whether the row under the header holds units or a rule, not data.
func (r *reading) hasUnits() bool {
	body := r.body()
	if len(body) < 2 || body[0].values > 0 {
		return false
	}
	kinds, columns := body[0].kinds, r.valueColumns(r.header+2)
	overValues, overText := 0, 0
	for column, kind := range kinds {
		if _, isValue := slices.BinarySearch(columns, column); kind == labelCell && isValue {
			overValues++
		} else if kind == labelCell || kind == missingCell {
			overText++
		}
	}
	if overValues+overText == 0 {
		return len(columns) > 0 || body[0].filled > 1
	}
	// "Bob, unknown, unknown" is data.
	if overText == 0 {
		return body[0].distinct >= 2 || body[0].filled > overValues
	}
	return overValues >= 3 && body[0].distinct >= overText+3
}

// isRagged reports whether rows leave out their empty last cells by habit: then
// many are short, and none ends in an empty cell.
func (r *reading) isRagged() bool {
	short, width := 0, r.rows[r.header].filled
	for _, row := range r.body() {
		if row.kinds[len(row.kinds)-1] == emptyCell {
			return false
		}
		if len(row.kinds) < width && len(row.kinds) > 1 {
			short++
		}
	}
	return short >= 3 && short*10 >= len(r.body())
}

// beats reports whether this reading is more likely right than another.
func (r *reading) beats(other *reading) bool {
	mine, theirs := r.rows[r.header], other.rows[other.header]
	if mine.fields != theirs.fields {
		return mine.fields > theirs.fields
	}
	if (len(mine.kinds) == 1) != (len(theirs.kinds) == 1) {
		if len(mine.kinds) == 1 {
			return !other.beatsOneColumn(r)
		}
		return r.beatsOneColumn(other)
	}
	if r.misfits != other.misfits {
		return r.misfits < other.misfits
	}
	if mine.values != theirs.values {
		return mine.values < theirs.values
	}
	// Commas turn up inside cells more often than the other delimiters do.
	return mine.filled > theirs.filled || mine.filled == theirs.filled && other.delimiter == ','
}

// beatsOneColumn is false for a heading above 1,5 and 2,5, or above a few
// sentences with commas.
func (r *reading) beatsOneColumn(single *reading) bool {
	if r.header == 0 {
		return true
	}
	return r.rows[r.header].values == 0 && r.misfits-r.header <= single.misfits+len(r.body())/4 && len(r.body()) > 0 ||
		r.rows[r.header].afterBlank
}

func (r *reading) layout() tableLayout {
	header, body := r.rows[r.header], r.body()
	layout := tableLayout{delimiter: r.delimiter, headerLine: header.line, ragged: r.isRagged()}
	if r.header > 0 {
		layout.skipped = r.rows[0].first
	}
	if r.hasUnits() {
		layout.unitsLine = body[0].line
	}
	if len(body) > 0 {
		layout.doubtful = header.values > 0 && header.fields == 0
		layout.convincing = header.fields > 0 || body[len(body)-1].values > 0 || len(header.kinds) > 1 && r.misfits == 0
	}
	return layout
}
