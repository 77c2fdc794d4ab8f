package topicindex

import (
	"hash/maphash"
	"strings"

	"github.com/hark/hark/internal/topic"
)

// signature has a bit for each literal word of a pattern or topic, picked by the word and its
// position. A pattern with a bit that a topic lacks cannot fit it, so a scan dismisses most of what
// it visits without reading any text.
type signature uint64

var signatureSeed = maphash.MakeSeed()

func sign(text string) signature {
	var (
		bits     signature
		position uint64
	)
	for word := range strings.SplitSeq(text, ".") {
		if word != topic.AnyWord && word != topic.OneOrMore && word != topic.ZeroOrMore {
			bits |= 1 << ((maphash.String(signatureSeed, word) + position) % 64)
		}
		position++
	}
	return bits
}

func (pattern signature) mayFit(name signature) bool { return pattern&^name == 0 }

// naive visits every distinct pattern for every topic.
type naive struct {
	table      table
	signatures []signature // by row number
}

func (n *naive) Add(pattern string, id uint32) {
	number, created := n.table.add(pattern, id)
	switch {
	case int(number) == len(n.signatures):
		n.signatures = append(n.signatures, sign(pattern))
	case created:
		n.signatures[number] = sign(pattern)
	}
}

func (n *naive) Remove(pattern string, id uint32) { n.table.remove(pattern, id) }

func (n *naive) Match(name string, ids []uint32) []uint32 {
	present := sign(name)
	for number, needed := range n.signatures {
		if !needed.mayFit(present) {
			continue
		}
		if row := &n.table.rows[number]; len(row.ids) > 0 && topic.Fits(row.pattern, name) {
			ids = append(ids, row.ids...)
		}
	}
	return ids
}
