package audit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

func expecting(t *testing.T, queries ...string) *Audit {
	t.Helper()
	audit := New()
	for i, text := range queries {
		query, err := lang.ParseQuery(text, nil)
		if err != nil {
			t.Fatal(err)
		}
		audit.Expect(fmt.Sprint("s", i+1), query)
	}
	audit.Seal()
	return audit
}

func TestFieldWarnings(t *testing.T) {
	const noKey = "the field k could never be read as a key for DISTINCT, LATEST or ONCE PER (used by s1); "
	for _, test := range []struct{ query, events, want string }{
		{"rent < 5 AND city = 'x'", `{"rent":"ask"} {"city":1} {"rent":"7"}`, ""},
		{"rnet < 5", `{"rent":1}`, "no event had the field rnet (used by s1); the nearest name seen is rent"},
		{"rnet < 5 OR rnet > 9", `{"city":1}`, "no event had the field rnet (used by s1)"},
		{"mag > 5", `{"tag":1,"properties":{"mag":1}}`, "no event had the field mag (used by s1); the nearest name seen is properties.mag"},
		{"wrong.magnitude > 5", `{"properties":{"Magnitude":1}}`, "no event had the field wrong.magnitude (used by s1); the nearest name seen is properties.Magnitude"},
		{"user_agent = 'x'", `{"user-agent":1}`, "no event had the field user_agent (used by s1); the nearest name seen is `user-agent`"},
		{"ANY items (skew = 1)", `{"items":[{"sku":1}]}`, "no event had the field items.skew (used by s1); the nearest name seen is items.sku"},
		{"PM2.5 > 1", `{} {"PM2.5":1}`, ""},
		{"EXISTS a AND b IS NULL", `{"a":null,"b":null}`, ""},
		{"tags != 'spam'", `{"tags":[]}`, ""},
		{"rent < 5", `{"rent":null}`, "the field rent could never be read as a number (used by s1); it was always null"},
		{"rent < 5", `{"rent":[]} {"rent":"5€"} {"rent":"6€"}`, `the field rent could never be read as a number (used by s1); its first value was "5€"`},
		{"a = 'x' AND a > DATE '2024-01-01'", `{"a":"May"}`, `the field a could never be read as a date (used by s1); its first value was "May"`},
		{"user = 'x'", `{"user":{"name":"x"}}`, "the field user could never be read as text (used by s1); its first value was an object"},
		{"TOP 1 DISTINCT k PER 1h", `{"k":{"a":1}}`, noKey + "its first value was an object"},
		{"TOP 1 LATEST k PER 1h", `{"k":[1,2]} {"k":[1,2,3]}`, noKey + "that takes one value, and it first had 2"},
		{"ONCE PER id, k", `{"id":1,"k":["a",{}]}`, noKey + "that takes one value, and it first had 2"},
		{"ONCE PER k", `{"k":null}`, noKey + "it was always null"},
		{"ONCE PER k", `{"k":[]}`, noKey + "it never had a value"},
		{"ONCE PER k", `{"k":[1,2]} {"k":[true]}`, ""},
		{"TOP 1 BY a PER 1h", `{"a":[1,2]}`, "the field a could never be read as a number or a time to rank by (used by s1); that takes one value, and it first had 2"},
		{"TOP 1 BY a PER 1h", `{"a":[1,2]} {"a":[1,"x"]}`, ""},
		// These keys come after the audit has begun to search for clues, and in other spellings.
		{"rent < 5", `{} {"r\u0065nt":1}`, ""},
		{"`a/b` < 5", `{} {"a\/b":1}`, ""},
		{"café < 5", "{} {\"cafe\u0301\":1}", ""},
		{"OK < 5", "{} {\"O\u212a\":1}", ""},
		{"a[1] < 5", `{"a":[1]} {"a":[1,2]}`, ""},
	} {
		audit := expecting(t, test.query)
		for event := range strings.FieldsSeq(test.events) {
			audit.Observe("events", []byte(event))
		}
		if got := strings.Join(audit.Warnings(), "\n"); got != test.want {
			t.Errorf("%s on %s:\ngot  %s\nwant %s", test.query, test.events, got, test.want)
		}
	}
}

