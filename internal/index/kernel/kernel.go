// Package kernel compares blocks of 16-bit codes with limits, many at a time.
package kernel

// Lanes is the number of rows in a block.
const Lanes = 32

// MaxCode is the greatest code or limit. The top bit stays free, which lets the
// portable kernel subtract without borrows, and AVX2 compare signed.
const MaxCode = 1<<15 - 1

// Filter sets masks[i] to the lanes of block blocks[i] in which no code is above
// the limit of its column.
//
// A block is one column after another, each stride codes long. Lanes from
// stride up give arbitrary bits, and codes must have Lanes more after the last block.
func Filter(codes []uint16, stride int, limits []uint16, blocks, masks []uint32) {
	if len(blocks) == 0 {
		return
	}
	// Blocks are in rising order, so these checks cover all that the assembly touches.
	_ = codes[(int(blocks[len(blocks)-1])+1)*len(limits)*stride+Lanes-1]
	_ = masks[len(blocks)-1]
	filter(codes, stride, limits, blocks, masks)
}

const (
	eachCode = 0x0001_0001_0001_0001
	topBits  = eachCode << 15
)

// filterPortable compares four codes a word.
func filterPortable(codes []uint16, stride int, limits []uint16, blocks, masks []uint32) {
	for i, block := range blocks {
		at := int(block) * len(limits) * stride
		var w0, w1, w2, w3, w4, w5, w6, w7 uint64 = topBits, topBits, topBits, topBits, topBits, topBits, topBits, topBits
		for _, limit := range limits {
			// A lane keeps its top bit unless its code is above the limit.
			column, top := (*[Lanes]uint16)(codes[at:]), uint64(limit)*eachCode|topBits
			w0 &= top - word(column[0:4])
			w1 &= top - word(column[4:8])
			w2 &= top - word(column[8:12])
			w3 &= top - word(column[12:16])
			w4 &= top - word(column[16:20])
			w5 &= top - word(column[20:24])
			w6 &= top - word(column[24:28])
			w7 &= top - word(column[28:32])
			at += stride
		}
		masks[i] = gather(w0, w1) | gather(w2, w3)<<8 | gather(w4, w5)<<16 | gather(w6, w7)<<24
	}
}

// word compiles to one load where the byte order allows.
func word(codes []uint16) uint64 {
	return uint64(codes[0]) | uint64(codes[1])<<16 | uint64(codes[2])<<32 | uint64(codes[3])<<48
}

// gather packs the top bits of eight codes into a byte.
func gather(low, high uint64) uint32 {
	return uint32((low>>15 | high>>11) * (1<<48 | 1<<33 | 1<<18 | 1<<3) >> 48 & 0xff)
}
