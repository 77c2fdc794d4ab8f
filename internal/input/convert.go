package input

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/hark/hark/internal/value"
)

// errLookAhead asks for the row to be converted again after a look at the rows below.
var errLookAhead = errors.New("later rows may settle this cell")

// appendObject appends the current row as JSON.
func (t *tableReader) appendObject(dst []byte) ([]byte, error) {
	row, cells := t.rows.row, t.rows.cells
	for i := range t.columns {
		c := &t.columns[i]
		if c.index >= len(cells) {
			break
		}
		cell := cells[c.index]
		text := trimCell(row[cell.start:cell.end])
		if len(text) == 0 {
			continue
		}
		shape := shapeOf(text)
		switch {
		case shape == plainWhole && c.kind != ofSerialDates || shape == plainPoint && c.plainPoints:
			dst = append(append(dst, c.key...), text...)
		case shape == notPlain && c.kind == ofText && isLetter(text[0]):
			dst = appendText(append(dst, c.key...), text, cell.doubled)
		default:
			var err error
			start := len(dst) + len(c.key)
			if dst, err = t.appendMember(dst, c, text, cell.doubled); err != nil {
				return dst, err
			}
			if c.wantsText && c.kind != ofText && len(dst) > start {
				t.noteRespelling(c, text, bytes.Trim(dst[start:], `"`))
			}
		}
	}
	if len(dst) == 0 {
		return append(dst, "{}"...), nil
	}
	dst[0] = '{' // In place of the first key's comma.
	return append(dst, '}'), nil
}

func (t *tableReader) noteRespelling(c *column, text, spelling []byte) {
	if c.warned&respelled == 0 && !bytes.Equal(text, spelling) && (c.kind == ofSerialDates || needsConverting(text)) && c.warns(respelled) {
		t.warnOf(c, "%s is read as %s, and a test for text sees only that spelling", excerpt(text), spelling)
	}
}

// appendMember appends a cell whose reading depends on its column.
func (t *tableReader) appendMember(dst []byte, c *column, text []byte, doubled bool) ([]byte, error) {
	if isMissing(text) {
		if c.kind == ofNumbers || c.kind == ofSerialDates {
			return dst, nil
		}
		if c.kind == undecided && c.mayLookAhead() {
			return dst, errLookAhead
		}
	}
	dst = append(dst, c.key...)
	isPlain := shapeOf(text) != notPlain
	switch {
	case c.kind == ofNumbers || c.kind == ofSerialDates:
		number, ok := parseLocalNumber(text)
		switch {
		case ok && c.kind == ofSerialDates && isSerialDate(number):
			return t.appendSerialDate(dst, c, number, text), nil
		case ok && !number.code:
			return t.appendNumber(dst, c, number, text)
		case ok && number.isPaddedAmount():
			// Its zeros keep it text, but in a spelling that a query reads as a number.
			dst, err := t.appendNumber(append(dst, '"'), c, number, text)
			return append(dst, '"'), err
		case !ok && !isPlain && c.warns(oddValue):
			t.warnOf(c, "%s is not a number, so it is read as text", excerpt(text))
		}
	case isPlain:
	case c.kind == ofDates:
		if _, isISO := value.ParseTime(text); isISO || isMissing(text) {
			break
		}
		if date, ok := parseLocalDate(text); ok {
			return t.appendDate(dst, c, date, text)
		}
		if c.warns(oddValue) {
			t.warnOf(c, "%s is not a date, so it is read as text", excerpt(text))
		}
	case c.used && !c.keepsDates && c.warned&oddValue == 0 && needsConverting(text) && c.warns(oddValue):
		t.warnOf(c, "%s is read as text, as most of the column is", excerpt(text))
	}
	if isPlain {
		return append(dst, text...), nil
	}
	return appendText(dst, text, doubled), nil
}

// needsConverting reports whether a text is a number or a date that no query
// would read as one.
func needsConverting(text []byte) bool {
	if _, readable := value.ParseNumber(text); readable {
		return false
	}
	if number, ok := parseLocalNumber(text); ok {
		return (!number.code || number.isPaddedAmount()) && !isAddress(text)
	}
	_, isISO := value.ParseTime(text)
	_, isDate := parseLocalDate(text)
	return isDate && !isISO
}

func (t *tableReader) appendNumber(dst []byte, c *column, number localNumber, text []byte) ([]byte, error) {
	mark := c.decimal
	switch {
	case mark != DecimalAuto:
		if number.evidence != DecimalAuto && number.evidence != mark && c.warns(mixedMarks) {
			t.warnOf(c, "%s has another decimal mark than the rest, and is read as %s; --decimal says how to read 1,234 and 1.234",
				excerpt(text), number.appendJSON(nil, mark))
		}
	case number.evidence != DecimalAuto:
		c.decimalVotes[number.evidence]++
		c.settle()
	case number.doubt != DecimalAuto:
		var err error
		if mark, err = t.guessDecimal(c, number, text); err != nil {
			return dst, err
		}
		if mark == DecimalAuto {
			return appendText(dst, text, false), nil
		}
		// The column keeps to the guess, and a cell that belies it gets a warning.
		c.decimal = mark
		c.settle()
	}
	if number.bracketed && c.warns(brackets) {
		t.warnOf(c, "a number in brackets, such as %s, is read as negative", excerpt(text))
	}
	if c.currency == "" && number.currency != nil {
		c.currency = string(number.currency)
	} else if number.currency != nil && c.currency != string(number.currency) && c.warns(mixedCurrencies) {
		t.warnOf(c, "amounts in %s and in %s are both read as bare numbers", c.currency, number.currency)
	}
	return number.appendJSON(dst, mark), nil
}

