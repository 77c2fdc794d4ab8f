package kernel

import (
	"math/rand/v2"
	"testing"
)

var kernels = map[string]func([]uint16, int, []uint16, []uint32, []uint32){"chosen": Filter, "portable": filterPortable}

func TestKernelsAgreeWithALoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	edges := []uint16{0, 1, 2, 255, 256, MaxCode - 1, MaxCode}
	for range 2000 {
		stride, limits := 1+random.IntN(Lanes), make([]uint16, 1+random.IntN(4))
		for i := range limits {
			limits[i] = edges[random.IntN(len(edges))]
		}
		codes := make([]uint16, 20*stride*len(limits)+Lanes)
		for i := range codes {
			codes[i] = edges[random.IntN(len(edges))]
		}
		var blocks []uint32
		for block := range uint32(20) {
			if random.IntN(2) == 0 {
				blocks = append(blocks, block)
			}
		}
		for name, kernel := range kernels {
			masks := make([]uint32, len(blocks))
			kernel(codes, stride, limits, blocks, masks)
			for i, block := range blocks {
				for lane := range stride {
					want := true
					for column, limit := range limits {
						want = want && codes[(int(block)*len(limits)+column)*stride+lane] <= limit
					}
					if got := masks[i]>>lane&1 == 1; got != want {
						t.Fatalf("%s kernel, block %d, lane %d of %d: got %v", name, block, lane, stride, got)
					}
				}
			}
		}
	}
}

func BenchmarkFilter(b *testing.B) {
	limits, blocks := make([]uint16, 8), make([]uint32, 256)
	for i := range blocks {
		blocks[i] = uint32(i)
	}
	codes, masks := make([]uint16, (len(blocks)*len(limits)+1)*Lanes), make([]uint32, len(blocks))
	for name, kernel := range kernels {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				kernel(codes, Lanes, limits, blocks, masks)
			}
		})
	}
}
