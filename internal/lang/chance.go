package lang

import (
	"slices"

	"github.com/hark/hark/internal/builtin"
	"github.com/hark/hark/internal/spelling"
	"github.com/hark/hark/internal/value"
)

var uncertainties = [...]struct {
	name, usage string
	arguments   int
}{
	Normal:  {"normal", "normal(mean, sd)", 2},
	Uniform: {"uniform", "uniform(low, high)", 2},
	Odds:    {"odds", "odds(field)", 1},
	Blur:    {"blur", "distance(blur(point, sd), point)", 2},
}

func uncertaintyOf(name string) (Uncertainty, bool) {
	for kind, u := range uncertainties {
		if spelling.Is(name, u.name) {
			return Uncertainty(kind), true
		}
	}
	return 0, false
}

func isUncertainty(name string) bool {
	_, found := uncertaintyOf(name)
	return found
}

// chance reads chance(…) after its opening bracket.
func (p *parser) chance(start int) Expression {
	p.descend()
	defer p.ascend()
	outer, chance := p.lengths, new(Chance)
	p.lengths = lengths{}
	if id, ok := builtin.Find(p.token.text); ok && id == builtin.Distance && p.token.kind == wordToken {
		p.blurredDistance(chance)
	} else if at := p.token.Start; p.uncertain(chance) == Blur {
		panic(p.errorAt(at, "blur goes inside distance; write %s", uncertainties[Blur].usage))
	}
	if chance.Kind == Odds {
		p.outcomes(chance)
	} else {
		p.chanceLimits(chance)
	}
	p.expect(")", "a closing bracket, as chance holds one test")
	p.checkLengths()
	p.lengths, chance.Span = outer, p.since(start)
	usesField := false
	EachChild(chance, func(child Node) { usesField = usesField || !isFixed(child) })
	if !usesField {
		panic(p.errorAt(start, "this chance is the same for every event; it must use a field"))
	}
	return chance
}

func isFixed(node Node) bool {
	e := node.(Expression)
	_, isPoint := ConstantPoint(e)
	return isPoint || isConstant(e)
}

func (p *parser) uncertain(chance *Chance) Uncertainty {
	kind, found := uncertaintyOf(p.token.text)
	if !found || p.token.kind != wordToken {
		panic(p.unexpected("normal(mean, sd), uniform(low, high), odds(field) or distance(blur(point, sd), point)"))
	}
	name, usage := p.advance(), uncertainties[kind].usage
	p.expect("(", usage)
	arguments := p.expressions(")")
	if len(arguments) != uncertainties[kind].arguments || kind == Odds && !isField(arguments[0]) {
		panic(p.errorAt(name.Start, "wrong arguments; write %s", usage))
	}
	for i, argument := range arguments {
		if kind == Blur && i == 0 {
			p.needsPoint(argument)
		} else if kind != Odds {
			p.readAs(argument, value.AsNumber)
		}
	}
	last := arguments[len(arguments)-1]
	if kind == Uniform && allConstant(arguments) && floatOf(last) < floatOf(arguments[0]) || kind != Uniform && isConstant(last) && floatOf(last) < 0 {
		panic(p.errorAt(last.Extent().Start, "a negative sd or width is unknown, so this could never match"))
	}
	chance.Kind, chance.Arguments = kind, arguments
	return kind
}

func (p *parser) blurredDistance(chance *Chance) {
	p.advance()
	p.lengths.hasDistance = true
	usage := uncertainties[Blur].usage
	p.expect("(", usage)
	var other Expression
	if kind, found := uncertaintyOf(p.token.text); !found || kind != Blur || !p.after(p.token).is("(") {
		other = p.expression()
		p.expect(",", usage)
	}
	if at := p.token.Start; !isUncertainty(p.token.text) || p.uncertain(chance) != Blur {
		panic(p.errorAt(at, "inside chance, one point of a distance is blurred; write %s", usage))
	}
	if other == nil {
		p.expect(",", usage)
		other = p.expression()
	}
	p.expect(")", "a closing bracket")
	p.needsPoint(other)
	chance.Arguments = append(chance.Arguments, other)
}

func (p *parser) chanceLimits(chance *Chance) {
	add := func(comparison Comparison) {
		operand := p.expression()
		p.checkNumberLikeField(operand)
		p.readAs(operand, value.AsNumber)
		chance.Limits = append(chance.Limits, Limit{comparison, operand, value.AsNumber})
	}
	comparison, _ := comparisonOf(p.token)
	switch {
	case comparison != 0 && comparison != Equal:
		p.advance()
		add(comparison)
	case chance.Kind == Blur:
		panic(p.unexpected("<, <=, > or >="))
	case p.acceptWord(wordBetween):
		add(Greater | Equal)
		if !p.acceptWord(wordAnd) {
			panic(p.unexpected("AND, as in BETWEEN 1 AND 5"))
		}
		add(Less | Equal)
	default:
		panic(p.unexpected("<, <=, >, >= or BETWEEN"))
	}
}

func (p *parser) outcomes(chance *Chance) {
	var outcomes []Expression
	switch {
	case p.accept("=") || p.accept("=="):
		outcomes = append(outcomes, p.expression())
	case p.acceptWord(wordIn):
		p.expect("(", "a list in round brackets")
		if p.token.is(")") {
			panic(p.unexpected("an outcome in quotes"))
		}
		outcomes = p.expressions(")")
	default:
		panic(p.unexpected("= or IN"))
	}
	for _, outcome := range outcomes {
		if !isConstant(outcome) {
			panic(p.errorAt(outcome.Extent().Start, "expected an outcome in quotes, such as 'rain'"))
		}
		p.readAs(outcome, value.AsText)
		chance.Outcomes = append(chance.Outcomes, outcome.(*Constant).Text)
	}
	slices.Sort(chance.Outcomes)
	chance.Outcomes = slices.Compact(chance.Outcomes)
}
