package like

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// asRegexp returns nil for a pattern that ends in a lone backslash.
func asRegexp(pattern string) *regexp.Regexp {
	var source strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case escaped || !strings.ContainsRune(`%_\`, r):
			source.WriteString(regexp.QuoteMeta(string(r)))
		case r == '%':
			source.WriteString(".*")
		case r == '_':
			source.WriteString(".")
		}
		escaped = !escaped && r == '\\'
	}
	if escaped {
		return nil
	}
	return regexp.MustCompile("(?s)^" + source.String() + "$")
}

func check(t *testing.T, pattern string, texts ...string) {
	t.Helper()
	p, err := Compile([]byte(pattern))
	oracle := asRegexp(pattern)
	if (err != nil) != (oracle == nil) {
		t.Fatalf("%q: the error is %v", pattern, err)
	}
	if err != nil {
		return
	}
	literal, isLiteral := p.Literal()
	prefix, prefixIsEnough := p.Prefix()
	suffix, suffixIsEnough := p.Suffix()
	infixes, infixIsEnough := p.Infixes()
	for _, s := range texts {
		text := []byte(s)
		fits := oracle.Match(text)
		hasInfixes := !slices.ContainsFunc(infixes, func(infix []byte) bool { return !bytes.Contains(text, infix) })
		sound := func(holds, enough bool) bool { return holds == fits || holds && !enough }
		if p.Match(text) != fits || isLiteral && bytes.Equal(text, literal) != fits || !sound(hasInfixes, infixIsEnough) ||
			!sound(bytes.HasPrefix(text, prefix), prefixIsEnough) || !sound(bytes.HasSuffix(text, suffix), suffixIsEnough) {
			t.Fatalf("%q on %q should be %t: Match %t, prefix %q, suffix %q, infixes %q", pattern, text, fits, p.Match(text), prefix, suffix, infixes)
		}
	}
}

func TestRandomPatterns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(characters []rune) string {
		text := make([]rune, random.IntN(8))
		for i := range text {
			text[i] = characters[random.IntN(len(characters))]
		}
		return string(text)
	}
	texts := make([]string, 50)
	for range 10_000 {
		for i := range texts {
			texts[i] = draw([]rune("aaaaabbé東%_\\\n"))
		}
		check(t, draw([]rune(`aaabé東%%%__\`)), texts...)
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(`%a_b%\%_`, "xaab%é")
	f.Add("ab%ba", "aba")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		if utf8.ValidString(pattern) && utf8.ValidString(text) {
			check(t, pattern, text)
		}
	})
}

func TestWhatTheIndexIsTold(t *testing.T) {
	compile := func(pattern string) *Pattern {
		p, _ := Compile([]byte(pattern))
		return p
	}
	if text, ok := compile(`5\%`).Literal(); string(text) != "5%" || !ok {
		t.Errorf("Literal gives %q, %t", text, ok)
	}
	if text, enough := compile("sea%%").Prefix(); string(text) != "sea" || !enough {
		t.Errorf("Prefix gives %q, %t", text, enough)
	}
	if text, enough := compile("%.png").Suffix(); string(text) != ".png" || !enough {
		t.Errorf("Suffix gives %q, %t", text, enough)
	}
	for pattern, want := range map[string]string{"%sea%": "sea", "a%b_view%c": "view b"} {
		if infixes, enough := compile(pattern).Infixes(); string(bytes.Join(infixes, []byte(" "))) != want || enough != (len(infixes) == 1) {
			t.Errorf("Infixes of %s gives %q, %t", pattern, infixes, enough)
		}
	}
}

// A matcher that backtracks would outlast the test's timeout.
func TestManyRunsDoNotBacktrack(t *testing.T) {
	p, err := Compile([]byte(strings.Repeat("%a", 10_000) + "%b%"))
	if err != nil || p.Match(bytes.Repeat([]byte("a"), 4<<20)) {
		t.Error("it fits, or", err)
	}
}

func TestLongPartsWithWildcards(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 60 {
		// š and a share their lowest byte.
		text := make([]rune, 200+random.IntN(200))
		for i := range text {
			text[i] = []rune("aaaaaaab\u0161")[random.IntN(9)]
		}
		from := random.IntN(50)
		part := slices.Clone(text[from : from+60+random.IntN(90)])
		for range 30 {
			part[random.IntN(len(part))] = '_'
		}
		other := slices.Clone(text)
		other[from+random.IntN(len(part))] = []rune("a\u0161")[random.IntN(2)]
		check(t, "%"+string(part)+"%a%", string(text), string(other), string(text[:from+len(part)]))
	}
	long, _ := Compile([]byte("%" + strings.Repeat("a_", 2500) + "b%"))
	if text := strings.Repeat("a", 6000); long.Match([]byte(text)) || !long.Match([]byte(text+"b")) {
		t.Error("a very long part was misjudged")
	}
}
