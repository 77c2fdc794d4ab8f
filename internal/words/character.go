package words

import (
	"strings"
	"sync/atomic"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// A role is what a character does to the words around it.
type role uint8

const (
	separates role = iota
	joins          // A letter or digit.
	alone          // A word by itself, in a script that writes no spaces.
	attaches       // A mark: part of the word before it, if there is one.
)

// asciiFolded maps a letter or digit to its folded form, and all else to 0.
var asciiFolded = func() (folded [256]byte) {
	for c := range byte(unicode.MaxASCII) {
		if roleOf(rune(c)) == joins {
			folded[c] = byte(unicode.ToLower(rune(c)))
		}
	}
	return folded
}()

const pageSize = 256

// A page holds what is slow to work out about a run of characters.
type page struct {
	roles [pageSize]role
	// folded is nil if folding changes no character that is part of a word.
	folded *[pageSize]string
}

// pages are filled on first use, as most programs see only a few scripts.
var pages [unicode.MaxRune/pageSize + 1]atomic.Pointer[page]

func pageOf(r rune) *page {
	slot := &pages[r/pageSize]
	found := slot.Load()
	if found == nil {
		found = newPage(r - r%pageSize)
		slot.Store(found)
	}
	return found
}

func newPage(first rune) *page {
	made := new(page)
	var folded [pageSize]string
	changed := false
	for i := range rune(pageSize) {
		if made.roles[i] = roleOf(first + i); made.roles[i] != separates {
			folded[i] = fold(string(first + i))
			changed = changed || folded[i] != string(first+i)
		}
	}
	if changed {
		made.folded = new(folded)
	}
	return made
}

// kanaSigns lengthen or voice a kana, but Unicode gives them to no one script.
const kanaSigns = "ーｰﾞﾟ"

func roleOf(r rune) role {
	switch {
	case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) && !unicode.IsPunct(r),
		strings.ContainsRune(kanaSigns, r):
		return alone
	case unicode.IsLetter(r) || unicode.IsDigit(r):
		return joins
	case unicode.In(r, unicode.Mn, unicode.Mc):
		return attaches
	}
	return separates
}

// fold removes the differences of case and of accents.
func fold(text string) string {
	return norm.NFC.String(strings.Map(plain, norm.NFD.String(cases.Fold().String(text))))
}

func plain(r rune) rune {
	const stroked, bare = "łøđħı", "lodhi"
	if r >= 0x300 && r <= 0x36F || unicode.Is(unicode.Variation_Selector, r) {
		return -1
	}
	if at := strings.IndexRune(stroked, r); at >= 0 {
		return rune(bare[at/len("ł")])
	}
	return unicode.ToLower(r) // cases.Fold swaps the two cases of Cherokee.
}
