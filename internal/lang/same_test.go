package lang_test

import (
	"testing"

	"github.com/hark/hark/internal/lang"
)

func TestSameQuery(t *testing.T) {
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"FROM a,b WHERE x>1 TOP 3 BY x PER 1h", "FROM a, b -- Both.\n  WHERE x > 1\n  TOP 3 BY x PER 1h\n", true},
		{"x IN(1,2)", "x IN ( 1, 2 )", true},
		{"FROM a", "FROM 'a'", true},
		{"x = 'a b'", "x = 'a  b'", false},
		{"x = '--a'", "x = '--b'", false},
		{"`a b` = 1", "`a  b` = 1", false},
		{"FROM a--b", "FROM a--c", false},
		{"FROM a WHERE x", "FROM b WHERE x", false},
		{"x ~= 5 +- 1", "x ~= 5 + - 1", false},
		{"EXISTS f(x)", "EXISTS f (x)", false},
		{"date > 1", "DATE > 1", false},
		{"x > 1", "x > 1 -- or not\nAND y", false},
		{"", "x", false},
	} {
		if lang.SameQuery(c.a, c.b) != c.same || lang.SameQuery(c.b, c.a) != c.same {
			t.Errorf("%q and %q: want the same to be %v", c.a, c.b, c.same)
		}
	}
}

func FuzzSameQuery(f *testing.F) {
	f.Add("FROM a.* WHERE f(x).a[0] ~= 5 +- 1 AND ANY b (c = 'd') -- e")
	f.Fuzz(func(t *testing.T, query string) {
		same := lang.SameQuery(query, "-- Why.\n"+query+"\n")
		if _, err := lang.ParseQuery(query, nil); err == nil && !same {
			t.Errorf("a comment changes %q", query)
		}
	})
}
