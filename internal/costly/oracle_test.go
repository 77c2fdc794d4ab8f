package costly_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/lang"
)

// This file says what a query with calls means, without any of the machinery for
// them. It makes every call at once, and asks the plain evaluator for single tests.

func pick[Choice any](random *rand.Rand, choices ...Choice) Choice {
	return choices[random.IntN(len(choices))]
}

func must[Result any](result Result, err error) Result {
	if err != nil {
		panic(err)
	}
	return result
}

func marshal(v any) string { return string(must(json.Marshal(v))) }

// Each kind of value has a function of its name, and a field of its name in every object.
var kinds = []string{"num", "word", "level", "place", "arrow", "sky", "thing", "things"}

func randomValue(random *rand.Rand, kind string, depth int) any {
	switch random.IntN(24) {
	case 0:
		return pick[any](random, nil, false, true, []any{}, map[string]any{}, "", "2", []any{nil})
	case 1:
		kind = pick(random, kinds...)
	case 2:
		return []any{randomValue(random, kind, depth), pick[any](random, []any{}, []any{randomValue(random, kind, depth)}, 3.0)}
	}
	switch kind {
	case "num":
		return float64(random.IntN(5))
	case "word":
		return pick(random, "red", "blue", "Red car", "a blue \"bus\"", "café")
	case "level":
		return pick[any](random, true, true, false, 0.0, 0.25, 0.5, 0.75, 1.0, 7.0)
	case "place":
		return map[string]any{"lat": float64(random.IntN(3)), "lon": float64(random.IntN(3))}
	case "arrow":
		return []any{float64(random.IntN(3)), float64(random.IntN(3))}
	case "sky":
		return map[string]any{"rain": pick(random, 0.25, 0.75), "sun": 0.25}
	case "thing":
		return randomThing(random, depth-1)
	}
	things := make([]any, random.IntN(4))
	for i := range things {
		things[i] = randomValue(random, "thing", depth)
	}
	return things
}

func randomThing(random *rand.Rand, depth int) map[string]any {
	thing := map[string]any{}
	for _, kind := range kinds {
		if random.IntN(10) > 0 && depth >= 0 && (depth > 0 || !strings.HasPrefix(kind, "thing")) {
			thing[kind] = randomValue(random, kind, depth)
		}
	}
	return thing
}

// resultOf takes a call such as num[1,"red"].
func resultOf(call string) (result any, ok bool) {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(call))
	random := rand.New(rand.NewPCG(hash.Sum64(), 0))
	kind, _, _ := strings.Cut(call, "[")
	return randomValue(random, kind, 2), random.IntN(12) > 0
}

// A scope is the event, or an element in some ANYs.
type scope struct {
	elements []any
	// needed lists the calls that an engine may make.
	needed *[]string
}

func (s scope) inside(element any) scope {
	return scope{append(slices.Clone(s.elements), element), s.needed}
}

// An operand is a path from an element, or from a result, which is unknown if the call failed.
type operand struct {
	text, path string
	isCostly   bool
	root       func(scope) (root any, known bool)
}

// A reach is where a path ends, and how it got there.
type reach struct {
	ends                []any
	searched, metNoItem bool
}

func (r *reach) follow(at any, steps []string) {
	list, isList := at.([]any)
	object, _ := at.(map[string]any)
	if len(steps) == 0 {
		r.ends = append(r.ends, at)
		return
	}
	r.metNoItem = r.metNoItem || isList && len(list) == 0
	if index, err := strconv.Atoi(steps[0]); err == nil {
		if index < len(list) {
			r.follow(list[index], steps[1:])
		}
	} else if inner, found := object[steps[0]]; found {
		r.follow(inner, steps[1:])
	} else {
		for _, item := range list {
			r.searched = true
			r.follow(item, steps)
		}
	}
}

// json returns nil where nothing stands.
func (o operand) json(s scope) (value any, known bool) {
	root, known := o.root(s)
	if !known {
		return nil, false
	}
	r := reach{ends: []any{}}
	r.follow(root, strings.FieldsFunc(o.path, func(r rune) bool { return strings.ContainsRune(".[]", r) }))
	switch {
	case len(r.ends) == 0 && !r.metNoItem:
		return nil, true
	case len(r.ends) == 1 && !r.searched:
		return r.ends[0], true
	}
	return r.ends, true
}

