package input

import (
	"bytes"
	"errors"
	"io"

	"github.com/hark/hark/internal/event"
)

// recordSeparator starts each record of a JSON text sequence (RFC 7464).
const recordSeparator = 0x1e

// A place is where a jsonReader stands between two records.
type place uint8

const (
	// atStart lasts until the first object that is an event in itself. Only here
	// do arrays and FeatureCollections hold events: later they are a line like any other.
	atStart place = iota
	amongObjects
	inArray
	inFeatures
)

// A jsonReader finds the objects of JSON Lines, of an array, of a
// FeatureCollection, or that merely follow each other.
type jsonReader struct {
	in    *buffer
	place place
	line  int
	// indent counts the white space that starts the line; midLine is set once more has followed.
	indent  int
	midLine bool
	// resume, if set, moves past a bad record. It is put off to the next call so
	// that the error is reported without waiting for input.
	resume    func()
	compacted []byte
}

func newJSONReader(in *buffer) *jsonReader {
	in.unifyLineEnds()
	return &jsonReader{in: in, line: 1}
}

func (r *jsonReader) next() (Record, error) {
	if resume := r.resume; resume != nil {
		r.resume = nil
		resume()
	}
	for r.skipSpace() {
		if r.place == amongObjects && !r.midLine && r.indent == 0 {
			if size := wholeLine(r.in.data); size > 0 {
				record := Record{Data: r.in.data[:size], Line: r.line}
				r.in.consume(size + 1)
				r.line++
				return record, nil
			}
		}
		switch c := r.in.data[0]; {
		case c == ',' && (r.inList() || r.midLine):
			r.advance(1)
		case c == ']' && r.inList():
			if err := r.closeList(); err != nil {
				return Record{}, err
			}
		case c == '[' && r.place == atStart:
			r.advance(1)
			r.place = inArray
		case c != '{':
			return Record{}, r.notAnObject()
		case r.place != atStart || !r.openCollection():
			return r.object()
		}
	}
	if r.inList() && errors.Is(r.in.err, io.EOF) {
		r.place = atStart
		return Record{}, &LineError{r.line, "the file ends before the ] that closes its array"}
	}
	return Record{}, r.in.err
}

func (r *jsonReader) inList() bool { return r.place >= inArray }

// wholeLine returns the length of the first line if it is safe to pass it on
// unchecked, or 0. No JSON value holds } and { side by side. So a line that ends
// with }, before one that starts with {, is one object or a broken one, and in
// both cases reading goes on at the next line.
func wholeLine(data []byte) int {
	size := bytes.IndexByte(data, '\n')
	if size < 2 || size > event.MaxBytes || size+1 == len(data) || data[0] != '{' || data[size-1] != '}' || data[size+1] != '{' {
		return 0
	}
	for at := 1; ; at++ {
		ahead := bytes.IndexByte(data[at:size], '{')
		if ahead < 0 {
			return size
		}
		at += ahead
		before := at - 1
		for isSpace(data[before]) {
			before--
		}
		if data[before] == '}' {
			return 0 // Perhaps several objects.
		}
	}
}

// skipSpace moves to the next token, and returns false if there is none.
func (r *jsonReader) skipSpace() bool {
	for r.in.has(1) {
		switch c := r.in.data[0]; {
		case c == '\n':
			r.line, r.indent, r.midLine = r.line+1, 0, false
		case c == ' ' || c == '\t':
			if !r.midLine {
				r.indent++
			}
		case c == byteOrderMark[0] && r.in.has(len(byteOrderMark)) && bytes.HasPrefix(r.in.data, []byte(byteOrderMark)):
			r.in.consume(len(byteOrderMark) - 1)
		case c != recordSeparator:
			return true
		}
		r.in.consume(1)
	}
	return false
}

// advance consumes tokens, which may span lines.
func (r *jsonReader) advance(n int) {
	passed := r.in.data[:n]
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		r.line += bytes.Count(passed, []byte{'\n'})
		r.indent = n - last - 1 - len(bytes.TrimLeft(passed[last+1:], " \t"))
	}
	r.midLine = true
	r.in.consume(n)
}

