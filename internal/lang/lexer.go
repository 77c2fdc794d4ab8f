package lang

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hark/hark/internal/event"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	// A wordToken is one bare name: a keyword, a function or a field.
	wordToken
	// A pathToken has several steps or backticks, or starts with a variable.
	pathToken
	// A numberToken may end in a unit.
	numberToken
	textToken
	symbolToken
	// A badToken is an error once the parser gets to it.
	badToken
)

type token struct {
	Span
	kind    tokenKind
	keyword keyword
	// text is the token as spelled, or the message of a badToken.
	text string
}

func (t token) is(symbol string) bool { return t.kind == symbolToken && t.text == symbol }

// isWord reports whether the token is one of the keywords.
func (t token) isWord(keywords keyword) bool { return t.keyword&keywords != 0 }

func (t token) isPath() bool {
	return t.kind == pathToken || t.kind == wordToken && !t.isWord(reservedWords)
}

func (t token) isVariable() bool { return t.kind == pathToken && t.text[0] == '?' }

// skipSpace passes white space and comments.
func skipSpace(source string, at int) int {
	for at < len(source) {
		switch c := source[at]; {
		case c == ' ':
			at++
		case c == '-' && strings.HasPrefix(source[at:], "--"):
			end := strings.IndexAny(source[at:], "\r\n")
			if end < 0 {
				return len(source)
			}
			at += end
		case c > ' ' && c < utf8.RuneSelf:
			return at
		default:
			r, size := utf8.DecodeRuneInString(source[at:])
			if !unicode.IsSpace(r) && r != '\uFEFF' {
				return at
			}
			at += size
		}
	}
	return at
}

// lex returns the first token from at on.
func lex(source string, at int) (t token) {
	t.read(source, at)
	return t
}

// read is lex in place. A token is too large for the registers, and handing one back costs more than finding it.
func (t *token) read(source string, at int) {
	if at = skipSpace(source, at); at == len(source) {
		t.set(source, at, at, endToken)
		return
	}
	switch c := source[at]; {
	case c-'0' <= 9 || c == '.' && skipDigits(source, at+1) > at+1:
		t.readNumber(source, at)
	case asciiInName[c] || c == '`' || c >= utf8.RuneSelf && skipName(source, at, 1) > at:
		t.readPath(source, at)
	case c == '\'' || c == '"':
		if end := skipQuoted(source, at); end >= 0 {
			t.setQuoted(source, at, end, textToken)
		} else {
			t.refuse(at, at+1, fmt.Sprintf("this text has no closing %c; inside text, write that quote twice", c))
		}
	case c == '?' && skipName(source, at+1, 1) > at+1:
		t.readSteps(source, at, skipName(source, at+1, len(source)), pathToken)
	default:
		t.readSymbol(source, at)
	}
}

func (t *token) set(source string, start, end int, kind tokenKind) {
	t.Start, t.End, t.kind, t.keyword, t.text = start, end, kind, 0, source[start:end]
}

func (t *token) refuse(start, end int, message string) {
	*t = token{Span{start, end}, badToken, 0, message}
}

func (t *token) setQuoted(source string, start, end int, kind tokenKind) {
	if !utf8.ValidString(source[start:end]) {
		t.refuse(start, end, "this is not valid UTF-8")
		return
	}
	t.set(source, start, end, kind)
}

func skipDigits(source string, at int) int {
	for at < len(source) && source[at]-'0' <= 9 {
		at++
	}
	return at
}

var asciiInName = func() (table [256]bool) {
	for c := range rune(utf8.RuneSelf) {
		table[c] = event.InName(c)
	}
	return table
}()

// skipName passes the characters of a name, until it has passed limit bytes.
func skipName(source string, at, limit int) int {
	for stop := min(len(source), at+limit); at < stop; {
		if asciiInName[source[at]] {
			at++
			continue
		}
		r, size := utf8.DecodeRuneInString(source[at:])
		if r < utf8.RuneSelf || !event.InName(r) {
			break
		}
		at += size
	}
	return at
}

// skipQuoted returns the position after the closing quote, or -1.
func skipQuoted(source string, at int) int {
	quote := source[at]
	for at++; ; at++ {
		length := strings.IndexByte(source[at:], quote)
		if length < 0 {
			return -1
		}
		if at += length + 1; at == len(source) || source[at] != quote {
			return at
		}
	}
}

func unquote(spelled string) string {
	inside, quote := spelled[1:len(spelled)-1], spelled[:1]
	if !strings.Contains(inside, quote) {
		return inside
	}
	return strings.ReplaceAll(inside, quote+quote, quote)
}

