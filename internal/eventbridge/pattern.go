// Package eventbridge reads Amazon EventBridge event patterns as queries, which
// then go through the same evaluator and index as any other.
package eventbridge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
)

const (
	// maxCombinations is EventBridge's own limit on the product of the lengths of all $or lists.
	maxCombinations = 1000
	// maxSize bounds the tree, which repeats the keys above each field, and may
	// repeat a field beside an $or for each branch.
	maxSize     = 4 * lang.MaxQueryBytes
	maxWarnings = 10
)

// A parser's methods panic with a *lang.Diagnostic, which Parse turns into an error.
type parser struct {
	source       string
	warnings     []*lang.Diagnostic
	combinations int
	size         int
}

// Parse reads a pattern. An error is a *lang.Diagnostic.
func Parse(pattern []byte) (query *lang.Query, err error) {
	if len(pattern) > lang.MaxQueryBytes {
		return nil, lang.Diagnose("", 0, fmt.Sprintf("a pattern is at most %d MiB", lang.MaxQueryBytes>>20))
	}
	defer lang.Catch(&err)
	p := &parser{source: string(pattern), combinations: 1}
	where := p.conjunction(p.demands(nil, nil, p.readPattern()), 0)
	return &lang.Query{Where: where, Growth: max(0, p.size-len(pattern)), Warnings: p.warnings}, nil
}

func (p *parser) errorAt(n *node, format string, args ...any) *lang.Diagnostic {
	return lang.Diagnose(p.source, n.span.Start, fmt.Sprintf(format, args...))
}

// grow counts a path and some more bytes toward maxSize.
func (p *parser) grow(path event.Path, at *node, bytes int) {
	for _, step := range path {
		bytes += len(step.Key) + 1
	}
	if p.size += bytes; p.size > maxSize {
		panic(p.errorAt(at, "a pattern is at most %d MiB when written out, with each field's whole path and each combination of $or", maxSize>>20))
	}
}

// A demand is a list of alternatives for the leaf at path, or an $or in the object at path.
type demand struct {
	path     event.Path
	list     *node
	branches [][]demand
}

// demands flattens an object. As in EventBridge, a dot in a key is a step inward.
func (p *parser) demands(found []demand, path event.Path, object *node) []demand {
	if object.kind != '{' || len(object.items) == 0 {
		panic(p.errorAt(object, `expected an object with at least one field, such as {"source": ["shop"]}`))
	}
	for _, member := range object.items {
		if member.key == "$or" {
			found = append(found, p.or(path, member))
			continue
		}
		inner := slices.Clip(path)
		for key := range strings.SplitSeq(member.key, ".") {
			inner = append(inner, event.Step{Key: key})
		}
		switch {
		case len(inner) > lang.MaxDepth:
			panic(p.errorAt(member, "a pattern is at most %d levels deep", lang.MaxDepth))
		case member.kind == '{':
			found = p.demands(found, inner, member)
		case member.kind != '[':
			panic(p.errorAt(member, "a field takes an object or a list; put the value in square brackets"))
		case len(member.items) == 0:
			panic(p.errorAt(member, "an empty list could never match; give it at least one value"))
		default:
			p.grow(inner, member, 0)
			found = append(found, demand{path: inner, list: member})
		}
	}
	return found
}

func (p *parser) or(path event.Path, list *node) demand {
	if list.kind != '[' || len(list.items) < 2 {
		panic(p.errorAt(list, "$or takes a list of at least two objects"))
	}
	if p.combinations *= len(list.items); p.combinations > maxCombinations {
		panic(p.errorAt(list, "the $or lists of a pattern make at most %d combinations", maxCombinations))
	}
	or := demand{path: path}
	for _, branch := range list.items {
		or.branches = append(or.branches, p.demands(nil, path, branch))
	}
	return or
}

// eachLeaf visits the leaves of demands, those in branches too.
func eachLeaf(demands []demand, visit func(demand)) {
	for _, d := range demands {
		if d.list != nil {
			visit(d)
		}
		for _, branch := range d.branches {
			eachLeaf(branch, visit)
		}
	}
}

