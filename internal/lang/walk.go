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
	// Readings lists how the values are read. It is empty for EXISTS, IS NULL, ANY, count, keys and arguments.
	Readings []value.Reading
	// IsScore marks the bare path of BY, which holds a number or a time.
	IsScore bool
	// IsKey marks a path of DISTINCT, LATEST or ONCE PER.
	IsKey bool
}

// Uses calls visit for each mention of a field of the event.
func (q *Query) Uses(visit func(Use)) {
	visitUses(q.Where, nil, visit)
	if r := q.Ranking; r != nil {
		if r.Key != nil {
			visit(Use{Path: r.Key.Path, IsKey: true})
		}
		if field, ok := r.By.(*Field); ok && field.Of == nil {
			visit(Use{Path: field.Path, IsScore: true})
		} else {
			visitUses(r.By, nil, visit)
		}
	}
	if r := q.Repeats; r != nil {
		for _, key := range r.Keys {
			visit(Use{Path: key.Path, IsKey: true})
		}
		visitUses(r.Until, nil, visit)
	}
}

func visitUses(node Node, within event.Path, visit func(Use)) {
	switch n := node.(type) {
	case *Field:
		if n.Of != nil {
			EachChild(n, func(argument Node) { visitUses(argument, within, visit) })
			return
		}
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
		if visitUses(n.Field, within, visit); n.Field.Of == nil {
			visitUses(n.Term, slices.Concat(within, n.Field.Path), visit)
		}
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
	case *Bind:
		visit(n.Result)
	case *Verdict:
		visit(n.Result)
	case *Field:
		if n.Of != nil && !n.IsVariable {
			each(n.Of.Arguments, visit)
		}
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
	case *Graded, *Level, *Verdict:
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
