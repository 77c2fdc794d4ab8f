// Package input turns files as people bring them into events: JSON in its
// several layouts and tables as spreadsheets save them, in any common encoding,
// gzipped or not. Where it has to guess it says so, and where a guess could as
// well be wrong it refuses the record.
package input

import (
	"errors"
	"fmt"
	"io"
)

// A Record is one event of a file.
type Record struct {
	// Data is a JSON object without line breaks, valid until the next call of
	// Next. A whole line of JSON Lines may be passed on unchecked, because
	// whoever scans the event checks it anyway.
	Data []byte
	// Line is where the record starts, from 1.
	Line int
}

// A LineError is a record that could not be read. Reading goes on after it.
type LineError struct {
	Line  int
	Cause string
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// A Reader reads the events of one file, in memory that does not grow with it.
// It is not safe for concurrent use.
type Reader struct {
	source  io.Reader
	options Options
	records interface{ next() (Record, error) }
	err     error
}

// NewReader returns a Reader of r. It reads nothing before the first Next.
func NewReader(r io.Reader, options Options) *Reader {
	if options.Warn == nil {
		options.Warn = func(int, string) {}
	}
	return &Reader{source: r, options: options}
}

// Next returns the next event, or io.EOF at the end. After a *LineError it may
// be called again; any other error ends the file.
func (r *Reader) Next() (Record, error) {
	if r.records == nil && r.err == nil {
		r.err = r.open()
	}
	if r.err != nil {
		return Record{}, r.err
	}
	return r.records.next()
}

// Columns returns how many columns a table's header names. It is 0 for JSON, and before the first Next.
func (r *Reader) Columns() int {
	if table, ok := r.records.(*tableReader); ok {
		return table.named
	}
	return 0
}

func (r *Reader) open() error {
	if delimiter := r.options.Delimiter; delimiter != 0 && !canDelimit(delimiter) {
		return delimiterError(string(delimiter))
	}
	complete := r.options.Complete || canSeek(r.source)
	text, err := decode(r.source, r.options.Encoding)
	if err != nil {
		return err
	}
	in := newBuffer(text, complete)
	format := r.options.Format
	if format == JSON || format == Auto && r.options.Delimiter == 0 && startsAsJSON(in) {
		r.records = newJSONReader(in)
		return nil
	}
	layout, err := findLayout(in, r.options)
	switch {
	case errors.Is(err, errJSONBelow):
		r.records = newJSONReader(in)
	case err != nil:
		return err
	default:
		r.records = newTableReader(in, layout, r.options)
	}
	return nil
}

func canSeek(r io.Reader) bool {
	seeker, ok := r.(io.Seeker)
	if !ok {
		return false
	}
	// A terminal on some systems seeks without complaint, but has no length.
	here, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return false
	}
	end, err := seeker.Seek(0, io.SeekEnd)
	if err != nil {
		return false
	}
	_, err = seeker.Seek(here, io.SeekStart)
	return err == nil && end > here
}

// startsAsJSON reads no further than the first token, or after [ the second:
// "[id],[name]" is a header.
func startsAsJSON(in *buffer) bool {
	at, first := in.pastSpace(0)
	if first != '[' {
		return first == '{' || first == recordSeparator
	}
	_, second := in.pastSpace(at + 1)
	return !isLetter(second) && second < 0x80
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isSpace(c byte) bool  { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// excerpt quotes a user's text for a message, safely for a terminal.
func excerpt[Text string | []byte](text Text) string {
	const longest = 60
	if len(text) > longest {
		return fmt.Sprintf("%.*q…", longest, text)
	}
	return fmt.Sprintf("%q", text)
}
