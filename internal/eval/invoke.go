package eval

import (
	"slices"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// This file compiles calls of costly functions, and the queries that have them.

// resultStep leads to where every result is grafted on the event. It is no UTF-8,
// so no query spells it.
var resultStep = event.Step{Key: "\xff"}

// inResult marks a field in Code as the SharedID of a field and an invocation.
const inResult = 1 << 31

// reference returns the number by which Code refers to a field.
func (c *Compiler) reference(field *lang.Field) uint32 {
	if field.Of == nil {
		return c.acquire(field)
	}
	invocation := c.invocation(field.Of)
	field.ID = c.catalog.schema.Acquire(event.Root, append(event.Path{resultStep}, field.Path...))
	c.claims = appendClaim(c.claims, fieldClaim, field.ID)
	return inResult | c.shareAs(resultSpace, func() { c.code = pack.AppendUint(pack.AppendUint(c.code, field.ID), invocation) })
}

// invocation shares a call as its depth in ANYs, its function, the field of results,
// and [argument]…. It is compiled where it stands, before any variable that refers to it.
func (c *Compiler) invocation(call *lang.Invocation) SharedID {
	if id, found := c.invocations[call]; found {
		return id
	}
	function, _ := c.catalog.functions.list.find(call.Function)
	results := c.catalog.schema.Acquire(event.Root, event.Path{resultStep})
	c.claims = appendClaim(c.claims, fieldClaim, results)
	id := c.shareAs(invocationSpace, func() {
		c.code = pack.AppendUint(pack.AppendUint(pack.AppendUint(c.code, uint32(call.Within)), function), results)
		c.arguments(call.Arguments)
	})
	if c.invocations == nil {
		c.invocations = make(map[*lang.Invocation]SharedID)
	}
	c.invocations[call] = id
	return id
}

func (c *Compiler) arguments(arguments []lang.Expression) {
	for _, argument := range arguments {
		start := c.open()
		if constant, ok := argument.(*lang.Constant); ok {
			c.code = appendConstant(append(c.code, opJSON), constant)
		} else if call, ok := argument.(*lang.Call); ok && call.Function == builtin.Coalesce {
			c.emit(opCall, byte(builtin.Coalesce))
			c.arguments(call.Arguments)
		} else {
			c.expression(argument)
		}
		c.close(start)
	}
}

func appendConstant(dst []byte, constant *lang.Constant) []byte {
	switch n := constant.Number; {
	case constant.Reading.IsText():
		return value.AppendQuoted(dst, constant.Text)
	case constant.Reading == value.AsBool && n.Float == 1:
		return append(dst, "true"...)
	case constant.Reading == value.AsBool:
		return append(dst, "false"...)
	case constant.Reading == value.AsNumber:
		return n.Append(dst)
	default:
		return value.AppendQuoted(dst, value.FormatTime(n, constant.Reading))
	}
}

// join emits the head of an AND, an OR or an ANY.
func (c *Compiler) join(op, waitingOp byte, whole lang.Condition) {
	if c.hasCalls && lang.HasCalls(whole) {
		c.emit(waitingOp, byte(degreeOf(lang.HasBindings(whole))))
	} else {
		c.emit(op)
	}
}

// needsPlanner reports whether matching or scoring a query calls functions.
func needsPlanner(query *lang.Query) bool {
	return query.Calls != nil && (lang.HasCalls(query.Where) || query.Ranking != nil && lang.HasCalls(query.Ranking.By))
}

// planned emits what a planner needs, which goes before the query's own Code.
func (c *Compiler) planned(query *lang.Query) {
	formula, start := planner.OpenAnd(nil)
	if query.From != nil {
		formula = planner.AppendTest(formula, planner.Test(c.shareAs(conditionSpace, func() { c.from(query.From) })<<1))
	}
	if query.Where != nil {
		formula = c.formula(formula, query, query.Where, false)
	}
	c.code = pack.AppendChunk(append(c.code, plannedQuery), planner.Close(formula, start))
	var score SharedID
	if query.Ranking != nil && lang.HasCalls(query.Ranking.By) {
		score = c.parts.Score
	}
	c.code = append(pack.AppendUint(c.code, score), byte(degreeOf(lang.HasBindings(query.Where))))
}

func (c *Compiler) formula(dst []byte, query *lang.Query, condition lang.Condition, negated bool) []byte {
	var terms []lang.Condition
	isAnd := negated
	switch n := condition.(type) {
	case *lang.Not:
		return c.formula(dst, query, n.Term, !negated)
	case *lang.And:
		terms, isAnd = n.Terms, !negated
	case *lang.Or:
		terms = n.Terms
	case *lang.Is:
		if !negated {
			return c.formula(dst, query, n.Term, false)
		}
	}
	if !slices.ContainsFunc(terms, func(term lang.Condition) bool { return lang.HasCalls(term) }) {
		return planner.AppendTest(dst, c.test(query, condition, negated))
	}
	var start int
	if isAnd {
		dst, start = planner.OpenAnd(dst)
	} else {
		dst, start = planner.OpenOr(dst)
	}
	for _, term := range terms {
		dst = c.formula(dst, query, term, negated)
	}
	return planner.Close(dst, start)
}

// test gives the cut to a test that has both calls and degrees inside, where the planner cannot look.
func (c *Compiler) test(query *lang.Query, condition lang.Condition, negated bool) planner.Test {
	switch condition.(type) {
	case *lang.Any, *lang.Is:
		if lang.HasCalls(condition) && lang.IsGraded(condition) {
			return planner.Test(c.shareAs(conditionSpace, func() {
				if c.cutOff(query); negated {
					c.emit(opNot)
				}
				c.condition(condition)
			}) << 1)
		}
	}
	return planner.Test(c.ShareCondition(condition)<<1) | planner.Test(degreeOf(negated))
}

// cutOff emits what goes before a condition, which must not be negated as a whole.
func (c *Compiler) cutOff(query *lang.Query) {
	c.emit(opCutOff)
	c.cut(query)
}

// A Planned query is one whose match or score needs calls.
type Planned struct {
	Formula planner.Formula
	// Score is 0 unless it needs calls.
	Score       SharedID
	HasBindings bool
	// Query is the whole of it, for Evaluator.Cut and AppendBindings.
	Query Code
}

// IsPlanned reports whether Code is for PlannedOf rather than for Evaluator.Degree.
func IsPlanned(query Code) bool { return query[0] == plannedQuery }

// PlannedOf unpacks a query.
func PlannedOf(query Code) Planned {
	query.Byte()
	p := Planned{Formula: query.Chunk(), Score: query.Uint(), HasBindings: query.Byte() != 0}
	p.Query = query
	return p
}
