package lang

import "regexp/syntax"

// maxGrowth keeps a compiled query in step with its text. Without it, nested INs
// double at each level, and seven bytes such as a{1000} become a thousand steps.
const maxGrowth = 2 * MaxQueryBytes

func (p *parser) grow(offset, size int, message string) {
	if p.growth += size; p.growth > maxGrowth {
		panic(p.errorAt(offset, "%s", message))
	}
}

// RegexpSteps is the size of the query's regular expressions. Each step may be tried at each character of a text.
func (q *Query) RegexpSteps() int {
	if q.Growth == 0 {
		return 0
	}
	steps := regexpSteps(q.Where)
	if q.Ranking != nil {
		steps += regexpSteps(q.Ranking.By)
	}
	if q.Repeats != nil {
		steps += regexpSteps(q.Repeats.Until)
	}
	return steps
}

func regexpSteps(node Node) (steps int) {
	if pattern, ok := node.(*Pattern); ok {
		steps = pattern.steps
	}
	EachChild(node, func(child Node) { steps += regexpSteps(child) })
	return steps
}

// regexpSize estimates a compiled expression. A repeat copies the steps of its
// operand, but the copies share the ranges of its classes.
func regexpSize(re *syntax.Regexp) (steps, ranges int) {
	switch re.Op {
	case syntax.OpLiteral:
		return len(re.Rune), 0
	case syntax.OpCharClass:
		return 1, len(re.Rune) / 2
	}
	for _, sub := range re.Sub {
		subSteps, subRanges := regexpSize(sub)
		steps, ranges = steps+subSteps, ranges+subRanges
	}
	if re.Op == syntax.OpRepeat {
		steps *= max(re.Min, re.Max, 1)
	}
	return steps + 1, ranges
}
