package eval

import (
	"fmt"
	"sync/atomic"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/pack"
)

// A Catalog holds what Code refers to by number: fields, terms, functions, and the tests
// and expressions that subscriptions share. Its methods must not run concurrently.
type Catalog struct {
	schema    *event.Schema
	shared    *intern.Table[*shared]
	terms     roster[*fuzzy.Shape]
	functions roster[*function.Function]
	// MinDegree is the cut of queries that have none of their own.
	MinDegree float64
}

// A SharedID numbers something that is worked out at most once for an event.
type SharedID = intern.ID

// shared is a condition, an expression or a place. Or else it is something that
// needs preparing: a test or a region, for the expression in code, or a shape.
type shared struct {
	code   Code
	test   valueTest
	region *geo.Region
	shape  *fuzzy.Shape
	// learned is what planners know of a condition, and of its negation.
	learned atomic.Pointer[[2]planner.Record]
}

// DefaultMinDegree is where Catalog.MinDegree starts.
const DefaultMinDegree = 0.5

// NewCatalog returns an empty catalog.
func NewCatalog() *Catalog {
	return &Catalog{schema: event.NewSchema(), shared: intern.NewTable[*shared](), MinDegree: DefaultMinDegree}
}

// maxFields keeps every field's number under 2²², as the index needs, even after
// one more query of the greatest size.
const maxFields = 1_000_000

// CheckRoom returns an error if the catalog cannot take another query.
func (c *Catalog) CheckRoom() error {
	if c.schema.Len() >= maxFields {
		return fmt.Errorf("the subscriptions of an engine use at most %d different fields", maxFields)
	}
	return nil
}

// Paths returns the paths in use, and those on the way to them.
func (c *Catalog) Paths() []event.Path { return c.schema.Paths() }

// A View is the readers' side of a Catalog. It serves all Code that was in use
// when it was taken, for as long as it is held.
type View struct {
	Fields    event.Fields
	shared    *intern.Generation[*shared]
	terms     *rosterList[*fuzzy.Shape]
	functions *rosterList[*function.Function]
	minDegree float64
}

// View returns the view for the Code now in use.
func (c *Catalog) View() View {
	return View{c.schema.Fields(), c.shared.Current(), c.terms.list, c.functions.list, c.MinDegree}
}

// Release gives back the entries that Compiler.Claims listed, other than terms and functions.
func (c *Catalog) Release(claims pack.Reader) {
	for claims != "" {
		switch kind, id, within := readClaim(&claims); kind {
		case sharedClaim:
			c.shared.Release(id)
		case fieldClaim, innerFieldClaim:
			c.schema.Release(within, id)
		}
	}
}

// ReleaseNames gives back the terms and functions. That can come before Release:
// Code whose term has gone gives a wrong degree, but does no harm.
func (c *Catalog) ReleaseNames(claims pack.Reader) {
	for claims != "" {
		switch kind, id, _ := readClaim(&claims); kind {
		case termClaim:
			c.terms.uses[id]--
		case functionClaim:
			c.functions.uses[id]--
		}
	}
}

func appendClaim(claims []byte, kind, id uint32) []byte {
	return pack.AppendUint(claims, id<<claimShift|kind)
}

func readClaim(claims *pack.Reader) (kind, id uint32, within event.Field) {
	claim := claims.Uint()
	if claim&claimKinds == innerFieldClaim {
		within = claims.Uint()
	}
	return claim & claimKinds, claim >> claimShift, within
}

// A claim is an id above its kind. An inner field is followed by the field that its path starts at.
const (
	sharedClaim = iota
	fieldClaim
	innerFieldClaim
	termClaim
	functionClaim
	claimKinds = 1<<claimShift - 1
	claimShift = 3
)