func callOf(function string, arguments []operand) operand {
	texts := make([]string, len(arguments))
	for i, argument := range arguments {
		texts[i] = argument.text
	}
	return operand{function + "(" + strings.Join(texts, ", ") + ")", "", true, func(s scope) (any, bool) {
		values := make([]any, len(arguments))
		for i, argument := range arguments {
			values[i], _ = argument.json(s)
		}
		if slices.ContainsFunc(values, func(v any) bool { return v == nil }) {
			return nil, false
		}
		call := function + marshal(values)
		*s.needed = append(*s.needed, call)
		return resultOf(call)
	}}
}

// A verdict has a degree, and the bounds that are known before any call.
type verdict struct {
	degree, low, high float64
	bindings          map[string]any
}

func rounded(degree float64) float64 { return math.Round(degree*1e6) / 1e6 }

func (v verdict) negatedIf(negated bool) verdict {
	if negated {
		return verdict{degree: rounded(1 - v.degree), low: rounded(1 - v.high), high: rounded(1 - v.low)}
	}
	return v
}

func (v verdict) and(other verdict) verdict {
	bindings := map[string]any{}
	maps.Copy(bindings, v.bindings)
	maps.Copy(bindings, other.bindings)
	return verdict{min(v.degree, other.degree), min(v.low, other.low), min(v.high, other.high), bindings}
}

func (v verdict) or(other verdict) verdict {
	if other.degree > v.degree {
		v.degree, v.bindings = other.degree, other.bindings
	}
	v.low, v.high = max(v.low, other.low), max(v.high, other.high)
	return v
}

type condition struct {
	text  string
	binds bool
	weigh func(s scope, negated bool) verdict
}

// judge strikes out the calls of a condition that cheap tests decide.
func (c condition) judge(s scope, negated bool) verdict {
	before := len(*s.needed)
	v := c.weigh(s, negated)
	if v.high == 0 || v.low == v.high && !c.binds {
		*s.needed = (*s.needed)[:before]
	}
	return v
}

func joinOf(isAnd bool, terms []condition) condition {
	texts, binds := make([]string, len(terms)), false
	for i, term := range terms {
		texts[i], binds = term.text, binds || term.binds
	}
	return condition{"(" + strings.Join(texts, map[bool]string{true: " AND ", false: " OR "}[isAnd]) + ")", binds, func(s scope, negated bool) verdict {
		join, whole := verdict.or, terms[0].judge(s, negated)
		if isAnd != negated {
			join = verdict.and
		}
		for _, term := range terms[1:] {
			whole = join(whole, term.judge(s, negated))
		}
		return whole
	}}
}

func notOf(term condition) condition {
	return condition{"NOT " + term.text, term.binds, func(s scope, negated bool) verdict {
		v := term.judge(s, !negated)
		v.bindings = nil
		return v
	}}
}

func isOf(term condition, truth bool) condition {
	return condition{fmt.Sprintf("(%s) IS %v", term.text, truth), term.binds, func(s scope, negated bool) verdict {
		if truth {
			return term.judge(s, false).negatedIf(negated)
		}
		return notOf(term).judge(s, false).negatedIf(negated)
	}}
}

func elementsOf(value any) (elements []any) {
	list, isList := value.([]any)
	if !isList && value != nil {
		return []any{value}
	}
	for _, item := range list {
		elements = append(elements, elementsOf(item)...)
	}
	return elements
}

func anyOf(subject operand, term condition) condition {
	return condition{"ANY " + subject.text + " (" + term.text + ")", term.binds, func(s scope, negated bool) (best verdict) {
		value, known := subject.json(s)
		for _, element := range elementsOf(value) {
			best = best.or(term.judge(s.inside(element), false))
		}
		if best = best.negatedIf(negated && known); subject.isCostly {
			best.low, best.high = 0, 1
		}
		return best
	}}
}

