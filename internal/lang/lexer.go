package lang

import (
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
func lex(source string, at int) token {
	at = skipSpace(source, at)
	if at == len(source) {
		return token{Span: Span{at, at}}
	}
	switch c := source[at]; {
	case c-'0' <= 9 || c == '.' && skipDigits(source, at+1) > at+1:
		return lexNumber(source, at)
	case c == '\'' || c == '"':
		end := skipQuoted(source, at)
		if end < 0 {
			return bad(at, at+1, fmt.Sprintf("this text has no closing %c; inside text, write that quote twice", c))
		}
		return quoted(source, at, end, textToken)
	case c == '`' || skipName(source, at, 1) > at:
		return lexPath(source, at)
	case c == '?' && skipName(source, at+1, 1) > at+1:
		return lexSteps(source, at, skipName(source, at+1, len(source)), pathToken)
	}
	return lexSymbol(source, at)
}

func made(source string, start, end int, kind tokenKind) token {
	return token{Span{start, end}, kind, 0, source[start:end]}
}

func bad(start, end int, message string) token { return token{Span{start, end}, badToken, 0, message} }

func quoted(source string, start, end int, kind tokenKind) token {
	if !utf8.ValidString(source[start:end]) {
		return bad(start, end, "this is not valid UTF-8")
	}
	return made(source, start, end, kind)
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

func lexNumber(source string, start int) token {
	digitsEnd := skipNumber(source, start)
	end := skipName(source, digitsEnd, len(source))
	unit := source[digitsEnd:end]
	if unit == "" || isUnit(unit) {
		return made(source, start, end, numberToken)
	}
	if strings.ContainsAny(source[start:digitsEnd], ".+-") {
		return bad(start, end, fmt.Sprintf("%s is not a number; write digits, as in 1500 or 1.5e3 (a length may end in m, km, mi or ft)", shortened(source[start:end], 30)))
	}
	return lexPath(source, start)
}

func lexPath(source string, start int) token {
	if source[start] != '`' {
		return lexSteps(source, start, skipName(source, start, len(source)), wordToken)
	}
	if end := skipQuoted(source, start); end >= 0 {
		return lexSteps(source, start, end, pathToken)
	}
	return unclosedName(start)
}

func unclosedName(at int) token { return bad(at, at+1, "this name has no closing backtick") }

// lexSteps reads the rest of a path that has got to at, and is so far of some kind.
func lexSteps(source string, start, at int, kind tokenKind) token {
	for ; at < len(source) && (source[at] == '[' || source[at] == '.'); kind = pathToken {
		var end int
		switch {
		case source[at] == '[':
			end = skipDigits(source, at+1)
			if _, err := strconv.ParseUint(source[at+1:end], 10, 30); err != nil || !strings.HasPrefix(source[end:], "]") {
				return bad(at, end, "expected a position from 0, as in items[0]; without one, a path searches through the array")
			}
			end++
		case strings.HasPrefix(source[at+1:], "`"):
			if end = skipQuoted(source, at+1); end < 0 {
				return unclosedName(at + 1)
			}
		default:
			if end = skipName(source, at+1, len(source)); end == at+1 {
				return bad(at, at+1, "expected a name after the dot; a topic pattern goes after FROM")
			}
		}
		at = end
	}
	if kind == wordToken {
		return token{Span{start, at}, kind, keywordOf(source[start:at]), source[start:at]}
	}
	return quoted(source, start, at, kind)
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

func lexSymbol(source string, at int) token {
	if at+2 <= len(source) {
		switch source[at : at+2] {
		case "<=", ">=", "<>", "!=", "==", "~=":
			return made(source, at, at+2, symbolToken)
		}
	}
	r, size := utf8.DecodeRuneInString(source[at:])
	switch {
	case strings.ContainsRune("=<>()[],;:+-*/%", r):
		return made(source, at, at+1, symbolToken)
	case r == '±':
		return made(source, at, at+size, symbolToken)
	case startsCurly(source[at:]):
		return bad(at, at+size, fmt.Sprintf(`%c is a curly quote, as word processors write; use the straight quote ' or "`, r))
	case r == utf8.RuneError && size == 1:
		return bad(at, at+1, "this is not valid UTF-8")
	}
	advice, known := borrowedSymbols[r]
	if !known {
		advice = "put text in quotes, and a name with such a character in backticks"
	}
	return bad(at, at+size, fmt.Sprintf("unexpected %q; %s", r, advice))
}
