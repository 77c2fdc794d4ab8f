package randomcase

import "fmt"

// Terms are the terms that queries use.
var Terms = []string{"low", "near"}

// Cut returns a cut that degrees often meet exactly.
func (s Source) Cut() string {
	return s.pick("0", "0.000001", "0.2", "0.25", "0.333333", "0.5", "0.666667", "0.75", "1")
}

// Shape returns a shape over small numbers, over metres, or over texts.
func (s Source) Shape() string {
	a, unit := s.IntN(4), s.pick("", "", "", "00000")
	b := a + 1 + s.IntN(3)
	at := func(n int) string { return fmt.Sprint(n, unit) }
	return s.pick(
		"triangle("+at(a)+", "+at(b)+", "+at(b+s.IntN(3))+")",
		"trapezoid("+at(a)+", "+at(a+s.IntN(2))+", "+at(b)+", "+at(b+s.IntN(5))+")",
		"rising("+at(a)+", "+at(b)+")", "falling("+at(a)+", "+at(b)+")", "falling(0, "+at(b+1)+")",
		"gaussian("+at(a)+", "+at(b)+")",
		"curve("+at(a)+": "+s.Cut()+", "+at(b)+": "+s.Cut()+", "+at(b+1)+": "+s.Cut()+", "+at(b+3)+": "+s.Cut()+")",
		"curve(1: 0.75, 2: 1)", "table('a': 1, 'b': 0.5, 'ab': 0.25, '1': 0.2, 'true': 0)")
}

func (s Source) latitude() string  { return s.pick("0", "0", "1", "2", "2.5", "-1", "89", "90", "-90") }
func (s Source) longitude() string { return s.pick("0", "0", "1", "3", "179", "180", "-180", "-179.5") }

func (s Source) vector() string {
	return "[" + s.list(2, 2+s.IntN(8)/7, ", ", func() string { return s.pick("0", "1", "2", "3", "-1", s.number()) }) + "]"
}

func (s Source) vagueMember() string {
	return s.pick(
		`"p":[`+s.longitude()+","+s.latitude()+"]",
		`"p":{"lat":`+s.latitude()+`,"lng":`+s.longitude()+"}",
		`"p":{"type":"Point","coordinates":[`+s.longitude()+","+s.latitude()+"]}",
		`"v":`+s.vector(), `"v":`+s.vector(), `"o":{"a":0.25,"b":`+s.pick("0.5", "0.9", "-1", "null")+"}")
}

func (s Source) point() string {
	return s.pick("p", "p", "p", "v", "point("+s.Path()+", "+s.Path()+")", "point("+s.latitude()+", "+s.Path()+")")
}

func (s Source) constantPoint() string { return "point(" + s.latitude() + ", " + s.longitude() + ")" }

func (s Source) metres() string {
	return s.pick("0", "1", "111195.08", "111195.09", "200km", "500km", "15000km", "30000km")
}

func (s Source) phrase() string {
	return "'" + s.list(1, 2, " ", func() string { return s.pick("a", "b", "ab", "a*", "sea", "view", "VI*", "e", "2024", "xx*") }) + "'"
}

func (s Source) chance() string {
	operand := func() string { return s.pick(s.Path(), s.Path(), s.number()) }
	limit := s.pick(" < ", " <= ", " > ", " >= ")
	return "chance(" + s.pick(
		s.pick("normal(", "uniform(")+s.Path()+", "+operand()+")"+limit+s.pick(s.number(), s.number(), s.Path()),
		s.pick("normal(", "uniform(")+s.Path()+", "+operand()+") BETWEEN "+s.number()+" AND "+s.number(),
		"odds(o) "+s.pick("= 'a'", "IN ('a', 'b', 'c')"),
		"distance(blur("+s.point()+", "+s.pick(s.Path(), s.Path()+" * 50km", "100km")+"), "+s.constantPoint()+")"+limit+s.metres()) + ")"
}

// measure returns a number of the kinds that the index treats specially, and a constant of its size.
func (s Source) measure() (expression, constant string) {
	switch s.IntN(8) {
	case 0, 1, 2:
		return "distance(" + s.point() + ", " + s.pick(s.constantPoint(), s.constantPoint(), s.constantPoint(), "v") + ")", s.metres()
	case 3:
		return "euclidean(" + s.pick("v", "[a, b]") + ", " + s.vector() + ")", s.pick("0", "1", "2", "1.4142135623730951")
	case 4:
		return "cosine(" + s.vector() + ", " + s.pick("v", "[a, b]") + ")", s.pick("1", "0.7071067811865475", "0", "-1", "0.9")
	case 5:
		return "relevance(" + s.Path() + ", " + s.phrase() + ")", s.Cut()
	case 6:
		return "degree(" + s.condition(2) + ")", s.Cut()
	}
	return s.chance(), s.Cut()
}

func (s Source) vagueTest() string {
	measure, constant := s.measure()
	if s.IntN(6) == 0 {
		scale := s.pick(" / 1000", " * 3", " * 0.1")
		measure, constant = measure+scale, constant+scale
	}
	subject := s.pick(s.Path(), s.Path(), s.Path(), s.expression(0), measure)
	switch s.IntN(12) {
	case 0:
		return subject + " ~= " + s.number() + s.pick("", " +- 2", " +- 4", " +- 50%")
	case 1, 2, 3, 4:
		return subject + " IS " + s.pick("", "", "NOT ") + s.pick("", "", "VERY ", "SOMEWHAT ", "VERY VERY ") + s.pick(s.Shape(), s.Shape(), s.pick(Terms...))
	case 5:
		return subject + s.pick("", " NOT") + " CONTAINS " + s.phrase()
	case 6:
		return s.pick(s.chance(), s.chance(), "degree("+s.condition(2)+")")
	case 7:
		return "within(" + s.point() + ", '" + s.pick(
			"POLYGON((0 0, 3 0, 3 2.5, 0 2.5, 0 0), (0.5 0.5, 2 0.5, 2 2, 0.5 2, 0.5 0.5))", "POLYGON((0 0, 3 0, 0 2, 0 0))",
			"POLYGON((179 -1, -179 -1, -179 2, 179 2, 179 -1))", "POLYGON((170 0, 180 0, 180 90, 170 90, 170 0))",
			"POLYGON((-180 80, 180 80, 180 90, -180 90, -180 80))") + "')"
	case 8:
		return s.pick(measure+" BETWEEN 0 AND "+constant, measure+" IS "+s.pick(Terms...))
	}
	return measure + s.comparison() + constant
}
