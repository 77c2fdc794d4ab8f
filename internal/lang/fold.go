package lang

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// To ignore case in a range, package regexp visits each character of it: some milliseconds for the widest.
// foldsPerStep makes that count as growth, so that a query has room for about 64 of those.
const foldsPerStep = 4

var (
	foldingFlag = regexp.MustCompile(`\(\?[msU]*i`)
	// classItem fits what package regexp reads as one item in square brackets, or as one end of a range.
	classItem = regexp.MustCompile(`^(?s:\[:\^?[a-z]+:\]|\\[pPx]\{[^}]*\}|\\x..|\\[pP].|\\[0-7]{1,3}|\\?.)`)

	lastWithCase = rune(unicode.CaseRanges[len(unicode.CaseRanges)-1].Hi)
)

// foldedWidth counts the characters in the ranges of a regular expression that ignores case anywhere. It may be invalid.
func foldedWidth(expression string) (width int) {
	if !foldingFlag.MatchString(expression) {
		return 0
	}
	for rest := expression; rest != ""; {
		switch {
		case strings.HasPrefix(rest, `\Q`):
			_, rest, _ = strings.Cut(rest, `\E`)
		case rest[0] == '\\':
			rest = rest[min(2, len(rest)):]
		case rest[0] == '[':
			var more int
			more, rest = classWidth(strings.TrimPrefix(rest[1:], "^"))
			width += more
		default:
			rest = rest[1:]
		}
	}
	return width
}

// classWidth reads up to the closing bracket. One that comes first is an ordinary character.
func classWidth(rest string) (width int, _ string) {
	for first := true; rest != "" && (first || rest[0] != ']'); first = false {
		var low, high rune
		if low, rest = classCharacter(rest); low >= 0 && len(rest) > 1 && rest[0] == '-' && rest[1] != ']' {
			high, rest = classCharacter(rest[1:])
			width += int(max(0, min(high, lastWithCase)-low))
		}
	}
	return width, rest
}

// classCharacter gives -1 for a whole class such as \d. It reads escapes such as \n and \177 only roughly, as they are small.
func classCharacter(text string) (_ rune, rest string) {
	item := classItem.FindString(text)
	rest = text[len(item):]
	if digits, isHex := strings.CutPrefix(item, `\x`); isHex {
		number, _ := strconv.ParseInt(strings.Trim(digits, "{}"), 16, 32) // The parser reports a mistake.
		return rune(number), rest
	}
	if len(item) > 1 && (item[0] == '[' || item[0] == '\\' && strings.ContainsRune("dDsSwWpP", rune(item[1]))) {
		return -1, rest
	}
	character, _ := utf8.DecodeRuneInString(item)
	return character, rest
}
