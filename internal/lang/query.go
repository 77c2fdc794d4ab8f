package lang

import (
	"slices"
	"strings"
	"unicode"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/topic"
)

// ParseQuery reads one query, which can call no function if declared is nil. An error is a *Diagnostic.
func ParseQuery(text string, declared Declared) (*Query, error) {
	p := newParser(text)
	p.declared = declared
	return p.wholeQuery()
}

func (p *parser) wholeQuery() (*Query, error) {
	if len(p.source) > MaxQueryBytes {
		return nil, p.tooLong()
	}
	var query *Query
	err := p.attempt(func() {
		query = p.query()
		if p.accept(";"); p.token.kind != endToken {
			panic(p.unexpected("the end of the query"))
		}
	})
	if err != nil {
		return nil, err
	}
	return query, nil
}

// ParsePath reads a path as a query spells it. An error is a *Diagnostic.
func ParsePath(text string) (event.Path, error) {
	p := newParser(text)
	var path event.Path
	err := p.attempt(func() {
		if path = p.field("a field").Path; p.token.kind != endToken {
			panic(p.unexpected("the end of the path (backticks quote an unusual name)"))
		}
	})
	return path, err
}

func (p *parser) atQueryEnd() bool { return p.token.kind == endToken || p.token.is(";") }

func (p *parser) query() *Query {
	if p.atQueryEnd() {
		panic(p.errorAt(p.token.Start, "the query is empty; write a condition, or FROM # for every event"))
	}
	if p.startsSelect() {
		panic(p.errorAt(p.token.Start, "a query has no SELECT, as a match is the whole event; start with FROM or WHERE"))
	}
	query := new(Query)
	wanted := "AND, OR or the end of the query"
	if p.token.isWord(wordFrom) {
		query.From = p.patterns()
		query.FromEnd = p.end
	}
	switch {
	case p.acceptWord(wordWhere) || query.From == nil && !p.startsClause(p.token):
		query.Where = p.condition()
		p.checkLengths()
		if !p.atQueryEnd() && p.endsInBareField(query.Where) {
			wanted = "a test (such as =, <, IN, LIKE or CONTAINS), AND or OR"
		}
	case query.From != nil:
		wanted = "WHERE, a comma or the end of the query"
	}
	if p.acceptWord(wordMin) {
		query.MinDegree, query.HasMinDegree = p.minDegree(), true
		wanted = "the end of the query"
	}
	if p.token.isWord(wordTop) {
		query.Ranking, wanted = p.ranking(query.Where), "ONCE PER or the end of the query"
	}
	if p.token.isWord(wordOnce) {
		query.Repeats, wanted = p.repeats(query.Ranking != nil), "the end of the query"
	}
	switch {
	case query.IsStateful() && p.token.isWord(wordFrom|wordWhere|wordMin|wordTop|wordUntil):
		panic(p.errorAt(p.token.Start, "the clauses go in this order: FROM, WHERE, MIN DEGREE, TOP, ONCE PER, UNTIL, FOR"))
	case p.token.isWord(statementWords):
		panic(p.errorAt(p.end, "expected ; before the next statement"))
	case !p.atQueryEnd():
		panic(p.unexpected(wanted))
	}
	query.Warnings, query.Terms, query.Graded = p.warnings, p.terms, p.sawDegrees && IsGraded(query.Where)
	query.Growth = p.growth
	if query.Calls = p.calls; p.calls != nil {
		for _, call := range p.calls {
			query.Functions = append(query.Functions, call.Name)
		}
		slices.Sort(query.Functions)
		query.Functions = slices.Compact(query.Functions)
	}
	return query
}

// startsClause tells the clauses after WHERE from fields of the same name.
func (p *parser) startsClause(t token) bool {
	return t.isWord(wordMin) && p.after(t).isWord(wordDegree) ||
		t.isWord(wordTop) && p.after(t).kind == numberToken ||
		t.isWord(wordOnce) && p.after(t).isWord(wordPer)
}

func (p *parser) minDegree() float64 {
	if !p.acceptWord(wordDegree) {
		panic(p.unexpected("DEGREE"))
	}
	if p.token.kind != numberToken {
		panic(p.unexpected("a degree from 0 to 1"))
	}
	degree := p.number()
	if degree.Number.Float > 1 || p.lengths.hasUnit {
		panic(p.errorAt(degree.Start, "a degree is from 0 to 1"))
	}
	return degree.Number.Float
}

// patterns reads the list after FROM, which is the current token.
func (p *parser) patterns() []string {
	if p.isTested(p.token) {
		panic(p.errorAt(p.token.Start, "as a query's first word, FROM starts a list of topics; for the field, write WHERE from"))
	}
	var patterns []string
	for more := true; more; more = p.token.is(",") {
		p.advance()
		start := skipSpace(p.source, p.end)
		pattern, end := p.bareWord(start)
		if p.token.kind == textToken {
			pattern, end = unquote(p.token.text), p.token.End
		} else if pattern == "" || strings.ContainsAny(pattern[:1], `'"`) || startsCurly(pattern) ||
			strings.EqualFold(pattern, "WHERE") && p.after(p.token).isPath() && !p.after(p.token).isWord(wordWhere) {
			panic(p.unexpected("a topic pattern, such as listings or sensors.*.air"))
		}
		if err := topic.CheckPattern(pattern); err != nil {
			panic(p.errorAt(start, "%s", err))
		}
		if strings.Contains("."+strings.ReplaceAll(pattern, "/", ".")+".", ".+.") || strings.HasSuffix(pattern, "%") {
			p.warnAt(start, "+ and %% are ordinary characters in a topic; the wildcards are * for one word and # for any number")
		}
		patterns = append(patterns, pattern)
		p.resume(end)
	}
	return patterns
}

// isTested tells a field called from, as in from > 5, from a pattern such as > or in.
func (p *parser) isTested(from token) bool {
	next := p.after(from)
	if comparison, _ := comparisonOf(next); comparison == Equal {
		return true
	} else if comparison == 0 && !next.isWord(testWords|wordNot) {
		return false
	}
	then := p.after(next)
	return then.Start > next.End && then.kind != endToken && !then.is(";") && !then.is(",") &&
		!then.isWord(wordWhere|wordMin|wordTop|wordOnce|statementWords)
}

// bareWord returns the text from start to the next space, comma or semicolon.
func (p *parser) bareWord(start int) (word string, end int) {
	word = p.source[start:]
	if length := strings.IndexFunc(word, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }); length >= 0 {
		word = word[:length]
	}
	return word, start + len(word)
}
