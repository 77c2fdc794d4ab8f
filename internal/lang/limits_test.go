package lang_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hark/hark/internal/lang"
)

func nested(opening, inside, closing string, levels int) string {
	return strings.Repeat(opening, levels) + inside + strings.Repeat(closing, levels)
}

// filled repeats its middle up to the greatest size of a query.
func filled(start, middle, end string) string {
	return start + strings.Repeat(middle, (lang.MaxQueryBytes-len(start)-len(end))/len(middle)) + end
}

func wantRefusal(t *testing.T, source, cause string) {
	t.Helper()
	if _, err := lang.ParseQuery(source, nil); err == nil || !strings.Contains(err.Error(), cause) || len(err.Error()) > 1000 {
		t.Errorf("%.60q…: got %.1000v, want a short error with %q", source, err, cause)
	}
}

func TestDepthLimit(t *testing.T) {
	for _, form := range [][4]string{
		{"(", "a", ")", ""}, {"NOT ", "a", "", ""}, {"- ", "a", "", " > 1"}, {"abs(", "a", ")", " > 1"}, {"ANY a (", "a", ")", ""},
		{"degree(", "a", ")", ""}, {"(", "a", ") IS TRUE", ""}, {"coalesce(a, ", "a", ")", ""}, {"(a OR ", "a", ")", ""},
	} {
		if _, err := lang.ParseQuery(nested(form[0], form[1], form[2], lang.MaxDepth)+form[3], nil); err != nil {
			t.Errorf("%q at the limit: %v", form, err)
		}
		wantRefusal(t, nested(form[0], form[1], form[2], lang.MaxDepth+1)+form[3], "100 levels")
	}
	for _, opening := range []string{"(", "[", "NOT ", "+", "(a IN (", "chance(normal(", "chance(distance(", "a IS rising((", "a ~= (", "a BETWEEN ("} {
		wantRefusal(t, filled("", opening, ""), "100 levels")
	}
}

func TestSizeLimit(t *testing.T) {
	long := filled("a = '", "x", "'")
	wantRefusal(t, long+" ", "1 MiB")
	var got []string
	for statement, err := range lang.ParseFile("SUBSCRIBE fits "+long+";\nSUBSCRIBE over x"+long+";\nSUBSCRIBE next a", nil) {
		if err != nil {
			statement.ID, _, _ = strings.Cut(err.Error(), ";")
		}
		got = append(got, statement.ID)
	}
	if want := "[fits 2:16: a query is at most 1 MiB next]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSmallTextThatWouldCompileHuge(t *testing.T) {
	wantRefusal(t, nested("degree(", "a", ") IN (a, b)", 40), "before IN")
	wantRefusal(t, filled("", "a+", "a IN (a, b, c, d)"), "before IN")
	wantRefusal(t, "a MATCHES '"+strings.Repeat("a{1000}", 3000)+"'", "regular expressions")
	wantRefusal(t, filled("", "a MATCHES 'a{1000}' OR ", "a"), "regular expressions")
	wantRefusal(t, filled("", `a MATCHES '\pL' OR `, "a"), "regular expressions")
	wantRefusal(t, nested("ANY a.a.a (", "a", ")", 90), "256 steps")
	wantRefusal(t, filled("", "a.", "a"), "256 steps")
}

// Anything quadratic at this size would outlast the test's timeout.
func TestLargestQueries(t *testing.T) {
	for _, form := range [][3]string{
		{"", "a = 1 AND ", "a"}, {"", "(a OR b) AND ", "a"}, {"a IN (", "1,'a',", "1)"}, {"", "a-", "a > 1"}, {"a > ", "1*", "1"},
		{"FROM ", "a.*,", "a"}, {"FROM ", "`',", "a"}, {"a LIKE '", "%a_", "'"}, {"a = '", "''", "'"}, {"a = '", "e\u0301", "'"}, {"a = 0.", "1", ""},
		{"", "--\n", "a"}, {"", "a", ""}, {"", "a > '10' OR ", "a"}, {"", "a IS near OR ", "a"}, {"cosine(a, [", "1,", "1]) > 0"},
		{strings.Repeat("coalesce(", 99), "a,", "a" + strings.Repeat(")", 99)}, {"relevance(a, '", "sea ", "') > 0"},
		{"chance(odds(a) IN (", "'a',", "'b'))"}, {"a MATCHES '", "word|", "a'"},
	} {
		t.Run(form[1], func(t *testing.T) {
			t.Parallel()
			query, err := lang.ParseQuery(filled(form[0], form[1], form[2]), nil)
			if err != nil {
				t.Error(err)
			} else if len(query.Warnings) > 10 {
				t.Errorf("%d warnings", len(query.Warnings))
			}
		})
	}
}

func TestFileOfMistakes(t *testing.T) {
	for _, statement := range []string{"SUBSCRIBE twice a > '10' AND ?;", "TERM ? " + strings.Repeat("'' ", 10) + "\n", strings.Repeat("a.", 20) + ";"} {
		source, mistakes := filled("", statement, ""), 0
		for _, err := range lang.ParseFile(source, nil) {
			if err != nil {
				mistakes++
			}
		}
		if want := len(source) / len(statement); mistakes != want {
			t.Errorf("%q: %d mistakes, want %d", statement, mistakes, want)
		}
	}
}
