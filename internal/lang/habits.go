package lang

import (
	"strings"

	"github.com/hark/hark/internal/spelling"
)

// This file recognizes habits from other languages, so that an error can say what to write.

var borrowedFunctions = map[string]string{
	"min": "write least(a, b, …)", "max": "write greatest(a, b, …)", "log": "write ln(x)", "power": "write pow(base, exponent)",
	"len": "write length(text), or count(field) for an array", "size": "write count(field), or length(text)",
	"mod": "write a % b", "ifnull": "write coalesce(a, b)", "nvl": "write coalesce(a, b)", "isnull": "write x IS NULL",
	"contains":   "write x CONTAINS 'words', x LIKE '%text%', or tags = 'a' for an array",
	"startswith": "write x LIKE 'text%'", "endswith": "write x LIKE '%text'", "matches": "write x MATCHES 'regex'",
	"date": "write DATE '2024-05-01'", "timestamp": "write TIMESTAMP '2024-05-01T12:00:00Z'",
	"now": "a condition sees only the event; compare with TIMESTAMP '2024-05-01T12:00:00Z'",
}

var borrowedWords = map[string]string{
	"regexp": "write MATCHES 'regex'", "rlike": "write MATCHES 'regex'",
	"starts": "write LIKE 'text%'", "startswith": "write LIKE 'text%'", "ends": "write LIKE '%text'", "endswith": "write LIKE '%text'",
	"as":     "AS comes right after a call in WHERE, as in crowd(frame) AS ?people AND ?people > 50",
	"escape": `in LIKE, \ always makes the next character literal`,
}

// habitAdvice explains an unexpected token by what stands around it, or returns "".
func (p *parser) habitAdvice() string {
	t, before := p.token, p.source[:p.end]
	touches, afterDigit := t.Start == p.end, p.end > 0 && before[p.end-1]-'0' <= 9
	var advice string
	switch {
	case touches && t.isPath() && (strings.HasSuffix(before, `\'`) || strings.HasSuffix(before, `\"`)):
		advice = "a backslash does not escape a quote, so write the quote twice"
	case touches && (t.is(">") || t.is("<")) && strings.HasSuffix(before, "="):
		advice = "write " + t.text + "="
	case touches && t.is("=") && strings.HasSuffix(before, "="):
		advice = "write = or !="
	case touches && afterDigit && t.is(",") && skipDigits(p.source, t.End) > t.End:
		advice = "write a number without commas, as in 1500.5"
	case t.kind == wordToken && afterDigit && metresIn[t.text] != 0:
		advice = "a unit follows its number without a space, as in 5" + t.text
	case t.isWord(reservedWords) && p.after(t).is("="):
		advice = "a field of that name goes in backticks: `" + t.text + "`"
	case t.kind == wordToken:
		advice = borrowedWords[strings.ToLower(t.text)]
	}
	if advice == "" {
		return ""
	}
	return "; " + advice
}

// startsSelect tells SQL's SELECT from a field called select.
func (p *parser) startsSelect() bool {
	if !spelling.Is(p.token.text, "SELECT") {
		return false
	}
	next := p.after(p.token)
	then := p.after(next)
	if next.is("*") {
		last := p.after(then)
		return then.isWord(wordFrom|wordWhere) && last.isPath() && !last.isWord(testWords)
	}
	return next.isPath() && next.keyword == 0
}

// endsInBareField reports whether a test may be missing at the end of what has been read.
func (p *parser) endsInBareField(condition Condition) bool {
	switch n := condition.(type) {
	case *And:
		return p.endsInBareField(n.Terms[len(n.Terms)-1])
	case *Or:
		return p.endsInBareField(n.Terms[len(n.Terms)-1])
	case *Not:
		return p.endsInBareField(n.Term)
	case *Compare:
		return n.End == p.end && n.Subject.Extent() == n.Span
	}
	return false
}
