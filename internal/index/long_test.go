package index

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark/internal/testkit/randomcase"
)

func series(count int, separator string, item func() string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

// compareWithPlain sets the index, and the evaluator's shortcuts behind it, against an evaluator without them.
func compareWithPlain(t *testing.T, count, events int, query, event func() string) {
	w := newTwin(t, New(nil))
	w.evaluator.Plain = true
	for i := range count {
		w.put(fmt.Sprint("s", i), query())
	}
	w.index.Compact()
	for range events {
		w.check("", event())
	}
	if w.matches == 0 || w.matches == count*events {
		t.Fatalf("%d matches tell nothing", w.matches)
	}
}

func TestRandomQueriesAgreeOnLongArrays(t *testing.T) {
	for seed := range uint64(2 + *soak) {
		random := randomcase.New(seed)
		query := func() string {
			text, _ := random.Query()
			if inner, query := random.Query(); random.IntN(2) == 0 && query.From == nil && !query.HasMinDegree {
				return "ANY e (" + inner + ")"
			}
			return text
		}
		// Few kinds of element leave some tests to fail.
		array := func(draw func() string) string {
			kinds := []string{draw(), draw(), draw(), draw(), draw()}
			return "[" + series(12+random.IntN(70), ",", func() string { return kinds[random.IntN(len(kinds))] }) + "]"
		}
		scalar := func() string {
			return []string{"0", "1", "2.5", `"a"`, `"AB"`, `"3"`, "true", "[]", "9007199254740993", `"sea view"`, `"2024-05-01"`, "{}"}[random.IntN(12)]
		}
		compareWithPlain(t, 1500, 20, query, func() string {
			return fmt.Sprintf(`{"e":%s,"a":%s,"b":%s,"c":%s}`, array(random.Event), array(random.Event), array(scalar), array(scalar))
		})
	}
}

func TestLongArraysAndTextsAgreeWithPlainEvaluator(t *testing.T) {
	random := randomcase.New(5)
	n := random.IntN
	pick := func(choices ...string) string { return choices[n(len(choices))] }
	not := func() string { return pick("", "", "NOT ") }
	ranged := func(subject string, limit int) string {
		low := n(limit)
		return fmt.Sprintf(pick("%s BETWEEN %d AND %d", "%s BETWEEN %d AND %d", "%s ~= %d +- 1.%d", "%s > %d AND %[1]s < %[3]d",
			"%s IS curve(%d: 0.2, %d.5: 1, 5000: 0.6)", "%s IN (%d, %d)"), subject, low, low+n(4))
	}
	number := func(limit int) func() string { return func() string { return fmt.Sprint(n(limit)) } }
	word := func() string {
		return series(2+n(3), "", func() string { return pick("a", "b", "k", "é", "A", "ab", "1") })
	}
	prose := func(words int) string {
		return series(words, "", func() string { return word() + pick(" ", " ", " ", "-", `\n`) }) + pick("", "", "", "\u017f ") + word()
	}
	pattern := func() string {
		subject := pick("x", "x", "x", "lower(x)")
		switch n(3) {
		case 0:
			return fmt.Sprintf("x %sCONTAINS '%s%s %s%s'", not(), word(), pick("", "*"), word(), pick("", "*"))
		case 1:
			return fmt.Sprintf("%s %s%s '%s%s%s%s%s'", subject, not(), pick("LIKE", "ILIKE"), pick("%", "%", ""), word(), pick("%", " ", "_", ""), word(), pick("%", "%", ""))
		}
		return fmt.Sprintf("%s %sMATCHES '%s%s%s%s%s%s'", subject, not(), pick("", "", "(?i)", "(?m)"), pick("", "", `\b`, "^", `\B`, "[^a]", "(k|1 )"), word(),
			pick(" ", ".", ".{0,5}", `\s+`, ".*", "[a-k]*-", "|k1k", `\x{fffd}?`), word(), pick("", "", `\b`, "$", ".."))
	}
	degrees := func() string { return fmt.Sprintf("%s%d.%d", pick("", "-"), []int{0, 89}[n(2)], n(100)) }
	point := func() string { return degrees() + ", " + strings.Replace(degrees(), "89.", "179.", 1) }
	cases := map[string]struct {
		count        int
		query, event func() string
	}{
		"ranges under several levels of summaries": {35_000,
			func() string {
				// One row in 2,000 is split, so some summaries have none below them.
				if low := n(9000); n(2000) > 0 {
					return fmt.Sprintf("x BETWEEN %d AND %d", low, low+n(9))
				}
				return "x > 4000 AND x < 4002"
			},
			func() string { return `{"x":[` + series(2+n(4), ",", number(9000)) + "]}" }},
		"ranges": {2000,
			func() string { return not() + ranged("x", 900) + pick("", " AND "+ranged("y", 20)) },
			func() string {
				return `{"x":[` + series(1+n(200), ",", number(900)) + `],"y":[` + series(n(5), ",", number(20)) + "]}"
			}},
		"ranges of text": {1000,
			func() string { w := word(); return fmt.Sprintf("x %sBETWEEN '%s' AND '%[2]sb'", not(), w) },
			func() string { return `{"x":["` + series(1+n(60), `","`, word) + `"]}` }},
		"elements": {2000,
			func() string {
				test := func() string {
					return pick(ranged("p", 300), ranged("p * 2", 600), ranged("q", 9), "s = '"+word()+"'", "s LIKE '"+word()+"%'", "lower(s) = '"+word()+"'", "q != 3")
				}
				return not() + "ANY x (" + series(1+n(3), pick(" AND ", " AND ", " OR "), test) + ")"
			},
			func() string {
				several := n(3) == 0
				return `{"x":[` + series(n(80), ",", func() string {
					if several && n(4) == 0 {
						return fmt.Sprintf(`{"p":[%d,%d],"q":[]}`, n(300), n(300))
					}
					return fmt.Sprintf(`{"p":%d,"q":%d,"s":"%s"}`, n(300), n(9), word())
				}) + "]}"
			}},
		"places": {600,
			func() string {
				return fmt.Sprintf("ANY x (distance(point(lat, lon), point(%s)) %s)", point(), pick("< 9km", "> 19990km", "BETWEEN 3km AND 5km", "IS falling(1km, 30km)"))
			},
			func() string {
				return `{"x":[` + series(1+n(150), ",", func() string { return `{"lat":` + strings.Replace(point(), " ", `"lon":`, 1) + "}" }) + "]}"
			}},
		"one long text": {1000, pattern, func() string { return `{"x":"` + prose(250+n(300)) + `"}` }},
		"many texts": {1000, pattern,
			func() string {
				return `{"x":["","` + series(50+n(100), `","`, func() string { return prose(n(4)) }) + `"]}`
			}},
	}
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		c := cases[name]
		t.Run(name, func(t *testing.T) { compareWithPlain(t, c.count, 12+*soak, c.query, c.event) })
	}
}

