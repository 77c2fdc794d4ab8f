package eval

import (
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/pack"
)

// A Catalog holds what Code refers to by number: fields, and the tests and
// expressions that subscriptions share. Its methods must not run concurrently.
type Catalog struct {
	schema *event.Schema
	shared *intern.Table[*shared]
}

// A SharedID numbers something that is worked out at most once for an event.
type SharedID = intern.ID

// shared is a condition or an expression, or else a test of the values of the
// expression in code.
type shared struct {
	code Code
	test valueTest
}

// NewCatalog returns an empty catalog.
func NewCatalog() *Catalog {
	return &Catalog{schema: event.NewSchema(), shared: intern.NewTable[*shared]()}
}

// A View is the readers' side of a Catalog. It serves all Code that was in use
// when it was taken, for as long as it is held.
type View struct {
	Fields event.Fields
	shared *intern.Generation[*shared]
}

// View returns the view for the Code now in use.
func (c *Catalog) View() View { return View{c.schema.Fields(), c.shared.Current()} }

// Release gives back the entries that Compiler.Claims listed.
func (c *Catalog) Release(claims pack.Reader) {
	for claims != "" {
		switch claim := claims.Uint(); claim & claimKinds {
		case sharedClaim:
			c.shared.Release(claim >> claimShift)
		case fieldClaim:
			c.schema.Release(event.Root, claim>>claimShift)
		case innerFieldClaim:
			c.schema.Release(claims.Uint(), claim>>claimShift)
		}
	}
}

// A claim is an id above its kind. An inner field is followed by the field that its path starts at.
const (
	sharedClaim = iota
	fieldClaim
	innerFieldClaim
	claimKinds = 1<<claimShift - 1
	claimShift = 2
)
