package coding

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hark/hark/internal/site/field"
)

var fields = []Field{GF2, GF4, GF16, GF256}

func TestWorkedExample(t *testing.T) {
	g := NewGeneration(2)
	g.Add(Packet{[]byte{1, 1}, []byte{0x99}})
	if _, decoded := g.Decoded(0); decoded {
		t.Fatal("one sum of two packets revealed one")
	}
	g.Add(Packet{[]byte{1, 2}, []byte{0xDA}})
	for index, want := range []byte{0x53, 0xCA} {
		if got, _ := g.Decoded(index); !bytes.Equal(got, []byte{want}) {
			t.Errorf("source %d is %x, want %x", index, got, want)
		}
	}
	if NewGeneration(2).Add(Source(3, 0, nil)) {
		t.Error("took a packet of another generation's size")
	}
}

func TestSubfieldsAreClosed(t *testing.T) {
	for _, f := range fields {
		elements := subfields[f]
		if !f.Valid() || len(elements) != f.Size() {
			t.Fatalf("%v has %d elements", f, len(elements))
		}
		for _, a := range elements {
			for _, b := range elements {
				if !slices.Contains(elements, a^b) || !slices.Contains(elements, field.Mul(a, b)) {
					t.Fatalf("%v is not closed at %x and %x", f, a, b)
				}
			}
		}
	}
	if Field(0).Valid() || Field(3).Valid() || Field(9).Valid() {
		t.Error("a field that does not exist is valid")
	}
}

// plainRank eliminates from scratch, a byte at a time.
func plainRank(vectors [][]byte) (rank int) {
	var rows [][]byte
	for _, vector := range vectors {
		rows = append(rows, bytes.Clone(vector))
	}
	for i, row := range rows {
		pivot := slices.IndexFunc(row, nonzero)
		if pivot < 0 {
			continue
		}
		rank++
		for _, later := range rows[i+1:] {
			factor := field.Mul(later[pivot], field.Inverse(row[pivot]))
			for column := range later {
				later[column] ^= field.Mul(factor, row[column])
			}
		}
	}
	return rank
}

func TestRecodedPacketsDecodeAsPlainEliminationSays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 200 {
		f, size := fields[trial%len(fields)], 1+random.IntN(10)
		sources := make([]Packet, size)
		for index := range sources {
			payload := make([]byte, random.IntN(100))
			for i := range payload {
				payload[i] = byte(1 + random.IntN(255))
			}
			sources[index] = Source(size, index, payload)
		}
		relay, sink := NewGeneration(size), NewGeneration(size)
		var received [][]byte
		for sink.Rank() < size {
			packet := relay.Recode(f, random)
			first := random.IntN(size)
			relay.Add(Combine(sources[first:first+1+random.IntN(size-first)], f, random))
			before := sink.Rank()
			useful := sink.Add(packet)
			received = append(received, packet.Coefficients)
			rank := plainRank(received)
			if sink.Rank() != rank || useful != (rank > before) {
				t.Fatalf("trial %d: rank went from %d to %d, useful %v; want %d", trial, before, sink.Rank(), useful, rank)
			}
			for index, source := range sources {
				payload, decoded := sink.Decoded(index)
				if want := plainRank(append(received, source.Coefficients)) == rank; decoded != want {
					t.Fatalf("trial %d: source %d decoded %v, want %v", trial, index, decoded, want)
				}
				if decoded && !bytes.Equal(bytes.TrimRight(payload, "\x00"), source.Payload) {
					t.Fatalf("trial %d: source %d is %x, want %x", trial, index, payload, source.Payload)
				}
			}
		}
		if sink.Bytes() > size*(size+100) {
			t.Fatalf("trial %d: %d packets take %d bytes", trial, size, sink.Bytes())
		}
	}
}
