package eval

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/costly/planner"
	"github.com/hark/hark/internal/lang"
)

// A thousand tests of a long array or text must not go through it a thousand times.
func TestLongValuesAreReadFewTimes(t *testing.T) {
	const tests, length = 1000, 2000
	items := func(format, separator string) string {
		list := make([]string, length)
		for i := range list {
			list[i] = fmt.Sprintf(format, 2*i)
		}
		return strings.Join(list, separator)
	}
	objects := `{"x":[` + items(`{"sku":"s%d","p":%[1]d,"lat":%[1]de-2,"lon":0}`, ",") + "]}"
	numbers, texts, text := `{"x":[`+items("%d", ",")+"]}", `{"x":["`+items("w%dz", `","`)+`"]}`, `{"x":"`+items("w%dz", " ")+`"}`
	for _, c := range []struct{ query, event string }{
		{"x BETWEEN %d AND %[1]d.5", numbers},
		{"x IN (%d, -1)", numbers},
		{"x ~= %d +- 0.5", numbers},
		{"x = 'w%dz'", texts},
		{"x BETWEEN 'w%dz' AND 'w%[1]dzz'", texts},
		{"x LIKE '_%dz'", texts},
		{"x ILIKE '%%W%dZ%%'", text},
		{"upper(x) LIKE '%%W%dZ%%'", text},
		{`x MATCHES '\bw%dz+\b'`, text},
		{`x MATCHES '(?i)W%dZ.{0,9}'`, text},
		{"ANY x (sku = 's%d' AND p >= 0)", objects},
		{"ANY x (p >= %d AND p < %[1]d.5)", objects},
		{"ANY x (p / 2 = %d / 2)", objects},
		{"ANY x (distance(point(lat, lon), point(%d / 100, 0)) < 100m)", objects},
	} {
		catalog := NewCatalog()
		compiler, codes := NewCompiler(catalog), make([]Code, tests)
		for i := range codes {
			query, err := lang.ParseQuery(fmt.Sprintf(c.query, 1000+i), nil)
			if err != nil {
				t.Fatal(err)
			}
			codes[i] = Code(compiler.Compile(query, nil))
		}
		var e Evaluator
		view := catalog.View()
		run := func() {
			if err := e.Load(&view, "", []byte(c.event)); err != nil {
				t.Fatal(err)
			}
			for i, code := range codes {
				if got := e.Degree(code); got != float64(1-i%2) {
					t.Fatalf("%s has the degree %v at %d", c.query, got, 1000+i)
				}
			}
		}
		run()
		// The work is in bytes for a pattern, and in elements for an ANY.
		most := 20 * length
		if strings.Contains(c.query, "LIKE") || strings.Contains(c.query, "MATCHES") {
			most = 50 * len(c.event)
		}
		if shortcuts := len(e.long.orderings.bySite) + len(e.long.haystacks.bySite); shortcuts == 0 || e.long.work > most {
			t.Errorf("%s: %d shortcuts, and work of %d, where %d would do", c.query, shortcuts, e.long.work, most)
		}
		// One is the copy of the event. The pools of regexp come and go.
		if allocations := testing.AllocsPerRun(2, run); allocations > 1 && !strings.Contains(c.query, "MATCHES") {
			t.Errorf("%s: %v allocations an event", c.query, allocations)
		}
	}
}

func TestALongKeyIsHashedOnceAnEvent(t *testing.T) {
	query, err := lang.ParseQuery("FROM a ONCE PER x", nil)
	if err != nil {
		t.Fatal(err)
	}
	catalog := NewCatalog()
	compiler := NewCompiler(catalog)
	compiler.Compile(query, nil)
	var e Evaluator
	view, keys := catalog.View(), map[string]int{}
	for _, letter := range []string{"a", "b", "a"} {
		if err := e.Load(&view, "", []byte(`{"x":"`+strings.Repeat(letter, 5000)+`"}`)); err != nil {
			t.Fatal(err)
		}
		for range 100 {
			keys[string(e.AppendKey(nil, compiler.Parts().Repeat))]++
		}
	}
	if len(keys) != 2 || e.long.work > 4*5000 {
		t.Errorf("%d keys for two texts, after hashing %d bytes", len(keys), e.long.work)
	}
}

