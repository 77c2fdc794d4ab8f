package main

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hark/hark/internal/testkit/workload"
)

// This file says what the workloads' conditions mean, with no help from hark's code.

// record is a decoded event. It is an alias because expr has a fast path for exactly this type.
type record = map[string]any

func decode(event workload.Event) (fields record, err error) {
	err = json.Unmarshal(event.Data, &fields)
	return fields, err
}

// passes reports whether a degree, rounded to six decimals, reaches hark's default cut.
func passes(degree float64) bool { return math.Round(degree*1e6) >= 0.5e6 }

func degree(condition workload.Condition, fields record) float64 {
	switch c := condition.(type) {
	case workload.And:
		least := 1.0
		for i := 0; i < len(c) && least > 0; i++ {
			least = min(least, degree(c[i], fields))
		}
		return least
	case workload.Or:
		most := 0.0
		for _, part := range c {
			most = max(most, degree(part, fields))
		}
		return most
	case workload.Not:
		return 1 - degree(c.Operand, fields)
	case workload.Near:
		return near(fields["lat"].(float64), fields["lon"].(float64), c)
	case workload.About:
		return about(fields[c.Field].(float64), c.Centre)
	}
	if holds(condition, fields) {
		return 1
	}
	return 0
}

func holds(test workload.Condition, fields record) bool {
	switch c := test.(type) {
	case workload.In:
		among := func(value any) bool { return slices.Contains(c.Values, value.(string)) }
		value := fields[c.Field]
		if elements, isArray := value.([]any); isArray {
			return slices.ContainsFunc(elements, among)
		}
		return among(value)
	case workload.Flag:
		return fields[c.Field].(bool) == c.Value
	case workload.Between:
		number := fields[c.Field].(float64)
		return c.Low <= number && number <= c.High
	case workload.Above:
		number := fields[c.Field].(float64)
		return number > c.Bound || c.OrEqual && number == c.Bound
	case workload.Prefix:
		return strings.HasPrefix(fields[c.Field].(string), c.Text)
	case workload.Infix:
		return strings.Contains(fields[c.Field].(string), c.Text)
	case workload.Phrase:
		return hasPhrase(fields[c.Field].(string), c.Text) != c.Absent
	}
	panic(fmt.Sprintf("no meaning for %T", test))
}

// hasPhrase is for text in lower case with single spaces, as the workloads' is.
func hasPhrase(text, phrase string) bool {
	return strings.Contains(text, phrase) && strings.Contains(" "+text+" ", " "+phrase+" ")
}

func about(number, centre float64) float64 { return max(0, 1-math.Abs(number-centre)/(centre/5)) }

func near(latitude, longitude float64, place workload.Near) float64 {
	const earthKilometres, radian = 6371.0088, math.Pi / 180
	north, east := math.Sin((latitude-place.Latitude)*radian/2), math.Sin((longitude-place.Longitude)*radian/2)
	haversine := north*north + math.Cos(latitude*radian)*math.Cos(place.Latitude*radian)*east*east
	distance := 2 * earthKilometres * math.Asin(math.Sqrt(haversine))
	return min(1, max(0, (place.OuterKilometres-distance)/(place.OuterKilometres-place.InnerKilometres)))
}

// fits is for patterns whose only wildcard is *.
func fits(pattern, name []string) bool {
	return slices.EqualFunc(pattern, name, func(wanted, word string) bool { return wanted == "*" || wanted == word })
}
