package audit

import (
	"fmt"

	"github.com/hark/hark/internal/value"
)

// A demand is what a subscription needs of a field's values in one event.
type demand struct {
	purpose purpose
	reading value.Reading // Of a test.
}

type purpose uint8

const (
	forTest  purpose = iota // Any value that the reading can read.
	forScore                // Just one number or time, whatever else is there.
	forKey                  // Just one value, which is no object.
)

func (d demand) isMetBy(values []value.Value) bool {
	switch d.purpose {
	case forScore:
		return countScores(values) == 1
	case forKey:
		return len(values) == 1 && values[0].Readable(value.AsText)
	}
	for i := range values {
		if values[i].Readable(d.reading) {
			return true
		}
	}
	return false
}

func countScores(values []value.Value) (count int) {
	for i := range values {
		if _, ok := values[i].Score(); ok {
			count++
		}
	}
	return count
}

func (d demand) String() string {
	switch d.purpose {
	case forScore:
		return "a number or a time to rank by"
	case forKey:
		return "a key for DISTINCT, LATEST or ONCE PER"
	}
	return d.reading.String()
}

// describeFailure tells of some values, at least one, that do not meet the demand.
func (d demand) describeFailure(values []value.Value) string {
	if d.purpose == forKey && len(values) > 1 || d.purpose == forScore && countScores(values) > 1 {
		return fmt.Sprintf("that takes one value, and it first had %d", len(values))
	}
	first := shortened(string(values[0].Text))
	switch values[0].Kind {
	case value.KindObject:
		first = "an object"
	case value.KindText:
		first = fmt.Sprintf("%q", first)
	}
	return "its first value was " + first
}
