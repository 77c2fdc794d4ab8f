package literal

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// A Reach says how far a match of a regular expression can extend from a literal
// inside it, so that only that much of a long text needs to be tried.
type Reach struct {
	// takes has the bytes that a match may hold. Those above ASCII are all alike.
	takes [256]bool
	// longest is at least the length of any match, in bytes.
	longest int
}

// unlimited is longer than any text, and small enough to be multiplied.
const unlimited = 1 << 29

// ReachOf returns the Reach of a valid expression.
func ReachOf(expression string) *Reach {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		panic("literal: " + err.Error())
	}
	r := new(Reach)
	r.longest = r.read(tree)
	return r
}

// read notes the bytes of a part, and returns its greatest length.
func (r *Reach) read(node *syntax.Regexp) (longest int) {
	var sum, most int
	for _, sub := range node.Sub {
		length := r.read(sub)
		sum, most = min(sum+length, unlimited), max(most, length)
	}
	switch node.Op {
	case syntax.OpEmptyMatch, syntax.OpNoMatch:
		return 0
	case syntax.OpLiteral:
		for _, first := range node.Rune {
			r.take(first, first)
			for other := unicode.SimpleFold(first); other != first && ignoresCase(node, first); other = unicode.SimpleFold(other) {
				r.take(other, other)
			}
		}
		return min(len(node.Rune)*utf8.UTFMax, unlimited)
	case syntax.OpCharClass:
		for ranges := node.Rune; len(ranges) > 0; ranges = ranges[2:] {
			r.take(ranges[0], ranges[1])
		}
		return utf8.UTFMax
	case syntax.OpAnyCharNotNL:
		r.take(0, '\n'-1)
		r.take('\n'+1, unicode.MaxRune)
		return utf8.UTFMax
	case syntax.OpAnyChar:
		r.take(0, unicode.MaxRune)
		return utf8.UTFMax
	case syntax.OpConcat, syntax.OpCapture, syntax.OpQuest:
		return sum
	case syntax.OpAlternate:
		return most
	case syntax.OpRepeat:
		if node.Max >= 0 {
			return int(min(int64(sum)*int64(node.Max), unlimited))
		}
	}
	// This includes ^, $ and \b, which would take a cut through the text for its edge.
	return unlimited
}

func (r *Reach) take(first, last rune) {
	if last >= utf8.RuneSelf {
		first, last = min(first, utf8.RuneSelf), 255
	}
	for b := first; b <= last; b++ {
		r.takes[b] = true
	}
}

// Around returns a part of a text that has a match only if the text has one, and has
// every match that holds a literal which starts from at to before next.
func (r *Reach) Around(text []byte, at int) (part []byte, next int) {
	from, to := at, at
	for from > max(0, at-r.longest) && r.takes[text[from-1]] {
		from--
	}
	for to < min(len(text), at+2*r.longest) && r.takes[text[to]] {
		to++
	}
	if next = max(to, at+1); to < len(text) && r.takes[text[to]] {
		next = at + r.longest
	}
	// One more character on each side shows ^, $ and \b what is there.
	from, to = max(0, from-1), min(len(text), to+1)
	for from > 0 && !utf8.RuneStart(text[from]) {
		from--
	}
	for to < len(text) && !utf8.RuneStart(text[to]) {
		to++
	}
	return text[from:to], next
}