// The index must leave few subscriptions to the evaluator, of 5,000 that nearly all fail.
func TestFewRowsPassOnArraysAndManyFields(t *testing.T) {
	for query, event := range map[string]string{
		"x BETWEEN %d AND %[1]d.5":                                    `{"x":[1,2500,4999]}`,
		"x ~= %d +- 0.5":                                              `{"x":[1,2500,4999]}`,
		"ANY x (p * q BETWEEN %d AND %[1]d.5)":                        `{"x":[{"p":1,"q":1},{"p":2000,"q":2}]}`,
		"ANY x (distance(point(lat, lon), point(0, %d / 100)) < 1km)": `{"x":[{"lat":0,"lon":1},{"lat":0,"lon":49}]}`,
		"ANY x (p * q > %d)":                                          `{"x":[{"p":1,"q":1},{"p":2,"q":2}]}`,
		"f%d NOT BETWEEN 1 AND 5":                                     `{"f7":9}`,
		"m.f%d NOT LIKE '%%a%%b%%'":                                   `{"m":{"f7":"c"}}`,
		"f%d * 2 > g":                                                 `{"f7":9,"g":1}`,
		"abs(f%d) > 2":                                                `{"f7":9}`,
	} {
		index := New(nil)
		for i := range 5000 {
			put(t, index, fmt.Sprint(i), fmt.Sprintf(query, i))
		}
		index.Compact()
		m, matches, err := index.Match("", []byte(event), nil)
		if err != nil {
			t.Fatal(err)
		}
		rows := 0
		for _, tables := range m.searcher.Find(m.view.segments, &m.facts, false) {
			rows += len(m.searcher.Search(&tables))
		}
		if index.Release(m); len(matches) == 0 || rows > 20 {
			t.Errorf("%s: %d rows pass, for %d matches", query, rows, len(matches))
		}
	}
}
