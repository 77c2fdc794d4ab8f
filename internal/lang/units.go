package lang

import "time"

var metresIn = map[string]float64{"m": 1, "km": 1000, "mi": 1609.344, "ft": 0.3048}

var durationOf = map[string]time.Duration{
	"ms": time.Millisecond, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour, "w": 7 * 24 * time.Hour,
}

// lengths is what the test being read has held so far.
type lengths struct {
	unitAt               int
	hasUnit, hasDistance bool
}

// checkLengths ends a test.
func (p *parser) checkLengths() {
	if p.lengths.hasUnit && !p.lengths.hasDistance {
		panic(p.errorAt(p.lengths.unitAt, "a length is allowed only in a shape, or in a test with distance(…); write a plain number, in the unit that the field uses"))
	}
	p.lengths = lengths{}
}

// include adds what an inner expression held.
func (l *lengths) include(inner lengths) {
	if !l.hasUnit {
		l.unitAt, l.hasUnit = inner.unitAt, inner.hasUnit
	}
	l.hasDistance = l.hasDistance || inner.hasDistance
}

func isUnit(suffix string) bool { return metresIn[suffix] != 0 || durationOf[suffix] != 0 }
