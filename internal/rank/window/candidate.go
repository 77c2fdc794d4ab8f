package window

import (
	"cmp"
	"math"
	"math/bits"
)

// A Candidate is an Entry that may be ordered by something other than its key.
type Candidate struct {
	Entry
	Merit Merit
}

// A Merit orders candidates, the lowest first. Under HALF LIFE it is a float with
// 64 bits in each part. All scores decay alike, so their order never changes.
type Merit struct {
	exponent int64
	fraction uint64
}

// MeritOf returns the merit of a key that does not decay.
func MeritOf(key float64) Merit {
	if key < 0 {
		return Merit{0, ^math.Float64bits(key)}
	}
	return Merit{0, math.Float64bits(key) | 1<<63} // That makes -0 a 0.
}

// DecayingMerit returns that of a score above 0, which arrives at a position of the clock.
func DecayingMerit(score float64, arrived, halfLife uint64) Merit {
	// Whole half lives go into the exponent, so half the score a half life later is an exact tie.
	fraction, exponent := math.Frexp(score)
	growth, doubled := math.Frexp(math.Exp2(float64(arrived%halfLife) / float64(halfLife)))
	// A product in floats would round neighbouring scores into a tie.
	high, low := bits.Mul64(uint64(fraction*0x1p63)<<1, uint64(growth*0x1p63)<<1)
	if exponent += doubled; high < 1<<63 {
		high, exponent = high<<1|low>>63, exponent-1
	}
	return Merit{-int64(arrived/halfLife) - int64(exponent), ^high}
}

// Compare returns -1 if m is better.
func (m Merit) Compare(other Merit) int {
	if m.exponent != other.exponent {
		return cmp.Compare(m.exponent, other.exponent)
	}
	return cmp.Compare(m.fraction, other.fraction)
}

// Candidate writes a candidate.
func (e *Encoder) Candidate(c *Candidate) {
	e.Entry(&c.Entry)
	e.merit(c.Merit)
}

func (e *Encoder) merit(m Merit) {
	e.Uint(uint64(-m.exponent))
	e.Uint(m.fraction)
}

// Candidate reads a candidate.
func (d *Decoder) Candidate() Candidate { return Candidate{d.Entry(), d.merit()} }

func (d *Decoder) merit() Merit { return Merit{-int64(d.Uint()), d.Uint()} }

// A growth says when to prune a window's candidates and hold them to the limits. It is
// saved, so that a restored window gives up the very same ones.
type growth struct {
	pruneAt int
	// bytes counts those of the arrivals since the last pruning.
	bytes int
}

func (g *growth) add(arrival *Candidate) { g.bytes += len(arrival.Event.Data) }

// isDue takes the number of candidates, and how many are too few to be worth it.
func (g *growth) isDue(size, few int, limits *Limits) bool {
	return size > max(g.pruneAt, few) || g.bytes > limits.Bytes
}

func (e *Encoder) growth(g growth) {
	e.Uint(uint64(g.pruneAt))
	e.Uint(uint64(g.bytes))
}

func (d *Decoder) growth() growth { return growth{int(d.Uint()), int(d.Uint())} }
