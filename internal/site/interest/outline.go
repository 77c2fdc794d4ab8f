package interest

import (
	"cmp"
	"math"
	"slices"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

const (
	// maxProduct bounds the rows that an AND multiplies out to, and maxWork the conjunctions made on the way.
	maxProduct = 256
	maxWork    = 100_000
)

// A conjunction asks for a topic, for one of the hashes of each key, and for all bounds. Keys and bounds are sorted by source.
type conjunction struct {
	// topic is a pattern, or "" for any.
	topic  string
	keys   []key
	bounds []bound
}

type key struct {
	source source
	hashes []uint64
}

type bound struct {
	source source
	least  float64
}

// An outline is an OR of conjunctions, which every event passes that a filter matches. No event passes an empty one.
type outline []conjunction

func anything() outline { return outline{{}} }

func (o outline) rows() (total int) {
	for _, c := range o {
		product := 1
		for _, k := range c.keys {
			product *= len(k.hashes)
		}
		total += product
	}
	return total
}

type outliner struct {
	// threshold is a degree that every test of a match reaches, on the way that decides it.
	threshold float64
	// within is the path of the ANYs around the test at hand.
	within event.Path
	work   int
	// isLossy says that a test was left out, so that the outline may pass far more than the filter.
	isLossy bool
}

func outlineOf(filter *lang.Query) (result outline, isLossy bool) {
	o := outliner{threshold: fuzzy.Threshold(filter.MinDegree)}
	if result = anything(); filter.Where != nil {
		result = o.condition(filter.Where, false)
	}
	if filter.From != nil && !slices.Contains(filter.From, topic.ZeroOrMore) {
		topics := make(outline, len(filter.From))
		for i, pattern := range filter.From {
			topics[i].topic = pattern
		}
		result = o.and(result, topics)
	}
	return result, o.isLossy
}

func (o *outliner) leaveOut() outline {
	o.isLossy = true
	return anything()
}

func (o *outliner) condition(condition lang.Condition, negated bool) outline {
	switch n := condition.(type) {
	case *lang.And:
		return o.join(n.Terms, negated, !negated)
	case *lang.Or:
		return o.join(n.Terms, negated, negated)
	case *lang.Not:
		return o.condition(n.Term, !negated)
	case *lang.Fixed:
		if n.Holds == negated {
			return nil
		}
		return anything()
	}
	// A negated test also holds for an empty array, of which keys and bounds say nothing.
	if negated {
		return o.leaveOut()
	}
	switch n := condition.(type) {
	case *lang.Is:
		return o.condition(n.Term, false)
	case *lang.Any:
		// What one element has, the event has.
		outer := o.within
		o.within = slices.Concat(outer, n.Field.Path)
		defer func() { o.within = outer }()
		o.isLossy = o.isLossy || !n.OnlyInArrays
		return o.condition(n.Term, false)
	}
	if result, ok := o.test(condition); ok {
		return result
	}
	return o.leaveOut()
}

func (o *outliner) join(terms []lang.Condition, negated, needsAll bool) outline {
	joined := o.condition(terms[0], negated)
	for _, term := range terms[1:] {
		if next := o.condition(term, negated); needsAll {
			joined = o.and(joined, next)
		} else {
			joined = append(joined, next...)
		}
	}
	return joined
}

func (o *outliner) and(a, b outline) outline {
	if o.work += len(a) + len(b); o.work > maxWork {
		o.isLossy = true
		return a
	}
	if x, y := a.rows(), b.rows(); x*y > max(maxProduct, x, y) {
		// The longer list is likely the one that tells events apart.
		if o.isLossy = true; x < y {
			return b
		}
		return a
	}
	product := make(outline, 0, len(a)*len(b))
	for _, x := range a {
		for _, y := range b {
			product = append(product, o.both(x, y))
		}
	}
	return product
}

func (o *outliner) both(x, y conjunction) conjunction {
	c := conjunction{cmp.Or(x.topic, y.topic), slices.Concat(x.keys, y.keys), slices.Concat(x.bounds, y.bounds)}
	if len(c.keys) > maxKeys {
		c.keys, o.isLossy = c.keys[:maxKeys], true
	}
	slices.SortFunc(c.keys, func(a, b key) int { return cmp.Compare(a.source, b.source) })
	slices.SortFunc(c.bounds, func(a, b bound) int { return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(b.least, a.least)) })
	if c.bounds = slices.CompactFunc(c.bounds, func(a, b bound) bool { return a.source == b.source }); len(c.bounds) > maxColumns {
		c.bounds, o.isLossy = c.bounds[:maxColumns], true
	}
	return c
}

// between returns the bounds of an interval, given the source of its lower end. That of its upper end has the next form.
func between(lower source, in fuzzy.Interval) (c conjunction) {
	if !math.IsInf(in.Low, -1) {
		c.bounds = append(c.bounds, bound{lower, in.Low})
	}
	if !math.IsInf(in.High, 1) {
		c.bounds = append(c.bounds, bound{source([]byte{byte(lower.form() + 1)}) + lower[1:], -in.High})
	}
	return c
}
