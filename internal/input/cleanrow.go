package input

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/hark/hark/internal/value"
)

const (
	// longestCleanRow keeps the room for a clean row's JSON small.
	longestCleanRow = 16 << 10
	// block is how many bytes are copied at once, whatever a key's or number's
	// length: a copy of fixed size needs no call and no branch.
	block = 32

	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// cleanRoom returns room for the JSON of any clean row, or nil if no row of the
// table can be clean.
func (t *tableReader) cleanRoom() []byte {
	if delimiter := t.rows.delimiter; len(t.columns) != t.width || bytes.IndexByte([]byte(",;|\t\x00"), delimiter) < 0 {
		return nil
	}
	size := longestCleanRow + 2*block
	for i := range t.columns {
		size += len(t.columns[i].key) + len(`""`)
	}
	return make([]byte, size)
}

// cleanRow splits and converts the next row in one pass, if it has arrived and
// holds nothing but plain numbers, ISO dates, NA and text without escapes, as
// nearly all rows do. Otherwise it changes nothing and returns nil.
func (t *tableReader) cleanRow() []byte {
	rows, out := t.rows, t.room
	data := rows.in.data[rows.at:]
	data = data[:min(len(data), longestCleanRow)]
	isSeen := rows.nextLine <= t.seenLine
	if out == nil || rows.afterCR || rows.fault != noFault || !isSeen && t.read < sampleRows {
		return nil
	}
	if bytes.HasPrefix(bytes.TrimPrefix(data, []byte(byteOrderMark)), t.header) {
		return nil
	}
	at, size, delimiter := 0, 0, rows.delimiter
	for i := range t.columns {
		c := &t.columns[i]
		if at+block > len(data) || i > 0 && data[at-1] != delimiter {
			return nil
		}
		if *(*[block]byte)(out[size:]) = c.keyBlock; len(c.key) > block {
			copy(out[size:], c.key)
		}
		start, cell := size+len(c.key), (*[block]byte)(data[at:])
		if n := shortNumber(cell, c.plainPoints); n > 0 && rows.endsCell[cell[n%block]] && c.steady {
			*(*[block]byte)(out[start:]) = *cell
			at, size = at+n+1, start+n
			continue
		}
		text, end := rows.cleanCell(data, at)
		if end < 0 || i == 0 && isTotalLabel(text) {
			return nil
		}
		if at = end + 1; len(text) == 0 {
			continue
		}
		switch shape := shapeOf(text); {
		case !c.steady && (!isSeen || c.kind == ofSerialDates):
			return nil
		case shape == plainWhole || shape == plainPoint && c.plainPoints:
			size = start + copy(out[start:], text)
		case shape == notPlain && c.isCleanText(text):
			out[start] = '"'
			size = start + copy(out[start+1:], text) + len(`""`)
			out[size-1] = '"'
		case c.kind != ofNumbers || !isMissing(text):
			return nil
		}
	}
	if size == 0 || at >= len(data) || data[at-1] == delimiter {
		return nil
	}
	if data[at-1] == '\r' && data[at] == '\n' {
		at++
	}
	rows.at, rows.line, rows.nextLine = rows.at+at, rows.nextLine, rows.nextLine+1
	t.read, t.totalLine, t.warned = t.read+1, 0, t.warned|noRows
	out[0], out[size] = '{', '}'
	return out[:size+1]
}

// shortNumber returns the length of the number that a block starts with, or 0.
// It stops after eight digits on either side of the point.
func shortNumber(cell *[block]byte, mayHavePoint bool) int {
	sign := 0
	if cell[0] == '-' {
		sign = 1
	}
	digits := leadingDigits(cell[sign:])
	if digits == 0 || cell[sign] == '0' && digits > 1 {
		return 0
	}
	n := sign + digits
	if cell[n] != '.' || !mayHavePoint {
		return n
	}
	if digits = leadingDigits(cell[n+1:]); digits == 0 {
		return 0
	}
	return n + 1 + digits
}

// leadingDigits counts up to eight.
func leadingDigits(text []byte) int {
	// Digits become 0 to 9, which alone stay below 0x80 when 0x76 is added. A
	// carry can only mark later bytes.
	word := binary.LittleEndian.Uint64(text) ^ '0'*eachByte
	return bits.TrailingZeros64((word|(word+0x76*eachByte))&highBits) >> 3
}

// cleanCell returns the text of the cell at an offset and the offset of what
// ends it, which is negative if the text needs escaping or repair.
func (s *rowScanner) cleanCell(data []byte, at int) (text []byte, end int) {
	closer := s.delimiter
	isQuoted := data[at] == '"'
	if isQuoted {
		at, closer = at+1, '"'
	}
	var high uint64
	for end = at; ; end += 8 {
		if end+8 >= len(data) {
			return nil, -1
		}
		word := binary.LittleEndian.Uint64(data[end:])
		// A subtraction marks control characters and, with bit 1 flipped, the quote.
		// A borrow can only mark later bytes.
		stops := (((word ^ 0x02*eachByte) - 0x21*eachByte) | ((word ^ '\\'*eachByte) - eachByte) | ((word ^ uint64(closer)*eachByte) - eachByte)) &^ word & highBits
		if high |= word; stops != 0 {
			end += bits.TrailingZeros64(stops) >> 3
			break
		}
	}
	if text = data[at:end]; isQuoted && data[end] == '"' {
		end++
	} else if isQuoted {
		return nil, -1
	}
	if !s.endsCell[data[end]] || high&highBits != 0 && !utf8.Valid(text) {
		return nil, -1
	}
	return trimCell(text), end
}

// isCleanText reports whether a cell that is no plain number is passed on as it
// is, without a warning.
func (c *column) isCleanText(text []byte) bool {
	switch c.kind {
	case ofText:
		return isLetter(text[0]) || text[0] != '=' && (!c.used || c.warned&oddValue != 0 || !needsConverting(text))
	case ofDates:
		_, isISO := value.ParseTime(text)
		return isISO
	}
	return false
}
