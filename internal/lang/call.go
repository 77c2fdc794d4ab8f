package lang

import (
	"strings"
	"unicode/utf8"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/spelling"
	"github.com/hark/hark/internal/value"
)

// call reads a call after its opening bracket.
func (p *parser) call(name token) Node {
	id, known := builtin.Find(name.text)
	if !known {
		panic(p.unknownFunction(name))
	}
	switch id {
	case builtin.Degree:
		return p.degreeOf(name.Start)
	case builtin.Chance:
		return p.chance(name.Start)
	}
	function, terms := &builtin.Functions[id], p.terms
	arguments := p.expressions(")")
	if len(arguments) < function.MinArgs || len(arguments) > function.MaxArgs {
		panic(p.errorAt(name.Start, "wrong number of arguments (%d); write %s", len(arguments), function.Usage))
	}
	call := &Call{expression{p.since(name.Start)}, id, arguments}
	switch id {
	case builtin.Count:
		if !isField(arguments[0]) {
			panic(p.errorAt(arguments[0].Extent().Start, "count takes a field, and counts its values; write %s", function.Usage))
		}
		return call
	case builtin.Coalesce:
		if isConstant(arguments[0]) {
			p.terms = terms // Those in the rest are not in use.
			return arguments[0]
		}
		return call
	case builtin.Point:
		return p.point(call)
	case builtin.Distance:
		return p.distance(call)
	case builtin.Within:
		return p.within(call)
	case builtin.Euclidean, builtin.Cosine:
		return p.ofVectors(call)
	case builtin.Relevance:
		if !isField(arguments[0]) {
			panic(p.errorAt(arguments[0].Extent().Start, "relevance takes a field first; write %s", function.Usage))
		}
		p.readAs(arguments[0], value.AsText)
		p.toPhrase(p.textArgument(call, 1))
		return call
	}
	for _, argument := range arguments {
		p.readAs(argument, function.Takes)
	}
	if allConstant(arguments) {
		return p.foldCall(call)
	}
	return call
}

func (p *parser) textArgument(call *Call, index int) *Constant {
	text, ok := call.Arguments[index].(*Constant)
	if !ok || text.Reading != value.AsText {
		panic(p.errorAt(call.Arguments[index].Extent().Start, "expected text in quotes; write %s", builtin.Functions[call.Function].Usage))
	}
	return text
}

func (p *parser) unknownFunction(name token) *Diagnostic {
	advice := "FUNCTION declares one, and those built in are " + strings.Join(builtin.Names(), ", ")
	_, declaredInLowerCase := p.declared.find(strings.ToLower(name.text))
	switch nearest, found := spelling.Nearest(name.text, builtin.Names()); {
	case declaredInLowerCase:
		advice = "a declared name is case-sensitive, so write " + shortened(strings.ToLower(name.text), 40)
	case name.isWord(wordExists):
		advice = "write EXISTS field, without brackets"
	case name.isWord(wordAny):
		advice = "write ANY field (condition)"
	case isUncertainty(name.text):
		advice = "an uncertain value goes first inside chance(…)"
	case isShape(name.text):
		advice = "a shape goes after IS, as in x IS " + name.text + "(…)"
	case borrowedFunctions[strings.ToLower(name.text)] != "":
		advice = borrowedFunctions[strings.ToLower(name.text)]
	case found:
		advice = "did you mean " + nearest + "?"
	}
	return p.errorAt(name.Start, "there is no function %s; %s", p.quote(name.Span), advice)
}

func (p *parser) foldCall(call *Call) *Constant {
	function, first := &builtin.Functions[call.Function], call.Arguments[0].(*Constant)
	result := first.Number.Float
	switch {
	case function.Text != nil:
		text := Normalized(string(function.Text(nil, intern.Bytes(first.Text))))
		return &Constant{expression: call.expression, Reading: value.AsText, Text: text}
	case function.Unary != nil:
		result = function.Unary(result)
	case function.Binary != nil:
		for _, argument := range call.Arguments[1:] {
			result = function.Binary(result, floatOf(argument))
		}
	case call.Function == builtin.Length:
		result = float64(utf8.RuneCountInString(first.Text))
	case call.Function == builtin.Epoch:
		result = value.Seconds(first.Number)
	}
	return p.folded(call.Span, result)
}
