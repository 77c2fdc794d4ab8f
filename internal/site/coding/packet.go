// Package coding is random linear coding over generations of packets: it
// encodes, recodes without decoding, and decodes as packets arrive.
package coding

import (
	"fmt"
	"math/rand/v2"

	"github.com/hark/hark/internal/site/field"
)

// A Field is where coefficients are drawn from, named by the bits of one.
// Each is a subfield of GF(2^8), so sums, products and inverses stay inside
// it and one set of kernels serves all.
type Field uint8

// The subfields of GF(2^8).
const (
	GF2   Field = 1
	GF4   Field = 2
	GF16  Field = 4
	GF256 Field = 8
)

// subfields lists the elements of each Field: those of GF(2^s) are the ones
// that s squarings leave as they were.
var subfields = func() (elements [GF256 + 1][]byte) {
	for _, f := range []Field{GF2, GF4, GF16, GF256} {
		for candidate := range 256 {
			power := byte(candidate)
			for range f {
				power = field.Mul(power, power)
			}
			if power == byte(candidate) {
				elements[f] = append(elements[f], power)
			}
		}
	}
	return elements
}()

// Valid reports whether f is one of the four fields.
func (f Field) Valid() bool { return f <= GF256 && subfields[f] != nil }

// Size returns the number of elements.
func (f Field) Size() int { return 1 << f }

func (f Field) String() string { return fmt.Sprintf("GF(%d)", f.Size()) }

// A Packet is a sum of a generation's source packets, each multiplied by its
// coefficient. Shorter sources count as padded with zeros.
type Packet struct {
	Coefficients []byte
	Payload      []byte
}

// Source returns the packet that is source number index of a generation of
// the given size. It shares the payload.
func Source(size, index int, payload []byte) Packet {
	coefficients := make([]byte, size)
	coefficients[index] = 1
	return Packet{coefficients, payload}
}

// Combine returns a uniformly random combination of packets of one
// generation, which may be zero. They may be sources or coded themselves.
func Combine(packets []Packet, f Field, random *rand.Rand) Packet {
	var sum Packet
	if len(packets) > 0 {
		sum.Coefficients = make([]byte, len(packets[0].Coefficients))
	}
	for _, packet := range packets {
		sum.AddScaled(packet, subfields[f][random.IntN(f.Size())])
	}
	return sum
}

// AddScaled adds factor times other to p, whose payload grows if it must.
func (p *Packet) AddScaled(other Packet, factor byte) {
	if factor == 0 {
		return
	}
	if len(other.Payload) > len(p.Payload) {
		// Not append, whose spare room would escape the count of Generation.Bytes.
		grown := make([]byte, len(other.Payload))
		copy(grown, p.Payload)
		p.Payload = grown
	}
	field.AddScaled(p.Coefficients, other.Coefficients, factor)
	field.AddScaled(p.Payload, other.Payload, factor)
}
