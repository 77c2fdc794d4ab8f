package lang

import (
	"slices"
	"strings"

	"github.com/hark/hark/internal/spelling"
)

// Declared finds a costly function, and how many arguments it takes, or -1 for any number.
type Declared func(name string) (arguments int, found bool)

// find takes nil for no functions.
func (d Declared) find(name string) (arguments int, found bool) {
	if d == nil {
		return 0, false
	}
	return d(name)
}

// A FunctionUse is a call's function, number of arguments, and offset in the source.
type FunctionUse struct {
	Name              string
	Arguments, Offset int
}

// Check returns a *Diagnostic if the use does not fit what is declared now.
func (u FunctionUse) Check(source string, declared Declared) error {
	p := newParser(source)
	p.declared = declared
	return p.attempt(func() { p.checkUse(u) })
}

func (p *parser) checkUse(use FunctionUse) {
	switch wanted, found := p.declared.find(use.Name); {
	case !found:
		panic(p.errorAt(use.Offset, "there is no function %s; declare it with FUNCTION", shortened(use.Name, 40)))
	case wanted >= 0 && wanted != use.Arguments:
		panic(p.errorAt(use.Offset, "wrong number of arguments (%d); %s takes %d", use.Arguments, shortened(use.Name, 40), wanted))
	}
}

// atInvocation reports whether a call of a declared function starts here.
func (p *parser) atInvocation() bool {
	if p.declared == nil || p.token.kind != wordToken || p.token.isWord(reservedWords) || !p.after(p.token).is("(") {
		return false
	}
	_, found := p.declared(Normalized(p.token.text))
	return found
}

// subject reads what follows EXISTS or ANY. In ANY cars (…), the space tells a field from a call.
func (p *parser) subject() *Field {
	if strings.HasPrefix(p.source[p.token.End:], "(") && p.atInvocation() {
		return p.invocation()
	}
	return p.field("a field")
}

// maxCalls is needed as a query is looked at again after each of its calls.
const maxCalls = 1000

// invocation reads a call, and the path into its result that may follow.
func (p *parser) invocation() *Field {
	name := p.advance()
	p.advance()
	call := &Invocation{Function: Normalized(name.text), Arguments: p.expressions(")"), Within: p.anyDepth}
	call.Span = p.since(name.Start)
	use := FunctionUse{call.Function, len(call.Arguments), name.Start}
	p.checkUse(use)
	if p.calls = append(p.calls, use); len(p.calls) > maxCalls {
		panic(p.errorAt(name.Start, "a query has at most %d calls of declared functions", maxCalls))
	}
	for _, argument := range call.Arguments {
		eachResult(argument, func(result *Field) { call.level = max(call.level, result.Of.level+1) })
	}
	if call.level > MaxDepth {
		panic(p.errorAt(name.Start, "a query is at most %d levels deep, counting the calls behind variables", MaxDepth))
	}
	result := &Field{Of: call}
	if rest := p.source[p.end:]; strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "[") {
		if p.token.readSteps(p.source, p.end, p.end, pathToken); p.token.kind == badToken {
			panic(p.unexpected("a path"))
		}
		result.Path = appendSteps(nil, p.advance().text)
	}
	result.Span = p.since(name.Start)
	p.checkSteps(result)
	return result
}

// variable reads ?name, and the path that may follow.
func (p *parser) variable() *Field {
	t := p.advance()
	end := skipName(t.text, 1, len(t.text))
	name := Normalized(t.text[1:end])
	bound := p.boundTo(name)
	if bound == nil {
		panic(p.unbound(t.Start, name))
	}
	result := &Field{expression: expression{t.Span}, Of: bound.Of, IsVariable: true, Path: appendSteps(slices.Clone(bound.Path), t.text[end:])}
	p.checkSteps(result)
	return result
}

func (p *parser) unbound(offset int, name string) *Diagnostic {
	advice := "write call(…) AS ?" + shortened(name, 40) + " earlier in the same AND"
	if slices.Contains(p.boundNames, name) {
		advice = "a binding does not reach out of an OR, a NOT, an IS or an ANY, or into UNTIL, so write the call again"
	} else if nearest, found := spelling.Nearest(name, p.boundNames); found {
		advice = "did you mean ?" + shortened(nearest, 40) + "?"
	}
	return p.errorAt(offset, "nothing is bound to ?%s here; %s", shortened(name, 40), advice)
}

func (p *parser) boundTo(name string) *Field {
	for _, bind := range p.variables {
		if bind.Name == name {
			return bind.Result
		}
	}
	return nil
}

// maxBindings keeps the search for a variable short.
const maxBindings = 1000

// bind reads AS and its variable.
func (p *parser) bind(start int, left Node) Condition {
	as := p.advance()
	result, ok := left.(*Field)
	if !ok || result.Of == nil {
		panic(p.errorAt(as.Start, "AS binds the result of a declared function, as in crowd(frame) AS ?people"))
	}
	t := p.token
	if !t.isVariable() || skipName(t.text, 1, len(t.text)) != len(t.text) {
		panic(p.unexpected("a variable, such as ?people"))
	}
	name := Normalized(p.advance().text[1:])
	if p.boundTo(name) != nil {
		panic(p.errorAt(t.Start, "%s is bound already; give this result another name, and compare the two", p.quote(t.Span)))
	}
	if p.boundNames = append(p.boundNames, name); len(p.boundNames) > maxBindings {
		panic(p.errorAt(t.Start, "a query has at most %d bindings", maxBindings))
	}
	if comparison, _ := comparisonOf(p.token); comparison != 0 || p.token.is("~=") || p.token.isWord(testWords|wordIs|wordNot) {
		panic(p.errorAt(p.token.Start, "a binding is a test of its own; write … AS %s AND %[1]s %s …", p.quote(t.Span), p.token.text))
	}
	return &Bind{condition{p.since(start)}, result, name}
}

// appendBound appends the bindings that hold wherever a condition does.
func appendBound(binds []*Bind, node Node) []*Bind {
	switch n := node.(type) {
	case *Bind:
		return append(binds, n)
	case *And:
		for _, term := range n.Terms {
			binds = appendBound(binds, term)
		}
	}
	return binds
}

// eachResult calls visit for the outermost fields in a node that start at a call.
func eachResult(node Node, visit func(*Field)) {
	if field, ok := node.(*Field); ok && field.Of != nil {
		visit(field)
		return
	}
	EachChild(node, func(child Node) { eachResult(child, visit) })
}

// HasCalls reports whether a node, which may be nil, needs the result of a costly function.
func HasCalls(node Node) (found bool) {
	eachResult(node, func(*Field) { found = true })
	return found
}

// HasBindings reports whether a condition can give a notification bindings.
func HasBindings(c Condition) bool {
	switch n := c.(type) {
	case *Bind:
		return true
	case *And:
		return slices.ContainsFunc(n.Terms, HasBindings)
	case *Or:
		return slices.ContainsFunc(n.Terms, HasBindings)
	case *Is:
		return HasBindings(n.Term)
	case *Any:
		return HasBindings(n.Term)
	}
	return false
}