// conjunction joins demands on one object, which the first depth steps of their paths lead to.
// Those on one inner object must hold in the same element, if that is an array.
func (p *parser) conjunction(demands []demand, depth int) lang.Condition {
	if at := entangledOr(demands, depth); at >= 0 {
		others := slices.Delete(slices.Clone(demands), at, at+1)
		return p.branches(demands[at], others, depth)
	}
	var terms []lang.Condition
	var keys []string
	inner := make(map[string][]demand)
	for _, d := range demands {
		if len(d.path) == depth {
			terms = append(terms, p.branches(d, nil, depth))
		} else if key := d.path[depth].Key; len(d.path) == depth+1 && d.list != nil {
			terms = append(terms, asOneTest(p.leaf(d.path[depth:], d.list), d))
		} else if inner[key] = append(inner[key], d); len(inner[key]) == 1 {
			keys = append(keys, key)
		}
	}
	for _, key := range keys {
		terms = append(terms, p.inside(inner[key], depth))
	}
	return &lang.And{Terms: terms}
}

// inside joins demands that all go on into one inner object. The fields that are
// present pick the element; where none is, absence means from every element.
func (p *parser) inside(group []demand, depth int) lang.Condition {
	if len(group) == 1 && group[0].list != nil {
		return asOneTest(p.leaf(group[0].path[depth:], group[0].list), group[0])
	}
	inOneElement := func(term lang.Condition) lang.Condition {
		return &lang.Any{Field: field(group[0].path[depth : depth+1]), Term: term, OnlyInArrays: true}
	}
	if slices.ContainsFunc(group, demand.needsPresence) {
		return inOneElement(p.conjunction(group, depth+1))
	}
	if at := slices.IndexFunc(group, func(d demand) bool { return d.list == nil }); at >= 0 {
		return p.branches(group[at], slices.Delete(slices.Clone(group), at, at+1), depth)
	}
	nowhere := isNot(p.anyPresent(group, depth))
	if !slices.ContainsFunc(group, func(d demand) bool { return len(d.list.items) > 1 }) {
		return asOneTest(anyOf(nowhere), group...)
	}
	return asOneTest(anyOf(nowhere, inOneElement(&lang.And{Terms: []lang.Condition{p.anyPresent(group, depth+1), p.conjunction(group, depth+1)}})), group...)
}

// asOneTest gives a condition the text of its leaves, by which an explanation shows it.
func asOneTest(test *lang.Or, leaves ...demand) lang.Condition {
	test.Span = lang.Span{Start: leaves[0].list.keyStart}
	for _, leaf := range leaves {
		test.Span = lang.Span{Start: min(test.Start, leaf.list.keyStart), End: max(test.End, leaf.list.span.End)}
	}
	return test
}

// needsPresence reports whether the demand fails where all its fields are absent.
func (d demand) needsPresence() bool {
	if d.list != nil {
		return !slices.ContainsFunc(d.list.items, isAbsence)
	}
	return !slices.ContainsFunc(d.branches, func(branch []demand) bool { return !slices.ContainsFunc(branch, demand.needsPresence) })
}

func (p *parser) anyPresent(leaves []demand, depth int) lang.Condition {
	terms := make([]lang.Condition, len(leaves))
	for i, leaf := range leaves {
		p.grow(leaf.path[depth:], leaf.list, len(`{"exists":true}`))
		terms[i] = isPresent(leaf.path[depth:])
	}
	return anyOf(terms...)
}

func (p *parser) branches(or demand, others []demand, depth int) lang.Condition {
	terms := make([]lang.Condition, len(or.branches))
	for i, branch := range or.branches {
		terms[i] = p.conjunction(slices.Concat(others, branch), depth)
	}
	return &lang.Or{Terms: terms}
}

// entangledOr finds an $or on this object that goes into the same inner object
// as another demand, or returns -1.
func entangledOr(demands []demand, depth int) int {
	owners, entangled := make(map[string]int), -1
	isOr := func(i int) bool { return len(demands[i].path) == depth }
	for i := range demands {
		eachLeaf(demands[i:i+1], func(leaf demand) {
			if len(leaf.path) == depth+1 {
				return
			}
			owner, seen := owners[leaf.path[depth].Key]
			switch {
			case !seen:
				owners[leaf.path[depth].Key] = i
			case owner != i && isOr(i):
				entangled = i
			case owner != i && isOr(owner):
				entangled = owner
			}
		})
	}
	return entangled
}
