package randomcase

import (
	"fmt"

	"github.com/hark/hark/internal/lang"
)

// Query returns a valid query, and its tree.
func (s Source) Query() (string, *lang.Query) {
	for {
		text := s.RoughQuery()
		if query, err := lang.ParseQuery(text, nil); err == nil {
			return text, query
		}
	}
}

// RoughQuery returns a query that is well formed, but may mix kinds of value wrongly.
func (s Source) RoughQuery() string {
	switch s.IntN(8) {
	case 0:
		return "FROM " + s.list(1, 3, ", ", s.pattern)
	case 1, 2:
		return "FROM " + s.list(1, 2, ", ", s.pattern) + " WHERE " + s.condition(0)
	case 3, 4:
		return s.condition(0) + " MIN DEGREE " + s.Cut()
	}
	return s.condition(0)
}

// Path returns a path that events often have.
func (s Source) Path() string {
	if s.IntN(4) > 0 {
		return s.pick("a", "b", "c", "d")
	}
	return s.pick("a.b", "`a.b`", "a.b.c", "b.a", "a[0]", "a[1].b", "b[0][1]", "a.b[0]", "c.c", "nowhere")
}

func (s Source) condition(depth int) string {
	inner := func() string { return s.condition(depth + 1) }
	switch kind := s.IntN(12 + 8*depth); kind {
	case 0, 1, 2:
		return "(" + s.list(2, 4, " AND ", inner) + ")"
	case 3, 4:
		return "(" + s.list(2, 4, " OR ", inner) + ")"
	case 5:
		return "NOT " + inner()
	case 6:
		return "(" + inner() + ") IS " + s.pick("", "NOT ") + s.pick("TRUE", "FALSE")
	case 7:
		return "ANY " + s.Path() + " (" + inner() + ")"
	case 8:
		if depth == 0 && s.IntN(4) == 0 {
			// Long enough to pass the bounds on a plan's size.
			return s.list(6, 40, s.pick(" AND ", " AND NOT "), func() string { return "(" + s.test() + " OR NOT " + s.test() + " OR a IS NULL)" })
		}
	}
	return s.test()
}

func (s Source) constant(kind int) string {
	switch kind {
	case 0:
		return s.pick("TRUE", "FALSE")
	case 1:
		return s.pick("DATE '2024-05-01'", "DATE '2024-05-02'", "TIMESTAMP '2024-05-01T12:00:00Z'", "TIMESTAMP '2024-05-01T12:00:00.5Z'")
	case 2, 3, 4:
		return "'" + s.text() + "'"
	}
	return s.number()
}

func (s Source) comparison() string {
	return s.pick(" = ", " = ", " != ", " < ", " <= ", " > ", " >= ")
}

func (s Source) test() string {
	if s.IntN(3) == 0 {
		return s.vagueTest()
	}
	kind, not := s.IntN(10), s.pick("", "", " NOT")
	subject := s.Path()
	if s.IntN(4) == 0 {
		subject = s.expression(0)
	}
	switch s.IntN(16) {
	case 0, 1:
		return fmt.Sprintf("%s%s BETWEEN %s AND %s", subject, not, s.constant(kind), s.constant(kind))
	case 2:
		return fmt.Sprintf("%s%s IN (%s)", subject, not, s.list(1, 12, ", ", func() string { return s.constant(kind) }))
	case 3:
		return fmt.Sprintf("%s%s IN (%s)", subject, not, s.list(1, 3, ", ", func() string { return s.constant(s.IntN(10)) }))
	case 4, 5:
		pattern := s.pick("", "%") + s.list(1, 3, "", func() string { return s.pick("%", "%", "_", s.text(), s.text()) }) + s.pick("", "%")
		return fmt.Sprintf("%s%s %s '%s'", subject, not, s.pick("LIKE", "ILIKE"), pattern)
	case 6:
		return fmt.Sprintf("%s%s MATCHES '%s'", subject, not, s.pick("^a", "b$", "(?i)k|É", "[0-9]{4}-05", "", "sea|abc", "(?i)^SEA.view", "^abcdefgh[12]$", "x+y?"))
	case 7:
		return s.pick(s.Path(), "EXISTS "+s.Path(), s.Path()+" IS"+not+" NULL", s.Path()+" IS NOT TRUE", s.pick("TRUE", "FALSE"))
	case 8:
		return s.pick(subject+s.comparison()+s.expression(0), s.constant(kind)+s.comparison()+subject,
			subject+" BETWEEN "+s.Path()+" AND "+s.expression(0), subject+" IN ("+s.Path()+", "+s.Path()+")")
	}
	return subject + s.comparison() + s.constant(kind)
}

func (s Source) expression(depth int) string {
	operand := func() string {
		if s.IntN(3) == 0 {
			return s.number()
		}
		return s.expression(depth + 1)
	}
	switch s.IntN(9 + 12*depth) {
	case 0, 1:
		return "(" + s.Path() + s.pick(" + ", " - ", " * ", " / ", " % ") + operand() + ")"
	case 7:
		return "abs(" + s.pick(s.Path()+" - "+s.number(), s.number()+" - "+s.expression(depth+1)) + ")"
	case 2:
		return s.pick("abs", "floor", "round", "sqrt", "ln", "-") + "(" + s.expression(depth+1) + ")"
	case 3:
		return s.pick("pow", "least", "greatest") + "(" + s.Path() + ", " + operand() + ")"
	case 4, 5:
		return s.pick("lower", "lower", "upper", "trim", "length", "count", "epoch") + "(" + s.Path() + ")"
	case 6:
		return "coalesce(" + s.Path() + ", " + s.pick(s.Path(), s.constant(s.IntN(10))) + ")"
	}
	return s.Path()
}
