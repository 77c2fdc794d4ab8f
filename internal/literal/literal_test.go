package literal

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/value"
)

// spell joins needs with & and literals with |, and marks a folded need with ~.
func spell(needs []Need) string {
	var parts []string
	for _, need := range needs {
		part := string(bytes.Join(need.AnyOf, []byte("|")))
		if need.Folded {
			part = "~" + part
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " & ")
}

func TestOfRegexp(t *testing.T) {
	for _, c := range []struct{ expression, needs, prefix string }{
		{`timeout`, "timeout", ""},
		{`(?i)sea view`, "~SEA VIEW", ""},
		{`(?i)404`, "404", ""},
		{`(?i)gr[ae]y`, "~GRAY|GREY", ""},
		{`colou?r`, "color|colour", ""},
		{`\bfloods?\b`, "flood", ""},
		{`disk.*is full`, "is full & disk", ""},
		{`connection (refused|reset)`, "connection refused|connection reset", ""},
		{`\w+@example\.(com|org)`, "@example.com|@example.org", ""},
		{`.*fatal.*|.*panic.*`, "fatal|panic", ""},
		{`error \d`, "error  & 0|1|2|3|4|5|6|7|8|9", ""},
		{`ab+c`, "ab & bc", ""},
		{`(ab){2}c`, "ababc", ""},
		{`a.bb.ccc.dddd.eeeee`, "eeeee & dddd & ccc & bb", ""},
		{`^/api/(users|orders)`, "/api/orders|/api/users", "/api/"},
		{`^abc|^abd`, "abc|abd", "ab"},
		{`^abc|abd`, "abc|abd", ""},
		{`(?i)^12ab`, "~12AB", "12"},
		{`^(ab)+c`, "abc", "ab"},
		{`(?m)^abc`, "abc", ""},
		{`^ab\x{FFFD}c`, "ab & c", "ab"},
		{`abc|`, "", ""},
		{`^[a-z]+$`, "", ""},
		{`(`, "", ""},
	} {
		needs, prefix := OfRegexp(c.expression)
		if spell(needs) != c.needs || string(prefix) != c.prefix || c.prefix == "" && prefix != nil {
			t.Errorf("%s: needs %q and prefix %q, want %q and %q", c.expression, spell(needs), prefix, c.needs, c.prefix)
		}
	}
}

// check returns how many texts matched an expression that has needs.
func check(t *testing.T, expression string, texts ...[]byte) (matched int) {
	t.Helper()
	needs, prefix := OfRegexp(expression)
	for i, need := range needs {
		if i >= maxNeeds || len(need.AnyOf) > maxLiterals || slices.ContainsFunc(need.AnyOf, func(l []byte) bool { return len(l) == 0 }) {
			t.Fatalf("%q: malformed needs %q", expression, spell(needs))
		}
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return 0
	}
	for _, text := range texts {
		if !compiled.Match(text) {
			continue
		}
		matched += min(len(needs), 1)
		if !bytes.HasPrefix(text, prefix) {
			t.Fatalf("%q matches %q, which does not start with %q", expression, text, prefix)
		}
		for _, need := range needs {
			searched := text
			if need.Folded {
				searched = value.AppendFolded(nil, text)
			}
			if !slices.ContainsFunc(need.AnyOf, func(literal []byte) bool { return bytes.Contains(searched, literal) }) {
				t.Fatalf("%q matches %q, which lacks one of %q", expression, text, spell(needs))
			}
		}
	}
	return matched
}

// randomExpression also returns a maker of texts that are likely to match.
func randomExpression(random *rand.Rand, depth int) (string, func() string) {
	if depth == 0 {
		long := strings.Repeat("aé", 30)
		atoms := [][]string{
			{"a", "a"}, {"b", "b"}, {"abk", "abk"}, {"S", "S"}, {long, long}, {"(?i:k)", "k", "K", "\u212a"}, {"(?i:és)", "Éſ", "éS"},
			{"[ab]", "a", "b"}, {"[aAbB]", "a", "B"}, {`\d`, "0", "7"}, {".", "x", "\xff"}, {`\x{FFFD}`, "\ufffd", "\xff"},
			{"[^a]", "b", "\n"}, {"^", ""}, {"(?m:^)", ""}, {"$", ""}, {`\b`, ""}, {"", ""},
		}
		atom := atoms[random.IntN(len(atoms))]
		return atom[0], func() string { return atom[1+random.IntN(len(atom)-1)] }
	}
	a, makeA := randomExpression(random, random.IntN(depth))
	b, makeB := randomExpression(random, depth-1)
	switch random.IntN(6) {
	case 0:
		return "(?:" + a + "|" + b + ")", func() string { return []func() string{makeA, makeB}[random.IntN(2)]() }
	case 1:
		least, extra := []int{0, 0, 1, 1, 2, 5}[random.IntN(6)], random.IntN(3)
		limit := []string{fmt.Sprint(least), fmt.Sprint(least + 1), ""}[extra]
		repeat := strings.NewReplacer("{0,1}", "?", "{0,}", "*", "{1,}", "+").Replace(fmt.Sprintf("{%d,%s}", least, limit))
		return "(" + b + ")" + repeat, func() (text string) {
			for range least + random.IntN(extra+1) {
				text += makeB()
			}
			return text
		}
	case 2:
		return b + a, func() string { return makeB() + makeA() }
	}
	return a + b, func() string { return makeA() + makeB() }
}

func TestNeedsHoldForRandomMatches(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	matched := 0
	for range 8000 {
		expression, makeText := randomExpression(random, random.IntN(7))
		expression = []string{"", "", "^", "(?i)"}[random.IntN(4)] + expression
		matched += check(t, expression, []byte(makeText()), []byte(makeText()), []byte("z\n"+makeText()), []byte(makeText()+"z"))
	}
	if matched < 10_000 {
		t.Errorf("only %d texts put needs to the test", matched)
	}
}

func FuzzOfRegexp(f *testing.F) {
	f.Add(`^(?i:ab|cd)+e{2,5}[xy]?`, []byte("CDabeex"))
	f.Add(`^ab|^ac.*\d\x{FFFD}`, []byte("ac 1\xff"))
	f.Fuzz(func(t *testing.T, expression string, text []byte) { check(t, expression, text, []byte(expression)) })
}

func BenchmarkOfRegexp(b *testing.B) {
	for _, copies := range []int{1, 100, 10_000} {
		expression := strings.Repeat(`(?i)connection (refused|reset).*port \d+`, copies)
		b.Run(fmt.Sprint(copies), func(b *testing.B) {
			b.SetBytes(int64(len(expression)))
			for b.Loop() {
				OfRegexp(expression)
			}
		})
	}
}
