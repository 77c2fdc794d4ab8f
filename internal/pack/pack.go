// Package pack writes and reads the compact byte strings in which compiled
// subscriptions are kept in memory. They never leave the process, so a Reader
// trusts its input.
package pack

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// AppendUint appends n in one byte for each seven bits.
func AppendUint(dst []byte, n uint32) []byte { return binary.AppendUvarint(dst, uint64(n)) }

// AppendFloat appends f without the zero bytes in which round numbers end.
func AppendFloat(dst []byte, f float64) []byte {
	raw := math.Float64bits(f)
	size := 8 - bits.TrailingZeros64(raw)/8
	dst = binary.BigEndian.AppendUint64(append(dst, byte(size)), raw)
	return dst[:len(dst)-8+size]
}

// AppendChunk appends a length and that many bytes.
func AppendChunk[T string | []byte](dst []byte, chunk T) []byte {
	return append(AppendUint(dst, uint32(len(chunk))), chunk...)
}

// OpenChunk starts a chunk whose length is not yet known.
func OpenChunk(dst []byte) (grown []byte, start int) { return append(dst, 0), len(dst) }

// CloseChunk ends the chunk that OpenChunk started.
func CloseChunk(dst []byte, start int) []byte {
	length := len(dst) - start - 1
	if length < 0x80 {
		dst[start] = byte(length)
		return dst
	}
	return slices.Replace(dst, start, start+1, AppendUint(nil, uint32(length))...)
}

// A Reader is what remains to be read.
type Reader string

// Byte reads one byte.
func (r *Reader) Byte() byte {
	b := (*r)[0]
	*r = (*r)[1:]
	return b
}

// Uint reads what AppendUint wrote.
func (r *Reader) Uint() (n uint32) {
	for i, rest := 0, *r; ; i++ {
		n |= uint32(rest[i]&0x7f) << (7 * i & 31)
		if rest[i] < 0x80 {
			*r = rest[i+1:]
			return n
		}
	}
}

// Float reads what AppendFloat wrote.
func (r *Reader) Float() float64 {
	size, rest := int((*r)[0]), (*r)[1:]
	*r = rest[size:]
	if len(rest) >= 8 {
		raw := uint64(rest[0])<<56 | uint64(rest[1])<<48 | uint64(rest[2])<<40 | uint64(rest[3])<<32 |
			uint64(rest[4])<<24 | uint64(rest[5])<<16 | uint64(rest[6])<<8 | uint64(rest[7])
		return math.Float64frombits(raw &^ (math.MaxUint64 >> (8 * uint(size))))
	}
	var raw uint64
	for i := range size {
		raw |= uint64(rest[i]) << (56 - 8*uint(i))
	}
	return math.Float64frombits(raw)
}

// Chunk reads a chunk.
func (r *Reader) Chunk() Reader {
	length := r.Uint()
	chunk := (*r)[:length]
	*r = (*r)[length:]
	return chunk
}
