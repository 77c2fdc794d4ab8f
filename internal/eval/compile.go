package eval

import (
	"fmt"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// A Compiler packs queries into Code, one after another.
type Compiler struct {
	catalog *Catalog
	code    []byte
	claims  []byte
	// within is the field whose elements the enclosing ANY goes through.
	within      event.Field
	parts       Parts
	hasCalls    bool
	invocations map[*lang.Invocation]SharedID
}

// NewCompiler returns a compiler whose Code refers to the catalog.
func NewCompiler(catalog *Catalog) *Compiler { return &Compiler{catalog: catalog} }

// Compile returns a query's Code, which is valid until the next call. It sets the ID
// of every Field in the query, whose terms and functions must all be defined. A subject,
// unless nil, takes the place of the score.
func (c *Compiler) Compile(query *lang.Query, subject lang.Expression) []byte {
	c.code, c.claims, c.hasCalls = c.code[:0], c.claims[:0], query.Calls != nil
	c.invocations = nil
	// The text needs every function to parse again, also one whose call has been folded away.
	for _, name := range query.Functions {
		c.claims = appendClaim(c.claims, functionClaim, c.catalog.functions.use(name))
	}
	if c.hasCalls && query.Where != nil {
		// This meets each call where it stands, before the variables in BY.
		c.condition(query.Where)
		c.code = c.code[:0]
	}
	if c.compileParts(query, subject); needsPlanner(query) {
		c.planned(query)
	}
	if query.Graded {
		c.cut(query)
	} else {
		c.emit(exactQuery)
	}
	c.join(opAnd, opWaitingAnd, query.Where)
	if query.From != nil {
		start := c.open()
		c.from(query.From)
		c.close(start)
	}
	if and, ok := query.Where.(*lang.And); ok {
		c.conditions(and.Terms...)
	} else if query.Where != nil {
		c.conditions(query.Where)
	}
	return c.code
}

func (c *Compiler) cut(query *lang.Query) {
	if query.HasMinDegree {
		c.code = appendFloat(append(c.code, ownCutQuery), query.MinDegree)
	} else {
		c.emit(defaultCutQuery)
	}
}

func (c *Compiler) from(patterns []string) {
	c.emit(opFrom)
	for _, pattern := range patterns {
		c.code = pack.AppendChunk(c.code, pattern)
	}
}

// Claims lists the catalog's entries that the last query uses, for Catalog.Release.
func (c *Compiler) Claims() []byte { return c.claims }

func (c *Compiler) open() (start int) {
	c.code, start = pack.OpenChunk(c.code)
	return start
}

func (c *Compiler) close(start int) { c.code = pack.CloseChunk(c.code, start) }

func (c *Compiler) emit(bytes ...byte) { c.code = append(c.code, bytes...) }

func (c *Compiler) conditions(conditions ...lang.Condition) {
	for _, condition := range conditions {
		start := c.open()
		c.condition(condition)
		c.close(start)
	}
}

func (c *Compiler) condition(condition lang.Condition) {
	switch n := condition.(type) {
	case *lang.And:
		c.join(opAnd, opWaitingAnd, n)
		c.conditions(n.Terms...)
	case *lang.Or:
		c.join(opOr, opWaitingOr, n)
		c.conditions(n.Terms...)
	case *lang.Not:
		c.emit(opNot)
		c.condition(n.Term)
	case *lang.Is:
		c.emit(opIs)
		c.condition(n.Term)
	case *lang.Fixed:
		c.emit(opFixed, byte(degreeOf(n.Holds)))
	case *lang.Any:
		if n.OnlyInArrays {
			c.emit(opAnyInArray)
		} else {
			c.join(opAny, opWaitingAny, n)
		}
		c.refer(n.Field)
		outer := c.within
		c.within = n.Field.ID
		c.condition(n.Term)
		c.within = outer
	case *lang.Exists:
		c.field(opExists, n.Field)
	case *lang.IsNull:
		c.field(opIsNull, n.Field)
	case *lang.HasNull:
		c.field(opHasNull, n.Field)
	case *lang.Compare:
		c.compare(n.Subject, n.Limit)
	case *lang.Between:
		c.compare(n.Subject, n.Low, n.High)
	case *lang.In:
		c.in(n)
	case *lang.Pattern:
		c.pattern(n)
	case *lang.Graded:
		c.graded(n)
	case *lang.Level:
		c.emit(opLevel)
		c.expression(n.Subject)
	case *lang.Within:
		c.region(n)
	case *lang.Verdict:
		c.field(opVerdict, n.Result)
	case *lang.Bind:
		c.field(opBind, n.Result)
		c.code = append(c.code, n.Name...)
	default:
		panic(fmt.Sprintf("eval: cannot compile %T", n))
	}
}

func (c *Compiler) field(op byte, field *lang.Field) {
	c.emit(op)
	c.refer(field)
}

func (c *Compiler) refer(field *lang.Field) {
	reference := c.reference(field) // It may move the code.
	c.code = pack.AppendUint(c.code, reference)
}

func (c *Compiler) acquire(field *lang.Field) event.Field {
	field.ID = c.catalog.schema.Acquire(c.within, field.Path)
	if c.within == event.Root {
		c.claims = appendClaim(c.claims, fieldClaim, field.ID)
	} else {
		c.claims = pack.AppendUint(appendClaim(c.claims, innerFieldClaim, field.ID), c.within)
	}
	return field.ID
}

// compare gives the commonest tests, of a field against constants, shorter forms.
func (c *Compiler) compare(subject lang.Expression, limits ...lang.Limit) {
	field, isField := subject.(*lang.Field)
	first, last := limits[0], limits[len(limits)-1]
	constant, firstIsConstant := first.Operand.(*lang.Constant)
	_, lastIsConstant := last.Operand.(*lang.Constant)
	other, againstField := first.Operand.(*lang.Field)
	switch {
	case isField && againstField && len(limits) == 1:
		c.emit(opCompareFields, byte(first.Comparison))
		c.refer(field)
		c.refer(other)
	case isField && firstIsConstant && first.Reading == value.AsText && first.Comparison == lang.Equal:
		c.field(opEqualsText, field)
		c.code = pack.AppendChunk(append(c.code, byte(value.AsText)), constant.Text)
	case isField && firstIsConstant && lastIsConstant && first.Reading == last.Reading && !first.Reading.IsText():
		c.field(opRange, field)
		c.emit(byte(first.Reading))
		for _, limit := range limits {
			c.code = appendNumber(append(c.code, byte(limit.Comparison)), limit.Operand.(*lang.Constant).Number)
		}
	default:
		c.emit(opCompare)
		c.expressions(subject)
		for _, limit := range limits {
			c.emit(byte(limit.Comparison), byte(limit.Reading))
			c.expressions(limit.Operand)
		}
	}
}

func (c *Compiler) expressions(expressions ...lang.Expression) {
	for _, expression := range expressions {
		start := c.open()
		c.expression(expression)
		c.close(start)
	}
}

func (c *Compiler) expression(expression lang.Expression) {
	switch n := expression.(type) {
	case *lang.Field:
		c.field(opField, n)
	case *lang.Constant:
		if n.Reading.IsText() {
			c.code = append(append(c.code, opText), n.Text...)
		} else {
			c.code = appendNumber(append(c.code, opNumber), n.Number)
		}
	case *lang.Arithmetic:
		c.emit(opArithmetic)
		c.expressions(n.Operands[0])
		for i, operator := range n.Operators {
			c.emit(operator)
			c.expressions(n.Operands[i+1])
		}
	case *lang.Call:
		if point, centre, ok := lang.DistanceToConstant(n); ok {
			c.distanceToConstant(point, centre)
			return
		}
		c.emit(opCall, byte(n.Function))
		c.expressions(n.Arguments...)
	case *lang.Vector:
		c.emit(opVector)
		c.expressions(n.Elements...)
	case *lang.DegreeOf:
		c.emit(opDegree)
		c.condition(n.Term)
	case *lang.Chance:
		c.chance(n)
	case *Component:
		c.code = pack.AppendUint(append(c.code, opComponent, byte(degreeOf(n.Scaled))), uint32(n.Index))
		c.expression(n.Expression)
	case *Quantile:
		c.code = appendFloat(append(c.code, opQuantile, byte(n.Kind)), n.Probability)
		c.expressions(n.Arguments...)
	default:
		panic(fmt.Sprintf("eval: cannot compile %T", n))
	}
}

// Fields returns the paths that compiled queries use.
func (c *Compiler) Fields() event.Fields { return c.catalog.schema.Fields() }
