package lang

import "fmt"

const maxWarnings = 10

// A parser reads one source. On a mistake its methods panic with a
// *Diagnostic, which attempt turns into an error.
type parser struct {
	locator
	slabs
	token token
	// end is where the token before this one ended.
	end        int
	queryStart int
	depth      int
	// steps counts those of the paths of the enclosing ANYs.
	steps int
	// growth is what compiling will add to the query's size.
	growth   int
	warnings []*Diagnostic
	terms    []TermUse
	lengths  lengths
	// sawDegrees spares most queries the search for a graded test.
	sawDegrees bool

	declared Declared
	calls    []FunctionUse
	// variables holds those in scope, and boundNames has all so far.
	variables  []*Bind
	boundNames []string
	anyDepth   int
	// where is what degree() stands for, while BY is read.
	where Condition
}

func newParser(source string) *parser {
	p := new(parser)
	p.start(source)
	return p
}

func (p *parser) start(source string) {
	p.locator, p.token, p.end = locator{source: source}, lex(source, 0), 0
}

// Catch, when deferred, turns a panic with a *Diagnostic into an error.
func Catch(err *error) {
	switch failure := recover().(type) {
	case nil:
	case *Diagnostic:
		*err = failure
	default:
		panic(failure)
	}
}

func (p *parser) attempt(parse func()) (err error) {
	defer Catch(&err)
	p.queryStart, p.depth, p.warnings, p.terms, p.lengths, p.sawDegrees = p.token.Start, 0, nil, nil, lengths{}, false
	p.steps, p.growth, p.calls, p.variables, p.boundNames, p.anyDepth, p.where = 0, 0, nil, nil, nil, 0, nil
	parse()
	return nil
}

func (p *parser) errorAt(offset int, format string, args ...any) *Diagnostic {
	return p.diagnose(offset, fmt.Sprintf(format, args...))
}

func (p *parser) warnAt(offset int, format string, args ...any) {
	if len(p.warnings) < maxWarnings {
		p.warnings = append(p.warnings, p.errorAt(offset, format, args...))
	}
}

// unexpected says that the current token is not what is wanted.
func (p *parser) unexpected(wanted string) *Diagnostic {
	switch p.token.kind {
	case badToken:
		return p.errorAt(p.token.Start, "%s", p.token.text)
	case endToken:
		return p.errorAt(p.end, "expected %s, found the end", wanted)
	}
	return p.errorAt(p.token.Start, "expected %s, found %s%s", wanted, p.quote(p.token.Span), p.habitAdvice())
}

// quote returns a piece of the source that is short enough for a message.
func (p *parser) quote(span Span) string { return shortened(p.source[span.Start:span.End], 40) }

func (p *parser) tooLong() *Diagnostic {
	return p.errorAt(p.queryStart, "a query is at most %d MiB; split it into several subscriptions", MaxQueryBytes>>20)
}

// resume goes on from an offset, after text that is not made of tokens.
func (p *parser) resume(offset int) {
	p.end = offset
	if p.token.read(p.source, offset); offset-p.queryStart > MaxQueryBytes {
		panic(p.tooLong())
	}
}

func (p *parser) advance() token {
	passed := p.token
	p.resume(passed.End)
	return passed
}

func (p *parser) after(t token) token { return lex(p.source, t.End) }

func (p *parser) accept(symbol string) bool {
	found := p.token.kind == symbolToken && p.token.text == symbol
	if found {
		p.resume(p.token.End)
	}
	return found
}

func (p *parser) acceptWord(keyword keyword) bool {
	found := p.token.keyword&keyword != 0
	if found {
		p.resume(p.token.End)
	}
	return found
}

func (p *parser) expect(symbol, wanted string) {
	if !p.accept(symbol) {
		panic(p.unexpected(wanted))
	}
}

// since is the span from start to the end of what has been read.
func (p *parser) since(start int) Span { return Span{start, p.end} }

func (p *parser) descend() {
	if p.depth++; p.depth > MaxDepth {
		panic(p.errorAt(p.token.Start, "a query is at most %d levels deep", MaxDepth))
	}
}

func (p *parser) ascend() { p.depth-- }
