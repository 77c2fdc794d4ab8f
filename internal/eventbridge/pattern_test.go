package eventbridge_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/testkit/corpus"
)

func newEngine(t *testing.T) *hark.Engine {
	engine := hark.New()
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

func publish(t *testing.T, engine *hark.Engine, data []byte) map[string]bool {
	t.Helper()
	notes, err := engine.Publish(t.Context(), hark.Event{Data: data}, nil)
	if err != nil {
		t.Fatalf("%s: %v", data, err)
	}
	ids := make(map[string]bool)
	for _, note := range notes {
		if ids[note.Subscription] || note.Degree != 1 {
			t.Fatalf("%s: %+v comes twice, or by degree", data, note)
		}
		ids[note.Subscription] = true
	}
	return ids
}

// matches asks the evaluator, and then the index.
func matches(t *testing.T, pattern, event string) bool {
	t.Helper()
	engine := newEngine(t)
	if err := engine.SubscribePattern("rule", []byte(pattern)); err != nil {
		t.Fatal(err)
	}
	before := publish(t, engine, []byte(event))["rule"]
	if engine.Compact(); publish(t, engine, []byte(event))["rule"] != before {
		t.Errorf("%s on %s is %t only until Compact", pattern, event, before)
	}
	return before
}

func TestConformance(t *testing.T) {
	for name, count := range map[string]int{"eventbridge_localstack.jsonl": 156, "event_ruler_arrays.jsonl": 12} {
		data, err := os.ReadFile(corpus.Path(t, "conformance/"+name))
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var c struct {
				Name           string
				Pattern, Event json.RawMessage
				Expect         any
			}
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatal(err)
			}
			var got any = "error"
			if newEngine(t).SubscribePattern("rule", c.Pattern) == nil {
				got = matches(t, string(c.Pattern), string(c.Event))
			}
			if count--; got != c.Expect {
				t.Errorf("%s: got %v, want %v", c.Name, got, c.Expect)
			}
		}
		if count != 0 {
			t.Errorf("%s lacks %d cases", name, count)
		}
	}
}

// onA makes an event of each value, which it puts in the field a.
func onA(values string) (events []string) {
	for value := range strings.FieldsSeq(values) {
		events = append(events, `{"a":`+value+`}`)
	}
	return events
}

