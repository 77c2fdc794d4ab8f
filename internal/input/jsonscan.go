package input

import (
	"bytes"
	"fmt"

	"github.com/hark/hark/internal/event"
)

var endsPlainText = [256]bool{'"': true, '\\': true, '\n': true}

// measure finds the end of the text, array or object that starts at an offset,
// waiting for no more input than that takes. If the value is not closed, the end
// lies just past the byte that shows it to be broken, too large or too deep. It
// knows only enough grammar to notice when the next event has begun.
func measure(in *buffer, start int) (end int, closed bool) {
	var open [event.MaxDepth + 1]byte
	depth, inText, previous := 0, false, byte(':')
	limit := start + event.MaxBytes + 1
	at := start
	for at < limit && in.has(at+1) {
		for data := in.data[:min(len(in.data), limit)]; at < len(data); at++ {
			if inText {
				for at < len(data) && !endsPlainText[data[at]] {
					at++
				}
				if at == len(data) {
					break
				}
				switch data[at] {
				case '\\':
					at++
				case '\n':
					return at + 1, false
				default:
					if inText = false; depth == 0 {
						return at + 1, true
					}
				}
				continue
			}
			c := data[at]
			switch c {
			case ' ', '\t', '\n':
				continue
			case '"':
				inText = true
			case '{', '[':
				expectsValue := previous == ':' || previous == '[' || previous == ',' && open[depth] == '['
				if !expectsValue || depth == event.MaxDepth {
					return at + 1, false
				}
				depth++
				open[depth] = c
			case '}', ']':
				// In ASCII each closing bracket is two past its opening one.
				if matches := open[depth] == c-2; !matches || depth == 1 {
					return at + 1, matches
				}
				depth--
			}
			previous = c
		}
	}
	return min(at, len(in.data)), false
}

// describeSyntax words the fault of an object that starts on a given line.
func describeSyntax(fault *event.SyntaxError, object []byte, line int) string {
	before := object[:fault.Offset]
	if breaks := bytes.Count(before, []byte{'\n'}); breaks > 0 {
		return fmt.Sprintf("%s (on line %d)", fault.Cause, line+breaks)
	}
	return fault.Error()
}

// appendCompact appends valid JSON without the white space between its tokens.
func appendCompact(dst, data []byte) []byte {
	inText, escaped := false, false
	for _, c := range data {
		switch {
		case escaped:
			escaped = false
		case inText:
			escaped, inText = c == '\\', c != '"'
		case isSpace(c):
			continue
		default:
			inText = c == '"'
		}
		dst = append(dst, c)
	}
	return dst
}
