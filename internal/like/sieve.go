package like

import "unicode/utf8"

// Trying a part at each place costs its length each time on repetitive text. For a
// long part with _ signs, a sieve tries 64 places a step instead (shift-and).
const (
	leastSieved = 64
	// The state for up to this many words needs no allocation.
	stackWords = 64
)

// A sieve finds where a part may fit. It tells characters
// apart by their lowest byte, so each place that it finds is checked.
type sieve struct {
	length, words int
	// fits has, for each byte, a bit for each position of the part that takes it.
	fits []uint64
}

// newSieve returns nil for a part that is quick to try.
func newSieve(p part) *sieve {
	if p.isLiteral() {
		return nil
	}
	const wildcard = -1
	var characters []rune
	for _, piece := range p {
		for range piece.skip {
			characters = append(characters, wildcard)
		}
		characters = append(characters, []rune(string(piece.literal))...)
	}
	if len(characters) < leastSieved {
		return nil
	}
	s := &sieve{length: len(characters)}
	s.words = (s.length + 63) / 64
	s.fits = make([]uint64, 256*s.words)
	for at, r := range characters {
		first, last := int(byte(r)), int(byte(r))
		if r == wildcard {
			first, last = 0, 255
		}
		for b := first; b <= last; b++ {
			s.fits[b*s.words+at/64] |= 1 << (at % 64)
		}
	}
	return s
}

// cutFirst is part.cutFirst.
func (s *sieve) cutFirst(p part, text []byte) (rest []byte, ok bool) {
	alive := make([]uint64, stackWords)
	if s.words > stackWords {
		alive = make([]uint64, s.words)
	}
	start := text
	for seen := 1; len(text) > 0; seen++ {
		r, size := utf8.DecodeRune(text)
		text = text[size:]
		carry := uint64(1)
		for i, fits := range s.fits[int(byte(r))*s.words:][:s.words] {
			alive[i], carry = (alive[i]<<1|carry)&fits, alive[i]>>63
		}
		if seen < s.length {
			continue
		}
		if last := s.length - 1; alive[last/64]>>(last%64)&1 != 0 {
			if rest, ok := p.cutPrefix(start); ok {
				return rest, true
			}
		}
		start, _ = skipCharacters(start, 1)
	}
	return nil, false
}
