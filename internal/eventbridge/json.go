package eventbridge

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// A node is a JSON value that knows where it stands.
type node struct {
	span lang.Span
	kind jsontext.Kind
	// text is a string in NFC, or another scalar as spelled.
	text string
	// key and where it starts are set for the members of an object.
	key      string
	keyStart int
	items    []*node
}

func (p *parser) readPattern() *node {
	decoder := jsontext.NewDecoder(strings.NewReader(p.source), jsontext.AllowDuplicateNames(true))
	root := p.read(decoder)
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		panic(lang.Diagnose(p.source, root.span.End, "more follows the end of the pattern"))
	}
	return root
}

func (p *parser) token(decoder *jsontext.Decoder) (jsontext.Token, int) {
	rest := strings.TrimLeft(p.source[decoder.InputOffset():], " \t\r\n,:")
	start := len(p.source) - len(rest)
	token, err := decoder.ReadToken()
	if mistake, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		panic(lang.Diagnose(p.source, int(mistake.ByteOffset), fmt.Sprint("the pattern is not valid JSON: ", mistake.Err)))
	} else if err != nil {
		panic(lang.Diagnose(p.source, start, `the pattern is empty; write a JSON object, such as {"source": ["shop"]}`))
	}
	return token, start
}

func (p *parser) read(decoder *jsontext.Decoder) *node {
	token, start := p.token(decoder)
	n := &node{span: lang.Span{Start: start}, kind: token.Kind()}
	if decoder.StackDepth() > lang.MaxDepth {
		panic(p.errorAt(n, "a pattern is at most %d levels deep", lang.MaxDepth))
	}
	switch n.kind {
	case '{':
		p.readMembers(decoder, n)
	case '[':
		for decoder.PeekKind() != ']' {
			n.items = append(n.items, p.read(decoder))
		}
		p.token(decoder)
	default:
		text, _ := value.Normalize(nil, []byte(token.String()))
		n.text = string(text)
	}
	n.span.End = int(decoder.InputOffset())
	return n
}

func (p *parser) readMembers(decoder *jsontext.Decoder, object *node) {
	places := make(map[string]int)
	for decoder.PeekKind() != '}' {
		key := p.read(decoder)
		member := p.read(decoder)
		member.key, member.keyStart = key.text, key.span.Start
		if earlier, repeated := places[key.text]; repeated {
			object.items[earlier] = nil
			if len(p.warnings) < maxWarnings {
				p.warnings = append(p.warnings, p.errorAt(key, "this key is repeated, and as in EventBridge only its last value counts"))
			}
		}
		places[key.text], object.items = len(object.items), append(object.items, member)
	}
	p.token(decoder)
	object.items = slices.DeleteFunc(object.items, func(member *node) bool { return member == nil })
}
