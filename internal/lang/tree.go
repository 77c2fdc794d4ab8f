// Package lang turns the text of queries and subscription files into checked
// syntax trees. Every mistake is found here: a tree always compiles.
package lang

import (
	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/value"
)

// The limits of a query.
const (
	MaxQueryBytes = 1 << 20
	MaxDepth      = 100
	MaxIDBytes    = 128
)

// A Query says which events a subscription wants.
type Query struct {
	// From holds topic patterns. None means every topic.
	From []string
	// FromEnd is where in the source they end.
	FromEnd int
	// Where is nil if every event on those topics matches.
	Where Condition
	// Graded says that Where can have a degree between 0 and 1.
	Graded bool
	// MinDegree counts only if HasMinDegree.
	MinDegree    float64
	HasMinDegree bool
	// Ranking and Repeats may be nil.
	Ranking *Ranking
	Repeats *Repeats
	// Functions names the costly functions that it calls, in order, and Calls lists each call.
	Functions []string
	Calls     []FunctionUse
	// Terms lists the uses of terms, which whoever knows the terms must check.
	Terms []TermUse
	// Growth is about how many bytes longer it would be with all that it repeats written out.
	Growth int
	// Warnings point out likely slips.
	Warnings []*Diagnostic
}

// A TermUse is a term's name and its offset in the source.
type TermUse struct {
	Name   string
	Offset int
}

// A Span is where a node stands in the source, in bytes.
type Span struct{ Start, End int }

// Extent returns the span. It makes every node a Node.
func (s Span) Extent() Span { return s }

// A Node is a Condition or an Expression.
type Node interface{ Extent() Span }

// A Condition has a degree.
type Condition interface {
	Node
	isCondition()
}

type condition struct{ Span }

func (condition) isCondition() {}

// A Comparison is the set of outcomes that pass a test.
type Comparison uint8

// The outcomes of comparing two values.
const (
	Less Comparison = 1 << iota
	Equal
	Greater
)

// Passes reports whether an outcome of -1, 0 or 1 is in the set.
func (c Comparison) Passes(outcome int) bool { return c>>uint(outcome+1)&1 != 0 }

// Mirrored is the comparison with its sides swapped.
func (c Comparison) Mirrored() Comparison { return c&Equal | c&Less<<2 | c&Greater>>2 }

// The conditions. A negated test, such as != or NOT IN, is a Not around the plain one.
type (
	// And is the least of its terms.
	And struct {
		condition
		Terms []Condition
	}
	// Or is the greatest of its terms.
	Or struct {
		condition
		Terms []Condition
	}
	// Not is the negation of its term.
	Not struct {
		condition
		Term Condition
	}
	// Fixed is TRUE or FALSE standing alone.
	Fixed struct {
		condition
		Holds bool
	}
	// Is is the degree of its term, with unknown as 0. IS FALSE puts a Not inside.
	Is struct {
		condition
		Term  Condition
		False bool
	}
	// Any holds if one element passes Term, whose paths are relative to it.
	Any struct {
		condition
		Field *Field
		Term  Condition
		// OnlyInArrays is EventBridge's rule: where the field is no array with
		// elements, Term is decided once, as if its paths started outside.
		OnlyInArrays bool
	}
	// Exists holds if the key is there.
	Exists struct {
		condition
		Field *Field
	}
	// IsNull holds if the path yields no value.
	IsNull struct {
		condition
		Field *Field
	}
	// HasNull holds if the field is null, or an array that holds null.
	HasNull struct {
		condition
		Field *Field
	}
	// Compare has its constant, if any, on the right.
	Compare struct {
		condition
		Subject Expression
		Limit
	}
	// Between holds if one and the same value passes both limits.
	Between struct {
		condition
		Subject   Expression
		Low, High Limit
	}
	// In holds if a value equals a member, read as that member asks.
	In struct {
		condition
		Subject Expression
		Members []*Constant
	}
	// Pattern tests text.
	Pattern struct {
		condition
		Subject Expression
		Reading value.Reading
		Syntax  Syntax
		Text    string
		// steps is the size of a Regexp.
		steps int
	}
	// Graded has the degree that a shape, or else the named term, gives its best value.
	Graded struct {
		condition
		Subject Expression
		Term    string
		Shape   fuzzy.Shape
		// Hedges counts each VERY as 1 and each SOMEWHAT as -1.
		Hedges int
	}
	// Level has a Chance or a DegreeOf as its degree.
	Level struct {
		condition
		Subject Expression
	}
	// Bind holds if a result is neither null nor false, and gives it a name.
	Bind struct {
		condition
		Result *Field
		Name   string
	}
	// Verdict is a call standing alone, whose result is its degree.
	Verdict struct {
		condition
		Result *Field
	}
	// Within holds for a point in a region.
	Within struct {
		condition
		Point  Expression
		Region *geo.Region
		Text   string
	}
)

// A Limit is the right side of a comparison.
type Limit struct {
	Comparison Comparison
	Operand    Expression
	Reading    value.Reading
}

// A Syntax is a kind of text pattern.
type Syntax uint8

// The kinds of text pattern.
const (
	Like Syntax = iota
	LikeFolded
	Regexp
	// Words has a words.Phrase as its text.
	Words
	// Network has a CIDR prefix as its text.
	Network
)

// An Expression gives values.
type Expression interface {
	Node
	isExpression()
}

type expression struct{ Span }

func (expression) isExpression() {}

// The expressions. Any that has only constants in it is folded to a Constant.
type (
	// Field yields the values of a path.
	Field struct {
		expression
		Path event.Path
		// Readings has a bit for each way in which the query reads the values.
		Readings uint32
		// ID is set by the compiler.
		ID event.Field
		// Of, unless nil, is the call at whose result the path starts. A variable shares that of its Bind.
		Of         *Invocation
		IsVariable bool
	}
	// Constant holds Text if its Reading is one of text, and else Number.
	Constant struct {
		expression
		Reading value.Reading
		Number  value.Number
		Text    string
	}
	// Arithmetic applies its operators from left to right, one between each two operands.
	Arithmetic struct {
		expression
		Operands  []Expression
		Operators []byte
	}
	// Call calls a built-in function.
	Call struct {
		expression
		Function  builtin.ID
		Arguments []Expression
	}
	// Vector is a list of numbers in square brackets.
	Vector struct {
		expression
		Elements []Expression
	}
	// DegreeOf is the degree of a condition, as a number.
	DegreeOf struct {
		expression
		Term Condition
	}
	// Chance is the probability that an uncertain value passes its limits, or for
	// Odds that it is one of the outcomes.
	Chance struct {
		expression
		Kind      Uncertainty
		Arguments []Expression
		Limits    []Limit
		Outcomes  []string
		// OutcomeIDs is set by the compiler.
		OutcomeIDs []event.Field
	}
)

// An Invocation is a call of a costly function.
type Invocation struct {
	Span
	Function  string
	Arguments []Expression
	// Within counts the ANYs around it, as its paths start in the element of the last.
	Within int
	// level counts the calls that must come before it, one after another.
	level int
}

// An Uncertainty is a kind of uncertain value.
type Uncertainty uint8

// The kinds of uncertain value, with their arguments.
const (
	Normal  Uncertainty = iota // mean, sd
	Uniform                    // low, high
	Odds                       // field
	Blur                       // point, sd, other point
)