var matchCases = []struct {
	pattern      string
	fits, misses []string
}{
	{`{"a":["5",true]}`, onA(`"5" true [1,["5"]]`), onA(`5 "true" 1 null [] {"b":"5"}`)},
	{`{"a":[300,9007199254740993]}`, onA(`300.0 3e2 9007199254740993`), onA(`"300" 9007199254740992`)},
	{`{"a":[null]}`, onA(`null [1,null]`), append(onA(`"null" [] 0`), `{}`)},
	{`{"a":["e\u0301"]}`, onA(`"é" "e\u0301"`), onA(`"e" "É"`)},
	{`{"a":[{"prefix":"1%_\\"}]}`, onA(`"1%_\\" "1%_\\x"`), onA(`"1ab\\" 1`)},
	{`{"a":[{"prefix":""}]}`, onA(`"" "x"`), onA(`1 true null`)},
	{`{"a":[{"suffix":".png"}]}`, onA(`"a.png"`), onA(`"a.PNG" "a.pngx"`)},
	{`{"a":[{"suffix":{"equals-ignore-case":"É"}},{"prefix":{"equals-ignore-case":"x"}}]}`, onA(`"café" "Xy"`), onA(`"éa" "yx"`)},
	{`{"a":[{"equals-ignore-case":"True_"}]}`, onA(`"tRUE_"`), onA(`"truex" true`)},
	{`{"a":[{"wildcard":"a*\\*_\\\\*"}]}`, onA(`"a*_\\" "a\nb*_\\c"`), onA(`"ab_\\" "a*x\\"`)},
	{`{"a":[{"numeric":[">",0,"<=",5]}]}`, onA(`5 1e-9 [9,1]`), onA(`0 "3" [0,9] true`)},
	{`{"a":[{"numeric":[">",5e9]}]}`, onA(`5000000000.0001 1e300`), onA(`5e9`)},
	{`{"a":[{"cidr":"10.0.0.9/24"},{"cidr":"2001:db8::/32"}]}`, onA(`"10.0.0.0" "10.0.0.255" "2001:DB8::1"`), onA(`"10.0.1.0" "10.0.0.256" "::ffff:10.0.0.1" 10`)},
	{`{"a":[{"anything-but":["x","5"]}]}`, onA(`"y" 5 null false ["x","y"]`), append(onA(`"x" ["x","5"] [] {"b":1}`), `{}`)},
	{`{"a":[{"anything-but":5}]}`, onA(`"5" 6`), onA(`5.0`)},
	{`{"a":[{"anything-but":{"prefix":["x","1"]}}]}`, onA(`"ax" 12`), onA(`"xa" "12"`)},
	{`{"a":[{"anything-but":{"equals-ignore-case":"x"}}]}`, onA(`"xx"`), onA(`"X"`)},
	{`{"a":[{"exists":true}]}`, onA(`null "" false [0]`), append(onA(`[] {"b":1} [{}]`), `{}`)},
	{`{"a":[{"exists":false}]}`, append(onA(`[] {"b":1}`), `{}`), onA(`null 0`)},
	{`{"a":[1],"a":[2]}`, onA(`2`), onA(`1`)},
	{`{"a.b":[1],"a":{"c":[2]}}`, append(onA(`{"b":1,"c":2}`), `{"a.b":1,"a.c":2}`), onA(`[{"b":1},{"c":2}]`)},
	{`{"a":{"b":[1],"c":[2]}}`, onA(`[{"b":0},{"b":1,"c":2}] [[{"b":[0,1],"c":2}]]`), onA(`[{"b":1},{"c":2}] []`)},
	{`{"a":{"b":[1],"c":[{"exists":false}]}}`, onA(`[{"b":1},{"c":2}]`), onA(`[{"b":1,"c":2},{}]`)},
	{`{"a":{"b":[{"exists":false}]}}`, onA(`[{},{"c":1}] [null] 5`), onA(`[{},{"b":1}]`)},
	{`{"$or":[{"a":[1]},{"b":[2],"$or":[{"c":[3]},{"d":[4]}]}]}`, []string{`{"a":1,"b":2,"c":3}`, `{"b":2,"d":4}`}, []string{`{"b":2}`, `{"c":3}`}},
	{`{"a":{"b":[1]},"$or":[{"a":{"c":[2]}},{"d":[3]}]}`, onA(`[{"b":1,"c":2}]`), onA(`[{"b":1},{"c":2}]`)},
	// Absence means the same wherever the alternatives are written.
	{`{"$or":[{"a":{"b":[{"exists":false}]}},{"a":{"c":[1]}}]}`, onA(`[null] [{"b":1},{"c":1}]`), onA(`[{},{"b":1}]`)},
	{`{"a":{"$or":[{"b":[{"exists":false}]},{"c":[1]}]}}`, onA(`[null] [{"b":1},{"c":1}]`), onA(`[{},{"b":1}]`)},
	{`{"a":{"b":[{"exists":false},1],"c":[{"exists":false},2]}}`, onA(`[null] [[]] [{"b":5},{"c":2}]`), onA(`[{},{"b":5}] {"b":1,"c":5}`)},
}

func TestMatching(t *testing.T) {
	for _, c := range matchCases {
		for want, events := range map[bool][]string{true: c.fits, false: c.misses} {
			for _, event := range events {
				if matches(t, c.pattern, event) != want {
					t.Errorf("%s on %s should be %t", c.pattern, event, want)
				}
			}
		}
	}
}

