package lang

import (
	"errors"
	"regexp/syntax"
	"strings"

	"github.com/hark/hark/internal/intern"
	"github.com/hark/hark/internal/like"
	"github.com/hark/hark/internal/value"
	"github.com/hark/hark/internal/words"
)

// comparisonOf returns 0 for a token that is no comparison.
func comparisonOf(t token) (comparison Comparison, negated bool) {
	if t.kind != symbolToken {
		return 0, false
	}
	switch t.text {
	case "=", "==":
		return Equal, false
	case "!=", "<>":
		return Equal, true
	case "<":
		return Less, false
	case "<=":
		return Less | Equal, false
	case ">":
		return Greater, false
	case ">=":
		return Greater | Equal, false
	}
	return 0, false
}

// test reads an expression and the test on it, if one follows.
func (p *parser) test() Node {
	outer := p.lengths
	p.lengths = lengths{}
	node := p.testOrExpression()
	if _, isTest := node.(Condition); isTest {
		p.checkLengths()
	}
	outer.include(p.lengths)
	p.lengths = outer
	return node
}

func (p *parser) testOrExpression() Node {
	start, growth := p.token.Start, p.growth
	left := p.sum()
	var test Condition
	comparison, negated := comparisonOf(p.token)
	switch {
	case comparison != 0:
		subject := p.asExpression(left)
		p.advance()
		operand := p.expression()
		test = p.compare(p.since(start), subject, comparison, operand)
	case p.token.isWord(wordAs):
		test = p.bind(start, left)
	case p.accept("~="):
		test = p.about(start, p.asExpression(left))
	case p.acceptWord(wordIs):
		negated = p.acceptWord(wordNot)
		test = p.is(start, left)
	case p.token.isWord(wordNot) || p.token.isWord(testWords):
		subjectSize := p.end - start + p.growth - growth
		negated = p.acceptWord(wordNot)
		test = p.wordTest(start, p.asExpression(left), subjectSize)
	default:
		return left
	}
	if again, _ := comparisonOf(p.token); again != 0 {
		panic(p.errorAt(p.token.Start, "comparisons do not chain; write x BETWEEN a AND b, or join two with AND"))
	}
	if p.token.isWord(wordIs) {
		panic(p.errorAt(p.token.Start, "put the condition before IS in brackets, as in (a > 1) IS TRUE"))
	}
	if negated {
		return &Not{condition{p.since(start)}, test}
	}
	return test
}

func (p *parser) is(start int, left Node) Condition {
	switch {
	case p.acceptWord(wordNull):
		field, ok := left.(*Field)
		if !ok {
			panic(p.errorAt(start, "IS NULL tests a field, as in floor IS NULL"))
		}
		return &IsNull{condition{p.since(start)}, field}
	case p.acceptWord(wordTrue):
		return &Is{condition{p.since(start)}, p.asCondition(left), false}
	case p.acceptWord(wordFalse):
		return &Is{condition{p.since(start)}, &Not{condition{left.Extent()}, p.asCondition(left)}, true}
	}
	if p.token.kind != wordToken {
		panic(p.unexpected("NULL, TRUE, FALSE, a term or a shape (to compare with a value, write =)"))
	}
	return p.graded(start, p.asExpression(left))
}

func (p *parser) wordTest(start int, subject Expression, subjectSize int) Condition {
	switch {
	case p.acceptWord(wordBetween):
		low := p.expression()
		if !p.acceptWord(wordAnd) {
			panic(p.unexpected("AND, as in x BETWEEN 1 AND 5"))
		}
		high := p.expression()
		return p.between(p.since(start), subject, low, high)
	case p.acceptWord(wordIn):
		if p.token.isPath() {
			panic(p.errorAt(p.token.Start, "IN takes a list in round brackets; to search an array, write %s = 'a'", p.quote(p.token.Span)))
		}
		p.expect("(", "a list in round brackets, as in x IN (1, 2)")
		members := p.expressions(")")
		return p.in(p.since(start), subject, subjectSize, members)
	case p.acceptWord(wordLike):
		return p.pattern(start, subject, Like)
	case p.acceptWord(wordIlike):
		return p.pattern(start, subject, LikeFolded)
	case p.acceptWord(wordMatches):
		return p.pattern(start, subject, Regexp)
	case p.acceptWord(wordContains):
		return p.pattern(start, subject, Words)
	case p.token.isWord(wordNull | wordIs):
		panic(p.errorAt(p.token.Start, "NOT goes after IS, as in x IS NOT NULL"))
	}
	panic(p.unexpected("IN, BETWEEN, LIKE, ILIKE, MATCHES or CONTAINS"))
}

func (p *parser) pattern(start int, subject Expression, kind Syntax) Condition {
	if p.token.kind != textToken {
		panic(p.unexpected("a pattern in quotes"))
	}
	pattern := p.text()
	p.needsField(start, subject)
	p.readAs(subject, value.AsText)
	steps := 0
	switch kind {
	case Regexp:
		steps = p.checkRegexp(pattern)
	case Words:
		if p.toPhrase(pattern).Len() > maxPhraseWords {
			panic(p.errorAt(pattern.Start, "CONTAINS takes at most %d words in a row; join several with AND", maxPhraseWords))
		}
	default:
		p.checkLike(pattern)
	}
	return &Pattern{condition{p.since(start)}, subject, value.AsText, kind, pattern.Text, steps}
}

// maxPhraseWords bounds the cost of a phrase of prefixes on repetitive text.
const maxPhraseWords = 256

func (p *parser) toPhrase(c *Constant) words.Phrase {
	phrase, err := words.ParsePhrase(c.Text)
	if err != nil {
		panic(p.errorAt(c.Start, "%s", err))
	}
	c.Text = string(phrase)
	return phrase
}

func (p *parser) checkRegexp(pattern *Constant) (steps int) {
	// This comes first, as it is the parsing that takes the time.
	p.grow(pattern.Start, foldedWidth(pattern.Text)/foldsPerStep, "too many characters are in ranges that ignore case; put a wide range such as [\\x{80}-\\x{FFFF}] in an expression without (?i)")
	parsed, err := syntax.Parse(pattern.Text, syntax.Perl)
	var mistake *syntax.Error
	if errors.As(err, &mistake) {
		at := pattern.Start + max(0, strings.Index(p.source[pattern.Start:pattern.End], mistake.Expr))
		panic(p.errorAt(at, "not an RE2 regular expression: %s in %s", mistake.Code, shortened(mistake.Expr, 40)))
	}
	steps, ranges := regexpSize(parsed)
	p.grow(pattern.Start, steps+ranges, "the regular expressions of this query are too large once repeats and classes are written out; use fewer or smaller ones")
	if strings.HasPrefix(pattern.Text, "%") && strings.HasSuffix(pattern.Text, "%") && len(pattern.Text) > 2 {
		p.warnAt(pattern.Start, "%% is an ordinary character in MATCHES; it is a wildcard in LIKE")
	}
	return steps
}

func (p *parser) checkLike(pattern *Constant) {
	if _, err := like.Compile(intern.Bytes(pattern.Text)); err != nil {
		panic(p.errorAt(pattern.Start, "%s", err))
	}
	unescaped := strings.ReplaceAll(pattern.Text, `\*`, "")
	if !strings.Contains(pattern.Text, "%") && strings.Contains(unescaped, "*") {
		p.warnAt(pattern.Start, `* is an ordinary character in LIKE; write %% for any run of characters, or \* for a star`)
	}
}
