package lang_test

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/hark/hark/internal/lang"
)

func matching(expression string) (*lang.Query, error) {
	return lang.ParseQuery("x MATCHES '"+expression+"'", nil)
}

func TestWideRangesThatIgnoreCaseAreBounded(t *testing.T) {
	const wide = `[B-\x{1E942}]`
	for expression, allowed := range map[string]bool{
		`(?i)` + strings.Repeat(wide, 50_000):        false,
		`(?si:` + strings.Repeat(`[]-𞥂]`, 100) + `)`: false,
		`(?i)` + wide: true,
		`(?i)` + strings.Repeat(`[a-zа-я]`, 1000):      true,
		`(?i)` + strings.Repeat(`a-𞥂\[a-𞥂]`, 1000):     true,
		`(?i)\Q` + strings.Repeat(`[a-𞥂]`, 100) + `\E`: true,
		strings.Repeat(wide, 1000):                     true,
	} {
		if _, err := matching(expression); (err == nil) != allowed || err != nil && !strings.Contains(err.Error(), "ignore case") {
			t.Errorf("%.40s: %.100v", expression, err)
		}
	}
}

func hasInClass(node *syntax.Regexp, r rune) (found bool) {
	for i := 0; node.Op == syntax.OpCharClass && i < len(node.Rune); i += 2 {
		found = found || node.Rune[i] <= r && r <= node.Rune[i+1]
	}
	for _, sub := range node.Sub {
		found = found || hasInClass(sub, r)
	}
	return found
}

func TestWideRangesAreThoseThatPackageRegexpFinds(t *testing.T) {
	pieces := []string{"[", "[", "]", "]", "-", "-", "-", "a", `\x{3000}`, "\u3000", `\]`, `\[`, `\\`, `\d`, `\Q`, `\E`, `\x41`, `\101`, "[:word:]", `\p{Zl}`}
	random, wide := rand.New(rand.NewPCG(1, 1)), 0
	for range 20_000 {
		expression := "["
		for range random.IntN(8) {
			expression += pieces[random.IntN(len(pieces))]
		}
		expression += "]"
		query, err := matching("(?i)" + expression)
		if err != nil {
			continue
		}
		tree, err := syntax.Parse(expression, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		want := hasInClass(tree, 0x2500)
		if want {
			wide++
		}
		if got := query.Growth > 1000; got != want {
			t.Fatalf("%s grows by %d", expression, query.Growth)
		}
	}
	if wide < 100 {
		t.Errorf("only %d had a wide range", wide)
	}
}

func FuzzRangesThatIgnoreCase(f *testing.F) {
	f.Add(`\Q[\E[^]\x{41}-z[:word:]\pL-]\`)
	f.Fuzz(func(t *testing.T, expression string) {
		if query, err := matching("(?i)" + expression); err == nil && query.Growth < 0 {
			t.Errorf("%q grows by %d", expression, query.Growth)
		}
	})
}
