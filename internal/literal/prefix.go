package literal

import (
	"regexp/syntax"
	"unicode/utf8"
)

// An opening gathers the literal that follows an anchor at the start of the text.
type opening struct {
	anchored bool
	// text stays empty until the anchor is read.
	text []byte
}

// read takes in a node, and reports whether all that it matches is now known,
// so that the next node may add to it.
func (o *opening) read(node *syntax.Regexp) (complete bool) {
	if takesNoText(node) {
		o.anchored = o.anchored || node.Op == syntax.OpBeginText
		return true
	}
	switch node.Op {
	case syntax.OpLiteral:
		for _, r := range node.Rune {
			if !o.anchored || !hasOneSpelling(r) || ignoresCase(node, r) {
				return false
			}
			o.text = utf8.AppendRune(o.text, r)
		}
		return true
	case syntax.OpCapture, syntax.OpConcat:
		for _, part := range node.Sub {
			if !o.read(part) {
				return false
			}
		}
		return true
	case syntax.OpPlus, syntax.OpRepeat:
		if node.Op == syntax.OpPlus || node.Min > 0 {
			o.read(node.Sub[0])
		}
	case syntax.OpAlternate:
		o.text = append(o.text, o.sharedBy(node.Sub)...)
	}
	return false
}

func (o *opening) sharedBy(branches []*syntax.Regexp) (shared []byte) {
	for i, branch := range branches {
		own := opening{anchored: o.anchored}
		if own.read(branch); i == 0 {
			shared = own.text
		}
		size := 0
		for size < min(len(shared), len(own.text)) && shared[size] == own.text[size] {
			size++
		}
		shared = shared[:size]
	}
	return shared
}
