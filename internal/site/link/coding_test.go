package link

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hark/hark/internal/site/field"
)

// plainRank is textbook Gaussian elimination on whole rows.
func plainRank(rows [][]byte) (rank int) {
	var basis [][]byte
	for _, row := range rows {
		row = slices.Clone(row)
		for _, kept := range basis {
			lead := slices.IndexFunc(kept, func(c byte) bool { return c != 0 })
			factor := field.Mul(row[lead], field.Inverse(kept[lead]))
			for i := range row {
				row[i] ^= field.Mul(factor, kept[i])
			}
		}
		if slices.Max(row) != 0 {
			basis = append(basis, row)
		}
	}
	return len(basis)
}

// The decoder must waste nothing: it asks for exactly as many symbols as the
// packets so far leave undetermined, and has them all once that is none.
func TestDecoderAgreesWithPlainElimination(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range 200 {
		symbols := make([][]byte, 1+random.IntN(20))
		for i := range symbols {
			message := make([]byte, random.IntN(70))
			_, _ = source.Read(message)
			symbols[i] = (&queue{messages: [][]byte{message}}).cut(maxSymbol)
		}
		var d decoder
		var rows [][]byte
		d.extend(uint64(len(symbols)))
		for number := uint64(1); plainRank(rows) < len(symbols); number++ {
			first := random.IntN(len(symbols))
			row := make([]byte, len(symbols))
			p := packet{kind: kindSource, number: number, covers: span{uint64(first), uint64(first + 1)}, symbols: symbols[first:][:1]}
			if row[first] = 1; random.IntN(3) > 0 {
				end := first + 1 + random.IntN(len(symbols)-first)
				drawCoefficients(row[first:end], number, 0)
				sum := make([]byte, 80)
				for i, symbol := range symbols {
					for j, element := range symbol {
						sum[j] ^= field.Mul(row[i], element)
					}
				}
				p.kind, p.covers.end, p.symbols = kindRepair, uint64(end), [][]byte{sum}
			}
			rows = append(rows, row)
			d.take(p)

			asked := 0
			for _, missing := range d.missing() {
				asked += int(missing.end - missing.first)
			}
			if want := len(symbols) - plainRank(rows); asked != want {
				t.Fatalf("asks for %d symbols, and lacks %d", asked, want)
			}
		}
		if d.broken || int(d.next) != len(symbols) || !slices.EqualFunc(d.symbols, symbols, bytes.Equal) {
			t.Fatalf("at full rank, has %d of %d symbols, or wrong ones", d.next, len(symbols))
		}
	}
}

// Other versions of Go must draw the same, or their sites could not talk to ours.
func TestCoefficientsArePartOfTheFormat(t *testing.T) {
	got := make([]byte, 6)
	if drawCoefficients(got, 7, 1); !bytes.Equal(got, []byte{0x73, 0x52, 0x8c, 0x1d, 0x16, 0xb1}) {
		t.Errorf("drew %#v", got)
	}
}
