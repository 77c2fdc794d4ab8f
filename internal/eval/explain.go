package eval

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// An Explanation says why an event matches a query, or does not.
type Explanation struct {
	Degree, MinDegree float64
	Tests             []Test
}

// Matches reports whether the event reaches the cut.
func (e Explanation) Matches() bool { return e.Degree > 0 && e.Degree >= e.MinDegree }

// A Test is one test of a query, as one event met it.
type Test struct {
	Text string
	// Depth counts the ANY and IS tests around it, which come before it in the list.
	Depth  int
	Saw    []Sight
	Degree float64
	// Unknown says that neither the test nor its negation holds.
	Unknown  bool
	Decisive bool
}

// A Sight is an operand of a test, and its JSON, or "" if it had none.
type Sight struct{ Operand, Value string }

// maxSight bounds the bytes shown of a value.
const maxSight = 200

// An explainer asks the evaluator for the degree of each part of a query, so it
// cannot disagree with a match.
type explainer struct {
	source    string
	compiler  *Compiler
	evaluator Evaluator
	codes     map[lang.Node]Code
	tests     []Test
}

// A Caller returns the result of one of an evaluator's calls, or nil.
type Caller func(*Evaluator, planner.Call) []byte

// Explain evaluates a query's FROM and WHERE, whose source is given, with the view's terms,
// functions and default cut. It shows every test, so it makes every call.
func Explain(view *View, source string, query *lang.Query, topic string, data []byte, call Caller) (Explanation, error) {
	if err := view.CheckNames(source, query); err != nil {
		return Explanation{}, err
	}
	catalog := NewCatalog()
	catalog.MinDegree, catalog.terms, catalog.functions = view.minDegree, borrow(view.terms), borrow(view.functions)
	x := &explainer{source: source, compiler: NewCompiler(catalog), codes: make(map[lang.Node]Code)}
	e := &x.evaluator
	e.calls.eager = func(number planner.Call) { e.Answer(number, call(e, number)) }
	from := Code(x.compiler.Compile(&lang.Query{From: query.From}, nil))
	whole := Code(x.compiler.Compile(query, nil))
	if IsPlanned(whole) {
		whole = PlannedOf(whole).Query
	}
	if query.Where != nil {
		x.compile(query.Where)
	}
	own := catalog.View()
	if err := x.evaluator.Load(&own, topic, data); err != nil {
		return Explanation{}, err
	}
	onTopic := x.evaluator.Degree(from)
	if query.From != nil {
		x.tests = append(x.tests, Test{
			Text: "FROM " + strings.Join(query.From, ", "), Saw: []Sight{{"topic", topic}},
			Degree: onTopic, Decisive: onTopic == 0 || query.Where == nil,
		})
	}
	if query.Where != nil {
		x.explain(query.Where, negation{}, 0, onTopic == 1)
	}
	degree, cut := x.evaluator.degreeAndCut(whole)
	if query.HasMinDegree {
		cut = query.MinDegree
	}
	return Explanation{degree, cut, x.tests}, nil
}

// compile gives each node Code of its own.
func (x *explainer) compile(node lang.Node) {
	c := x.compiler
	c.code = c.code[:0]
	switch n := node.(type) {
	case lang.Condition:
		c.condition(n)
	case *lang.Constant:
		return
	case lang.Expression:
		c.expression(n)
	}
	x.codes[node] = Code(c.code)
	if n, ok := node.(*lang.Any); ok {
		x.compile(n.Field)
		outer := c.within
		c.within = n.Field.ID
		x.compile(n.Term)
		c.within = outer
		return
	}
	lang.EachChild(node, x.compile)
}

// A negation is what the NOTs above a node come to. Those that the node's own
// text spells, as in x != 1, are not shown again.
type negation struct{ applies, shown bool }

func (x *explainer) degree(condition lang.Condition, negated bool) float64 {
	return x.evaluator.degree(x.codes[condition], negated)
}

func (x *explainer) explain(condition lang.Condition, not negation, depth int, decisive bool) {
	var terms []lang.Condition
	switch n := condition.(type) {
	case *lang.Not:
		// The test inside x != 1 has the very same text.
		x.explain(n.Term, negation{!not.applies, not.shown != (n.Span != n.Term.Extent())}, depth, decisive)
		return
	case *lang.And:
		terms = n.Terms
	case *lang.Or:
		if !isOneTest(n) {
			terms = n.Terms
		}
	}
	degree := x.degree(condition, not.applies)
	if terms == nil {
		x.explainTest(condition, not, depth, decisive)
	}
	// The least or the greatest of some degrees is one of them, and the first such decides.
	for _, term := range terms {
		decides := decisive && x.degree(term, not.applies) == degree
		x.explain(term, not, depth, decides)
		decisive = decisive && !decides
	}
}

