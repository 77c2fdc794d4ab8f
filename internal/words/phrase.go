package words

import (
	"errors"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// A Phrase is one or more folded words, each perhaps a prefix, as ParsePhrase
// packs them. Its bytes may be stored anywhere and converted back.
//
// It is a sequence such as " syria* civil ". Where words repeat or one fits a
// prefix, a bar follows and then a second sequence: the terms that relevance
// counts, sorted.
type Phrase string

var (
	errNoWord = errors.New("this text has no word to look for: a word is made of letters and digits, and LIKE finds other characters")
	errStar   = errors.New("a * may only stand at the end of a word, as in 'refugee*'; LIKE finds text inside words")
)

type term struct {
	word     string
	isPrefix bool
}

// ParsePhrase reads words, of which each may end in a star to stand for all
// words that start so.
func ParsePhrase(text string) (Phrase, error) {
	var list List
	var terms []term
	for starred := true; starred; {
		var piece string
		piece, text, starred = strings.Cut(text, "*")
		list.Reset()
		list.Add([]byte(piece))
		for i := range list.Len() {
			terms = append(terms, term{word: string(list.Word(i))})
		}
		if starred {
			if !endsInWord(piece) || startsInWord(text) {
				return "", errStar
			}
			terms[len(terms)-1].isPrefix = true
		}
	}
	if len(terms) == 0 {
		return "", errNoWord
	}
	packed := pack(terms)
	if mergeTerms(terms) {
		packed += "|" + pack(terms)
	}
	return Phrase(packed), nil
}

func startsInWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return roleOf(r) != separates
}

func endsInWord(text string) bool {
	r, _ := utf8.DecodeLastRuneInString(strings.TrimRightFunc(text, func(r rune) bool { return roleOf(r) == attaches }))
	return roleOf(r) != separates
}

func pack(terms []term) string {
	packed := []byte{' '}
	for _, t := range terms {
		packed = append(packed, t.word...)
		if t.isPrefix {
			packed = append(packed, '*')
		}
		packed = append(packed, ' ')
	}
	return string(packed)
}

// mergeTerms sorts terms, and replaces each word by the longest prefix that it
// fits. It reports whether any two terms fit the same word.
func mergeTerms(terms []term) (overlap bool) {
	sortTerms(terms)
	var open []term
	for i, t := range terms {
		for len(open) > 0 && !strings.HasPrefix(t.word, open[len(open)-1].word) {
			open = open[:len(open)-1]
		}
		overlap = overlap || len(open) > 0 || i > 0 && t == terms[i-1]
		if t.isPrefix {
			open = append(open, t)
		} else if len(open) > 0 {
			terms[i] = open[len(open)-1]
		}
	}
	sortTerms(terms)
	return overlap
}

// sortTerms puts each prefix before all that fits it.
func sortTerms(terms []term) {
	slices.SortFunc(terms, func(a, b term) int {
		switch {
		case a.word != b.word || a.isPrefix == b.isPrefix:
			return strings.Compare(a.word, b.word)
		case a.isPrefix:
			return -1
		}
		return 1
	})
}

func (p Phrase) sequence() string {
	sequence, _, _ := strings.Cut(string(p), "|")
	return sequence
}

// terms returns a sequence in which equal terms are neighbours, and a prefix is
// directly followed by the longer ones that fit it.
func (p Phrase) terms() string { return string(p[strings.IndexByte(string(p), '|')+1:]) }

// nextTerm splits a sequence of one or more terms after the first.
func nextTerm(sequence string) (first term, rest string) {
	end := 1 + strings.IndexByte(sequence[1:], ' ')
	first.word, first.isPrefix = strings.CutSuffix(sequence[1:end], "*")
	return first, sequence[end:]
}

// Len returns the number of words.
func (p Phrase) Len() int { return strings.Count(p.sequence(), " ") - 1 }

// Words yields each word in order, and whether it is a prefix.
func (p Phrase) Words() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for rest := p.sequence(); len(rest) > 1; {
			var t term
			if t, rest = nextTerm(rest); !yield(t.word, t.isPrefix) {
				return
			}
		}
	}
}
