// Package literal finds the literals that a text must hold to match a regular
// expression, so that one search for many literals can rule most expressions out.
package literal

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A Need says that a text must contain one of some literals.
type Need struct {
	// AnyOf has 1 to 32 literals, none of them empty.
	AnyOf [][]byte
	// Folded says that value.AppendFolded made the literals, and must be applied
	// to the text too.
	Folded bool
}

// OfRegexp returns at most 4 needs that every text with a match of an RE2
// expression meets, the most selective first, and what every such text starts
// with. Both are nil where nothing is known, as for an invalid expression.
func OfRegexp(expression string) (needs []Need, prefix []byte) {
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, nil
	}
	for _, s := range summarize(tree).allNeeds() {
		need := Need{Folded: s.folded}
		for _, literal := range s.literals {
			need.AnyOf = append(need.AnyOf, []byte(literal))
		}
		needs = append(needs, need)
	}
	var start opening
	if start.read(tree); len(start.text) == 0 {
		return needs, nil
	}
	return needs, start.text
}

// A summary holds what is true of every match of a part of an expression.
type summary struct {
	starts, ends set
	// exact says that starts and ends are the same, and list every whole match.
	exact bool
	inner []set
}

var unknown = summary{starts: anything, ends: anything}

func exactly(s set) summary { return summary{starts: s, ends: s, exact: true} }

func (s summary) allNeeds() []set { return rarest(s.inner, s.starts, s.ends) }

func summarize(node *syntax.Regexp) summary {
	if takesNoText(node) {
		return exactly(anything)
	}
	switch node.Op {
	case syntax.OpLiteral:
		return ofLiteral(node)
	case syntax.OpCharClass:
		return ofClass(node.Rune)
	case syntax.OpCapture:
		return summarize(node.Sub[0])
	case syntax.OpQuest:
		return repeated(node.Sub[0], 0, 1)
	case syntax.OpPlus:
		return repeated(node.Sub[0], 1, -1)
	case syntax.OpRepeat:
		return repeated(node.Sub[0], node.Min, node.Max)
	case syntax.OpConcat:
		return combine(node.Sub, followedBy)
	case syntax.OpAlternate:
		return combine(node.Sub, either)
	}
	return unknown
}

func takesNoText(node *syntax.Regexp) bool {
	switch node.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText,
		syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return true
	}
	return false
}

// hasOneSpelling is false for U+FFFD, which also matches any invalid byte.
func hasOneSpelling(r rune) bool { return r != utf8.RuneError && utf8.ValidRune(r) }

func ignoresCase(literal *syntax.Regexp, r rune) bool {
	return literal.Flags&syntax.FoldCase != 0 && unicode.SimpleFold(r) != r
}

func ofLiteral(node *syntax.Regexp) summary {
	result := exactly(anything)
	for runes := node.Rune; len(runes) > 0; {
		count, length, folded := 0, 0, false
		for ; count < len(runes) && length <= maxLength-utf8.UTFMax && hasOneSpelling(runes[count]); count++ {
			length += utf8.RuneLen(runes[count])
			folded = folded || ignoresCase(node, runes[count])
		}
		piece := unknown
		if count > 0 {
			piece = exactly(setOf([]string{string(runes[:count])}, folded))
		}
		result, runes = followedBy(result, piece), runes[max(count, 1):]
	}
	return result
}

// ofClass expands a class of a few characters. A larger one is met by most text.
func ofClass(ranges []rune) summary {
	const maxClass = 12
	var members []rune
	for ; len(ranges) > 0; ranges = ranges[2:] {
		for r := ranges[0]; r <= ranges[1]; r++ {
			if len(members) == maxClass || !hasOneSpelling(r) {
				return unknown
			}
			members = append(members, r)
		}
	}
	if len(members) == 0 {
		return unknown
	}
	var literals []string
	hasCase, hasAllCases := false, true
	for _, r := range members {
		other := unicode.SimpleFold(r)
		hasCase, hasAllCases = hasCase || other != r, hasAllCases && slices.Contains(members, other)
		literals = append(literals, string(r))
	}
	return exactly(setOf(literals, hasCase && hasAllCases))
}

// repeated takes -1 for no upper limit.
func repeated(node *syntax.Regexp, least, most int) summary {
	switch {
	case least == 0 && most == 1:
		return either(summarize(node), exactly(anything))
	case least == 0:
		return unknown
	}
	// More copies start with, end with and contain whatever a few copies do.
	copies, once := min(least, 4), summarize(node)
	result := once
	for range copies - 1 {
		result = followedBy(result, once)
	}
	result.exact = result.exact && copies == most
	return result
}

func combine(nodes []*syntax.Regexp, join func(a, b summary) summary) summary {
	result := summarize(nodes[0])
	for _, node := range nodes[1:] {
		result = join(result, summarize(node))
	}
	return result
}

func followedBy(a, b summary) summary {
	result := summary{starts: a.starts, ends: b.ends, inner: rarest(a.inner, b.inner...)}
	seam, ok := product(a.ends, b.starts)
	switch {
	case !ok:
		result.inner = rarest(result.inner, a.ends, b.starts)
	case a.exact && b.exact:
		return exactly(seam)
	case a.exact:
		result.starts = seam
	case b.exact:
		result.ends = seam
	default:
		result.inner = rarest(result.inner, seam)
	}
	return result
}

func either(a, b summary) summary {
	starts, ok := union(a.starts, b.starts)
	if ok && a.exact && b.exact {
		return exactly(starts)
	}
	result := summary{starts: starts}
	result.ends, _ = union(a.ends, b.ends)
	if needsA, needsB := a.allNeeds(), b.allNeeds(); len(needsA) > 0 && len(needsB) > 0 {
		best, _ := union(needsA[0], needsB[0])
		result.inner = rarest(nil, best)
	}
	return result
}
