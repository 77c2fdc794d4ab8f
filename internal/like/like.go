// Package like matches text against the patterns of LIKE.
package like

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/hark/hark/internal/grams"
)

// A Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	// parts lie between the % signs. The first and the last are anchored, and may be empty.
	parts []part
	// sieves goes by part, and is nil if none has one.
	sieves []*sieve
}

// A part is a run of literals and _ signs.
type part []piece

// A piece is some characters of any kind, and then a literal.
type piece struct {
	skip    int
	literal []byte
}

// Compile reads a pattern: % is any run, _ one character, and \ makes the next literal.
func Compile(pattern []byte) (*Pattern, error) {
	parts := []part{{{}}}
	for i := 0; i < len(pattern); i++ {
		current := &parts[len(parts)-1]
		last := &(*current)[len(*current)-1]
		switch pattern[i] {
		case '%':
			if len(parts) == 1 || !current.isEmpty() {
				parts = append(parts, part{{}})
			}
		case '_':
			if len(last.literal) == 0 {
				last.skip++
			} else {
				*current = append(*current, piece{skip: 1})
			}
		case '\\':
			if i++; i == len(pattern) {
				return nil, errors.New(`the pattern ends in \, which makes the next character literal; write \\ for a backslash`)
			}
			fallthrough
		default:
			last.literal = append(last.literal, pattern[i])
		}
	}
	p := &Pattern{parts: parts}
	for i := 1; i < len(parts)-1; i++ {
		if s := newSieve(parts[i]); s != nil {
			if p.sieves == nil {
				p.sieves = make([]*sieve, len(parts))
			}
			p.sieves[i] = s
		}
	}
	return p, nil
}

func (p part) isEmpty() bool { return len(p) == 1 && p[0].skip == 0 && len(p[0].literal) == 0 }

func (p part) isLiteral() bool { return len(p) == 1 && p[0].skip == 0 }

// Match reports whether the whole of text fits.
func (p *Pattern) Match(text []byte) bool { return p.MatchIndexed(text, nil) }

// MatchIndexed is Match for a part of an indexed text.
func (p *Pattern) MatchIndexed(text []byte, index *grams.Index) bool {
	text, ok := p.parts[0].cutPrefix(text)
	last := len(p.parts) - 1
	if !ok || last == 0 {
		return ok && len(text) == 0
	}
	text, ok = p.parts[last].cutSuffix(text)
	// The leftmost place of each part leaves the most for the rest, so nothing is retried.
	for i := 1; ok && i < last; i++ {
		if p.sieves != nil && p.sieves[i] != nil {
			text, ok = p.sieves[i].cutFirst(p.parts[i], text)
		} else {
			text, ok = p.parts[i].cutFirst(text, index)
		}
	}
	return ok
}

func skipCharacters(text []byte, count int) ([]byte, bool) {
	for ; count > 0 && len(text) > 0; count-- {
		_, size := utf8.DecodeRune(text)
		text = text[size:]
	}
	return text, count == 0
}

func (p part) cutPrefix(text []byte) (rest []byte, ok bool) {
	for _, piece := range p {
		if text, ok = skipCharacters(text, piece.skip); !ok {
			return nil, false
		}
		if text, ok = bytes.CutPrefix(text, piece.literal); !ok {
			return nil, false
		}
	}
	return text, true
}

func (p part) cutSuffix(text []byte) (rest []byte, ok bool) {
	for i := len(p) - 1; i >= 0; i-- {
		if text, ok = bytes.CutSuffix(text, p[i].literal); !ok {
			return nil, false
		}
		for range p[i].skip {
			if len(text) == 0 {
				return nil, false
			}
			_, size := utf8.DecodeLastRune(text)
			text = text[:len(text)-size]
		}
	}
	return text, true
}

// cutFirst returns what follows the first place where the part fits.
func (p part) cutFirst(text []byte, index *grams.Index) (rest []byte, ok bool) {
	text, ok = skipCharacters(text, p[0].skip)
	for ok {
		at := index.Find(text, p[0].literal)
		if at < 0 {
			break
		}
		if rest, fits := p[1:].cutPrefix(text[at+len(p[0].literal):]); fits {
			return rest, true
		}
		text, ok = skipCharacters(text[at:], 1)
	}
	return nil, false
}

// Literal returns the only text that fits, if the pattern has no wildcard.
func (p *Pattern) Literal() (text []byte, ok bool) {
	return p.parts[0][0].literal, len(p.parts) == 1 && p.parts[0].isLiteral()
}

// LongestLiteral returns something that every fitting text holds. It may be empty.
func (p *Pattern) LongestLiteral() (longest []byte) {
	for _, part := range p.parts {
		for _, piece := range part {
			if len(piece.literal) > len(longest) {
				longest = piece.literal
			}
		}
	}
	return longest
}

// Prefix returns what every fitting text starts with, and whether that is enough to fit.
func (p *Pattern) Prefix() (prefix []byte, enough bool) {
	if first := p.parts[0]; first[0].skip == 0 {
		return first[0].literal, first.isLiteral() && len(p.parts) == 2 && p.parts[1].isEmpty()
	}
	return nil, false
}

// Infixes returns the other literals that every fitting text holds, longest first,
// and whether there is one, which is enough to fit.
func (p *Pattern) Infixes() (infixes [][]byte, enough bool) {
	last := len(p.parts) - 1
	for i, part := range p.parts {
		for j, piece := range part {
			isPrefix, isSuffix := i == 0 && j == 0 && piece.skip == 0, i == last && j == len(part)-1
			if len(piece.literal) > 0 && !isPrefix && !isSuffix {
				infixes = append(infixes, piece.literal)
			}
		}
	}
	slices.SortStableFunc(infixes, func(a, b []byte) int { return len(b) - len(a) })
	return infixes, last == 2 && p.parts[0].isEmpty() && p.parts[1].isLiteral() && p.parts[2].isEmpty()
}

// Suffix returns what every fitting text ends with, and whether that is enough to fit.
func (p *Pattern) Suffix() (suffix []byte, enough bool) {
	last := p.parts[len(p.parts)-1]
	return last[len(last)-1].literal, last.isLiteral() && len(p.parts) == 2 && p.parts[0].isEmpty()
}
