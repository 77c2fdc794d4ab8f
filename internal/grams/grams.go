// Package grams indexes one long text by its runs of four bytes, so that many
// searches of it do not each read all of it.
package grams

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Length is that of a gram. A shorter literal is searched for without the index.
const Length = 4

// An Index holds a text of less than 4 GiB. It keeps its memory for the next, and
// is for one goroutine at a time.
type Index struct {
	text []byte
	// The grams with hash h start at places[starts[h]:starts[h+1]], in rising order.
	starts, places []uint32
	shift          int
}

// Build indexes a text, which must not change while the Index is in use.
func (x *Index) Build(text []byte) {
	count, width := max(0, len(text)-Length+1), bits.Len(uint(len(text)/2))
	x.text, x.shift = text, 32-width
	x.starts = slices.Grow(x.starts[:0], 1<<width+1)[:1<<width+1]
	x.places = slices.Grow(x.places[:0], count)[:count]
	clear(x.starts)
	for at := range count {
		x.starts[x.hash(text[at:])]++
	}
	for h := range 1 << width {
		x.starts[h+1] += x.starts[h]
	}
	for at := count - 1; at >= 0; at-- {
		start := &x.starts[x.hash(text[at:])]
		*start--
		x.places[*start] = uint32(at)
	}
}

func (x *Index) hash(gram []byte) uint32 {
	return binary.LittleEndian.Uint32(gram) * 0x9e3779b1 >> x.shift
}

// Find is bytes.Index for a part of the text, which must be a slice of it with
// its capacity left as it is. A nil Index takes any text.
func (x *Index) Find(part, literal []byte) int {
	const shortPart = 256
	if x == nil || len(literal) < Length || len(part) < shortPart {
		return bytes.Index(part, literal)
	}
	places, offset := x.rarest(literal)
	// In repetitive text, comparing at each place would cost more than reading it once.
	if len(places)*(len(literal)/16+4) > len(part) {
		return bytes.Index(part, literal)
	}
	start := cap(x.text) - cap(part) + offset
	first, _ := slices.BinarySearch(places, uint32(start))
	for _, place := range places[first:] {
		at := int(place) - start
		if at+len(literal) > len(part) {
			break
		}
		if bytes.HasPrefix(part[at:], literal) {
			return at
		}
	}
	return -1
}

// rarest returns the places of the literal's rarest gram, and where in the literal that is.
func (x *Index) rarest(literal []byte) (places []uint32, offset int) {
	for at := 0; at+Length <= len(literal) && (at == 0 || len(places) > 1); at++ {
		h := x.hash(literal[at:])
		if found := x.places[x.starts[h]:x.starts[h+1]]; at == 0 || len(found) < len(places) {
			places, offset = found, at
		}
	}
	return places, offset
}
