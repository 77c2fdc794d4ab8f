package eval

import (
	"bytes"
	"math"
	"slices"
	"sort"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// An ordering holds the readable values of a site, sorted.
type ordering struct {
	entries []entry
	text    []byte
	isText  bool
	// several says that some element has more than one value.
	several bool
}

type entry struct {
	number value.Number
	// A text is ordering.text[from:to].
	from, to uint32
	element  int
}

// asPlace is a reading of a point: its latitude, and as the Rest its longitude in steps.
const asPlace = value.AsEither + 1

func longitudeStep(longitude float64) int32 { return int32(longitude * 1e7) }

// ordering returns the ordering of a site, or nil while few tests have asked for it.
func (e *Evaluator) ordering(at site) *ordering {
	if o := e.long.orderings.bySite[at]; o != nil || e.long.noteRead(at) < readsBeforeIndexing || !e.long.makeRoom(at.subject) {
		return o
	}
	o, _ := e.long.orderings.get(at)
	*o = ordering{entries: o.entries[:0], text: o.text[:0], isText: at.reading.IsText() && at.reading != asPlace}
	if at.within == event.Root {
		e.addEntries(o, at, 0)
	} else {
		e.inEachElement(e.longElements(at.within), func(element int) { e.addEntries(o, at, element) })
	}
	if o.isText {
		slices.SortFunc(o.entries, func(a, b entry) int { return bytes.Compare(o.textOf(&a), o.textOf(&b)) })
	} else {
		slices.SortFunc(o.entries, func(a, b entry) int { return a.number.Compare(b.number) })
	}
	return o
}

func (e *Evaluator) addEntries(o *ordering, at site, element int) {
	defer e.dropText(len(e.text))
	first := len(o.entries)
	add := func(v value.Value, ok bool) {
		if ok {
			from := len(o.text)
			if o.isText {
				o.text = append(o.text, v.Text...)
			}
			o.entries = append(o.entries, entry{v.Number, uint32(from), uint32(len(o.text)), element})
		}
	}
	switch {
	case at.subject == "":
		values := e.values(at.field)
		for i := range values {
			add(read(&values[i], at.reading))
		}
	case at.reading == asPlace:
		point, ok := e.point(at.subject)
		add(value.Value{Number: value.Number{Float: point.Lat, Rest: longitudeStep(point.Lon)}}, ok)
	default:
		add(e.single(at.subject, at.reading))
	}
	o.several = o.several || len(o.entries) > first+1
}

func (o *ordering) textOf(entry *entry) []byte { return o.text[entry.from:entry.to] }

// A run is the entries of an ordering from one index to before another.
type run struct {
	*ordering
	from, to int
}

func (o *ordering) whole() run { return run{o, 0, len(o.entries)} }

func (r run) size() int { return max(0, r.to-r.from) }

// first returns the index of the first entry that is above a limit, or else that is not below it.
func (r run) first(limit *value.Value, isAbove bool) int {
	return r.from + sort.Search(r.size(), func(i int) bool {
		var sign int
		if entry := &r.entries[r.from+i]; r.isText {
			sign = bytes.Compare(r.textOf(entry), limit.Text)
		} else {
			sign = entry.number.Compare(limit.Number)
		}
		return sign > 0 || sign == 0 && !isAbove
	})
}

// passing returns the part of a run that passes a comparison other than !=.
func (r run) passing(comparison lang.Comparison, limit value.Value) run {
	if comparison&lang.Less == 0 {
		r.from = r.first(&limit, comparison&lang.Equal == 0)
	}
	if comparison&lang.Greater == 0 {
		r.to = r.first(&limit, comparison&lang.Equal != 0)
	}
	return r
}

// between returns the part of a run whose floats lie in an interval.
func (r run) between(low, high float64) run {
	r = r.passing(lang.Greater|lang.Equal, value.Value{Number: value.Number{Float: low, Rest: math.MinInt32}})
	return r.passing(lang.Less|lang.Equal, value.Value{Number: value.Number{Float: high, Rest: math.MaxInt32}})
}

// best returns the highest degree that a shape gives a number of the ordering. A shape only rises or
// only falls between two of its numbers, so the best entry is next to one of those.
func (o *ordering) best(shape *fuzzy.Shape) (best float64) {
	for _, corner := range shape.Numbers {
		equal := o.whole().between(corner, corner)
		for _, i := range [...]int{equal.from - 1, equal.from, equal.to} {
			if i >= 0 && i < len(o.entries) {
				best = max(best, shape.Degree(o.entries[i].number.Float))
			}
		}
	}
	return best
}