// mistakes gives each the column of its caret, and the start of its message.
var mistakes = map[string]string{
	``:                                       "1 the pattern is empty",
	`{"a":[1]`:                               "9 the pattern is not valid JSON",
	`{"a":[1,]}`:                             "8 the pattern is not valid JSON",
	`{"a":[1]} {}`:                           "10 more follows",
	`[]`:                                     "1 expected an object",
	`{"a":{}}`:                               "6 expected an object with at least one field",
	`{"a":1}`:                                "6 a field takes an object or a list",
	`{"a":{"prefix":"x"}}`:                   "16 a field takes an object or a list",
	`{"a":[]}`:                               "6 an empty list",
	`{"a":[[1]]}`:                            "7 a list cannot hold a list",
	`{"a":[1e999]}`:                          "7 expected a number",
	`{"a":[{}]}`:                             "7 an operator is an object with exactly one key",
	`{"a":[{"prefix":"x","suffix":"y"}]}`:    "7 an operator is an object with exactly one key",
	`{"a":[{"Prefix":"x"}]}`:                 `7 there is no operator "Prefix"; did you mean prefix?`,
	`{"a":[{"\u001b":"x"}]}`:                 `7 there is no operator "\x1b"; the operators are`,
	`{"a":[{"prefix":1}]}`:                   "17 prefix takes one string",
	`{"a":[{"suffix":{"wildcard":"x"}}]}`:    "29 suffix takes a string, or equals-ignore-case",
	`{"a":[{"wildcard":"a**"}]}`:             "19 a wildcard cannot have two *",
	`{"a":[{"wildcard":"a\\b"}]}`:            "19 in a wildcard, a backslash",
	`{"a":[{"wildcard":"*a*a*a*a*a*"}]}`:     "19 this wildcard is too complex",
	`{"a":[{"cidr":"10.0.0.1"}]}`:            "15 this is not a network",
	`{"a":[{"exists":"true"}]}`:              "17 exists takes true or false",
	`{"a":[{"numeric":[">"]}]}`:              "18 numeric takes a comparison and a number",
	`{"a":[{"numeric":["!=",1]}]}`:           `19 expected "=", "<"`,
	`{"a":[{"numeric":[">","1"]}]}`:          "23 expected a number",
	`{"a":[{"numeric":["<",5,">",1]}]}`:      "18 a range has its lower end first",
	`{"a":[{"numeric":[">",5,"<",5]}]}`:      "18 the lower end of a range must be less",
	`{"a":[{"anything-but":[]}]}`:            "23 an empty list excludes nothing",
	`{"a":[{"anything-but":["x",1]}]}`:       "28 anything-but takes strings or numbers",
	`{"a":[{"anything-but":true}]}`:          "23 anything-but takes strings or numbers",
	`{"a":[{"anything-but":{"cidr":"x"}}]}`:  "23 inside anything-but can stand",
	`{"a":[{"anything-but":{"prefix":""}}]}`: "33 an empty prefix",
	`{"$or":[{"a":[1]}]}`:                    "8 $or takes a list of at least two",
	`{"$or":[{"a":[1]},2]}`:                  "19 expected an object",
}

func TestMistakes(t *testing.T) {
	for pattern, want := range mistakes {
		engine := newEngine(t)
		err := engine.SubscribePattern("rule", []byte(pattern))
		if got := strings.Replace(fmt.Sprint(err), ": ", " ", 1); !strings.HasPrefix(got, "1:"+want) || engine.Len() != 0 {
			t.Errorf("%s: got %v, want 1:%s", pattern, err, want)
		}
	}
}

func TestRepeatedKeyWarns(t *testing.T) {
	query, err := eventbridge.Parse([]byte(`{"a":[1],"a":[2]}`))
	if err != nil || len(query.Warnings) != 1 || !strings.HasPrefix(query.Warnings[0].Error(), "1:10: this key is repeated") {
		t.Errorf("got %+v, %v", query, err)
	}
}

func TestLimits(t *testing.T) {
	list := func(count int, format string) string {
		items := make([]string, count)
		for i := range items {
			items[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(items, ",")
	}
	or := func(branches int) string { return `"$or":[` + list(branches, `{"a":{"c":[%d]}}`) + `]` }
	long := strings.Repeat("x", 500_000)
	for pattern, want := range map[string]string{
		`{"a":[` + list(50_000, "%d") + `]}`:                               "<nil>",
		`{"a":{` + list(1000, `"k%d":[1,{"exists":false}]`) + `}}`:         "<nil>",
		`{"a":{"b":[1]},` + or(1000) + `}`:                                 "<nil>",
		`{` + or(1001) + `}`:                                               "1000 combinations",
		`{` + or(40) + `,"b":{` + or(40) + `}}`:                            "1000 combinations",
		`{"a":["` + long + long + long + `"]}`:                             "at most 1 MiB",
		strings.Repeat(`{"a":`, 100_000):                                   "100 levels",
		`{"` + strings.Repeat("a.", 100) + `a":[1]}`:                       "100 levels",
		`{"a":{"b":["` + long + `"]},` + or(1000) + `}`:                    "when written out",
		`{"` + long + `":{` + list(9000, `"%d":[{"exists":false}]`) + `}}`: "when written out",
		`{"` + long + `":[` + list(9000, `{"prefix":"%d"}`) + `]}`:         "when written out",
	} {
		if err := newEngine(t).SubscribePattern("rule", []byte(pattern)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.50s…: got %v, want %s", pattern, err, want)
		}
	}
}
