package event_test

import (
	"bytes"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/value"
)

// A tree is a JSON value, read the plain way.
type tree struct {
	kind value.Kind
	// text is a string decoded, or any other value as spelled.
	text, raw string
	key       string
	items     []*tree
	depth     int
}

var kinds = map[jsontext.Kind]value.Kind{
	'n': value.KindNull, 't': value.KindBool, 'f': value.KindBool, '0': value.KindNumber,
	'"': value.KindText, '{': value.KindObject, '[': value.KindArray,
}

// parseEvent returns nil for what is no event.
func parseEvent(data []byte) *tree {
	// Half a surrogate pair counts as invalid UTF-8 to jsontext, but is allowed in an event.
	options := []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}
	if !utf8.Valid(data) || !jsontext.Value(data).IsValid(options...) {
		return nil
	}
	root := readTree(jsontext.NewDecoder(bytes.NewReader(data), options...), data)
	if root.kind != value.KindObject || root.depth > event.MaxDepth {
		return nil
	}
	return root
}

func readTree(decoder *jsontext.Decoder, data []byte) *tree {
	start := decoder.InputOffset()
	token, _ := decoder.ReadToken()
	n := &tree{kind: kinds[token.Kind()], text: norm.NFC.String(token.String())}
	if n.kind == value.KindObject || n.kind == value.KindArray {
		for n.depth = 1; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; {
			var key string
			if n.kind == value.KindObject {
				key = readTree(decoder, data).text
				n.items = slices.DeleteFunc(n.items, func(earlier *tree) bool { return earlier.key == key })
			}
			item := readTree(decoder, data)
			item.key, n.items, n.depth = key, append(n.items, item), max(n.depth, item.depth+1)
		}
		_, _ = decoder.ReadToken()
	}
	if n.raw = strings.TrimLeft(string(data[start:decoder.InputOffset()]), " \t\r\n,:"); n.kind != value.KindText {
		n.text = n.raw
	}
	return n
}

// A walk is what a path finds.
type walk struct {
	ends, values        []*tree
	meetsEmpty, hasNull bool
}

func (w *walk) follow(n *tree, path event.Path) {
	switch {
	case len(path) == 0:
		w.ends = append(w.ends, n)
		w.collect(n)
	case n.kind == value.KindArray && len(n.items) == 0:
		w.meetsEmpty = true
	case n.kind == value.KindArray:
		for i, item := range n.items {
			if !path[0].IsIndex {
				w.follow(item, path)
			} else if i == int(path[0].Index) {
				w.follow(item, path[1:])
			}
		}
	case n.kind == value.KindObject:
		for _, member := range n.items {
			if steps := stepsSpelledBy(member.key, path); steps > 0 {
				w.follow(member, path[steps:])
			}
		}
	}
}

func stepsSpelledBy(key string, path event.Path) int {
	if !path[0].IsIndex && path[0].Key == key {
		return 1
	}
	parts := strings.Split(key, ".")
	for i, part := range parts {
		if i == len(path) || path[i] != (event.Step{Key: part}) {
			return 0
		}
	}
	return len(parts)
}

func (w *walk) collect(n *tree) {
	switch n.kind {
	case value.KindNull:
		w.hasNull = true
	case value.KindArray:
		w.meetsEmpty = w.meetsEmpty || len(n.items) == 0
		for _, item := range n.items {
			w.collect(item)
		}
	default:
		w.values = append(w.values, n)
	}
}
