package costly_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// A writer makes up queries together with their meaning.
type writer struct {
	*rand.Rand
	plain *plain
	// depth counts the ANYs around what is being written.
	depth     int
	variables []variable
	names     int
	// forCrowds asks for queries on the field crowd, which has enough elements that an ANY keeps its place.
	forCrowds bool
	// where is set while BY is written.
	where *condition
}

type variable struct {
	operand
	kind string
}

// A template is a test or an expression, and then the kind of each of its operands.
type template []string

var tests = []template{
	{"%s > 1", "num"}, {"%s != 2", "num"}, {"%s BETWEEN 1 AND 3", "num"}, {"%s IN (0, 1, 4, 'red')", "num"},
	{"%s ~= 2 +- 4", "num"}, {"%s IS rising(0, 4)", "num"}, {"%s IS VERY falling(0, 4)", "num"}, {"%s IS rising(-1, 7)", "num"},
	{"%s <= %s", "num", "num"}, {"%s + %s > 3", "num", "num"}, {"%s IN (1, %s)", "num", "num"}, {"abs(%s - 2) < 2", "num"},
	{"coalesce(%s, %s, 2) >= 2", "num", "num"}, {"chance(normal(%s, 1) > %s)", "num", "num"}, {"chance(odds(%s) = 'rain')", "sky"},
	{"%s = 'red'", "word"}, {"%s NOT IN ('red', 'blue')", "word"}, {"%s ILIKE 'r%%'", "word"}, {"%s MATCHES 'e$'", "word"},
	{"%s CONTAINS 'red'", "word"}, {"lower(%s) CONTAINS 'blu*'", "word"}, {"%s = %s", "word", "word"},
	{"relevance(%s, 'red car') < 0.8", "word"}, {"%s IS table('red': 1, 'blue': 0.25)", "word"}, {"%s = TRUE", "level"},
	{"distance(%s, point(1, 1)) < 120km", "place"}, {"distance(%s, %s) IS falling(0, 400km)", "place", "place"},
	{"within(%s, 'POLYGON((0 0, 1 0, 1 2, 0 2, 0 0))')", "place"}, {"distance(point(%s, 1), point(1, 1)) > 120km", "num"},
	{"cosine(%s, [1, 2]) > 0.8", "arrow"}, {"euclidean(%s, %s) < 2", "arrow", "arrow"}, {"euclidean([%s, %s], %s) < 3", "num", "num", "arrow"},
	{"count(%s) < 2", "things"}, {"%s IS NULL", "word"}, {"%s IS NOT NULL", "things"}, {"EXISTS %s", "num"},
}

var scores = []template{
	{"%s", "num"}, {"%s * 2 - %s", "num", "num"}, {"count(%s)", "things"}, {"relevance(%s, 'red car')", "word"},
	{"distance(%s, point(1, 1))", "place"}, {"cosine(%s, [1, 2])", "arrow"}, {"coalesce(%s, %s, 1)", "num", "num"},
}

func (w *writer) operands(t template, size int) []operand {
	operands := make([]operand, len(t)-1)
	for i, kind := range t[1:] {
		if operands[i] = w.operand(kind, size); kind == "num" && size > 0 && w.IntN(10) == 0 && !strings.Contains(t[0], "EXISTS") && !strings.Contains(t[0], "'red'") {
			operands[i] = w.degree(size - 1)
		}
	}
	return operands
}

func (w *writer) degree(size int) operand {
	if where := w.where; where != nil && w.depth == 0 && w.IntN(2) == 0 {
		return degreeOf("degree()", *where)
	}
	term := w.condition(size)
	return degreeOf("degree("+term.text+")", term)
}

// at makes an operand mean the same inside further ANYs.
func (o operand) at(depth int) operand {
	root := o.root
	o.root = func(s scope) (any, bool) { return root(scope{s.elements[:depth+1], s.needed}) }
	return o
}

func (o operand) then(path string) operand {
	o.text, o.path = o.text+path, o.path+path
	return o
}

