package lang

import (
	"fmt"
	"iter"
)

// A Statement is one statement of a subscription file.
type Statement struct {
	// Line is where the statement starts, from 1.
	Line int
	// ID is a subscription's id, or the name of a term or a function.
	ID string
	// Text is the query, the shape or the declaration as spelled. It shares the memory of the source.
	Text string
	// Both are nil for a TERM.
	Query    *Query
	Function *Function
}

// ParseFile reads statements. For one with a mistake it yields a *Diagnostic,
// and goes on with the next.
func ParseFile(source string, declared Declared) iter.Seq2[Statement, error] {
	return func(yield func(Statement, error) bool) {
		p := newParser(source)
		p.declared = declared
		lines := make(map[string]int)
		for p.token.kind != endToken {
			if p.token.is(";") {
				p.token = p.after(p.token)
				continue
			}
			start := p.token.Start
			var statement Statement
			err := p.attempt(func() { statement = p.statement(lines) })
			if err != nil {
				p.skipStatement(start)
			}
			if !yield(statement, err) {
				return
			}
		}
	}
}

// statement reads a statement. lines holds the line of each id so far.
func (p *parser) statement(lines map[string]int) Statement {
	p.moveTo(p.token.Start)
	statement := Statement{Line: p.line + 1}
	if p.acceptWord(wordFunction) {
		p.function(&statement, lines)
		return statement
	}
	if p.acceptWord(wordTerm) {
		p.term(&statement, lines)
		return statement
	}
	if !p.acceptWord(wordSubscribe) {
		panic(p.unexpected("a statement, such as SUBSCRIBE cheap WHERE rent <= 1000"))
	}
	start := skipSpace(p.source, p.end)
	id, end := p.bareWord(start)
	if err := CheckID(id); err != nil {
		panic(p.errorAt(start, "%s", err))
	}
	if line, seen := lines[id]; seen {
		panic(p.errorAt(start, "the id %s is already used on line %d; each needs its own", id, line))
	}
	lines[id] = statement.Line
	if first := p.token; first.End == end && first.isWord(wordFrom|wordWhere) && !p.after(first).isWord(wordFrom|wordWhere) {
		panic(p.errorAt(start, "expected an id before %s, as in SUBSCRIBE cheap %[1]s …", id))
	}
	p.resume(end)
	p.queryStart = p.token.Start
	statement.ID, statement.Query = id, p.query()
	statement.Text = p.source[p.queryStart:p.end]
	return statement
}

func (p *parser) term(statement *Statement, lines map[string]int) {
	if p.token.kind != wordToken || p.token.isWord(reservedWords) {
		panic(p.unexpected("a name, as in TERM close = falling(1km, 5km)"))
	}
	name := p.advance()
	statement.ID = Normalized(name.text)
	// No id holds a space, so terms can share the ids' table.
	if line, seen := lines["TERM "+statement.ID]; seen {
		panic(p.errorAt(name.Start, "the term %s is already defined on line %d", p.quote(name.Span), line))
	}
	lines["TERM "+statement.ID] = statement.Line
	p.expect("=", "= and a shape")
	start := p.token.Start
	p.shape()
	if statement.Text = p.source[start:p.end]; !p.atQueryEnd() {
		panic(p.errorAt(p.end, "expected ; after the shape"))
	}
}

func (p *parser) function(statement *Statement, lines map[string]int) {
	name, f := p.token, new(Function)
	p.signature(f)
	if line, seen := lines["FUNCTION "+f.Name]; seen {
		panic(p.errorAt(name.Start, "the function %s is already declared on line %d", p.quote(name.Span), line))
	}
	lines["FUNCTION "+f.Name] = statement.Line
	p.definition(f)
	statement.ID, statement.Text, statement.Function = f.Name, p.source[name.Start:p.end], f
}

// skipStatement moves on from a mistake to the next semicolon, or to a
// statement that starts a line.
func (p *parser) skipStatement(start int) {
	for ; !p.atQueryEnd(); p.token = p.after(p.token) {
		if p.token.Start > start && p.source[p.token.Start-1] == '\n' && p.token.isWord(statementWords) {
			return
		}
	}
}

// CheckID returns why id cannot name a subscription, or nil.
func CheckID(id string) error {
	for _, r := range id {
		if r > 'z' || r == '$' || !asciiInName[r] && r != '-' && r != '.' && r != ':' {
			return fmt.Errorf("an id cannot hold %q; use A-Z a-z 0-9 _ - . : @", r)
		}
	}
	if id == "" || len(id) > MaxIDBytes {
		return fmt.Errorf("an id has 1 to %d characters, and this has %d", MaxIDBytes, len(id))
	}
	return nil
}
