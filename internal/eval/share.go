package eval

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/like"
	"github.com/hark/hark/internal/pack"
	"github.com/hark/hark/internal/value"
)

// The spaces of the shared table.
const (
	conditionSpace uint32 = iota
	expressionSpace
	setSpace
	patternSpace
	regionSpace
	shapeSpace
	placeSpace
	scoreSpace
	keySpace
	untilSpace
	invocationSpace
	resultSpace
	eachSpace
)

// ShareCondition makes a condition of the last query, outside any ANY, one that
// Evaluator.SharedDegree can be asked for.
func (c *Compiler) ShareCondition(condition lang.Condition) SharedID {
	start := len(c.code)
	c.condition(condition)
	if c.code[start] == opShared {
		id := Code(c.code[start+1:])
		c.code = c.code[:start]
		return id.Uint()
	}
	return c.share(conditionSpace, start, len(c.code), nil)
}

// ShareExpression is ShareCondition for Evaluator.SharedNumber.
func (c *Compiler) ShareExpression(expression lang.Expression) SharedID {
	return c.shareAs(expressionSpace, func() { c.expression(expression) })
}

func (c *Compiler) shareAs(space uint32, emit func()) SharedID {
	start := len(c.code)
	emit()
	return c.share(space, start, len(c.code), nil)
}

// share moves the end of the code, from start, into the catalog. What follows
// codeEnd only tells this entry from others.
func (c *Compiler) share(space uint32, start, codeEnd int, prepare func(*shared)) SharedID {
	id := c.catalog.shared.Acquire(space, c.code[start:], func() *shared {
		entry := &shared{code: Code(c.code[start:codeEnd])}
		if prepare != nil {
			prepare(entry)
		}
		return entry
	})
	c.code, c.claims = c.code[:start], appendClaim(c.claims, sharedClaim, id)
	return id
}

// shareTest emits a test whose parameters, which describe writes, need preparing.
func (c *Compiler) shareTest(space uint32, subject lang.Expression, describe func(), prepare func(*shared)) {
	start := len(c.code)
	c.expressions(subject)
	codeEnd := len(c.code)
	describe()
	id := c.share(space, start, codeEnd, prepare)
	c.code = pack.AppendUint(append(c.code, opShared), id)
}

// Up to this many texts are quicker to go through than to look up.
const fewMembers = 8

func (c *Compiler) in(in *lang.In) {
	field, isField := in.Subject.(*lang.Field)
	reading := in.Members[0].Reading
	allText := reading.IsText() && !slices.ContainsFunc(in.Members, func(member *lang.Constant) bool { return member.Reading != reading })
	if isField && allText && len(in.Members) <= fewMembers {
		c.field(opEqualsText, field)
		c.emit(byte(reading))
		for _, member := range in.Members {
			c.code = pack.AppendChunk(c.code, member.Text)
		}
		return
	}
	c.shareTest(setSpace, in.Subject, func() {
		for _, member := range in.Members {
			c.emit(byte(member.Reading))
			c.expressions(member)
		}
	}, func(entry *shared) { entry.test = newSet(in.Members) })
}

func (c *Compiler) region(within *lang.Within) {
	c.shareTest(regionSpace, within.Point, func() { c.code = append(c.code, within.Text...) }, func(entry *shared) { entry.region = within.Region })
}

func (c *Compiler) pattern(pattern *lang.Pattern) {
	if pattern.Syntax == lang.Words {
		c.emit(opContains)
		c.expressions(pattern.Subject)
		c.code = append(c.code, pattern.Text...)
		return
	}
	c.shareTest(patternSpace, pattern.Subject, func() {
		c.code = append(append(c.code, byte(pattern.Syntax), byte(pattern.Reading)), pattern.Text...)
	}, func(entry *shared) {
		test := &patternTest{reading: [1]value.Reading{pattern.Reading}, folds: pattern.Syntax == lang.LikeFolded}
		switch entry.test = test; pattern.Syntax {
		case lang.Regexp:
			test.matcher = regexp.MustCompile(strings.Clone(pattern.Text))
		case lang.Network:
			test.matcher = network(netip.MustParsePrefix(pattern.Text))
		default:
			test.matcher = LikeOf(pattern)
		}
	})
}

// LikeOf compiles the pattern of a LIKE or an ILIKE. The latter is for folded text.
func LikeOf(pattern *lang.Pattern) *like.Pattern {
	text := []byte(pattern.Text)
	if pattern.Syntax == lang.LikeFolded {
		text = value.AppendFolded(nil, text)
	}
	compiled, err := like.Compile(text)
	if err != nil {
		panic("eval: the parser passed a bad pattern: " + err.Error())
	}
	return compiled
}