func (w *writer) operand(kind string, size int) operand {
	if len(w.variables) > 0 && w.IntN(2) == 0 {
		switch v := pick(w.Rand, w.variables...); {
		case v.kind == kind:
			return v.operand
		case strings.HasPrefix(v.kind, "thing"):
			return v.then("." + kind)
		}
	}
	if size > 0 && w.IntN(2) == 0 {
		return w.result(kind, size)
	}
	return field(pick(w.Rand, "", "", "", "", "", "", "thing.", "things.", "things[0].") + kind)
}

func field(name string) operand {
	return operand{name, "." + name, false, func(s scope) (any, bool) { return s.elements[len(s.elements)-1], true }}
}

func (w *writer) result(kind string, size int) operand {
	switch w.IntN(8) {
	case 0, 1:
		return w.call("thing", size).then("." + kind)
	case 2:
		return w.call("things", size).then(pick(w.Rand, ".", "[1].") + kind)
	}
	return w.call(kind, size)
}

func (w *writer) call(function string, size int) operand {
	arguments := make([]operand, pick(w.Rand, 0, 1, 1, 1, 1, 2))
	for i := range arguments {
		arguments[i] = w.argument(size - 1)
	}
	return callOf(function, arguments)
}

func (w *writer) argument(size int) operand {
	switch choice := w.IntN(12); {
	case choice == 0:
		constant := pick[any](w.Rand, 1.0, 2.0, "red", true)
		return operand{text: marshal(constant), root: func(scope) (any, bool) { return constant, true }}
	case choice == 1:
		return w.plain.number("%s + 1", []operand{w.operand("num", size)})
	case choice == 2:
		first, second := w.operand("word", size), w.operand("num", size)
		return operand{text: "coalesce(" + first.text + ", " + second.text + ")", root: func(s scope) (any, bool) {
			if value, _ := first.json(s); value != nil {
				return value, true
			}
			return second.json(s)
		}}
	case choice == 3 && size >= 0:
		return w.degree(size)
	}
	return w.operand(pick(w.Rand, "num", "num", "word", pick(w.Rand, kinds...)), size)
}

func (w *writer) condition(size int) condition {
	choice := w.IntN(16)
	if size <= 0 {
		choice = 8 + w.IntN(8)
	}
	switch choice {
	case 0, 1:
		outer := len(w.variables)
		defer func() { w.variables = w.variables[:outer] }()
		return w.conjunction(size - 1)
	case 2, 3:
		return joinOf(false, []condition{w.condition(size - 1), w.condition(size - 1), w.condition(size - 2)}[:2+w.IntN(2)])
	case 4:
		return notOf(w.condition(size - 1))
	case 5:
		return isOf(w.condition(size-1), w.IntN(3) > 0)
	case 6, 7:
		subject := w.operand("things", 1)
		w.depth++
		defer func() { w.depth-- }()
		return anyOf(subject, w.condition(size-w.IntN(2)))
	case 8:
		return aloneOf(w.call("level", 2))
	case 9:
		bind, _ := w.bind()
		return bind
	case 10, 11:
		t := pick(w.Rand, tests[4:8]...)
		return w.plain.test(t[0], w.operands(t, 0))
	}
	t := pick(w.Rand, tests...)
	return w.plain.test(t[0], w.operands(t, w.IntN(3)))
}

func (w *writer) bind() (condition, variable) {
	w.names++
	kind, name := pick(w.Rand, "num", "thing", "things", pick(w.Rand, kinds...)), fmt.Sprint("v", w.names)
	result := w.result(kind, 2)
	named := result.at(w.depth)
	named.text = "?" + name
	return bindOf(result, name), variable{named, kind}
}

// conjunction leaves its variables in scope.
func (w *writer) conjunction(size int) condition {
	terms := make([]condition, 2+w.IntN(2))
	for i := range terms {
		if w.IntN(3+3*i) < 2 {
			var v variable
			terms[i], v = w.bind()
			w.variables = append(w.variables, v)
		} else {
			terms[i] = w.condition(size)
		}
	}
	return joinOf(true, terms)
}

