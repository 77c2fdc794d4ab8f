package interest

import (
	"math"
	"slices"

	"github.com/hark/hark/internal/fuzzy"
	"github.com/hark/hark/internal/geo"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/like"
	"github.com/hark/hark/internal/value"
	"github.com/hark/hark/internal/words"
)

// test returns the outline of a single test, if keys and bounds can say anything of it.
func (o *outliner) test(condition lang.Condition) (outline, bool) {
	switch n := condition.(type) {
	case *lang.In:
		return o.equals(n.Subject, n.Members...)
	case *lang.Compare:
		if constant, ok := n.Operand.(*lang.Constant); ok && n.Comparison == lang.Equal {
			return o.equals(n.Subject, constant)
		}
		return o.limited(n.Subject, n.Limit)
	case *lang.Between:
		return o.limited(n.Subject, n.Low, n.High)
	case *lang.Pattern:
		return o.pattern(n)
	case *lang.Graded:
		return o.graded(n)
	case *lang.Within:
		o.isLossy = true
		return o.inBoxes(n.Point, n.Region.Boxes())
	}
	return nil, false
}

func (o *outliner) source(subject lang.Expression, f form, reading value.Reading, length int) (source, bool) {
	field, ok := subject.(*lang.Field)
	if !ok {
		return "", false
	}
	path := field.Path
	if o.within != nil {
		path = slices.Concat(o.within, path)
	}
	s := sourceOf(f, reading, length, path)
	return s, len(s) <= maxSourceBytes && len(path) <= lang.MaxDepth
}

func (o *outliner) keyed(subject lang.Expression, f form, reading value.Reading, length int, hashes ...uint64) (outline, bool) {
	s, ok := o.source(subject, f, reading, length)
	return outline{{keys: []key{{s, hashes}}}}, ok
}

func (o *outliner) equals(subject lang.Expression, members ...*lang.Constant) (result outline, ok bool) {
	var byReading [value.AsEither][]uint64
	for _, member := range members {
		hash := hashNumber(member.Number)
		if member.Reading.IsText() {
			hash = hashText(member.Text)
		}
		byReading[member.Reading] = append(byReading[member.Reading], hash)
	}
	for reading, hashes := range byReading {
		if hashes != nil {
			branch, ok := o.keyed(subject, wholeValue, value.Reading(reading), 0, hashes...)
			if result = append(result, branch...); !ok {
				return nil, false
			}
		}
	}
	return result, true
}

func (o *outliner) limited(subject lang.Expression, limits ...lang.Limit) (outline, bool) {
	in, reading := fuzzy.Interval{Low: math.Inf(-1), High: math.Inf(1)}, limits[0].Reading
	for _, limit := range limits {
		constant, ok := limit.Operand.(*lang.Constant)
		if !ok || limit.Reading != reading || reading.IsText() {
			return nil, false
		}
		low, high := constant.Number.Floor(), constant.Number.Ceil()
		if low == high && limit.Comparison&lang.Equal == 0 {
			low, high = math.Nextafter(low, math.Inf(1)), math.Nextafter(high, math.Inf(-1))
		}
		if limit.Comparison&lang.Less == 0 {
			in.Low = low
		}
		if limit.Comparison&lang.Greater == 0 {
			in.High = high
		}
		// A bound has 24 bits, which cannot tell apart the seconds of today.
		o.isLossy = o.isLossy || math.Abs(low) > 1<<24
	}
	return o.inIntervals(subject, reading, in)
}

// inIntervals takes them in rising order.
func (o *outliner) inIntervals(subject lang.Expression, reading value.Reading, intervals ...fuzzy.Interval) (result outline, ok bool) {
	if point, centre, ok := lang.DistanceToConstant(subject); ok && len(intervals) > 0 && reading == value.AsNumber {
		radius := intervals[len(intervals)-1].High
		if math.IsInf(radius, 1) {
			return nil, false
		}
		o.isLossy = o.isLossy || intervals[0].Low > 0
		return o.inBoxes(point, geo.Around(centre, radius, nil))
	}
	lower, ok := o.source(subject, highest, reading, 0)
	if !ok {
		return nil, false
	}
	for _, in := range intervals {
		result = append(result, between(lower, in))
	}
	return result, true
}

func (o *outliner) inBoxes(point lang.Expression, boxes []geo.Box) (result outline, ok bool) {
	latitude, hasLatitude := o.source(point, north, value.AsNumber, 0)
	longitude, hasLongitude := o.source(point, east, value.AsNumber, 0)
	if call, ok := point.(*lang.Call); ok {
		latitude, hasLatitude = o.source(call.Arguments[0], highest, value.AsNumber, 0)
		longitude, hasLongitude = o.source(call.Arguments[1], highest, value.AsNumber, 0)
	} else if o.within != nil {
		return nil, false // An element may be a point where the whole path holds none.
	}
	if !hasLatitude || !hasLongitude {
		return nil, false
	}
	for _, box := range boxes {
		result = append(result, o.both(
			between(latitude, fuzzy.Interval{Low: box.South, High: box.North}), between(longitude, fuzzy.Interval{Low: box.West, High: box.East})))
	}
	return result, true
}

func (o *outliner) graded(n *lang.Graded) (outline, bool) {
	const slack = 1e-9
	least := max(fuzzy.Unhedge(o.threshold, n.Hedges)*(1-slack), math.SmallestNonzeroFloat64)
	if n.Shape.Kind != fuzzy.Table {
		return o.inIntervals(n.Subject, value.AsNumber, n.Shape.AtLeast(least, nil)...)
	}
	var listed []*lang.Constant
	for i, text := range n.Shape.Texts {
		if n.Shape.Numbers[i] >= least {
			listed = append(listed, &lang.Constant{Reading: value.AsText, Text: text})
		}
	}
	return o.equals(n.Subject, listed...)
}

func (o *outliner) pattern(n *lang.Pattern) (outline, bool) {
	switch n.Syntax {
	case lang.Words:
		phrase, longest := words.Phrase(n.Text), ""
		for word, isPrefix := range phrase.Words() {
			if !isPrefix && len(word) > len(longest) {
				longest = word
			}
		}
		if o.isLossy = o.isLossy || phrase.Len() > 1; longest != "" {
			return o.keyed(n.Subject, eachWord, value.AsText, 0, hashText(longest))
		}
	case lang.Like:
		pattern, err := like.Compile([]byte(n.Text))
		if err != nil {
			break
		}
		if text, ok := pattern.Literal(); ok {
			return o.keyed(n.Subject, wholeValue, n.Reading, 0, hashText(text))
		}
		start, enough := pattern.Prefix()
		if o.isLossy = o.isLossy || !enough || len(start) > maxPrefix; len(start) > 0 {
			start = start[:min(len(start), maxPrefix)]
			return o.keyed(n.Subject, prefix, n.Reading, len(start), hashText(start))
		}
	}
	return nil, false
}