func TestOnlySoManyExpressionsAreSortedOrIndexed(t *testing.T) {
	const expressions, uses = 3 * mostComputed, 2 * readsBeforeIndexing
	event := `{"t":"` + strings.Repeat("ab", longText) + `","x":[` + strings.Repeat(`{"p":1},`, longArray) + `{"p":2}]}`
	for _, format := range []string{"ANY x (p + %d > %[1]d + 1.%d)", "coalesce(t, 'c%d') NOT LIKE '%%c_%d%%'"} {
		catalog := NewCatalog()
		compiler, codes := NewCompiler(catalog), make([]Code, expressions*uses)
		for i := range codes {
			query, err := lang.ParseQuery(fmt.Sprintf(format, i/uses, i%uses), nil)
			if err != nil {
				t.Fatal(err)
			}
			codes[i] = Code(compiler.Compile(query, nil))
		}
		var e Evaluator
		view := catalog.View()
		if err := e.Load(&view, "", []byte(event)); err != nil {
			t.Fatal(err)
		}
		for i, code := range codes {
			if e.Degree(code) != 1 {
				t.Fatalf("%s fails at %d", format, i)
			}
		}
		if kept := len(e.long.orderings.bySite) + len(e.long.haystacks.bySite); kept != mostComputed {
			t.Errorf("%s: %d are kept", format, kept)
		}
	}
}

func TestAnIndexOfAResultIsForgottenWithIt(t *testing.T) {
	catalog := NewCatalog()
	if err := catalog.SetFunction(function.New("f", function.Definition{Transport: function.Go(nil)}, nil)); err != nil {
		t.Fatal(err)
	}
	names := catalog.View()
	compiler, tests := NewCompiler(catalog), map[string]planner.Test{}
	for _, text := range []string{"f() LIKE '%%hay_%d%%'", "f() MATCHES 'hay.%d'", "coalesce(f(), 'none') MATCHES 'hay.%d'"} {
		for i := range 2 * readsBeforeIndexing {
			query, err := lang.ParseQuery(fmt.Sprintf(text, 10+i), names.Declared())
			if err != nil {
				t.Fatal(err)
			}
			tests[fmt.Sprintf(text, 10+i)] = planner.Test(compiler.ShareCondition(query.Where) << 1)
		}
	}
	var e Evaluator
	view := catalog.View()
	if err := e.Load(&view, "", []byte("{}")); err != nil {
		t.Fatal(err)
	}
	for text, test := range tests {
		e.Forget()
		degree, call := e.Try(test)
		if call == 0 {
			t.Fatalf("%s has the degree %v without a call", text, degree)
		}
		e.Answer(call, fmt.Appendf(nil, "%q", strings.Repeat("straw ", longText)+"hay "+strings.Trim(text[len(text)-4:], "._%'")))
		if degree, call = e.Try(test); degree != 1 || call != 0 {
			t.Fatalf("%s has the degree %v, and waits for call %d", text, degree, call)
		}
	}
}

// Random arrays seldom hold these cases. Each is asked until its array has been sorted.
func TestASortedArrayGivesTheSameDegree(t *testing.T) {
	const days, wholes = `"2024-05-03","2024-04-01"`, "18446744073709551614,18446744073709551610,18446744073709551612,18446744073709551613"
	for _, c := range []struct {
		query, items string
		want         float64
	}{
		{"x BETWEEN DATE '2024-05-01' AND TIMESTAMP '2024-05-02T00:00:00Z'", days, 0},
		{"x BETWEEN TIMESTAMP '2024-05-01T00:00:00Z' AND DATE '2024-05-03'", days, 1},
		{"x = 18446744073709551610", wholes, 1},
		{"x = 18446744073709551614", wholes, 1},
		{"x = 18446744073709551611", wholes, 0},
		{"x IS triangle(0, 10, 20)", "3,12,-5,30", 0.8},
		{"x IS triangle(0, 10, 20)", "7,18,-5,30", 0.7},
		{"x IS gaussian(10, 1)", "3,11,12", 0.606531},
		{"ANY x (distance(point(lat, 0), point(0, 0)) IS curve(0: 1, 1km: 0, 50km: 0, 100km: 1, 200km: 1, 300km: 0))", `{"lat":1},{"lat":50}`, 1},
	} {
		query, err := lang.ParseQuery(c.query, nil)
		if err != nil {
			t.Fatal(err)
		}
		catalog := NewCatalog()
		code := Code(NewCompiler(catalog).Compile(query, nil))
		var e Evaluator
		view := catalog.View()
		if err := e.Load(&view, "", []byte(`{"x":[`+strings.Repeat(c.items+",", longArray)+c.items+"]}")); err != nil {
			t.Fatal(err)
		}
		for i := range 2 * readsBeforeIndexing {
			if got := e.Degree(code); got != c.want {
				t.Fatalf("%s has the degree %v at try %d, not %v", c.query, got, i, c.want)
			}
		}
		if len(e.long.orderings.bySite) == 0 {
			t.Errorf("%s: nothing was sorted", c.query)
		}
	}
}
