package input

import (
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/hark/hark/internal/event"
)

const (
	maxColumns = 1 << 16
	// noDelimiter makes each line one cell.
	noDelimiter = 0
)

// A cell is a part of its row, without the quotes round it.
type cell struct {
	start, end int32
	// doubled is set if each quote in it is written twice.
	doubled bool
}

// A rowFault is why a line could not be split into cells.
type rowFault uint8

const (
	noFault rowFault = iota
	unfinished
	unclosedQuote
	tooLong
	tooWide
)

// A rowScanner splits the rows of a buffer, without consuming them.
type rowScanner struct {
	in        *buffer
	delimiter byte
	endsCell  [256]bool
	// at and nextLine say where the next row starts.
	at, nextLine int
	afterCR      bool

	// The current row.
	row   []byte
	cells []cell
	line  int
	fault rowFault
	// strayQuotes counts the cells that start with a quote but are not quoted.
	strayQuotes int
	// repaired is set if the row was not UTF-8.
	repaired bool
	scratch  []byte
}

func newRowScanner(in *buffer, delimiter byte) *rowScanner {
	s := &rowScanner{in: in, delimiter: delimiter, nextLine: 1}
	s.endsCell['\n'], s.endsCell['\r'] = true, true
	s.endsCell[delimiter] = delimiter != noDelimiter
	return s
}

// fork returns a scanner that goes on from here without disturbing this one.
func (s *rowScanner) fork() *rowScanner {
	fork := *s
	fork.cells, fork.scratch = nil, nil
	return &fork
}

// scan moves to the next row, calling fill for more data, and returns false if
// fill brings no whole row. It stays at the start of a row that is tooLong.
func (s *rowScanner) scan(fill func() bool) bool {
	for {
		s.finishLineEnd()
		data := s.in.data[s.at:]
		if len(data) > 0 && s.take(data) {
			return true
		}
		// The source's end can finish a row too.
		if s.in.err != nil || !fill() && s.in.err == nil {
			return false
		}
	}
}

// finishLineEnd passes the LF after a CR, which may arrive later.
func (s *rowScanner) finishLineEnd() {
	if s.afterCR && s.at < len(s.in.data) {
		if s.afterCR = false; s.in.data[s.at] == '\n' {
			s.at++
		}
	}
}

// take makes the first row of data the current one, unless it is unfinished.
func (s *rowScanner) take(data []byte) bool {
	oversize := len(data) > event.MaxBytes
	if oversize {
		data = data[:event.MaxBytes+1]
	}
	s.line = s.nextLine
	var size, breaks int
	size, breaks, s.fault = s.split(data, !oversize && s.in.err != nil && errors.Is(s.in.err, io.EOF))
	if s.fault == unfinished && !oversize {
		return false
	}
	if s.fault != noFault {
		// Only the first line is given up.
		s.row, s.cells, breaks = nil, s.cells[:0], 0
		switch size = bytes.IndexAny(data, "\r\n"); {
		case size < 0 && oversize:
			s.fault = tooLong
			return true
		case size < 0 && s.in.err == nil:
			return false
		case size < 0:
			size = len(data)
		case s.fault == unfinished:
			s.fault = unclosedQuote
		}
	} else if s.row, s.repaired = data[:size], !utf8.Valid(data[:size]); s.repaired {
		s.scratch = appendRepaired(s.scratch[:0], s.row)
		s.row = s.scratch
		s.split(s.row, true)
	}
	s.nextLine += breaks + 1
	if s.at += size; size < len(data) {
		s.at, s.afterCR = s.at+1, data[size] == '\r'
		s.finishLineEnd()
	}
	return true
}

// split finds the cells of the first row, its size without its line end, and
// how many line breaks it holds.
func (s *rowScanner) split(data []byte, atEnd bool) (size, breaks int, fault rowFault) {
	cells, endsCell := s.cells[:0], &s.endsCell
	s.strayQuotes = 0
	for at := 0; ; at++ {
		start := at
		for at < len(data) && data[at] == ' ' && !endsCell[' '] {
			at++
		}
		quoted := false
		if at < len(data) && data[at] == '"' {
			inside, end := s.quotedCell(data, at)
			inner := countBreaks(data[inside.start:inside.end])
			closed := int(inside.end) < len(data)
			switch {
			case end == len(data) && !atEnd:
				return 0, 0, unfinished
			case closed && (end == len(data) || endsCell[data[end]]):
				cells, at, breaks, quoted = append(cells, inside), end, breaks+inner, true
			case !closed || inner > 0:
				return 0, 0, unclosedQuote
			default:
				s.strayQuotes++
			}
		}
		if !quoted {
			for uint(at) < uint(len(data)) && !endsCell[data[at]] {
				at++
			}
			cells = append(cells, cell{start: int32(start), end: int32(at)})
		}
		switch {
		case at == len(data) && !atEnd:
			return 0, 0, unfinished
		case at == len(data) || data[at] != s.delimiter:
			s.cells = cells
			return at, breaks, noFault
		case len(cells) == maxColumns:
			return 0, 0, tooWide
		}
	}
}

// quotedCell returns what lies between the quote at an offset and its partner,
// or the end of data, and the offset past that and any spaces.
func (s *rowScanner) quotedCell(data []byte, at int) (cell, int) {
	inside := cell{start: int32(at + 1)}
	for at++; ; at += 2 {
		for at < len(data) && data[at] != '"' {
			at++
		}
		if at+1 >= len(data) || data[at+1] != '"' {
			break
		}
		inside.doubled = true
	}
	inside.end = int32(at)
	for at++; at < len(data) && (data[at] == ' ' || data[at] == '\t') && !s.endsCell[data[at]]; {
		at++
	}
	return inside, min(at, len(data))
}

// countBreaks counts line ends of any kind.
func countBreaks(text []byte) int {
	breaks := 0
	for at, c := range text {
		if c <= '\r' && (c == '\r' || c == '\n' && (at == 0 || text[at-1] != '\r')) {
			breaks++
		}
	}
	return breaks
}

// text returns a cell of the current row without the spaces round it, and
// nothing for one past the row's end. Quotes stay doubled.
func (s *rowScanner) text(index int) []byte {
	if index >= len(s.cells) {
		return nil
	}
	return trimCell(s.row[s.cells[index].start:s.cells[index].end])
}

// filled returns the number of cells up to the last that is not empty.
func (s *rowScanner) filled() int {
	n := len(s.cells)
	for n > 0 && len(s.text(n-1)) == 0 {
		n--
	}
	return n
}

// padding includes what fixed-width and DOS exports and joined files leave.
const padding = " \t\x00\x1a\u00a0\u202f\u3000\ufeff"

func trimCell(text []byte) []byte {
	if len(text) == 0 || isVisibleASCII(text[0]) && isVisibleASCII(text[len(text)-1]) {
		return text
	}
	return trimPadding(text)
}

func trimPadding(text []byte) []byte {
	if text = bytes.Trim(text, " "); len(text) > 0 && isVisibleASCII(text[0]) && isVisibleASCII(text[len(text)-1]) {
		return text
	}
	return bytes.Trim(text, padding)
}

func isVisibleASCII(c byte) bool { return c-'!' <= '~'-'!' }
