package window

import (
	"cmp"
	"math"
)

// A Candidate is an Entry that may be ordered by something other than its key.
type Candidate struct {
	Entry
	Merit Merit
}

// A Merit orders candidates, the lowest first. Under HALF LIFE it is a float with
// an exponent of 64 bits. All scores decay alike, so their order never changes.
type Merit struct {
	exponent int64
	fraction float64
}

// MeritOf returns the merit of a key that does not decay.
func MeritOf(key float64) Merit { return Merit{0, key} }

// DecayingMerit returns that of a score above 0, which arrives at a position of the clock.
func DecayingMerit(score float64, arrived, halfLife uint64) Merit {
	// Whole half lives go into the exponent, so half the score a half life later is an exact tie.
	fraction, exponent := math.Frexp(score)
	fraction, carry := math.Frexp(fraction * math.Exp2(float64(arrived%halfLife)/float64(halfLife)))
	return Merit{-int64(arrived/halfLife) - int64(exponent+carry), -fraction}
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
	e.Uint(uint64(-c.Merit.exponent))
	e.Float(c.Merit.fraction)
}

// Candidate reads a candidate.
func (d *Decoder) Candidate() Candidate {
	return Candidate{d.Entry(), Merit{-int64(d.Uint()), d.Float()}}
}
