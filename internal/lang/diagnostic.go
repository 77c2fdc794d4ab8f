package lang

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A Diagnostic is an error or a warning at a place in the source. It holds no
// control characters, so it is safe to print.
type Diagnostic struct {
	// Line and Column count from 1, and Column in characters.
	Line, Column int
	Message      string
	// Excerpt is two lines: the source around the place, and a caret under it.
	Excerpt string
}

func (d *Diagnostic) Error() string {
	return fmt.Sprintf("%d:%d: %s\n%s", d.Line, d.Column, d.Message, d.Excerpt)
}

// Diagnose places a message at an offset of a source.
func Diagnose(source string, offset int, message string) *Diagnostic {
	return (&locator{source: source}).diagnose(offset, message)
}

// A locator turns offsets into lines and columns. It moves on from the last
// place asked for, so that a file with many errors is still read once.
type locator struct {
	source               string
	offset, line, column int
}

func (l *locator) moveTo(offset int) {
	if offset < l.offset {
		passed := l.source[offset:l.offset]
		lines := strings.Count(passed, "\n")
		l.line, l.column = l.line-lines, l.column-utf8.RuneCountInString(passed)
		if lines > 0 {
			l.column = utf8.RuneCountInString(l.source[strings.LastIndexByte(l.source[:offset], '\n')+1 : offset])
		}
	} else {
		passed := l.source[l.offset:offset]
		if last := strings.LastIndexByte(passed, '\n'); last >= 0 {
			l.line, l.column, passed = l.line+strings.Count(passed, "\n"), 0, passed[last+1:]
		}
		l.column += utf8.RuneCountInString(passed)
	}
	l.offset = offset
}

const (
	excerptBefore = 60
	excerptAfter  = 40
)

func (l *locator) diagnose(offset int, message string) *Diagnostic {
	offset = startOfCharacter(l.source, offset)
	l.moveTo(offset)
	start, ellipsis := offset, ""
	for range min(l.column, excerptBefore) {
		_, size := utf8.DecodeLastRuneInString(l.source[:start])
		start -= size
	}
	if l.column > excerptBefore {
		ellipsis = "…"
	}
	before := "  " + ellipsis + printable(l.source[start:offset])
	after := shortened(l.source[offset:], excerptAfter)
	return &Diagnostic{
		Line: l.line + 1, Column: l.column + 1, Message: printable(message),
		Excerpt: before + printable(after) + "\n" + strings.Repeat(" ", uniseg.StringWidth(before)) + "^",
	}
}

// startOfCharacter moves an offset out of the middle of a character.
func startOfCharacter(source string, offset int) int {
	for start := offset - 1; start >= max(0, offset-utf8.UTFMax); start-- {
		if _, size := utf8.DecodeRuneInString(source[start:]); start+size > offset {
			return start
		}
	}
	return offset
}

// shortened returns text up to the end of its first line, cut at a number of characters.
func shortened(text string, characters int) string {
	for at, r := range text {
		if r == '\n' || r == '\r' {
			return text[:at]
		}
		if characters--; characters < 0 {
			return text[:at] + "…"
		}
	}
	return text
}

func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			return utf8.RuneError
		}
		return r
	}, text)
}
