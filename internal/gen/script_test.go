package gen

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/hark/hark/internal/lang"
)

// generate returns the statements and then the events, at most so many of each.
func generate(t *testing.T, source string, seed *uint64, most int) (statements, events string, err error) {
	s, err := Parse(source, seed)
	if err != nil {
		return "", "", err
	}
	s.Subscriptions.Count, s.Events.Count = min(s.Subscriptions.Count, most), min(s.Events.Count, most)
	var first, second bytes.Buffer
	if err = s.WriteSubscriptions(t.Context(), &first); err == nil && s.HasEvents() {
		err = s.WriteEvents(t.Context(), &second)
	}
	return first.String(), second.String(), err
}

const withData = `[data]
name = "{not a formula}"
shops = [{ id = "a", lat = 0, lon = 1, share = 0 }, { id = "b", lat = 0, lon = 5, share = 2 }]
here = { lat = 0, lon = 2 }
[events.fields]
`

func TestValues(t *testing.T) {
	for field, want := range map[string]string{
		`"{1 + 2 * 3 - -4 % 3}"`:                             `8`,
		`"{(1 + 2) / 4} and {0.1 + 0.2}"`:                    `"0.75 and 0.3"`,
		`"{round(0.26, 0.1) == 0.3}"`:                        `true`,
		`"{round(1234, 50)}/{round(-0.2)}"`:                  `"1250/0"`,
		`"{not 1 > 2 and (2 <= 1 or true)}"`:                 `true`,
		`"{1 < 1} {1 >= 1} {'a' != 'a'}"`:                    `"false true false"`,
		`"{{{n}}} {quote('it''s')}{null}"`:                   `"{1} 'it''s'"`,
		`"{name}"`:                                           `"{not a formula}"`,
		`"{time}"`:                                           `"2026-01-01T00:00:00.000Z"`,
		`"{pick(shops, 'share').id}"`:                        `"b"`,
		`"{nearest(shops, here).id}"`:                        `"a"`,
		`"{round(distance(shops[0], here))}"`:                `111195`,
		`"{join(repeat(3, weighted(0, 'x', 1, 'y')), '-')}"`: `"y-y-y"`,
		`"{clamp(9, 1, 5) + min(3, 2) + max(1, 4, 2) + pow(2, 3) + sqrt(abs(floor(-3.5)))}"`:              `21`,
		`"{drift(10, 2, 100)} {round(drift(10, 2, 100, 0.5))}"`:                                           `"12 8"`,
		`[0x10, 1_000.5, true, 2024-05-01, "{if(false, 1)}", { b = "{n}", gone = "{null}", a = "\"\n" }]`: `[16,1000.5,true,"2024-05-01",null,{"b":1,"a":"\"\n"}]`,
	} {
		_, got, err := generate(t, withData+"x = "+field, nil, 1)
		if want = `{"x":` + want + "}\n"; got != want || err != nil {
			t.Errorf("%s gave %s (%v), want %s", field, got, err, want)
		}
	}
}

func TestMistakesHaveTheirPlace(t *testing.T) {
	const fields = "[events.fields]\n"
	doubling := fields + "a = 'some text'\n"
	for i := range 30 {
		doubling += fmt.Sprintf("%s = '{%s}{%[2]s}'\n", strings.Repeat("a", i+2), strings.Repeat("a", i+1))
	}
	for source, want := range map[string]string{
		"":                                      "1:1: a script needs [events]",
		"seed = 1\nseed = 2":                    "2:1: ",
		"[event]":                               `1:2: there is no key "event"; did you mean events?`,
		"[[events]]":                            "1:3: expected a table",
		"[events]\ncuont = 1":                   `2:1: there is no key "cuont"; did you mean count?`,
		"[events]\ncount = -1":                  "2:9: expected a whole number from 0",
		"[events]\nrate = nan":                  "2:8: expected a finite number",
		"[events]\ntopic = 'a b'\nfields.a = 1": "2:9: ",
		"[events]\ntopic_field = 'b'\nfields.a = 1":          `2:15: [events.fields] has no field "b"`,
		"[events]\nwhere = '{a > 1}'\nfields.a = 1":          "2:9: none of 10000 draws passed",
		"[terms]\nlow = 'falling(5, 1)'":                     "2:7: ",
		"[subscriptions]\nqueries = ['a = 1', 'a <= {n} <']": `2:21: this gave the query "a <= `,
		"[subscriptions]\nqueries = ['a']\nweights = [0]":    "3:1: all the weights are 0",
		"[subscriptions]\nqueries = ['a']\nweights = [1, 2]": "3:1: expected one weight for each",
		fields + "size = 1\nrent = 'x{szie}'":                `3:11: there is no name "szie"; did you mean size?`,
		fields + "a = '{a}'":                                 `2:7: there is no name "a"`,
		fields + "a = '{nromal(1, 2)}'":                      "2:7: there is no function \"nromal\"; did you mean normal?",
		fields + "a = '{normal(1)}'":                         "2:7: the form is normal(mean, sd)",
		fields + "a = '{normal(1, -2)}'":                     "2:17: expected at least 0, not -2",
		fields + "a = '{1 / (n - 3)}'":                       "2:9: this gives +Inf",
		fields + `a = "{1 + 'x'}"`:                           `2:11: expected a number, not the text "x"`,
		fields + "a = '{zipf(n)}'":                           "2:12: this must be a number, written out",
		fields + "a = '{clusters(9000000, 2, 1)}'":           "2:16: zipf and clusters may keep",
		fields + "a = '{1'":                                  "2:8: expected }",
		fields + "a = 9007199254740993":                      "2:5: a whole number past 2^53",
		fields + "a = '{repeat(9999, repeat(9999, 1))}'":     "2:27: one item may take 4 MiB",
		fields + "a = '{" + strings.Repeat("(", 99) + "'":    "2:71: a formula may be 64 levels deep",
		doubling: "one item may take 4 MiB",
	} {
		_, _, err := generate(t, source, nil, 20)
		if _, placed := errors.AsType[*lang.Diagnostic](err); !placed || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %v, want %s", source, err, want)
		}
	}
}

