package plan

import (
	"encoding/hex"
	"net/netip"
	"strings"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/literal"
	"github.com/hark/hark/internal/value"
	"github.com/hark/hark/internal/words"
)

// maxLiterals bounds the keys that a pattern or a phrase asks for.
const maxLiterals = 4

// textKeys makes the keys of one source in one form.
type textKeys struct {
	*Planner
	source source
	form   form
}

func (t textKeys) key(kind probe, text []byte) []wantedKey {
	return t.Planner.key(fieldSpace(t.source, kind|probe(t.form)), text)
}

func (t textKeys) has(kind probe, text []byte) formula { return t.hasKey(t.key(kind, text), true) }

func (p *Planner) pattern(n *lang.Pattern, g goal) formula {
	// Only a field's words are kept for the event.
	if _, isField := n.Subject.(*lang.Field); !isField && n.Syntax == lang.Words {
		return p.opaque(n, g)
	}
	source, ok := p.sourceOf(n.Subject)
	if !ok {
		return p.opaque(n, g)
	}
	t := textKeys{p, source, n.Reading}
	if n.Syntax == lang.LikeFolded {
		t.form = foldedFormOf(n.Reading)
	}
	var exact []wantedKey
	var necessary func() formula
	switch n.Syntax {
	case lang.Words:
		exact, necessary = t.phrase(words.Phrase(n.Text))
	case lang.Regexp:
		necessary = func() formula { return t.regexp(n.Text) }
	case lang.Network:
		exact = t.network(netip.MustParsePrefix(n.Text))
	default:
		exact, necessary = t.like(n)
	}
	switch {
	case exact != nil:
		return p.keyed(source, 1<<n.Reading, exact, g)
	case g != goal{}:
		return p.opaque(n, g)
	case n.Syntax == lang.Words:
		return necessary().setLoose(true)
	}
	return p.decidedBy(n, necessary())
}

// like returns the key that decides the test, or else how to make what it needs.
func (t textKeys) like(n *lang.Pattern) ([]wantedKey, func() formula) {
	pattern := eval.LikeOf(n)
	prefix, prefixIsEnough := pattern.Prefix()
	suffix, suffixIsEnough := pattern.Suffix()
	infixes, infixIsEnough := pattern.Infixes()
	if whole, ok := pattern.Literal(); ok {
		return t.key(equalKey, whole), nil
	}
	switch {
	case prefixIsEnough && len(prefix) <= maxAffix:
		return t.key(prefixKey, prefix), nil
	case suffixIsEnough && len(suffix) <= maxAffix:
		return t.key(suffixKey, suffix), nil
	case infixIsEnough && len(infixes[0]) <= maxInfix:
		return t.key(infixKey, infixes[0]), nil
	}
	return nil, func() formula {
		needed := t.always()
		if len(prefix) > 0 || len(suffix)+len(infixes) == 0 {
			needed = t.has(prefixKey, prefix[:min(len(prefix), maxAffix)])
		}
		if len(suffix) > 0 {
			needed = t.and(needed, t.has(suffixKey, suffix[max(0, len(suffix)-maxAffix):]))
		}
		// What tells long addresses apart may lie past the reach of an affix.
		if len(prefix) > maxAffix {
			needed = t.and(needed, t.hasInfix(prefix[maxAffix+1-maxInfix:]))
		}
		if len(suffix) > maxAffix {
			needed = t.and(needed, t.hasInfix(suffix[:len(suffix)-maxAffix-1+maxInfix]))
		}
		for _, infix := range infixes[:min(len(infixes), maxLiterals)] {
			needed = t.and(needed, t.hasInfix(infix))
		}
		return needed
	}
}

// hasInfix asks for a few pieces of a long literal, of which the index files under the rarest.
func (t textKeys) hasInfix(text []byte) formula {
	spare := len(text) - maxInfix
	if spare <= 0 {
		return t.has(infixKey, text)
	}
	needed := t.and(t.has(infixKey, text[:maxInfix]), t.has(infixKey, text[spare:]))
	if spare > maxInfix {
		needed = t.and(needed, t.has(infixKey, text[spare/2:][:maxInfix]))
	}
	return needed
}

func (t textKeys) regexp(expression string) formula {
	needs, prefix := literal.OfRegexp(expression)
	needed := t.always()
	if len(prefix) > 0 || len(needs) == 0 {
		needed = t.has(prefixKey, prefix[:min(len(prefix), maxAffix)])
	}
	for _, need := range needs {
		in := t
		if need.Folded {
			in.form = foldedFormOf(t.form)
		}
		if len(need.AnyOf) == 1 {
			needed = t.and(needed, in.hasInfix(need.AnyOf[0]))
			continue
		}
		start := len(t.keys)
		for _, text := range need.AnyOf {
			in.key(infixKey, text[max(0, len(text)-maxInfix):])
		}
		needed = t.and(needed, t.hasKey(from(t.keys, start), true))
	}
	return needed
}

func (t textKeys) wordKey(word string, isPrefix bool) []wantedKey {
	if isPrefix {
		return t.key(wordPrefixKey, intern.Bytes(word[:min(len(word), maxAffix)]))
	}
	return t.key(wordKey, intern.Bytes(word))
}

func (t textKeys) phrase(phrase words.Phrase) ([]wantedKey, func() formula) {
	for word, isPrefix := range phrase.Words() {
		if phrase.Len() == 1 && (!isPrefix || len(word) <= maxAffix) {
			return t.wordKey(word, isPrefix), nil
		}
		break
	}
	return nil, func() formula {
		needed, count := t.always(), 0
		for word, isPrefix := range phrase.Words() {
			if count++; count > 2*maxLiterals {
				break
			}
			needed = t.and(needed, t.hasKey(t.wordKey(word, isPrefix), true))
		}
		return needed
	}
}

// anyWord is what a relevance above 0 needs.
func (p *Planner) anyWord(call *lang.Call) formula {
	t, start := textKeys{p, call.Arguments[0].(*lang.Field).ID, value.AsText}, len(p.keys)
	for word, isPrefix := range words.Phrase(call.Arguments[1].(*lang.Constant).Text).Words() {
		t.wordKey(word, isPrefix)
	}
	return p.hasKey(from(p.keys, start), true).setLoose(true)
}

// appendAddress spells an address so that a network is a few prefixes: its
// family, and then a character for each four bits.
func appendAddress(dst []byte, address netip.Addr) []byte {
	raw := address.As16()
	if address.Is4() {
		return hex.AppendEncode(append(dst, '4'), raw[12:])
	}
	return hex.AppendEncode(append(dst, '6'), raw[:])
}

func (t textKeys) network(network netip.Prefix) []wantedKey {
	const digits = "0123456789abcdef"
	t.form = addressForm
	start, length := len(t.keys), 1+(network.Bits()+3)/4
	for free := range byte(1) << (-network.Bits() & 3) {
		prefix := appendAddress(nil, network.Addr())[:length]
		if free > 0 {
			prefix[length-1] = digits[byte(strings.IndexByte(digits, prefix[length-1]))|free]
		}
		t.key(prefixKey, prefix)
	}
	return from(t.keys, start)
}
