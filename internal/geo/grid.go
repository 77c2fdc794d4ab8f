package geo

import (
	"cmp"
	"math"
	"math/bits"
)

// Regions lie on a grid of whole numbers. Decimals, shifts by a full turn and
// tests of orientation are then all exact.
const (
	degree   = 1_000_000_000_000
	pole     = 90 * degree
	halfTurn = 180 * degree
	fullTurn = 360 * degree
)

// A vertex has its longitude in x, which may run past the date line.
type vertex struct{ x, y int64 }

func vertexOf(p Point) vertex {
	return vertex{int64(math.RoundToEven(p.Lon * degree)), int64(math.RoundToEven(p.Lat * degree))}
}

// wrapped returns the same longitude from -180 up to, but without, 180.
func wrapped(x int64) int64 { return ((x+halfTurn)%fullTurn+fullTurn)%fullTurn - halfTurn }

// A wide is a signed number of 128 bits.
type wide struct {
	high int64
	low  uint64
}

// plusProduct returns w + a × b.
func (w wide) plusProduct(a, b int64) wide {
	high, low := bits.Mul64(uint64(a), uint64(b))
	low, carry := bits.Add64(w.low, low, 0)
	// An unsigned product is too large by 2⁶⁴ times the partner of a negative factor.
	return wide{w.high + int64(high+carry) - a>>63&b - b>>63&a, low}
}

func (w wide) sign() int { return cmp.Or(cmp.Compare(w.high, 0), cmp.Compare(w.low, 0)) }

// side returns 1 if p lies left of the line from a to b, -1 if right, 0 if on it.
func side(a, b, p vertex) int {
	return wide{}.plusProduct(b.x-a.x, p.y-a.y).plusProduct(a.y-b.y, p.x-a.x).sign()
}

// An extent is a box on the grid.
type extent struct{ low, high vertex }

func extentOf(path []vertex) extent {
	e := extent{path[0], path[0]}
	for _, v := range path[1:] {
		e = e.joined(extent{v, v})
	}
	return e
}

func (e extent) joined(f extent) extent {
	return extent{vertex{min(e.low.x, f.low.x), min(e.low.y, f.low.y)}, vertex{max(e.high.x, f.high.x), max(e.high.y, f.high.y)}}
}

// box covers every point that is rounded into the extent.
func (e extent) box() Box {
	return Box{
		South: float64(e.low.y-1) / degree, North: float64(e.high.y+1) / degree,
		West: float64(e.low.x-1) / degree, East: float64(e.high.x+1) / degree,
	}
}
