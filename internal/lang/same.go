package lang

import (
	"slices"
	"strings"
)

// SameQuery reports whether two valid queries differ at most in comments, and in white space that means nothing.
func SameQuery(a, b string) bool { return a == b || slices.Equal(spelledTokens(a), spelledTokens(b)) }

func spelledTokens(source string) (tokens []string) {
	p := newParser(source)
	// Topics are not made of tokens: -- starts no comment in one.
	if p.token.isWord(wordFrom) && p.attempt(func() { tokens = append(p.patterns(), "") }) != nil {
		return []string{source}
	}
	var before token
	for t := p.token; t.kind != endToken; before, t = t, lex(source, t.End) {
		end := t.End
		// The two places where it matters that tokens touch: +- is not + -, and ANY f(…) is not ANY f (…).
		if rest := source[end:]; t.is("+") && strings.HasPrefix(rest, "-") || before.isWord(wordAny|wordExists) && strings.HasPrefix(rest, "(") {
			end++
		}
		tokens = append(tokens, source[t.Start:end])
	}
	return tokens
}
