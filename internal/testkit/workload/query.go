package workload

import (
	"fmt"
	"strconv"
	"strings"
)

// Query is a subscription as a tree, so that it can be put in another matcher's language.
// Exactly one of its fields is set.
type Query struct {
	From    string // a topic pattern
	Where   Condition
	Nearest *Nearest
}

// String gives the query in hark's language, as a newly allocated string.
func (q Query) String() string {
	switch {
	case q.Where != nil:
		return q.Where.String()
	case q.Nearest != nil:
		return q.Nearest.String()
	default:
		return "FROM " + q.From
	}
}

// Nearest asks for the Count events closest to Point among the last Window.
type Nearest struct {
	Count, Window int
	Fields        []string
	Point         []float64
}

func (n Nearest) String() string {
	return fmt.Sprintf("TOP %d BY euclidean([%s], [%s]) ASC PER %d EVENTS",
		n.Count, strings.Join(n.Fields, ", "), joined(n.Point, ", ", number), n.Window)
}

// Condition is one of the types below. Their texts hold no quotes or wildcards, so no language
// needs to escape them, and every event has every field that they name.
type Condition interface {
	fmt.Stringer
	condition()
}

type (
	// And holds when all of its parts do.
	And []Condition
	// Or holds when any of its parts does.
	Or []Condition
	// Not holds when its operand does not.
	Not struct{ Operand Condition }
	// In holds when a text field, or any element of an array of texts, is among the values.
	In struct {
		Field  string
		Values []string
	}
	// Flag holds when a boolean field has the value. Bare spells a true one as the field alone.
	Flag struct {
		Field       string
		Value, Bare bool
	}
	// Between holds from Low to High, ends included.
	Between struct {
		Field     string
		Low, High float64
	}
	// Above holds for numbers over Bound, and with OrEqual for Bound too.
	Above struct {
		Field   string
		Bound   float64
		OrEqual bool
	}
	// Prefix holds when a field starts with the text.
	Prefix struct{ Field, Text string }
	// Infix holds when the text stands anywhere in a field.
	Infix struct{ Field, Text string }
	// Phrase holds when a field has the words of the text in a row; with Absent, when it has not.
	Phrase struct {
		Field, Text string
		Absent      bool
	}
	// Near has degree 1 while the fields lat and lon are within InnerKilometres of a place, and
	// falls evenly to 0 at OuterKilometres.
	Near struct {
		Latitude, Longitude              float64
		InnerKilometres, OuterKilometres float64
	}
	// About has degree 1 at Centre, and falls evenly to 0 a fifth of Centre away.
	About struct {
		Field  string
		Centre float64
	}
)

func (And) condition()     {}
func (Or) condition()      {}
func (Not) condition()     {}
func (In) condition()      {}
func (Flag) condition()    {}
func (Between) condition() {}
func (Above) condition()   {}
func (Prefix) condition()  {}
func (Infix) condition()   {}
func (Phrase) condition()  {}
func (Near) condition()    {}
func (About) condition()   {}

func (c And) String() string {
	return joined(c, " AND ", func(part Condition) string {
		if _, looser := part.(Or); looser {
			return "(" + part.String() + ")"
		}
		return part.String()
	})
}

func (c Or) String() string  { return joined(c, " OR ", Condition.String) }
func (c Not) String() string { return "NOT (" + c.Operand.String() + ")" }

func (c In) String() string {
	if len(c.Values) == 1 {
		return c.Field + " = '" + c.Values[0] + "'"
	}
	return c.Field + " IN ('" + strings.Join(c.Values, "', '") + "')"
}

func (c Flag) String() string {
	if c.Bare && c.Value {
		return c.Field
	}
	return c.Field + " = " + strconv.FormatBool(c.Value)
}

func (c Between) String() string {
	return c.Field + " BETWEEN " + number(c.Low) + " AND " + number(c.High)
}

func (c Above) String() string {
	if c.OrEqual {
		return c.Field + " >= " + number(c.Bound)
	}
	return c.Field + " > " + number(c.Bound)
}

func (c Prefix) String() string { return c.Field + " LIKE '" + c.Text + "%'" }
func (c Infix) String() string  { return c.Field + " LIKE '%" + c.Text + "%'" }

func (c Phrase) String() string {
	if c.Absent {
		return c.Field + " NOT CONTAINS '" + c.Text + "'"
	}
	return c.Field + " CONTAINS '" + c.Text + "'"
}

func (c Near) String() string {
	return fmt.Sprintf("distance(point(lat, lon), point(%s, %s)) IS falling(%skm, %skm)",
		number(c.Latitude), number(c.Longitude), number(c.InnerKilometres), number(c.OuterKilometres))
}

func (c About) String() string { return c.Field + " ~= " + number(c.Centre) }

func number(value float64) string { return strconv.FormatFloat(value, 'f', -1, 64) }

func joined[T any](items []T, separator string, spell func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, separator)
}