func TestLongListsAreCut(t *testing.T) {
	queries := []string{"FROM t0 WHERE f0", "FROM t0 WHERE f0"}
	for i := range 1010 {
		queries = append(queries, fmt.Sprintf("FROM t%d WHERE f%[1]d", i))
	}
	audit := expecting(t, queries...)
	for _, name := range []string{"a", "b", "a", "c", "d"} {
		audit.Observe(name, []byte("{}"))
	}
	got := audit.Warnings()
	if len(got) != 2*(longestList+1) {
		t.Fatalf("there are %d warnings", len(got))
	}
	want := []string{
		"no event had the field f0 (used by s1 and 2 others)",
		"and 1,000 more missing fields",
		"no topic fitted FROM t0 (used by s1 and 2 others); the topics were a, b, c, …",
		"and 1,000 more unfitted FROM clauses",
	}
	if diff := cmp.Diff(want, []string{got[0], got[longestList], got[longestList+1], got[len(got)-1]}); diff != "" {
		t.Error(diff)
	}
}

func TestMissingFieldsAgreeWithSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 200 {
		var queries []string
		for i := range 1 + random.IntN(12) {
			queries = append(queries, fmt.Sprintf("f%d > 0", i))
		}
		audit, readable := expecting(t, queries...), make(map[int]bool)
		for range random.IntN(40) {
			number, isReadable := random.IntN(14), random.IntN(2) == 0
			readable[number] = readable[number] || isReadable
			audit.Observe("events", fmt.Appendf(nil, `{"f%d":%s}`, number, map[bool]string{true: "1", false: "false"}[isReadable]))
		}
		for i, f := range audit.fields.inOrder {
			if wasRead, wasSeen := readable[i]; f.seen != wasSeen || f.inDoubt() == wasRead {
				t.Fatalf("round %d: %s is seen %v and in doubt %v, but was seen %v and read %v", round, f.path, f.seen, f.inDoubt(), wasSeen, wasRead)
			}
		}
	}
}

func TestFittedClausesAgreeWithLoop(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	draw := func(words, last string) string {
		var drawn []string
		for range random.IntN(5) {
			drawn = append(drawn, string(words[random.IntN(len(words))]))
		}
		return strings.Join(append(drawn, string(last[random.IntN(len(last))])), ".")
	}
	for round := range 300 {
		var queries, topics []string
		for range 1 + random.IntN(80) {
			query := "FROM " + draw("abc*", "abc*>#")
			if random.IntN(4) == 0 {
				query += ", " + draw("abc*", "abc*>#")
			}
			queries = append(queries, query)
		}
		audit := expecting(t, queries...)
		for range random.IntN(30) {
			topics = append(topics, draw("abc", "abc"))
			audit.Observe(topics[len(topics)-1], []byte("{}"))
		}
		for _, c := range audit.topics.clauses {
			want := slices.ContainsFunc(strings.Split(c.text, ", "), func(pattern string) bool {
				return slices.ContainsFunc(topics, func(name string) bool { return topic.Fits(pattern, name) })
			})
			if c.fitted != want {
				t.Fatalf("round %d: FROM %s is fitted %v by %v", round, c.text, c.fitted, topics)
			}
		}
	}
}

func TestColumns(t *testing.T) {
	all, dates, texts := expecting(t, "PM2.5 > 1 AND sold < DATE '2024-01-01' AND tags[0] = 'a'").Columns()
	if diff := cmp.Diff([][]string{{"PM2", "PM2.5", "sold", "tags"}, {"sold"}, {"tags"}}, [][]string{all, dates, texts}); diff != "" {
		t.Error(diff)
	}
}
