package gen

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hark/hark/internal/gen/formula"
)

// A node is a value of a TOML document. Unlike a decoded map, it keeps its place and the order of its keys.
type node struct {
	kind unstable.Kind
	// key is "" in an array.
	key               string
	keyOffset, offset int
	// text is a scalar's. verbatim is where it stands in the source, or 0 if it has escapes.
	text     string
	verbatim int
	children []*node
	byKey    map[string]*node
	depth    int
}

func readDocument(source string) *node {
	// The parser below checks only the syntax, and would let a key come twice.
	if err := toml.Unmarshal([]byte(source), new(map[string]any)); err != nil {
		offset := 0
		if mistake, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := mistake.Position()
			for range line - 1 {
				offset += strings.IndexByte(source[offset:], '\n') + 1
			}
			offset = max(0, min(offset+column-1, len(source)))
		}
		formula.Fail(offset, "%s", strings.TrimPrefix(err.Error(), "toml: "))
	}
	root := &node{kind: unstable.Table}
	table := root
	var parser unstable.Parser
	for parser.Reset([]byte(source)); parser.NextExpression(); {
		switch expression := parser.Expression(); expression.Kind {
		case unstable.Table:
			table = root.reach(expression.Key())
		case unstable.ArrayTable:
			array := root.reach(expression.Key())
			array.kind, table = unstable.Array, array.add("", array.offset)
		default:
			table.reach(expression.Key()).fill(expression.Value(), source)
		}
	}
	return root
}

func (n *node) add(key string, offset int) *node {
	if n.depth == formula.MaxDepth {
		formula.Fail(offset, "a script may be %d levels deep", formula.MaxDepth)
	}
	child := &node{kind: unstable.Table, key: key, keyOffset: offset, offset: offset, depth: n.depth + 1}
	n.children = append(n.children, child)
	return child
}

// reach follows a dotted key, and makes the tables on the way.
func (n *node) reach(words unstable.Iterator) *node {
	for words.Next() {
		if n.kind == unstable.Array {
			n = n.children[len(n.children)-1]
		}
		if n.byKey == nil {
			n.byKey = make(map[string]*node)
		}
		key := string(words.Node().Data)
		if n.byKey[key] == nil {
			n.byKey[key] = n.add(key, int(words.Node().Raw.Offset))
		}
		n = n.byKey[key]
	}
	return n
}

func (n *node) fill(value *unstable.Node, source string) {
	if value.Raw.Length > 0 {
		n.offset = int(value.Raw.Offset)
	}
	switch parts := value.Children(); value.Kind {
	case unstable.InlineTable:
		for parts.Next() {
			n.reach(parts.Node().Key()).fill(parts.Node().Value(), source)
		}
	case unstable.Array:
		for n.kind = unstable.Array; parts.Next(); {
			n.add("", n.offset).fill(parts.Node(), source)
		}
	default:
		n.kind, n.text = value.Kind, string(value.Data)
		if at := strings.Index(source[n.offset:][:value.Raw.Length], n.text); at > 0 {
			n.verbatim = n.offset + at
		}
	}
}

// place turns a position in the node's text into an offset of the source.
func (n *node) place(at int) int {
	if n.verbatim == 0 {
		return n.offset
	}
	return n.verbatim + at
}

func (n *node) expect(kind unstable.Kind, example string) *node {
	if n.kind != kind {
		formula.Fail(n.offset, "expected %s", example)
	}
	return n
}

// members returns those of a table that may be missing.
func (n *node) members() []*node {
	if n == nil {
		return nil
	}
	return n.expect(unstable.Table, "a table, as under a [heading]").children
}

func (n *node) allowOnly(keys ...string) {
	for _, member := range n.members() {
		if !slices.Contains(keys, member.key) {
			formula.FailUnknown(member.keyOffset, "key", member.key, keys, "the keys here are "+strings.Join(keys, ", "))
		}
	}
}

func (n *node) string() string { return n.expect(unstable.String, "text in quotes").text }

func (n *node) integer(most int64) int64 {
	number, err := strconv.ParseInt(n.expect(unstable.Integer, "a whole number").text, 0, 64)
	if err != nil || number < 0 || number > most {
		formula.Fail(n.offset, "expected a whole number from 0 to %d", most)
	}
	return number
}

func (n *node) number() float64 {
	if n.kind == unstable.Integer {
		whole, err := strconv.ParseInt(n.text, 0, 64)
		if err != nil || max(whole, -whole) > 1<<53 || whole == math.MinInt64 {
			formula.Fail(n.offset, "a whole number past 2^53 would lose digits; put it in quotes")
		}
		return float64(whole)
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(n.expect(unstable.Float, "a number").text, "_", ""), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		formula.Fail(n.offset, "expected a finite number")
	}
	return number
}

// shape gives the formula of a value of any kind. Part gives those of an array's or a table's children.
func (n *node) shape(part func(*node) formula.Formula) formula.Formula {
	switch n.kind {
	case unstable.Integer, unstable.Float:
		return formula.Constant(n.number())
	case unstable.Bool:
		return formula.Constant(n.text == "true")
	case unstable.Array, unstable.Table:
	default:
		return formula.Constant(n.text)
	}
	keys, parts := make([]string, len(n.children)), make([]formula.Formula, len(n.children))
	for i, child := range n.children {
		keys[i], parts[i] = child.key, part(child)
	}
	isArray := n.kind == unstable.Array
	return func(s *formula.State) formula.Value {
		values := make([]formula.Value, len(parts))
		for i, part := range parts {
			values[i] = part(s)
		}
		if isArray {
			return values
		}
		return formula.Object{Keys: keys, Values: values}
	}
}

// constant takes the node as it stands.
func (n *node) constant() formula.Formula {
	return formula.Constant(n.shape((*node).constant)(nil))
}

// template takes each text in the node as one with formulas.
func (n *node) template(scope *formula.Scope) formula.Formula {
	if n.kind == unstable.String {
		return scope.Template(n.text, n.place)
	}
	return n.shape(func(child *node) formula.Formula { return child.template(scope) })
}