// crowdCondition is an ANY whose elements have all sorts of degrees, and that has another inside.
func (w *writer) crowdCondition() condition {
	w.depth++
	result := callOf("thing", []operand{field("num"), field("word")})
	v := variable{result.at(w.depth), "thing"}
	v.text = "?thing"
	w.variables = []variable{v}
	graded := func(o operand) condition { return w.plain.test("%s IS rising(-1, 6)", []operand{o}) }
	terms := []condition{graded(field("num")), bindOf(result, "thing"), graded(v.then(".num"))}
	w.depth++
	inner := anyOf(field("place"), joinOf(false, []condition{graded(callOf("num", []operand{v.then(".word")})), w.condition(0)}))
	w.depth, w.variables = 0, nil
	whole := anyOf(field("crowd"), joinOf(true, append(terms, inner)))
	return pick(w.Rand, whole, whole, notOf(whole), joinOf(false, []condition{whole, w.condition(0)}))
}

// A query is written out twice: as text, and with fields in place of its degrees and its score.
type query struct {
	text, reference string
	// filter is the text up to MIN DEGREE.
	filter   string
	anyTopic bool
	where    condition
	// cut is negative for the default.
	cut   float64
	by    *operand
	until *condition
}

func (w *writer) query(id string) query {
	w.variables = nil
	q := query{anyTopic: w.IntN(3) > 0, cut: pick(w.Rand, -1, -1, -1, 0, 0.3, 0.75)}
	switch {
	case w.forCrowds:
		q.where = w.crowdCondition()
	case w.IntN(2) == 0:
		q.where = w.conjunction(2)
	default:
		q.where = w.condition(3)
	}
	from := map[bool]string{false: "FROM a "}[q.anyTopic]
	if q.filter = from + "WHERE " + q.where.text; q.cut >= 0 {
		q.filter += fmt.Sprint(" MIN DEGREE ", q.cut)
	}
	var clause, referenceClause string
	switch w.IntN(6) {
	case 0, 1:
		w.where = &q.where
		t := pick(w.Rand, scores...)
		q.by, w.where = new(w.plain.number(t[0], w.operands(t, 2))), nil
		format := "TOP 2 " + pick(w.Rand, "", "", "DISTINCT id ", "LATEST id ") + "BY %s " + pick(w.Rand, "", "ASC ") +
			pick(w.Rand, "PER 5 EVENTS", "PER 6s", "EVERY 4s") + pick(w.Rand, "", "", " ONCE PER id FOR 3s")
		clause, referenceClause = fmt.Sprintf(format, q.by.text), fmt.Sprintf(format, "score_"+id)
	case 2:
		w.variables = nil
		q.until = new(w.condition(2))
		clause, referenceClause = "ONCE PER id UNTIL "+q.until.text, "ONCE PER id UNTIL until_"+id+" IS rising(0, 1)"
	}
	q.text = q.filter + " " + clause
	q.reference = from + "WHERE degree_" + id + " IS rising(0, 1) MIN DEGREE 0 " + referenceClause
	return q
}

// decide adds the fields for the reference query, and the calls that may be made.
func (q *query) decide(id string, s scope, topic string, cut float64, fields map[string]any) (v verdict) {
	if !q.anyTopic && topic != "a" {
		return v
	}
	if q.cut >= 0 {
		cut = q.cut
	}
	reach := func(c condition) verdict {
		before := len(*s.needed)
		v := c.judge(s, false)
		if v.high < cut {
			*s.needed = slices.Delete(*s.needed, before, len(*s.needed))
		}
		if v.degree < cut {
			v.degree = 0
		}
		return v
	}
	v = reach(q.where)
	if fields["degree_"+id] = v.degree; q.by != nil && v.degree > 0 {
		if score, known := q.by.root(s); known && (score != 0.0 || !strings.HasPrefix(q.by.text, "relevance")) {
			fields["score_"+id] = score
		}
	}
	if q.until != nil {
		fields["until_"+id] = reach(*q.until).degree
	}
	return v
}