func (r *jsonReader) object() (Record, error) {
	size, closed := measure(r.in, 0)
	if closed && !r.inList() {
		size += r.trailingJunk(size)
	}
	data, line := r.in.data[:size], r.line
	if r.place == atStart {
		r.place = amongObjects
	}
	if err := event.Validate(data); err != nil {
		return Record{}, r.broken(size, closed, err)
	}
	r.advance(size)
	if r.line != line {
		r.compacted = appendCompact(r.compacted[:0], data)
		data = r.compacted
	}
	return Record{Data: data, Line: line}, nil
}

// trailingJunk returns how far past an object its line goes wrong, or 0. It
// judges from what has arrived, and does not wait for the line's end.
func (r *jsonReader) trailingJunk(end int) int {
	if r.in.complete {
		r.in.has(end + longestGap)
	}
	rest := r.in.data[end:]
	gap := len(rest) - len(bytes.TrimLeft(rest, " \t"))
	if gap == len(rest) || rest[gap] == '\n' || rest[gap] == '{' {
		return 0
	}
	if after := bytes.TrimLeft(rest[gap+1:], " \t"); rest[gap] == ',' && (len(after) == 0 || after[0] == '\n') {
		return 0
	}
	return gap + 1
}

// longestGap is the white space after an object that is sure to be seen through.
const longestGap = 256

// broken reports an object that is not valid, and plans how to get past it.
func (r *jsonReader) broken(size int, closed bool, err error) error {
	if !closed && size == len(r.in.data) && r.in.err != nil && !errors.Is(r.in.err, io.EOF) {
		r.in.consume(size)
		return r.in.err
	}
	cause := err.Error()
	var syntax *event.SyntaxError
	if errors.As(err, &syntax) {
		cause = describeSyntax(syntax, r.in.data[:size], r.line)
	}
	switch {
	case r.inList() && closed:
		r.resume = func() { r.advance(size) }
	case r.inList() && r.midLine:
		// Lines say nothing about where such elements start, but brackets may.
		r.resume = func() { r.skipNested(0, true) }
	default:
		r.resume = r.skipToObject
	}
	return &LineError{r.line, cause}
}

// skipToObject moves to the next line that starts with {, indented no further
// than the current one: deeper ones are parts of the broken object.
func (r *jsonReader) skipToObject() {
	for indent := r.indent; r.in.skipTo("\n") && r.skipSpace(); {
		c := r.in.data[0]
		if c == '{' && r.indent <= indent || c == ']' && r.inList() && r.indent < indent {
			return
		}
	}
	r.place = amongObjects // The error has been reported: do not also miss the array's end.
}

func (r *jsonReader) notAnObject() error {
	cause := "an event must be a JSON object, which starts with {"
	if bytes.HasPrefix(r.in.data, []byte("//")) || r.in.data[0] == '#' {
		cause = "JSON has no comments"
	} else if r.inList() {
		r.resume = r.skipElement
		return &LineError{r.line, cause}
	}
	r.resume = func() { r.in.skipTo("\n") }
	return &LineError{r.line, cause}
}

func (r *jsonReader) skipElement() {
	if c := r.in.data[0]; c == '[' || c == '"' {
		r.skipNested(0, false)
		return
	}
	r.advance(1)
	r.in.skipTo(",]\n")
}

func (r *jsonReader) closeList() error {
	r.advance(1)
	wasFeatures := r.place == inFeatures
	r.place = atStart
	if wasFeatures && !r.skipNested(1, false) && errors.Is(r.in.err, io.EOF) {
		return &LineError{r.line, "the file ends before the } that closes its FeatureCollection"}
	}
	return nil
}

// skipNested consumes up to the end of a text, array or object of any size, of
// which depth levels are open already. A broken one also ends before a line that
// starts with {. It returns false if the source ends first.
func (r *jsonReader) skipNested(depth int, broken bool) bool {
	inText, escaped, newLine := false, false, false
	for r.in.has(1) {
		for at, c := range r.in.data {
			if broken && newLine && c == '{' {
				r.advance(at)
				r.midLine = false
				return true
			}
			newLine = c == '\n'
			switch {
			case escaped:
				escaped = false
			case inText:
				escaped, inText = c == '\\', c != '"' && c != '\n'
			case c == '"':
				inText = true
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				depth--
			}
			if depth <= 0 && !inText {
				r.advance(at + 1)
				return true
			}
		}
		r.advance(len(r.in.data))
	}
	return false
}