// guessDecimal decides on 1,234 or 1.234 in a column that has not settled it.
// DecimalAuto leaves it as text.
func (t *tableReader) guessDecimal(c *column, number localNumber, text []byte) (Decimal, error) {
	const flags = "say which with --decimal point or --decimal comma"
	// Those who write decimal commas do not put commas between cells.
	usesCommas := t.rows.delimiter == ','
	mark, conflict := t.consensus().decimal, t.consensus().conflict
	if shapeOf(text) == plainPoint && (mark == DecimalPoint || mark == DecimalAuto && !conflict && (usesCommas || t.rows.delimiter == noDelimiter)) {
		return DecimalPoint, nil
	}
	if c.mayLookAhead() {
		return DecimalAuto, errLookAhead
	}
	if mark == DecimalAuto && (usesCommas || number.doubt == DecimalPoint && !conflict) {
		mark = DecimalPoint
	}
	if mark == DecimalAuto && c.used {
		return mark, fmt.Errorf("column %s: %s may be %s or %s; %s", excerpt(c.name), excerpt(text),
			number.appendJSON(nil, DecimalPoint), number.appendJSON(nil, DecimalComma), flags)
	}
	if c.warned.first(guessed) {
		reading := []byte("text")
		if mark != DecimalAuto {
			reading = number.appendJSON(nil, mark)
		}
		t.warnOf(c, "%s may be %s or %s, and is read as %s; %s", excerpt(text),
			number.appendJSON(nil, DecimalPoint), number.appendJSON(nil, DecimalComma), reading, flags)
	}
	return mark, nil
}

func (t *tableReader) appendDate(dst []byte, c *column, date localDate, text []byte) ([]byte, error) {
	const flags = "say which with --date-order dmy or --date-order mdy"
	order, evidence := c.order, date.evidence()
	switch {
	case evidence != DateOrderAuto && order == DateOrderAuto:
		c.orderVotes[evidence]++
		c.settle()
	case evidence != DateOrderAuto && evidence != order && c.used:
		return dst, fmt.Errorf("column %s: %s has day and month in another order than the rest, or than --date-order says", excerpt(c.name), excerpt(text))
	case order == DateOrderAuto && date.ambiguous():
		if c.mayLookAhead() {
			return dst, errLookAhead
		}
		// A column that holds both orders is no case for a guess.
		if c.orderVotes[DayFirst] == 0 {
			if order = t.consensus().order; order == DateOrderAuto && date.dotted {
				order = DayFirst
			}
		}
		if order == DateOrderAuto && c.used {
			return dst, fmt.Errorf("column %s: in %s the day or the month may come first; %s", excerpt(c.name), excerpt(text), flags)
		}
		if c.warned.first(guessed) {
			reading := []byte("text")
			if order != DateOrderAuto {
				reading = date.appendISO(nil, order)
			}
			t.warnOf(c, "in %s the day or the month may come first, and it is read as %s; %s", excerpt(text), reading, flags)
		}
		if order == DateOrderAuto {
			return appendText(dst, text, false), nil
		}
		c.order = order
	}
	if date.shortYear && c.warns(shortYears) {
		t.warnOf(c, "%s is read as %s: a year of two digits comes last, and lies from 1969 to 2068", excerpt(text), date.appendISO(nil, order))
	}
	return append(date.appendISO(append(dst, '"'), order), '"'), nil
}

func (t *tableReader) appendSerialDate(dst []byte, c *column, number localNumber, text []byte) []byte {
	var space [96]byte
	days, _ := value.ParseNumber(number.appendJSON(space[:0], DecimalPoint))
	at := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC).Add(time.Duration(math.Round(days.Float*24*60*60)) * time.Second)
	layout := `"2006-01-02T15:04:05"`
	if len(number.fraction) == 0 {
		layout = `"2006-01-02"`
	}
	if c.warned.first(serialDates) {
		t.warnOf(c, "%s is read as a spreadsheet's count of days, %s", text, at.Format(layout))
	}
	return at.AppendFormat(dst, layout)
}

// appendText appends valid UTF-8 as a JSON string.
func appendText(dst, text []byte, doubled bool) []byte {
	const hex = "0123456789abcdef"
	if len(text) > 3 && text[0] == '=' {
		text = withoutFormula(text, doubled)
	}
	dst = append(dst, '"')
	start := 0
	for at := 0; at < len(text); at++ {
		c := text[at]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		dst = append(dst, text[start:at]...)
		switch c {
		case '"', '\\':
			if dst = append(dst, '\\', c); c == '"' && doubled {
				at++
			}
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		start = at + 1
	}
	return append(append(dst, text[start:]...), '"')
}

// withoutFormula unwraps ="007", with which exports keep a spreadsheet from
// dropping the zeros.
func withoutFormula(text []byte, doubled bool) []byte {
	quote := []byte(`"`)
	if doubled {
		quote = []byte(`""`)
	}
	inside, opens := bytes.CutPrefix(text[1:], quote)
	inside, closes := bytes.CutSuffix(inside, quote)
	if opens && closes && !bytes.Contains(inside, quote[:1]) {
		return inside
	}
	return text
}
