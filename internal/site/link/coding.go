package link

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/hark/hark/internal/site/field"
)

// drawCoefficients fills coefficients for the repair at index in a packet.
// Both ends derive them, so they need not travel. None is zero: any repair
// mends a single loss.
func drawCoefficients(coefficients []byte, packetNumber uint64, index int) {
	var generator rand.PCG
	generator.Seed(packetNumber, uint64(index))
	for i := range coefficients {
		coefficients[i] = byte(1 + generator.Uint64()%255)
	}
}

// maxEquations bounds a decoder's memory and work. Past it, repairs are
// dropped and retransmission does the job.
const maxEquations = 512

// An equation says that the symbols from first on, times the coefficients,
// add up to sum.
type equation struct {
	first        uint64
	coefficients []byte
	sum          []byte
}

// A decoder holds the symbols that arrived, and solves for the others by
// incremental Gaussian elimination.
type decoder struct {
	base    uint64   // the number of symbols[0]
	symbols [][]byte // nil where unknown; ends at the highest symbol heard of
	next    uint64   // the first unknown symbol

	// equations are in echelon form: sorted by their first symbols, which are
	// distinct, unknown and have the coefficient 1. Elimination then never
	// makes one wider than maxSpan.
	equations []equation
	recovered uint64
	broken    bool // a solution was no symbol
}

func (d *decoder) horizon() uint64 { return d.base + uint64(len(d.symbols)) }

func (d *decoder) symbol(number uint64) []byte { return d.symbols[number-d.base] }

func (d *decoder) extend(end uint64) {
	if horizon := d.horizon(); end > horizon {
		d.symbols = append(d.symbols, make([][]byte, end-horizon)...)
	}
}

// forget drops the symbols before number that no useful repair can cover.
func (d *decoder) forget(number uint64) {
	if number > d.base+maxSpan {
		d.symbols = dropFirst(d.symbols, int(number-maxSpan-d.base))
		d.base = number - maxSpan
	}
}

func (d *decoder) find(first uint64) (int, bool) {
	return slices.BinarySearchFunc(d.equations, first, func(e equation, first uint64) int {
		return cmp.Compare(e.first, first)
	})
}

// take learns what it can from a source or repair packet.
func (d *decoder) take(p packet) {
	if p.covers.end <= d.next {
		return
	}
	d.extend(p.covers.end)
	for i, symbol := range p.symbols {
		if p.kind == kindSource {
			d.addSource(p.covers.first+uint64(i), symbol)
		} else if len(d.equations) < maxEquations && d.lacksAny(p.covers) {
			coefficients := make([]byte, p.covers.end-p.covers.first)
			drawCoefficients(coefficients, p.number, i)
			d.insert(equation{p.covers.first, coefficients, bytes.Clone(symbol)})
		}
	}
	d.solve()
	for d.next < d.horizon() && d.symbol(d.next) != nil {
		d.next++
	}
}

func (d *decoder) lacksAny(s span) bool {
	for number := max(s.first, d.next); number < s.end; number++ {
		if d.symbol(number) == nil {
			return true
		}
	}
	return false
}

func (d *decoder) addSource(number uint64, symbol []byte) {
	if number < d.next || d.symbol(number) != nil {
		return
	}
	d.symbols[number-d.base] = bytes.Clone(symbol)
	if at, found := d.find(number); found {
		displaced := d.equations[at]
		d.equations = slices.Delete(d.equations, at, at+1)
		d.insert(displaced)
	}
}

// insert reduces e by the other equations, and keeps it if anything is left.
func (d *decoder) insert(e equation) {
	for {
		for len(e.coefficients) > 0 && d.substitute(&e, 0) {
			e.first, e.coefficients = e.first+1, e.coefficients[1:]
		}
		if len(e.coefficients) == 0 {
			return
		}
		d.trim(&e)
		inverse := field.Inverse(e.coefficients[0])
		field.Scale(e.coefficients, inverse)
		field.Scale(e.sum, inverse)

		at, found := d.find(e.first)
		if !found {
			d.equations = slices.Insert(d.equations, at, e)
			return
		}
		// The narrower of the two stays, since it is solved sooner.
		kept := &d.equations[at]
		if d.trim(kept); len(e.coefficients) < len(kept.coefficients) {
			e, *kept = *kept, e
		}
		field.AddScaled(e.coefficients, kept.coefficients, 1)
		e.add(kept.sum, 1)
	}
}

// substitute moves the term at index into the sum, if its value is known.
func (d *decoder) substitute(e *equation, index int) bool {
	symbol := d.symbol(e.first + uint64(index))
	if symbol == nil {
		return e.coefficients[index] == 0
	}
	e.add(symbol, e.coefficients[index])
	return true
}

// trim takes the known terms off the end of e.
func (d *decoder) trim(e *equation) {
	for last := len(e.coefficients) - 1; last > 0 && d.substitute(e, last); last-- {
		e.coefficients = e.coefficients[:last]
	}
}

func (e *equation) add(data []byte, coefficient byte) {
	if short := len(data) - len(e.sum); short > 0 {
		e.sum = append(e.sum, make([]byte, short)...)
	}
	field.AddScaled(e.sum, data, coefficient)
}

// solve substitutes backwards.
func (d *decoder) solve() {
	for at := len(d.equations) - 1; at >= 0; at-- {
		e := &d.equations[at]
		if d.trim(e); len(e.coefficients) > 1 {
			continue
		}
		if size := symbolSize(e.sum); size > lengthSize && size <= len(e.sum) {
			d.symbols[e.first-d.base] = e.sum[:size]
			d.recovered++
		} else {
			d.broken = true
		}
		d.equations = slices.Delete(d.equations, at, at+1)
	}
}

// missing returns the symbols to ask for. It leaves out those that lead an
// equation, which follow from the others.
func (d *decoder) missing() (spans []span) {
	equations := d.equations
	for number := d.next; number < d.horizon(); number++ {
		switch last := len(spans) - 1; {
		case d.symbol(number) != nil:
		case len(equations) > 0 && equations[0].first == number:
			equations = equations[1:]
		case last >= 0 && spans[last].end == number:
			spans[last].end++
		case len(spans) == maxMissing:
			return spans
		default:
			spans = append(spans, span{number, number + 1})
		}
	}
	return spans
}
