package topicindex

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/hark/hark/internal/topic"
)

// optimized keeps a bitmap for each word at each position, and intersects them along a topic. Bits
// stand for patterns: were they subscribers, one with a.x and b.y would receive a.y.
type optimized struct {
	table     table
	positions []position
	scratch   sync.Pool // of *[]uint64
}

// position holds the patterns by what they have after so many words.
type position struct {
	words    map[string]rowSet
	wildcard rowSet
	ending   rowSet // nothing more
	open     rowSet // any number of words
}

func (o *optimized) Add(pattern string, id uint32) {
	if number, created := o.table.add(pattern, id); created {
		o.update(pattern, number, rowSet.with)
	}
}

func (o *optimized) Remove(pattern string, id uint32) {
	if number, freed := o.table.remove(pattern, id); freed {
		o.update(pattern, number, rowSet.without)
	}
}

// update applies a change to each bitmap that the pattern belongs in.
func (o *optimized) update(pattern string, number uint32, change func(rowSet, uint32) rowSet) {
	words, open := split(pattern)
	for len(o.positions) <= len(words) {
		o.positions = append(o.positions, position{words: map[string]rowSet{}})
	}
	for i, word := range words {
		at := &o.positions[i]
		if word == topic.AnyWord {
			at.wildcard = change(at.wildcard, number)
		} else if at.words[word] = change(at.words[word], number); len(at.words[word]) == 0 {
			delete(at.words, word)
		}
	}
	if end := &o.positions[len(words)]; open {
		end.open = change(end.open, number)
	} else {
		end.ending = change(end.ending, number)
	}
}

func (o *optimized) Match(name string, ids []uint32) []uint32 {
	scratch, _ := o.scratch.Get().(*[]uint64)
	if scratch == nil {
		scratch = new([]uint64)
	}
	defer o.scratch.Put(scratch)
	blocks := (len(o.table.rows) + blockRows - 1) / blockRows
	*scratch = slices.Grow((*scratch)[:0], 2*blocks)[:2*blocks]

	// fitting has a bit for each pattern that agrees with the topic's words so far.
	fitting, next := (*scratch)[:blocks], (*scratch)[blocks:]
	for i := range fitting {
		fitting[i] = ^uint64(0)
	}
	for i := range o.positions {
		at := &o.positions[i]
		ids = o.appendIDs(ids, at.open, fitting)
		if name == "" {
			return o.appendIDs(ids, at.ending, fitting)
		}
		var word string
		word, name, _ = strings.Cut(name, ".")
		clear(next)
		at.wildcard.keep(fitting, next)
		at.words[word].keep(fitting, next)
		fitting, next = next, fitting
	}
	return ids
}

func (o *optimized) appendIDs(ids []uint32, rows rowSet, fitting []uint64) []uint32 {
	for _, block := range rows {
		for left := block.bits & fitting[block.number]; left != 0; left &= left - 1 {
			ids = append(ids, o.table.rows[int(block.number)*blockRows+bits.TrailingZeros64(left)].ids...)
		}
	}
	return ids
}

const blockRows = 64

// rowSet is a bitmap without its empty blocks, in order. Plain bitmaps would cost every rare word a
// bit for every pattern.
type rowSet []block

type block struct {
	number uint32
	bits   uint64
}

func (s rowSet) find(row uint32) (at int, found bool) {
	return slices.BinarySearchFunc(s, row/blockRows, func(b block, number uint32) int {
		return cmp.Compare(b.number, number)
	})
}

func (s rowSet) with(row uint32) rowSet {
	at, found := s.find(row)
	if !found {
		s = slices.Insert(s, at, block{number: row / blockRows})
	}
	s[at].bits |= 1 << (row % blockRows)
	return s
}

// without takes out a row that is in the set.
func (s rowSet) without(row uint32) rowSet {
	at, _ := s.find(row)
	if s[at].bits &^= 1 << (row % blockRows); s[at].bits == 0 {
		return slices.Delete(s, at, at+1)
	}
	return s
}

// keep copies the bits of from that are in the set.
func (s rowSet) keep(from, into []uint64) {
	for _, block := range s {
		into[block.number] |= from[block.number] & block.bits
	}
}
