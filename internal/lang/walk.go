package lang

import (
	"slices"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/value"
)

// A Use is one mention of a field in a query.
type Use struct {
	// Path starts at the event, also for a field inside ANY. It must not be changed.
	Path event.Path
	// Readings lists how the values are read. It is empty for EXISTS, IS NULL, ANY and count.
	Readings []value.Reading
}

// Uses calls visit for each mention of a field.
func (q *Query) Uses(visit func(Use)) { visitUses(q.Where, nil, visit) }

func visitUses(node Node, within event.Path, visit func(Use)) {
	switch n := node.(type) {
	case *Field:
		use := Use{Path: n.Path}
		if within != nil {
			use.Path = slices.Concat(within, n.Path)
		}
		for reading := value.Reading(0); n.Readings>>reading != 0; reading++ {
			if n.Readings>>reading&1 != 0 {
				use.Readings = append(use.Readings, reading)
			}
		}
		visit(use)
	case *Any:
		visitUses(n.Field, within, visit)
		visitUses(n.Term, slices.Concat(within, n.Field.Path), visit)
	default:
		EachChild(node, func(child Node) { visitUses(child, within, visit) })
	}
}

// EachChild calls visit for the conditions and expressions right below a node.
func EachChild(node Node, visit func(Node)) {
	switch n := node.(type) {
	case *And:
		each(n.Terms, visit)
	case *Or:
		each(n.Terms, visit)
	case *Not:
		visit(n.Term)
	case *Is:
		visit(n.Term)
	case *Any:
		visit(n.Field)
		visit(n.Term)
	case *Exists:
		visit(n.Field)
	case *IsNull:
		visit(n.Field)
	case *HasNull:
		visit(n.Field)
	case *Compare:
		visit(n.Subject)
		visit(n.Operand)
	case *Between:
		visit(n.Subject)
		visit(n.Low.Operand)
		visit(n.High.Operand)
	case *In:
		visit(n.Subject)
	case *Pattern:
		visit(n.Subject)
	case *Arithmetic:
		each(n.Operands, visit)
	case *Call:
		each(n.Arguments, visit)
	case *Graded:
		visit(n.Subject)
	case *Level:
		visit(n.Subject)
	case *Within:
		visit(n.Point)
	case *Vector:
		each(n.Elements, visit)
	case *DegreeOf:
		visit(n.Term)
	case *Chance:
		each(n.Arguments, visit)
		for _, limit := range n.Limits {
			visit(limit.Operand)
		}
	}
}

// IsGraded reports whether a condition can have a degree between 0 and 1.
func IsGraded(node Node) bool {
	switch node.(type) {
	case *Graded, *Level:
		return true
	case Expression:
		return false
	}
	graded := false
	EachChild(node, func(child Node) { graded = graded || IsGraded(child) })
	return graded
}

func each[N Node](nodes []N, visit func(Node)) {
	for _, node := range nodes {
		visit(node)
	}
}
