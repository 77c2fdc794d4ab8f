package plan

import (
	"github.com/hark/hark/internal/pack"
)

// A Plan is a query's conjunctions, packed. An event can match the query only
// if it passes one of them. Each is:
//
//	flags: loose, split
//	count of clauses, and for each its length above its Role, and its keys
//	count of bounds, and for each its column and its least number
type Plan pack.Reader

// A Role says what a clause asks of an event.
type Role uint8

// The roles.
const (
	// AnyKey asks for at least one of the keys.
	AnyKey = Role(anyKey)
	// NoKey asks for none of them.
	NoKey = Role(noKey)
	// ImpliedKey is an AnyKey that need not be checked, as the bounds imply it.
	ImpliedKey = Role(impliedKey)

	roleBits = 2
)

// A Conjunction is a run of Unpacked.Clauses and one of Unpacked.Bounds, with at
// most one bound in each column.
type Conjunction struct {
	FirstClause, FirstBound uint32
	Clauses, Bounds         uint8
	// Loose says that an event that passes must still be evaluated. Otherwise it matches with degree 1.
	Loose bool
	// Split says that the two ends of some range come from different tests, so that
	// different values of an array may pass them. Otherwise one value must pass both.
	Split bool
}

const (
	looseFlag = 1 << iota
	splitFlag
)

// A Clause is a run of Unpacked.Keys.
type Clause struct {
	FirstKey, Keys uint32
	Role           Role
}

// Unpacked holds the parts of any number of plans.
type Unpacked struct {
	Conjunctions []Conjunction
	Clauses      []Clause
	Keys         []Key
	Bounds       []Bound
}

// Reset empties u, and keeps its memory.
func (u *Unpacked) Reset() {
	*u = Unpacked{u.Conjunctions[:0], u.Clauses[:0], u.Keys[:0], u.Bounds[:0]}
}

// Add unpacks a plan.
func (u *Unpacked) Add(plan Plan) {
	for packed := pack.Reader(plan); packed != ""; {
		flags := packed.Byte()
		c := Conjunction{FirstClause: uint32(len(u.Clauses)), FirstBound: uint32(len(u.Bounds)), Loose: flags&looseFlag != 0, Split: flags&splitFlag != 0}
		c.Clauses = packed.Byte()
		for range c.Clauses {
			header := packed.Uint()
			u.Clauses = append(u.Clauses, Clause{uint32(len(u.Keys)), header >> roleBits, Role(header & (1<<roleBits - 1))})
			for range header >> roleBits {
				u.Keys = append(u.Keys, packed.Uint())
			}
		}
		c.Bounds = packed.Byte()
		for range c.Bounds {
			u.Bounds = append(u.Bounds, Bound{Column(packed.Uint()), packed.Float()})
		}
		u.Conjunctions = append(u.Conjunctions, c)
	}
}

// ClausesOf returns a conjunction's clauses.
func (u *Unpacked) ClausesOf(c *Conjunction) []Clause {
	return u.Clauses[c.FirstClause : c.FirstClause+uint32(c.Clauses)]
}

// BoundsOf returns a conjunction's bounds.
func (u *Unpacked) BoundsOf(c *Conjunction) []Bound {
	return u.Bounds[c.FirstBound : c.FirstBound+uint32(c.Bounds)]
}

// KeysOf returns a clause's keys.
func (u *Unpacked) KeysOf(c Clause) []Key { return u.Keys[c.FirstKey : c.FirstKey+c.Keys] }
