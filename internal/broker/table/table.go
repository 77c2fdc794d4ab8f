// Package table is a sorted map of texts that can be forked in constant time.
// An entry costs its bytes and about 30 more, or about 6 bytes once it is spilled to disk.
package table

import (
	"iter"
	"slices"
	"sort"
	"strings"
	"sync/atomic"
)

// fanout is the most entries or children of a node.
const fanout = 64

// A Table is a B-tree that copies a node before it first changes it. It may be
// read by many goroutines while none changes it. The zero value is empty.
type Table struct {
	root *node
	// owner marks the nodes that no other table has.
	owner *byte
}

// A node that becomes empty is dropped; sparse ones are not merged.
type node struct {
	owner *byte
	// held has the entries, unless they are spilled. In a branch, entry i has the least key that children[i+1] may hold.
	held     atomic.Pointer[[]entry]
	spilled  *spilled
	children []*node
}

func (t *Table) newNode(entries []entry, children []*node) *node {
	n := &node{owner: t.owner, children: children}
	n.held.Store(&entries)
	return n
}

func (n *node) entries() []entry {
	if held := n.held.Load(); held != nil {
		return *held
	}
	return n.spilled.entries()
}

// An entry is the key's length in two bytes, the key and the value.
type entry string

func newEntry(key string, value []byte) entry {
	var b strings.Builder
	b.Grow(2 + len(key) + len(value))
	b.WriteByte(byte(len(key) >> 8))
	b.WriteByte(byte(len(key)))
	b.WriteString(key)
	b.Write(value)
	return entry(b.String())
}

func (e entry) keyEnd() int   { return 2 + int(e[0])<<8 + int(e[1]) }
func (e entry) key() string   { return string(e[2:e.keyEnd()]) }
func (e entry) value() string { return string(e[e.keyEnd():]) }

// find returns the place of a key in a leaf, or the child that may hold it.
func (n *node) find(key string) (entries []entry, at int, found bool) {
	entries = n.entries()
	at, found = sort.Find(len(entries), func(i int) int { return strings.Compare(key, entries[i].key()) })
	if found && n.children != nil {
		at++
	}
	return entries, at, found
}

// Fork returns a table with the same entries. The original must not be changed afterwards.
func (t *Table) Fork() Table { return Table{root: t.root} }

// Get returns a key's value.
func (t *Table) Get(key string) (value string, found bool) {
	for n := t.root; n != nil; {
		entries, at, found := n.find(key)
		switch {
		case n.children != nil:
			n = n.children[at]
		case found:
			return entries[at].value(), true
		default:
			n = nil
		}
	}
	return "", false
}

func (t *Table) own(n *node) *node {
	if t.owner == nil {
		t.owner = new(byte)
	}
	switch {
	case n == nil:
		return t.newNode(nil, nil)
	case n.owner == t.owner && n.held.Load() != nil:
		return n
	}
	return t.newNode(slices.Clone(n.entries()), slices.Clone(n.children))
}

// Set copies a key, of less than 64 KiB, and its value into the table.
func (t *Table) Set(key string, value []byte) {
	t.root = t.own(t.root)
	if least, right := t.insert(t.root, key, newEntry(key, value)); right != nil {
		t.root = t.newNode([]entry{least}, []*node{t.root, right})
	}
}

// insert returns the upper half of n if that had to split.
func (t *Table) insert(n *node, key string, e entry) (least entry, right *node) {
	entries, at, found := n.find(key)
	switch {
	case n.children != nil:
		n.children[at] = t.own(n.children[at])
		if least, right := t.insert(n.children[at], key, e); right != nil {
			entries, n.children = slices.Insert(entries, at, least), slices.Insert(n.children, at+1, right)
		}
	case found:
		entries[at] = e
	default:
		entries = slices.Insert(entries, at, e)
	}
	if len(entries) == fanout {
		const half = fanout / 2
		if least = newEntry(entries[half].key(), nil); n.children == nil {
			right = t.newNode(slices.Clone(entries[half:]), nil)
		} else {
			right = t.newNode(slices.Clone(entries[half+1:]), slices.Clone(n.children[half+1:]))
			n.children = slices.Clone(n.children[:half+1])
		}
		entries = slices.Clone(entries[:half])
	}
	*n.held.Load() = entries
	return least, right
}

// Delete removes a key, if it is there.
func (t *Table) Delete(key string) {
	if _, found := t.Get(key); found {
		t.root = t.remove(t.root, key)
	}
}

func (t *Table) remove(n *node, key string) *node {
	n = t.own(n)
	entries, at, _ := n.find(key)
	if n.children != nil {
		if n.children[at] = t.remove(n.children[at], key); n.children[at] != nil {
			return n
		}
		if n.children = slices.Delete(n.children, at, at+1); len(n.children) == 0 {
			return nil
		}
		at = max(at-1, 0)
	}
	if entries = slices.Delete(entries, at, at+1); n.children == nil && len(entries) == 0 {
		return nil
	}
	*n.held.Load() = entries
	return n
}

// Scan yields, in order, the entries whose keys are the prefix and then
// something greater than after. It leaves the prefix off the keys.
func (t *Table) Scan(prefix, after string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		if t.root != nil {
			t.root.scan(prefix, prefix+after+"\x00", yield)
		}
	}
}

func (n *node) scan(prefix, from string, yield func(key, value string) bool) bool {
	entries, at, _ := n.find(from)
	if n.children != nil {
		return !slices.ContainsFunc(n.children[at:], func(child *node) bool { return !child.scan(prefix, from, yield) })
	}
	for _, e := range entries[at:] {
		if rest, fits := strings.CutPrefix(e.key(), prefix); !fits || !yield(rest, e.value()) {
			return false
		}
	}
	return true
}
