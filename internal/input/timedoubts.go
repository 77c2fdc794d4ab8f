package input

import (
	"bytes"
	"math"

	"github.com/hark/hark/internal/value"
)

// A look is something that the spelling of a time could mean.
type look uint8

const (
	likeYear look = 1 << iota
	likeMonth
	likeSpreadsheetDay
	likeDateAndHour
	// The rest is how a value was read.
	asUnixTime
	asPackedTime
	asHour
	asHourAndMinute
)

// TimeDoubts gathers signs that a Clock has misread a field. One value cannot
// show that, since 2024 is a good count of seconds, but all together can. The
// zero value is ready.
type TimeDoubts struct {
	// seen holds the looks that some value had, and lacked those that some value lacked.
	seen, lacked look
}

// Note takes values that the clock could read.
func (d *TimeDoubts) Note(c *Clock, parts [][]byte) {
	var looks look
	switch last := bytes.TrimSpace(parts[len(parts)-1]); {
	case c.layout != nil || len(parts) > 2:
	case len(parts) == 1:
		looks = d.looksOfWhole(last)
	case pastDigits(last, 0) < len(last) || isYear(parts[0]):
	case len(last) <= len("hh"):
		looks = asHour
	case len(last) == len("hhmm"):
		looks = asHourAndMinute
	}
	d.Add(TimeDoubts{looks, ^looks})
}

func isYear(text []byte) bool {
	_, ok := wholeNumber(text, 9999)
	return ok
}

func (d *TimeDoubts) looksOfWhole(text []byte) look {
	number, ok := value.ParseNumber(text)
	if !ok {
		return 0
	}
	_, isDate := packedTime(text, "20060102")
	if _, isTime := packedDateAndTime(text); isDate || isTime {
		return asPackedTime
	}
	fits := func(meaning look, layout string) bool {
		if d.lacked&meaning != 0 {
			return false // It has been ruled out, and parsing is slow.
		}
		_, ok := packedTime(text, layout)
		return ok
	}
	switch n := number.Float; {
	case n >= 1800 && n < 2100 && n == math.Floor(n):
		return asUnixTime | likeYear
	case n >= 25_569 && n < 55_000: // From 1970 to 2050.
		return asUnixTime | likeSpreadsheetDay
	case fits(likeMonth, "200601"):
		return asUnixTime | likeMonth
	case fits(likeDateAndHour, "2006010215"):
		return asUnixTime | likeDateAndHour
	}
	return asUnixTime
}

// Add takes in what was noted elsewhere.
func (d *TimeDoubts) Add(other TimeDoubts) {
	d.seen, d.lacked = d.seen|other.seen, d.lacked|other.lacked
}

// IsSure reports whether the doubt puts every time in the first days of 1970, where nothing is to be stored.
func (d *TimeDoubts) IsSure() bool {
	return d.seen&^d.lacked&(likeYear|likeMonth|likeSpreadsheetDay) != 0
}

// Warning returns the doubt about all values so far, or "".
func (d *TimeDoubts) Warning() string {
	const unix, confirm = "the values were read as Unix seconds, but all look like ", ", or --time-format %s if they are seconds"
	switch always := d.seen &^ d.lacked; {
	case always&likeYear != 0:
		return unix + "years; give --time-format %Y" + confirm
	case always&likeMonth != 0:
		return unix + "a year and a month; give --time-format %Y%m" + confirm
	case always&likeDateAndHour != 0:
		return unix + "a date and an hour; give --time-format %Y%m%d%H" + confirm
	case always&likeSpreadsheetDay != 0:
		return unix + "a spreadsheet's count of days; name a table's column in --date-columns" + confirm
	case d.seen&asUnixTime != 0 && d.seen&asPackedTime != 0:
		return "some numbers were read as Unix times, and some as the digits of a date; give --time-format"
	case d.seen&asHour != 0 && d.seen&asHourAndMinute != 0:
		return "a time such as 15 was read as 15:00, though others are like 1530; if it means 00:15, write 0015"
	}
	return ""
}
