// Package topicindex holds four ways to find the patterns that a topic fits, and a cache to put in
// front of any of them. They follow Chiang, Kuo and Lin, "Intelligent subscription service based
// on the publish-subscribe architecture", with > and # added to that paper's *.
package topicindex

import (
	"strings"

	"github.com/hark/hark/internal/topic"
)

// Index finds the patterns that a topic fits. Patterns must pass topic.CheckPattern and topics
// topic.Check. Any number of Match calls may run at once; Add and Remove must run alone.
type Index interface {
	// Add files id under the pattern. An id stands for one pattern at a time.
	Add(pattern string, id uint32)
	// Remove undoes an Add. It does nothing if id is not in the index.
	Remove(pattern string, id uint32)
	// Match appends the id of each pattern that the topic fits, once, in no set order. It keeps no
	// reference to its arguments.
	Match(topic string, ids []uint32) []uint32
}

// Names lists the structures that New knows.
func Names() []string { return []string{"naive", "bitmap", "optimized", "trie"} }

// New returns an empty index of the named structure, or nil if that is not among Names.
func New(name string) Index {
	switch name {
	case "naive":
		return &naive{}
	case "bitmap":
		return &inverted{}
	case "optimized":
		return &optimized{}
	case "trie":
		return &trie{}
	}
	return nil
}

// split gives the words that a topic must start with, and whether it may go on after them. A last
// > is the same as *.#, which leaves the structures one kind of tail to deal with.
func split(pattern string) (words []string, open bool) {
	words = strings.Split(pattern, ".")
	last := len(words) - 1
	switch words[last] {
	case topic.ZeroOrMore:
		return words[:last], true
	case topic.OneOrMore:
		words[last] = topic.AnyWord
		return words, true
	}
	return words, false
}
