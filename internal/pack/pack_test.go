package pack

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

func TestNumbersReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		n, bits := random.Uint32()>>random.IntN(33), random.Uint64()<<random.IntN(65)
		// Float reads differently near the end.
		rest := strings.Repeat("\xff", random.IntN(10))
		r := Reader(AppendFloat(AppendUint([]byte{7}, n), math.Float64frombits(bits))) + Reader(rest)
		if r.Byte() != 7 || r.Uint() != n || math.Float64bits(r.Float()) != bits || string(r) != rest {
			t.Fatalf("%d and %#x before %q do not read back", n, bits, rest)
		}
	}
}

func TestNestedChunksReadBack(t *testing.T) {
	for _, length := range []int{0, 1, 125, 126, 127, 128, 16380, 16381, 16382, 16384, 1 << 21} {
		text := strings.Repeat("x", length)
		packed, start := OpenChunk([]byte{1})
		r := Reader(append(CloseChunk(AppendChunk(packed, text), start), 2))
		first, outer := r.Byte(), r.Chunk()
		if first != 1 || string(outer.Chunk()) != text || outer != "" || r != "\x02" {
			t.Errorf("a chunk of %d bytes does not read back", length)
		}
	}
}
