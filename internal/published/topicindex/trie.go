package topicindex

import (
	"slices"
	"strings"

	"github.com/hark/hark/internal/topic"
)

// trie stores patterns as paths. A lookup follows both the topic's word and * at each step.
type trie struct{ root node }

// maxListedChildren is where a search of a list stops beating a map, which also takes more memory
// than most nodes' few children are worth.
const maxListedChildren = 8

type node struct {
	wildcard *node
	listed   []edge
	mapped   map[string]*node // replaces listed once that is full
	ending   idSet            // patterns that end here
	open     idSet            // patterns that take any number of words from here
}

type edge struct {
	word string
	to   *node
}

func (t *trie) Add(pattern string, id uint32) {
	words, open := split(pattern)
	at := &t.root
	for _, word := range words {
		next := at.child(word)
		if next == nil {
			next = &node{}
			at.link(word, next)
		}
		at = next
	}
	at.ids(open).add(id)
}

func (t *trie) Remove(pattern string, id uint32) {
	words, open := split(pattern)
	t.root.remove(words, open, id)
}

func (t *trie) Match(name string, ids []uint32) []uint32 { return t.root.match(name, ids) }

func (n *node) match(rest string, ids []uint32) []uint32 {
	for ; n != nil; n = n.wildcard {
		if len(n.open) > 0 {
			ids = append(ids, n.open...)
		}
		if rest == "" {
			return append(ids, n.ending...)
		}
		var word string
		word, rest, _ = strings.Cut(rest, ".")
		ids = n.literal(word).match(rest, ids)
	}
	return ids
}

// remove also drops the nodes that lead to no other pattern.
func (n *node) remove(words []string, open bool, id uint32) {
	if len(words) == 0 {
		n.ids(open).remove(id)
		return
	}
	if next := n.child(words[0]); next != nil {
		if next.remove(words[1:], open, id); next.empty() {
			n.unlink(words[0])
		}
	}
}

func (n *node) empty() bool {
	return n.wildcard == nil && len(n.listed)+len(n.mapped)+len(n.ending)+len(n.open) == 0
}

func (n *node) ids(open bool) *idSet {
	if open {
		return &n.open
	}
	return &n.ending
}

func (n *node) child(word string) *node {
	if word == topic.AnyWord {
		return n.wildcard
	}
	return n.literal(word)
}

func (n *node) literal(word string) *node {
	if n.mapped != nil {
		return n.mapped[word]
	}
	for _, edge := range n.listed {
		if edge.word == word {
			return edge.to
		}
	}
	return nil
}

func (n *node) link(word string, child *node) {
	switch {
	case word == topic.AnyWord:
		n.wildcard = child
	case n.mapped != nil:
		n.mapped[word] = child
	case len(n.listed) < maxListedChildren:
		n.listed = append(n.listed, edge{word, child})
	default:
		n.mapped = map[string]*node{word: child}
		for _, edge := range n.listed {
			n.mapped[edge.word] = edge.to
		}
		n.listed = nil
	}
}

func (n *node) unlink(word string) {
	switch {
	case word == topic.AnyWord:
		n.wildcard = nil
	case n.mapped != nil:
		delete(n.mapped, word)
	default:
		n.listed = slices.DeleteFunc(n.listed, func(e edge) bool { return e.word == word })
	}
}
