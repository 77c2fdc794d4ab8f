package index

import (
	"fmt"
	"testing"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/testkit/randomcase"
)

// An awkward draws queries and long arrays from a few values that are easy to mix up: of every
// kind, a unit apart past 2^53, a fraction of a second apart, alike but for case, and at the poles.
type awkward struct{ intN func(int) int }

func (a awkward) pick(choices ...string) string { return choices[a.intN(len(choices))] }

func (a awkward) number() string {
	if a.intN(8) == 0 {
		return fmt.Sprint(a.intN(60))
	}
	return a.pick("0", "-0.0", "1", "2", "2.5", "-3", "7", "9007199254740992", "9007199254740993", "18446744073709551615", "18446744073709551614",
		"-9223372036854775808", "1e308", "5e-324", "20240501", "1714521600", "89.999", "90", "-90", "180", "-180", "179.9999")
}

func (a awkward) text() string {
	return a.pick("", "a", "ab", "AB", "abcdefghij", "abcdefghik", "K", "k", "\u212a", "\u017f", "s", "é", "e\u0301", "true", "0", " 7 ", "2.5",
		"9007199254740993", "2024-05-01", "2024-05-01T00:00:00.5Z", "2024-05-01T00:00:00.25Z", "2024-05-02")
}

func (a awkward) value() string {
	switch kind := a.intN(14); {
	case kind < 5:
		return a.number()
	case kind < 9:
		return `"` + a.text() + `"`
	case kind < 12:
		return a.pick("true", "false", "null", "[]", "[[]]", "{}", "1e999", "-1e999", "[3,4]", `{"lat":1,"lon":180}`)
	}
	return "[" + series(a.intN(4), ",", a.value) + "]"
}

// constants returns a source of one kind.
func (a awkward) constants() func() string {
	return []func() string{
		a.number, a.number,
		func() string { return "'" + a.text() + "'" },
		func() string { return a.pick("TRUE", "FALSE") },
		func() string {
			return a.pick("DATE '2024-05-01'", "DATE '2024-05-02'", "TIMESTAMP '2024-05-01T00:00:00.5Z'", "TIMESTAMP '2024-05-01T00:00:00Z'")
		},
	}[a.intN(5)]
}

func (a awkward) test(fields ...string) string {
	subject, constant, not := a.pick(fields...), a.constants(), a.pick("", "", " NOT")
	if a.intN(3) == 0 {
		subject = fmt.Sprintf(a.pick("%s * 2", "coalesce(%s, 1)", "trim(%s)", "lower(%s)", "count(%s)", "epoch(%s)", "abs(%s - 3)", "degree(%s > 2)",
			"distance(%s, point(1, -180))", "distance(point(%s, q), point(90, 0))", "distance(point(q, %s), point(2, 180))"), subject)
	}
	switch a.intN(9) {
	case 0, 1:
		return subject + a.pick(" = ", " < ", " <= ", " > ", " >= ", " != ") + constant()
	case 2, 3:
		return subject + not + " BETWEEN " + constant() + " AND " + constant()
	case 4:
		return subject + not + " IN (" + series(1+a.intN(11), ",", func() string { return a.pick(constant(), a.constants()()) }) + ")"
	case 5:
		return subject + not + a.pick(" LIKE '", " ILIKE '", " MATCHES '", " MATCHES '(?i)", " CONTAINS '") + a.pick("", "", "%") + a.text() + a.pick("", "%", "_") + "'"
	case 6, 7:
		return subject + " IS " + a.pick("", "", "VERY ", "SOMEWHAT ", "NOT ") + a.pick(randomcase.Terms[0], "gaussian(30, 0.5)", "rising(2, 50)", "trapezoid(2, 2, 7, 7)",
			"curve(-5: 1, 1: 0, 2: 0, 30: 0.7, 9000000: 0)", "falling(-9, -1)", "falling(1, 300000)", "table('a': 1, '1': 0.6)")
	}
	return subject + a.pick(" > "+a.pick(fields...), " IS NULL")
}

func (a awkward) condition(depth int, fields ...string) string {
	inner := func() string { return a.condition(depth-1, fields...) }
	switch kind := a.intN(10); {
	case depth == 0 || kind < 3:
		return a.test(fields...)
	case kind < 7:
		return "(" + series(2+a.intN(2), a.pick(" AND ", " AND ", " OR "), inner) + ")"
	case kind < 8:
		return a.pick("NOT (", "(") + inner() + a.pick(")", ") IS NOT TRUE", ") IS FALSE")
	}
	return "ANY " + a.pick("o", "o", "o.o") + " (" + a.condition(depth-1, "p", "p", "q", "o.p") + ")"
}

func (a awkward) query() string {
	for {
		text := a.pick(a.condition(2, "x", "x", "y", "o.p", "o.o.p", "o[1].p"), "ANY o ("+a.condition(2, "p", "p", "q")+")") + a.pick("", "", " MIN DEGREE 0", " MIN DEGREE 0.9")
		if _, err := lang.ParseQuery(text, nil); err == nil {
			return text
		}
	}
}

// array repeats a few items, which leaves some tests to fail.
func (a awkward) array(item func() string) string {
	items := make([]string, 1+a.intN(14))
	for i := range items {
		items[i] = item()
	}
	return "[" + series(a.intN(60), ",", func() string { return a.pick(items...) }) + "]"
}

func (a awkward) event() string {
	value := []func() string{a.value, a.number}[a.intN(2)]
	object := func(more string) string { return `{"p":` + value() + `,"q":` + value() + more + "}" }
	element := func() string {
		whole := object(a.pick("", "", `,"o":[`+object("")+","+object("")+"]", `,"o":[]`, `,"o.p":`+value(), `,"p":`+value()))
		return a.pick(whole, whole, whole, whole, "["+whole+"]", a.value())
	}
	return `{"x":` + a.array(value) + `,"y":` + a.array(value) + `,"o":` + a.array(element) + "}"
}

func TestAwkwardValuesAgreeOnLongArrays(t *testing.T) {
	for seed := range uint64(1 + *soak) {
		a := awkward{randomcase.New(seed).IntN}
		compareWithPlain(t, 2000, 30, a.query, a.event)
	}
}