func readExample(t testing.TB, name string) string {
	source, err := os.ReadFile("../../examples/" + name + ".toml")
	if err != nil {
		t.Fatal(err)
	}
	return string(source)
}

// A change here breaks the promise that a script always gives the same bytes.
func TestASeedFixesTheBytes(t *testing.T) {
	for name, want := range map[string]string{"flats": "9b9437fa159105d1", "sensors": "0183dd1d8f6f7265"} {
		digest := func(seed *uint64) string {
			statements, events, err := generate(t, readExample(t, name), seed, 500)
			if err != nil {
				t.Fatal(err)
			}
			return fmt.Sprintf("%.8x", sha256.Sum256([]byte(statements+events)))
		}
		if got := digest(nil); got != want || digest(new(uint64(99))) == got {
			t.Errorf("%s has the digest %s, want %s, and another for another seed", name, got, want)
		}
	}
}

func TestEventsAndSubscriptionsMeetInTheSameClusters(t *testing.T) {
	statements, events, err := generate(t, `subscriptions.queries = ["x = {clusters(3, 1, 0)[0]}"]
events.fields.x = "{clusters(3, 1, 0)[0]}"`, nil, 50)
	centres := map[string]bool{}
	for line := range strings.Lines(events) {
		centre := strings.Trim(line, "{\"x:}\n")
		if centres[centre] = true; !strings.Contains(statements, "x = "+centre+";") {
			t.Errorf("no subscription is at %s", centre)
		}
	}
	if len(centres) != 3 || err != nil {
		t.Errorf("got the centres %v (%v), want 3", centres, err)
	}
}

func TestDerivedFieldsDriftAndWhere(t *testing.T) {
	_, events, err := generate(t, `[events]
where = "{size >= 50}"
fields.size = "{integer(1, 100)}"
fields.rent = "{size * drift(15, 5, 40)}"`, nil, 100)
	if err != nil || strings.Count(events, "\n") != 100 {
		t.Fatalf("got %s (%v)", events, err)
	}
	for i, line := range strings.Fields(events) {
		var e struct{ Size, Rent float64 }
		if err := json.Unmarshal([]byte(line), &e); err != nil || e.Size < 50 || math.Abs(e.Rent/e.Size-15-5*math.Cos(float64(i)*math.Pi/20)) > 1e-9 {
			t.Fatalf("event %d is %s (%v)", i+1, line, err)
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add(readExample(f, "flats"))
	f.Add(readExample(f, "sensors"))
	f.Add(withData + `x = ["{nearest(shops, here)}", "{join(repeat(2, pick(shops, 'share').id), ' ')}"]` + "\n[[events.fields.y]]\n[events.fields.y.z]")
	f.Add("terms.low = 'falling(1, 2) -- so'\nsubscriptions.queries = ['a IS low -- {n}', 'b;']")
	f.Fuzz(func(t *testing.T, source string) {
		statements, events, err := generate(t, source, nil, 5)
		if _, placed := errors.AsType[*lang.Diagnostic](err); err != nil && !placed {
			t.Fatalf("the error has no place: %v", err)
		}
		for _, err := range lang.ParseFile(statements, nil) {
			if err != nil {
				t.Fatalf("%q does not parse: %v", statements, err)
			}
		}
		for line := range strings.Lines(events) {
			if line[0] != '{' || !json.Valid([]byte(line)) {
				t.Fatalf("%q is no JSON object", line)
			}
		}
	})
}
