package coding

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/hark/hark/internal/site/field"
)

// A Generation is what is known of a fixed number of source packets. It never
// holds more packets than that, nor one longer than the longest it was given.
type Generation struct {
	// rows is in reduced row echelon form. Row i is either empty, or starts
	// with a 1 in column i, where every other row has a 0.
	rows []Packet
	rank int
}

// NewGeneration returns a generation of size source packets, none yet known.
func NewGeneration(size int) *Generation {
	return &Generation{rows: make([]Packet, size)}
}

// Rank returns how many independent packets were added. When it reaches the
// generation's size, every source is decoded.
func (g *Generation) Rank() int { return g.rank }

// Add takes in a copy of a packet, and reports whether it told anything new.
// A packet of a generation of another size does not.
func (g *Generation) Add(packet Packet) bool {
	if len(packet.Coefficients) != len(g.rows) {
		return false
	}
	// The coefficients go first, so that a useless packet costs no work on payloads.
	row := Packet{Coefficients: bytes.Clone(packet.Coefficients)}
	for column, known := range g.rows {
		if known.Coefficients != nil {
			field.AddScaled(row.Coefficients, known.Coefficients, packet.Coefficients[column])
		}
	}
	pivot := slices.IndexFunc(row.Coefficients, nonzero)
	if pivot < 0 {
		return false
	}
	row.Payload = bytes.Clone(packet.Payload)
	for column, known := range g.rows {
		row.AddScaled(Packet{Payload: known.Payload}, packet.Coefficients[column])
	}
	inverse := field.Inverse(row.Coefficients[pivot])
	field.Scale(row.Coefficients, inverse)
	field.Scale(row.Payload, inverse)
	for column := range pivot {
		if earlier := &g.rows[column]; earlier.Coefficients != nil {
			earlier.AddScaled(row, earlier.Coefficients[pivot])
		}
	}
	g.rows[pivot] = row
	g.rank++
	return true
}

func nonzero(coefficient byte) bool { return coefficient != 0 }

// Row returns the held packet whose first source is number index, if there is
// one. The rows from an index on span all that is known without earlier
// sources. The packet is valid until the next Add.
func (g *Generation) Row(index int) (Packet, bool) {
	return g.rows[index], g.rows[index].Coefficients != nil
}

// Decoded returns source number index if the packets so far determine it. It
// may be padded with zeros, and must not be changed.
func (g *Generation) Decoded(index int) ([]byte, bool) {
	row, held := g.Row(index)
	if !held || slices.ContainsFunc(row.Coefficients[index+1:], nonzero) {
		return nil, false
	}
	return row.Payload, true
}

// Recode returns a fresh random combination of all that is held.
func (g *Generation) Recode(f Field, random *rand.Rand) Packet {
	// The first packet gives the size even when nothing is held.
	held := append(make([]Packet, 0, g.rank+1), Packet{Coefficients: make([]byte, len(g.rows))})
	for _, row := range g.rows {
		if row.Coefficients != nil {
			held = append(held, row)
		}
	}
	return Combine(held, f, random)
}

// Bytes returns the size of the held coefficients and payloads.
func (g *Generation) Bytes() (total int) {
	for _, row := range g.rows {
		total += len(row.Coefficients) + len(row.Payload)
	}
	return total
}
