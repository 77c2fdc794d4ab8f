package words

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"sort"
	"strings"
)

// counts holds a List's different words in sorted order, so that those with one
// prefix are a range. It is built for the first phrase that is scored.
type counts struct {
	entries []entry
	// before[i] sums up entries[:i]. It is empty until counts is built.
	before []tally
	open   []openPrefix
}

type entry struct {
	// head is the word's first 8 bytes, which decide most comparisons.
	head uint64
	span
}

// A tally sums up the counts of some words, and their squares.
type tally struct{ sum, squares int64 }

func (t tally) minus(u tally) tally { return tally{t.sum - u.sum, t.squares - u.squares} }

// An openPrefix may still lose words to longer prefixes.
type openPrefix struct {
	word    string
	repeats int64
	tally
}

func headOf(word string) uint64 {
	var head [8]byte
	copy(head[:], word)
	return binary.BigEndian.Uint64(head[:])
}

func (s span) in(text string) string { return text[s.start:s.end] }

func (c *counts) reset() { c.before = c.before[:0] }

func (c *counts) build(text string, words []span) {
	all := c.entries[:0]
	for _, word := range words {
		all = append(all, entry{headOf(word.in(text)), word})
	}
	slices.SortFunc(all, func(a, b entry) int {
		if a.head != b.head {
			return cmp.Compare(a.head, b.head)
		}
		return strings.Compare(a.in(text), b.in(text))
	})
	var total tally
	c.entries, c.before = all[:0], append(c.before, total)
	for len(all) > 0 {
		count := 1
		for count < len(all) && all[count].in(text) == all[0].in(text) {
			count++
		}
		total = tally{total.sum + int64(count), total.squares + int64(count)*int64(count)}
		c.entries, c.before, all = append(c.entries, all[0]), append(c.before, total), all[count:]
	}
}

// fitting sums up the words that fit a term.
func (c *counts) fitting(text string, t term) tally {
	head := headOf(t.word)
	first := sort.Search(len(c.entries), func(i int) bool {
		e := &c.entries[i]
		return e.head > head || e.head == head && e.in(text) >= t.word
	})
	rest, size := c.entries[first:], 0
	if t.isPrefix {
		size = sort.Search(len(rest), func(i int) bool { return !strings.HasPrefix(rest[i].in(text), t.word) })
	} else if len(rest) > 0 && rest[0].head == head && rest[0].in(text) == t.word {
		size = 1
	}
	return c.before[first+size].minus(c.before[first])
}

// Relevance returns the cosine between the word counts of the List and of the
// phrase. On both sides, a word that fits a prefix of the phrase counts as the
// longest such prefix.
func (l *List) Relevance(p Phrase) float64 {
	c, text := &l.counts, l.view()
	if len(c.before) == 0 {
		c.build(text, l.words)
	}
	var product, phraseSquares int64
	listSquares := c.before[len(c.entries)].squares
	closePrefixes := func(next string) {
		for last := len(c.open) - 1; last >= 0 && !strings.HasPrefix(next, c.open[last].word); last-- {
			prefix := &c.open[last]
			product += prefix.repeats * prefix.sum
			listSquares += prefix.sum*prefix.sum - prefix.squares
			*prefix, c.open = openPrefix{}, c.open[:last]
		}
	}
	for rest := p.terms(); len(rest) > 1; {
		t, after := nextTerm(rest)
		spelling, repeats := rest[:len(rest)-len(after)+1], int64(1)
		for rest = after; strings.HasPrefix(rest, spelling); rest = rest[len(spelling)-1:] {
			repeats++
		}
		phraseSquares += repeats * repeats
		fit := c.fitting(text, t)
		if !t.isPrefix {
			product += repeats * fit.sum
			continue
		}
		closePrefixes(t.word)
		if last := len(c.open) - 1; last >= 0 {
			c.open[last].tally = c.open[last].minus(fit)
		}
		c.open = append(c.open, openPrefix{t.word, repeats, fit})
	}
	closePrefixes("")
	if product == 0 {
		return 0
	}
	return min(float64(product)/math.Sqrt(float64(listSquares)*float64(phraseSquares)), 1)
}
