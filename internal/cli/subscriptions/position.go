package subscriptions

import (
	"strings"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/lang"
)

// A cursor turns offsets into lines and columns. It moves from the last offset
// that it was asked for, so a file costs one pass however many places are needed.
type cursor struct {
	text string
	// line and column count from 0. The column is -1 until someone needs it.
	offset, line, column int
}

func (c *cursor) lineAt(offset int) int {
	passed, direction := c.text[min(c.offset, offset):max(c.offset, offset)], 1
	if offset < c.offset {
		direction = -1
	}
	if lines := strings.Count(passed, "\n"); lines > 0 {
		c.line, c.column = c.line+direction*lines, -1
	} else if c.column >= 0 {
		c.column += direction * utf8.RuneCountInString(passed)
	}
	c.offset = offset
	return c.line + 1
}

// point returns a message at an offset, with a caret under the text around it.
func (c *cursor) point(offset int, message string) lang.Diagnostic {
	const reach = 48
	line := c.lineAt(offset)
	if c.column < 0 {
		c.column = utf8.RuneCountInString(c.text[strings.LastIndexByte(c.text[:offset], '\n')+1 : offset])
	}
	before := c.text[max(0, offset-reach):offset]
	if before = before[strings.LastIndexByte(before, '\n')+1:]; len(before) == reach {
		before = "…" + strings.ToValidUTF8(before, "")
	}
	after, _, _ := strings.Cut(c.text[offset:min(len(c.text), offset+reach)], "\n")
	if len(after) == reach {
		after = strings.ToValidUTF8(after, "") + "…"
	}
	before = string(terminal.AppendPrintable([]byte("  "), []byte(before)))
	excerpt := before + after + "\n" + strings.Repeat(" ", uniseg.StringWidth(before)) + "^"
	return lang.Diagnostic{Line: line, Column: c.column + 1, Message: message, Excerpt: excerpt}
}

// offsetOf finds in the source a place of what the piece stands for.
func (p piece) offsetOf(place lang.Diagnostic) int {
	at, line, column := 0, 1, 1
	if p.isString() {
		at++
	}
	for _, r := range p.unquoted() {
		if line > place.Line || line == place.Line && column >= place.Column {
			break
		}
		switch {
		case !p.isString() || p.raw[at] != '\\':
			at += utf8.RuneLen(r)
		case p.raw[at+1] != 'u':
			at += len(`\n`)
		case r > 0xffff:
			at += len(`\ud83d\ude00`)
		default:
			at += len(`\u00e9`)
		}
		if column++; r == '\n' {
			line, column = line+1, 1
		}
	}
	return p.start + at
}