// isOneTest holds for an IN, and for a list in an EventBridge pattern, whose terms have no text of their own.
func isOneTest(or *lang.Or) bool {
	first := or.Terms[0].Extent()
	return or.End > 0 && (first == or.Span || first.End == 0)
}

func (x *explainer) text(node lang.Node) string {
	// An EventBridge pattern does not spell these two.
	if node.Extent().End == 0 {
		switch n := node.(type) {
		case *lang.Field:
			return n.Path.String()
		case *lang.Any:
			return "ANY " + x.text(n.Field)
		}
	}
	return x.source[node.Extent().Start:node.Extent().End]
}

func (x *explainer) explainTest(condition lang.Condition, not negation, depth int, decisive bool) {
	test := Test{
		Text: x.text(condition), Depth: depth, Degree: fuzzy.Round(x.degree(condition, not.applies)), Decisive: decisive,
		Unknown: x.degree(condition, false) == 0 && x.degree(condition, true) == 0,
	}
	if not.shown {
		test.Text = "NOT " + test.Text
	}
	switch n := condition.(type) {
	case *lang.Is:
		x.tests = append(x.tests, test)
		term := n.Term
		if inner, ok := term.(*lang.Not); ok && n.False {
			x.explain(inner.Term, negation{true, true}, depth+1, false)
		} else {
			x.explain(term, negation{}, depth+1, false)
		}
	case *lang.Any:
		test.Saw = x.see(nil, n.Field, true)
		x.tests = append(x.tests, test)
		x.explainBestElement(n, depth+1)
	default:
		lang.EachChild(condition, func(operand lang.Node) { test.Saw = x.see(test.Saw, operand, true) })
		x.tests = append(x.tests, test)
	}
}

func (x *explainer) explainBestElement(n *lang.Any, depth int) {
	e, best, bestDegree := &x.evaluator, event.Nowhere, -1.0
	for _, element := range e.Document.Elements(e.locate(fieldOf(x.codes[n.Field]))) {
		e.inFrameOf(element, func() {
			if degree := x.degree(n.Term, false); degree > bestDegree {
				best, bestDegree = element, degree
			}
		})
	}
	if best != event.Nowhere {
		e.inFrameOf(best, func() { x.explain(n.Term, negation{}, depth, false) })
	}
}

// see adds the value of an operand if it is a field or outermost, and of the fields in it.
func (x *explainer) see(saw []Sight, node lang.Node, outermost bool) []Sight {
	code, compiled := x.codes[node]
	if !compiled {
		return saw
	}
	e := &x.evaluator
	switch n := node.(type) {
	case *lang.Field:
		if slices.ContainsFunc(saw, func(s Sight) bool { return s.Operand == x.text(n) }) {
			return saw
		}
		field, scope := e.locate(fieldOf(code))
		raw := e.Document.AppendRaw(nil, field, scope)
		return append(saw, Sight{x.text(n), shorten(bytes.Join(raw, []byte(", ")))})
	case *lang.Any:
		return x.see(saw, n.Field, false)
	case lang.Condition:
		outermost = outermost && code[0] != opLevel
	case *lang.Vector:
	default:
		if call, ok := n.(*lang.Call); outermost && (!ok || call.Function != builtin.Point) {
			saw = append(saw, Sight{x.name(n), x.computed(code)})
		}
		outermost = false
	}
	lang.EachChild(node, func(child lang.Node) { saw = x.see(saw, child, outermost) })
	return saw
}

// name leaves out long arguments, which the test beside it shows.
func (x *explainer) name(computed lang.Node) string {
	const longestName = 24
	text := x.text(computed)
	if _, isArithmetic := computed.(*lang.Arithmetic); isArithmetic || len(text) <= longestName {
		return text
	}
	function, _, _ := strings.Cut(text, "(")
	return function + "(…)"
}

func (x *explainer) computed(code Code) string {
	v, ok := x.evaluator.single(code, value.AsText)
	switch {
	case !ok:
		return ""
	case v.Kind == value.KindText:
		return `"` + shorten(v.Text) + `"`
	}
	return string(v.Text)
}

func shorten(text []byte) string {
	if len(text) <= maxSight {
		return string(text)
	}
	return strings.ToValidUTF8(string(text[:maxSight]), "") + "…"
}
