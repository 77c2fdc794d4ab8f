package field

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// plainMul multiplies by shifting and adding.
func plainMul(a, b byte) (product byte) {
	for ; b != 0; b >>= 1 {
		if b&1 == 1 {
			product ^= a
		}
		a = a<<1 ^ a>>7*0x1D
	}
	return product
}

func TestEveryProductAndInverse(t *testing.T) {
	for a := range 256 {
		for b := range 256 {
			if got, want := Mul(byte(a), byte(b)), plainMul(byte(a), byte(b)); got != want {
				t.Fatalf("Mul(%#x, %#x) = %#x, want %#x", a, b, got, want)
			}
		}
		if inverse := Inverse(byte(a)); a != 0 && plainMul(byte(a), inverse) != 1 {
			t.Fatalf("Inverse(%#x) = %#x", a, inverse)
		}
	}
}

func TestKernelsAgreeWithPlainArithmetic(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	for trial := range 4096 {
		c := byte(trial)
		src := make([]byte, random.IntN(1<<random.IntN(12)))
		dst := make([]byte, len(src)+random.IntN(40))
		_, _ = source.Read(src)
		_, _ = source.Read(dst)

		want := slices.Clone(dst)
		for i, element := range src {
			want[i] ^= plainMul(element, c)
		}
		if AddScaled(dst, src, c); !bytes.Equal(dst, want) {
			t.Fatalf("AddScaled of %d bytes by %#x is wrong", len(src), c)
		}
		for i := range want {
			want[i] = plainMul(want[i], c)
		}
		if Scale(dst, c); !bytes.Equal(dst, want) {
			t.Fatalf("Scale of %d bytes by %#x is wrong", len(dst), c)
		}
	}
}

func BenchmarkAddScaled(b *testing.B) {
	dst, src := make([]byte, 1200), make([]byte, 1200)
	b.SetBytes(int64(len(src)))
	for b.Loop() {
		AddScaled(dst, src, 0x53)
	}
}
