package input

import (
	"bytes"
	"errors"
	"io"

	"github.com/hark/hark/internal/event"
)

const (
	// headLines is how many lines the delimiter and the header are found from,
	// unless they take more than headBytes.
	headLines = 200
	headBytes = 1 << 20
	// maxPreamble is how many rows may stand above a header, or above JSON.
	maxPreamble = 50
)

// errJSONBelow says that what looked like a table is JSON after a few bad lines.
var errJSONBelow = errors.New("JSON follows the first lines")

// A tableLayout says where a table's parts are.
type tableLayout struct {
	delimiter  byte
	headerLine int
	// unitsLine is that of a row of units under the header, or 0.
	unitsLine int
	// skipped is the first text above the header, if there is any.
	skipped string
	// doubtful is set if the header looks like data.
	doubtful bool
	ragged   bool
	// convincing is set if more lines are not worth waiting for.
	convincing bool
}

// findLayout judges a table from its first lines, and consumes none of them.
func findLayout(in *buffer, options Options) (tableLayout, error) {
	head := head{in: in, mayBeJSON: options.Format == Auto && options.Delimiter == 0}
	for {
		if err := head.extend(); err != nil {
			return tableLayout{}, err
		}
		if head.full() || in.err != nil {
			return head.layout(options)
		}
		if in.fillSoon() || in.err != nil {
			continue
		}
		if layout, err := head.layout(options); err == nil && layout.convincing {
			return layout, nil
		}
		in.fill()
	}
}

// A head is the first whole lines of a buffer.
type head struct {
	in        *buffer
	size      int
	mayBeJSON bool
	// lines counts those that are not blank.
	lines, quotes int
	overlong      bool
}

func (h *head) full() bool {
	return h.lines >= headLines || h.lines > 1 && h.size >= headBytes || h.size > event.MaxBytes || h.overlong
}

// extend takes in the lines that have arrived.
func (h *head) extend() error {
	for !h.full() && h.size < len(h.in.data) {
		rest := h.in.data[h.size:]
		end := bytes.IndexAny(rest, "\r\n") + 1
		if h.overlong = end > event.MaxBytes || end == 0 && len(rest) > event.MaxBytes; h.overlong {
			break
		}
		if end == 0 && !errors.Is(h.in.err, io.EOF) {
			break
		} else if end == 0 {
			end = len(rest)
		}
		line := bytes.TrimSpace(rest[:end])
		if h.mayBeJSON && h.lines < maxPreamble && h.isJSON(line) {
			return errJSONBelow
		}
		if h.size += end; len(line) > 0 {
			h.lines, h.quotes = h.lines+1, h.quotes+bytes.Count(line, []byte{'"'})
		}
	}
	return nil
}

// isJSON reports whether a line starts JSON, and cannot be part of a quoted cell.
func (h *head) isJSON(line []byte) bool {
	if string(line) == "{" || string(line) == "[" {
		return h.quotes%2 == 0
	}
	if bytes.HasPrefix(line, []byte(`[{"`)) && !bytes.HasPrefix(line, []byte(`[{""`)) {
		return line[len(line)-1] == ']' || bytes.IndexByte(line, '\t') < 0
	}
	return bytes.HasPrefix(line, []byte("{")) && len(line) > len("{}") && event.Validate(line) == nil
}

func (h *head) layout(options Options) (tableLayout, error) {
	text := h.in.data[:h.size]
	delimiters := []byte{noDelimiter, ',', '\t', ';', '|'}
	stated, statedLine := statedDelimiter(text)
	switch {
	case options.Delimiter != 0:
		delimiters = []byte{byte(options.Delimiter)}
	case options.Format == TSV:
		delimiters = []byte{'\t'}
	case statedLine > 0:
		delimiters = []byte{stated}
	case isBinary(h.in.data[:min(len(h.in.data), max(h.size, 1))]):
		return tableLayout{}, errors.New("this is not text: give CSV or JSON, or name its character set with --encoding")
	}
	fields := NewFieldSet(options.Fields)
	var best *reading
	for _, delimiter := range delimiters {
		if candidate := readHead(text, delimiter, statedLine, fields); candidate != nil && (best == nil || candidate.beats(best)) {
			best = candidate
		}
	}
	switch {
	case best != nil:
		return best.layout(), nil
	case h.overlong:
		return tableLayout{}, errors.New("the first line is too long to be a header: " + event.ErrTooLarge.Error())
	case h.in.err != nil && len(bytes.Trim(text, padding+"\r\n,;|")) == 0 || h.in.err != nil && !errors.Is(h.in.err, io.EOF):
		return tableLayout{}, h.in.err
	}
	return tableLayout{}, errors.New("the first lines are neither JSON nor a table with a header")
}

// statedDelimiter reads the line "sep=;" with which a file tells Excel its
// delimiter. The line is 0 if there is none.
func statedDelimiter(text []byte) (delimiter byte, line int) {
	text = bytes.TrimPrefix(text, []byte{'"'})
	const mark = "sep="
	if len(text) <= len(mark) || !bytes.EqualFold(text[:len(mark)], []byte(mark)) || !canDelimit(rune(text[len(mark)])) {
		return 0, 0
	}
	delimiter = text[len(mark)]
	if rest := bytes.TrimLeft(text[len(mark):], string(delimiter)+`" `); len(rest) > 0 && rest[0] != '\n' && rest[0] != '\r' {
		return 0, 0
	}
	return delimiter, 1
}

// isBinary goes by the control characters that no text has many of.
func isBinary(data []byte) bool {
	const escape = 0x1b
	controls := 0
	for _, c := range data {
		if c < ' ' && c != 0 && c != escape && !isSpace(c) {
			controls++
		}
	}
	return controls > 2 && controls*25 > len(data)
}
