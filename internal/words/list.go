// Package words splits text into words, finds phrases among them, and scores
// how relevant they are to a phrase.
//
// A word is a run of letters and digits, with full case folding, without the
// marks U+0300 to U+036F or variation selectors, and with ł ø đ ħ ı as
// l o d h i. Other marks, such as the vowel signs of Devanagari, stay in their
// word. Each Han, Hiragana, Katakana or Thai character is a word. All text must
// be in NFC.
package words

import (
	"slices"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/hark/hark/internal/grams"
)

// A List holds the words of any number of values, less than 4 GiB in all. It
// keeps its memory for reuse, and the zero value is ready. It is for one
// goroutine at a time.
type List struct {
	// text has a space on both sides of each word. Neighbours share one only if
	// they come from the same value, so a phrase is found as a plain substring.
	text   []byte
	words  []span
	counts counts
	// index is valid if isIndexed.
	index     *grams.Index
	isIndexed bool
}

type span struct{ start, end uint32 }

// Reset empties the List.
func (l *List) Reset() {
	l.text, l.words, l.isIndexed = l.text[:0], l.words[:0], false
	l.counts.reset()
}

// Len returns the number of words.
func (l *List) Len() int { return len(l.words) }

// Word returns a folded word, which is valid until Reset.
func (l *List) Word(i int) []byte {
	word := l.words[i]
	return l.text[word.start:word.end:word.end]
}

// Add appends the words of one value. No phrase runs from one value into the next.
func (l *List) Add(text []byte) {
	l.counts.reset()
	l.text, l.isIndexed = append(l.text, ' '), false
	out := l.text // A local slice stays in registers.
	start, last := len(out), separates
	endWord := func() {
		if len(out) > start {
			l.words = append(l.words, span{uint32(start), uint32(len(out))})
			out = append(out, ' ')
			start = len(out)
		}
	}
	for len(text) > 0 {
		if text[0] < utf8.RuneSelf {
			if last == alone {
				endWord()
			}
			var size int
			out, size = appendASCIIRun(out, text)
			text, last = text[size:], joins
			if len(text) > 0 && text[0] < utf8.RuneSelf {
				endWord()
				text, last = text[1:], separates
			}
			continue
		}
		r, size := utf8.DecodeRune(text)
		page := pageOf(r)
		role := page.roles[r%pageSize]
		if role != attaches {
			if role != joins || last != joins {
				endWord()
			}
			last = role
		}
		switch {
		case last == separates:
		case page.folded != nil:
			out = append(out, page.folded[r%pageSize]...)
		default:
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	endWord()
	l.text = out
}

// appendASCIIRun folds the ASCII letters and digits that text starts with.
func appendASCIIRun(out, text []byte) (grown []byte, size int) {
	out = slices.Grow(out, len(text))
	room := out[len(out):][:len(text)]
	for ; size < len(text); size++ {
		folded := asciiFolded[text[size]]
		if folded == 0 {
			break
		}
		room[size] = folded
	}
	return out[:len(out)+size], size
}

// view returns the List's text without a copy. It is valid until Reset.
func (l *List) view() string { return unsafe.String(unsafe.SliceData(l.text), len(l.text)) }

// Index makes Contains quick in a long List, until that changes. It costs as much as many searches.
func (l *List) Index() {
	if l.index == nil {
		l.index = new(grams.Index)
	}
	l.index.Build(l.text)
	l.isIndexed = true
}

// Contains reports whether one value has the phrase's words in a row.
func (l *List) Contains(p Phrase) bool {
	// Spaces are too common to search for, so the first one is checked afterwards.
	head, tail, _ := strings.Cut(p.sequence()[1:], "*")
	text := l.view()
	var index *grams.Index
	if l.isIndexed {
		index = l.index
	}
	for from := 0; ; {
		found := index.Find(l.text[from:], unsafe.Slice(unsafe.StringData(head), len(head)))
		if found < 0 {
			return false
		}
		from += found
		if text[from-1] == ' ' && continues(text[from+len(head):], tail) {
			return true
		}
		from += strings.IndexByte(text[from:], ' ')
	}
}

// continues reports whether text goes on as a sequence does after a star.
func continues(text, sequence string) bool {
	for sequence != "" {
		var piece string
		var ok bool
		piece, sequence, _ = strings.Cut(sequence, "*")
		if text, ok = strings.CutPrefix(text[strings.IndexByte(text, ' '):], piece); !ok {
			return false
		}
	}
	return true
}
