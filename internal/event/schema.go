// Package event scans a JSON event once, and keeps the values of the paths that
// subscriptions use.
package event

import (
	"encoding/binary"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode"

	"github.com/hark/hark/internal/intern"
)

// A Step goes into an object by Key, or into an array by Index if IsIndex.
type Step struct {
	Key     string
	Index   int32
	IsIndex bool
}

// A Path leads from an object to any number of values.
type Path []Step

// InName reports whether a key may hold r and still be written without backticks.
func InName(r rune) bool {
	return r == '_' || r == '@' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || r >= 0x300 && unicode.IsMark(r)
}

// String spells the path as a query does.
func (p Path) String() string {
	var out strings.Builder
	for i, step := range p {
		if step.IsIndex {
			out.WriteString("[" + strconv.Itoa(int(step.Index)) + "]")
			continue
		}
		if i > 0 {
			out.WriteByte('.')
		}
		if step.Key == "" || strings.ContainsFunc(step.Key, func(r rune) bool { return !InName(r) }) || i == 0 && needsQuotes(step.Key) {
			out.WriteString("`" + strings.ReplaceAll(step.Key, "`", "``") + "`")
		} else {
			out.WriteString(step.Key)
		}
	}
	return out.String()
}

// needsQuotes reports whether a bare name would be taken for a number or a keyword.
func needsQuotes(name string) bool {
	switch strings.ToUpper(name) {
	case "AND", "OR", "NOT", "TRUE", "FALSE", "NULL":
		return true
	}
	return name[0]-'0' <= 9
}

// A Field numbers a path of a Schema. The paths form a tree under Root.
type Field = intern.ID

// Root is the event itself.
const Root Field = 0

// A node tells the scanner cheaply which children a field cannot have. Its
// hints only ever grow, so a reader may see newer ones than it needs.
type node struct {
	parent  Field
	isIndex bool
	// keys has the keyBit of each child's key.
	keys atomic.Uint64
	// indexes is one more than the highest index among the children.
	indexes atomic.Int32
	// deep is set if there are grandchildren, which a key with a dot can reach.
	deep atomic.Bool
}

func keyBit(key []byte) uint64 {
	if len(key) == 0 {
		return 1
	}
	return 1 << ((uint(key[0]) + uint(key[len(key)-1])*5 + uint(len(key))*11) & 63)
}

func keySpace(parent Field) uint32   { return parent << 1 }
func indexSpace(parent Field) uint32 { return parent<<1 | 1 }

// A Schema is the set of paths in use. Its methods must not run concurrently.
type Schema struct {
	root  *node
	nodes *intern.Table[*node]
}

// NewSchema returns a schema without paths.
func NewSchema() *Schema { return &Schema{root: new(node), nodes: intern.NewTable[*node]()} }

// Acquire counts a use of the path that starts at from, and returns its field.
// The caller must hold a use of from for as long.
func (s *Schema) Acquire(from Field, path Path) Field {
	field := from
	for _, step := range path {
		field = s.acquireStep(field, step)
	}
	return field
}

func (s *Schema) acquireStep(parent Field, step Step) Field {
	above := s.Fields().node(parent)
	create := func() *node { return &node{parent: parent, isIndex: step.IsIndex} }
	if step.IsIndex {
		above.indexes.Store(max(above.indexes.Load(), step.Index+1))
		return s.nodes.Acquire(indexSpace(parent), binary.LittleEndian.AppendUint32(nil, uint32(step.Index)), create)
	}
	// Only a change is written, or every Subscribe would evict what readers have cached.
	key := intern.Bytes(step.Key)
	if above.keys.Load()&keyBit(key) == 0 {
		above.keys.Or(keyBit(key))
	}
	if top := s.Fields().node(above.parent); parent != Root && !top.deep.Load() {
		top.deep.Store(true)
	}
	return s.nodes.Acquire(keySpace(parent), key, create)
}

// Release undoes one Acquire that started at from and returned field.
func (s *Schema) Release(from, field Field) {
	for ; field != from; field = s.Fields().Parent(field) {
		s.nodes.Release(field)
	}
}

// Len returns the number of fields, those on the way to others included.
func (s *Schema) Len() int { return s.nodes.Len() }

// Paths returns the path of each field in use.
func (s *Schema) Paths() (paths []Path) {
	fields := s.Fields()
	for field := Root + 1; int(field) < fields.nodes.Capacity(); field++ {
		if s.nodes.Uses(field) > 0 {
			paths = append(paths, fields.Path(field))
		}
	}
	return paths
}

// Fields returns the readers' view of the paths now in use.
func (s *Schema) Fields() Fields { return Fields{s.root, s.nodes.Current()} }

// Fields is a view of a Schema that is safe for concurrent use, also while the
// Schema changes.
type Fields struct {
	root  *node
	nodes *intern.Generation[*node]
}

func (f Fields) node(field Field) *node {
	if field == Root {
		return f.root
	}
	return f.nodes.Value(field)
}

// Parent returns the field of the path without its last step.
func (f Fields) Parent(field Field) Field { return f.node(field).parent }

// IsIndex reports whether the last step of the field's path picks an element.
func (f Fields) IsIndex(field Field) bool { return f.node(field).isIndex }

// Path returns the path of a field.
func (f Fields) Path(field Field) Path {
	if field == Root {
		return nil
	}
	_, name := f.nodes.Entry(field)
	if f.IsIndex(field) {
		return append(f.Path(f.Parent(field)), Step{Index: int32(binary.LittleEndian.Uint32(name)), IsIndex: true})
	}
	return append(f.Path(f.Parent(field)), Step{Key: string(name)})
}
