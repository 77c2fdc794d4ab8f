// Package field is arithmetic in GF(2^8) modulo the polynomial 0x11D, on
// single bytes and, with SIMD kernels, on whole packets. Addition is XOR.
package field

import "github.com/klauspost/reedsolomon"

// polynomial is x^8 + x^4 + x^3 + x^2 + 1, which the kernels also use.
const polynomial = 0x11D

var (
	kernels reedsolomon.LowLevel

	// powers runs through the powers of 2 twice, so that a sum of two
	// logarithms needs no reduction.
	powers, logarithms = tables()
)

func tables() (powers [2 * 255]byte, logarithms [256]uint8) {
	element := 1
	for exponent := range 255 {
		powers[exponent], powers[exponent+255] = byte(element), byte(element)
		logarithms[element] = uint8(exponent)
		if element <<= 1; element > 0xFF {
			element ^= polynomial
		}
	}
	return powers, logarithms
}

// Mul returns the product of a and b.
func Mul(a, b byte) byte {
	if a == 0 || b == 0 {
		return 0
	}
	return powers[int(logarithms[a])+int(logarithms[b])]
}

// Inverse returns the element whose product with a is 1. Zero has none, and
// gives zero.
func Inverse(a byte) byte {
	return reedsolomon.Inv(a)
}

// Scale multiplies every byte of dst by c.
func Scale(dst []byte, c byte) {
	kernels.GalMulSlice(c, dst, dst)
}

// AddScaled adds c times src to dst, which must be at least as long. A
// shorter src counts as padded with zeros.
func AddScaled(dst, src []byte, c byte) {
	if c != 0 {
		kernels.GalMulSliceXor(c, src, dst)
	}
}