// skipNumber passes a number without its unit.
func skipNumber(source string, at int) int {
	at = skipDigits(source, at)
	if at < len(source) && source[at] == '.' && (skipDigits(source, at+1) > at+1 || skipName(source, at+1, 1) == at+1) {
		at = skipDigits(source, at+1)
	}
	if at < len(source) && source[at]|0x20 == 'e' {
		exponent := at + 1
		if exponent < len(source) && (source[exponent] == '+' || source[exponent] == '-') {
			exponent++
		}
		if end := skipDigits(source, exponent); end > exponent {
			return end
		}
	}
	return at
}

func (t *token) readNumber(source string, start int) {
	digitsEnd := skipNumber(source, start)
	end := skipName(source, digitsEnd, len(source))
	unit := source[digitsEnd:end]
	if unit == "" || isUnit(unit) {
		t.set(source, start, end, numberToken)
		return
	}
	if strings.ContainsAny(source[start:digitsEnd], ".+-") {
		t.refuse(start, end, fmt.Sprintf("%s is not a number; write digits, as in 1500 or 1.5e3 (a length may end in m, km, mi or ft)", shortened(source[start:end], 30)))
		return
	}
	t.readPath(source, start)
}

func (t *token) readPath(source string, start int) {
	if source[start] != '`' {
		t.readSteps(source, start, skipName(source, start, len(source)), wordToken)
		return
	}
	if end := skipQuoted(source, start); end >= 0 {
		t.readSteps(source, start, end, pathToken)
		return
	}
	t.refuse(start, start+1, unclosedName)
}

const unclosedName = "this name has no closing backtick"

// readSteps reads the rest of a path that has got to at, and is so far of some kind.
func (t *token) readSteps(source string, start, at int, kind tokenKind) {
	for ; at < len(source) && (source[at] == '[' || source[at] == '.'); kind = pathToken {
		var end int
		switch {
		case source[at] == '[':
			end = skipDigits(source, at+1)
			if _, err := strconv.ParseUint(source[at+1:end], 10, 30); err != nil || !strings.HasPrefix(source[end:], "]") {
				t.refuse(at, end, "expected a position from 0, as in items[0]; without one, a path searches through the array")
				return
			}
			end++
		case strings.HasPrefix(source[at+1:], "`"):
			if end = skipQuoted(source, at+1); end < 0 {
				t.refuse(at+1, at+2, unclosedName)
				return
			}
		default:
			if end = skipName(source, at+1, len(source)); end == at+1 {
				t.refuse(at, at+1, "expected a name after the dot; a topic pattern goes after FROM")
				return
			}
		}
		at = end
	}
	if kind == wordToken {
		t.set(source, start, at, kind)
		t.keyword = keywordOf(t.text)
		return
	}
	t.setQuoted(source, start, at, kind)
}

var borrowedSymbols = map[rune]string{
	'&': "write AND", '|': "write OR", '!': "write NOT, or != for a test", '^': "write pow(base, exponent)",
	'≤': "write <=", '≥': "write >=", '≠': "write !=", '−': "write the plain minus sign -", '–': "write the plain minus sign -",
	'~': "write MATCHES for a regular expression, or ~= for about a number",
	'#': "a comment starts with --, and a topic pattern goes after FROM",
}

func startsCurly(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return r >= utf8.RuneSelf && strings.ContainsRune("‘’‚‛“”„‟«»‹›´", r)
}

func (t *token) readSymbol(source string, at int) {
	switch source[at:min(at+2, len(source))] {
	case "<=", ">=", "<>", "!=", "==", "~=", "±":
		t.set(source, at, at+2, symbolToken)
		return
	}
	switch r, size := utf8.DecodeRuneInString(source[at:]); r {
	case '=', '<', '>', '(', ')', '[', ']', ',', ';', ':', '+', '-', '*', '/', '%':
		t.set(source, at, at+1, symbolToken)
	default:
		t.refuse(at, at+size, complaintOf(source[at:at+size]))
	}
}

// complaintOf says what is wrong with a character that starts no token.
func complaintOf(character string) string {
	r, size := utf8.DecodeRuneInString(character)
	switch {
	case startsCurly(character):
		return fmt.Sprintf(`%c is a curly quote, as word processors write; use the straight quote ' or "`, r)
	case r == utf8.RuneError && size == 1:
		return "this is not valid UTF-8"
	}
	return fmt.Sprintf("unexpected %q; %s", r, cmp.Or(borrowedSymbols[r], "put text in quotes, and a name with such a character in backticks"))
}