func bindOf(result operand, name string) condition {
	return condition{result.text + " AS ?" + name, true, func(s scope, negated bool) verdict {
		value, known := result.json(s)
		if value == nil || value == false {
			return verdict{high: 1}.negatedIf(negated && known).open()
		}
		return verdict{degree: 1, bindings: map[string]any{name: value}}.negatedIf(negated).open()
	}}
}

func (v verdict) open() verdict { return verdict{v.degree, 0, 1, v.bindings} }

// aloneOf is a call that stands as a condition.
func aloneOf(call operand) condition {
	return condition{call.text, false, func(s scope, negated bool) verdict {
		value, _ := call.json(s)
		best, known := 0.0, strings.Contains(marshal(emptied(value)), "[]")
		for _, element := range elementsOf(value) {
			degree, err := strconv.ParseFloat(strings.NewReplacer("true", "1", "false", "0").Replace(marshal(element)), 64)
			if err == nil && degree <= 1 {
				best, known = max(best, degree), true
			}
		}
		return verdict{degree: best}.negatedIf(negated && known).open()
	}}
}

// emptied keeps only the arrays of a value, and of the arrays in it.
func emptied(value any) any {
	list, isList := value.([]any)
	if !isList {
		return nil
	}
	kept := make([]any, len(list))
	for i, item := range list {
		kept[i] = emptied(item)
	}
	return kept
}

func degreeOf(text string, term condition) operand {
	return operand{text, "", true, func(s scope) (any, bool) { return term.judge(s, false).degree, true }}
}

// A plain evaluates a template, in which each %s is an operand, on an event that has the operands as fields.
type plain struct {
	catalog   *eval.Catalog
	evaluator eval.Evaluator
}

func (p *plain) compile(format, template string, operands []operand) (code eval.Code, parts eval.Parts, text string) {
	names, texts := make([]any, len(operands)), make([]any, len(operands))
	for i, o := range operands {
		names[i], texts[i] = fmt.Sprint("r", i, o.path), o.text
	}
	compiler := eval.NewCompiler(p.catalog)
	code = eval.Code(compiler.Compile(must(lang.ParseQuery(fmt.Sprintf(format, fmt.Sprintf(template, names...)), nil)), nil))
	return code, compiler.Parts(), fmt.Sprintf(template, texts...)
}

// load returns false where a missing field would give an answer, and a failed call must not.
func (p *plain) load(s scope, template string, operands []operand) (known bool) {
	fields, known := map[string]any{}, true
	for i, o := range operands {
		if root, found := o.root(s); found {
			fields[fmt.Sprint("r", i)] = root
		} else {
			known = !slices.ContainsFunc([]string{"NULL", "EXISTS", "count", "relevance"}, func(word string) bool { return strings.Contains(template, word) })
		}
	}
	view := p.catalog.View()
	must(0, p.evaluator.Load(&view, "", []byte(marshal(fields))))
	return known
}

func isCostly(operands []operand) bool {
	return slices.ContainsFunc(operands, func(o operand) bool { return o.isCostly })
}

func (p *plain) test(template string, operands []operand) condition {
	affirmed, _, text := p.compile("%s MIN DEGREE 0", template, operands)
	denied, _, _ := p.compile("NOT %s MIN DEGREE 0", template, operands)
	return condition{text, false, func(s scope, negated bool) (v verdict) {
		if p.load(s, template, operands) {
			v.degree = p.evaluator.Degree(map[bool]eval.Code{false: affirmed, true: denied}[negated])
		}
		if v.low, v.high = v.degree, v.degree; isCostly(operands) {
			return v.open()
		}
		return v
	}}
}

func (p *plain) number(template string, operands []operand) operand {
	_, parts, text := p.compile("TOP 1 BY %s PER 1h", template, operands)
	return operand{text, "", isCostly(operands), func(s scope) (any, bool) {
		known := p.load(s, template, operands)
		number, ok := p.evaluator.Score(parts.Score)
		return cmp.Or(number, 0), known && ok // No -0.
	}}
}
