package input

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
)

// Options overrule what a Reader would find out from the content. The zero
// value finds out everything.
type Options struct {
	Format    Format
	Delimiter rune
	Decimal   Decimal
	DateOrder DateOrder
	Encoding  Encoding

	// Fields are the top-level names in use. A header that differs from one only
	// in case or surrounding spaces becomes that name. If there are any, a doubt
	// about another column never costs a row.
	Fields []string
	// Aliases, if set, is asked once for a table. A column keeps its header, and is repeated
	// under those of these names that would claim it as Fields. They change nothing else.
	Aliases func(header []string) FieldSet
	// DateFields are those that are compared with a date or a time. Only there
	// can 45322 be told to be a spreadsheet's 31 January 2024.
	DateFields []string
	// DateColumns are headers, in any case and with commas between, that the user says hold such dates.
	DateColumns string
	// TextFields are those that are compared with text. A cell that gets another
	// spelling there earns a warning, since a test for the old one would fail.
	TextFields []string
	// TimeFields and TimeFormat are what the Clock is given. The layout settles
	// the order of day and month in those columns.
	TimeFields []string
	TimeFormat string

	// Complete says that the source is a whole file or request, so that a pause
	// in it is never a reason to judge a table from fewer rows. A source that can
	// seek is known to be complete.
	Complete bool
	// Warn, if set, hears of each guess and of each line that is left out on
	// purpose. It is called from Next.
	Warn func(line int, message string)
}

// A Format is a kind of file.
type Format uint8

// The formats. JSON covers lines, arrays and GeoJSON; CSV any delimiter.
const (
	Auto Format = iota
	JSON
	CSV
	TSV
)

// ParseFormat reads the value of --input.
func ParseFormat(name string) (Format, error) {
	switch strings.ToLower(name) {
	case "", "auto":
		return Auto, nil
	case "json", "jsonl", "ndjson", "geojson":
		return JSON, nil
	case "csv":
		return CSV, nil
	case "tsv":
		return TSV, nil
	}
	return Auto, fmt.Errorf("unknown input format %q: use auto, json, csv or tsv", name)
}

// Decimal is the mark before a number's fraction.
type Decimal uint8

// The decimal marks.
const (
	DecimalAuto Decimal = iota
	DecimalPoint
	DecimalComma
)

// ParseDecimal reads the value of --decimal.
func ParseDecimal(name string) (Decimal, error) {
	switch strings.ToLower(name) {
	case "", "auto":
		return DecimalAuto, nil
	case "point", "dot", ".":
		return DecimalPoint, nil
	case "comma", ",":
		return DecimalComma, nil
	}
	return DecimalAuto, fmt.Errorf("unknown decimal mark %q: use auto, point or comma", name)
}

// DateOrder says how to read a date such as 03/04/2024.
type DateOrder uint8

// The orders of day and month.
const (
	DateOrderAuto DateOrder = iota
	DayFirst
	MonthFirst
)

// ParseDateOrder reads the value of --date-order.
func ParseDateOrder(name string) (DateOrder, error) {
	switch strings.ToLower(name) {
	case "", "auto":
		return DateOrderAuto, nil
	case "dmy":
		return DayFirst, nil
	case "mdy":
		return MonthFirst, nil
	}
	return DateOrderAuto, fmt.Errorf("unknown date order %q: use auto, dmy or mdy", name)
}

// An Encoding is a character set. The zero value is found from the content.
type Encoding struct{ charset encoding.Encoding }

// ParseEncoding reads the value of --encoding: a name that web browsers know.
func ParseEncoding(name string) (Encoding, error) {
	label := strings.ToLower(name)
	if label == "" || label == "auto" {
		return Encoding{}, nil
	}
	for _, spelling := range []string{label, strings.ReplaceAll(label, "-", ""), strings.Replace(label, "utf", "utf-", 1)} {
		if charset, err := htmlindex.Get(spelling); err == nil && charset != encoding.Replacement {
			return Encoding{charset}, nil
		}
	}
	return Encoding{}, fmt.Errorf("unknown encoding %q: use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
}

// ParseDelimiter reads the value of --delimiter. It is 0 for auto.
func ParseDelimiter(name string) (rune, error) {
	switch strings.ToLower(name) {
	case "", "auto":
		return 0, nil
	case "tab", `\t`:
		return '\t', nil
	case "comma":
		return ',', nil
	case "semicolon":
		return ';', nil
	case "pipe":
		return '|', nil
	case "space":
		return ' ', nil
	}
	if len(name) != 1 || !canDelimit(rune(name[0])) {
		return 0, delimiterError(name)
	}
	return rune(name[0]), nil
}

func canDelimit(r rune) bool {
	return r > 0 && r < utf8.RuneSelf && r != '"' && r != '\n' && r != '\r'
}

func delimiterError(name string) error {
	return fmt.Errorf("%q cannot be a delimiter: use tab, or one ASCII character other than a quote or a line end", name)
}
