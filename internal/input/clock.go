package input

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/hark/hark/internal/value"
)

// maxTimeParts is year, month, day, hour, minute and second.
const maxTimeParts = 6

var errNoTime = errors.New("give its layout with --time-format")

// A Clock reads an event's time from the values of one or more fields: a whole
// time; a date and a time of day; a date, an hour, a minute and a second; or a
// year, a month, a day, an hour, a minute and a second. The last two may stop
// early. It is safe for concurrent use.
type Clock struct {
	// DateOrder settles a date such as 03/04/2024. Set it before the first use.
	DateOrder DateOrder
	layout    *timeLayout
}

// NewClock returns a Clock for a number of fields. Unless it is empty, format is
// the strptime layout of their values joined by spaces.
func NewClock(format string, parts int) (*Clock, error) {
	if parts < 1 || parts > maxTimeParts && format == "" {
		return nil, fmt.Errorf("--time takes 1 to %d fields: a time, a date and a time, or year, month, day, hour, minute and second", maxTimeParts)
	}
	if format == "" {
		return &Clock{}, nil
	}
	layout, err := newTimeLayout(format)
	if err != nil {
		return nil, err
	}
	return &Clock{layout: layout}, nil
}

// Time combines the fields' values, with numbers as they are spelled. The result
// is in UTC, and so is a time that names no zone.
func (c *Clock) Time(parts [][]byte) (time.Time, error) {
	var at time.Time
	var err error
	switch {
	case c.layout != nil:
		at, err = c.layout.parse(parts)
	case len(parts) == 1:
		at, err = c.whole(bytes.TrimSpace(parts[0]))
	default:
		at, err = c.combined(parts)
	}
	if err != nil {
		return time.Time{}, fmt.Errorf("cannot read %s as a time: %w", excerpt(bytes.Join(parts, []byte{' '})), err)
	}
	return at.UTC(), nil
}

func (c *Clock) whole(text []byte) (time.Time, error) {
	if at, ok := value.ParseTime(text); ok {
		return at, nil
	}
	if at, ok := packedDateAndTime(text); ok {
		return at, nil
	}
	if isPackedDate(text) {
		return time.Time{}, errors.New("it may be a date with its year last; give --time-format, such as %d%m%Y, or %s for Unix seconds")
	}
	if number, ok := value.ParseNumber(text); ok {
		if at, ok := value.TimeOfNumber(number.Float); ok && at.Year() <= 9999 {
			return at, nil
		}
		return time.Time{}, errors.New("a number counts Unix seconds or milliseconds; for another meaning give --time-format")
	}
	date, ok := parseLocalDate(text)
	if !ok {
		return time.Time{}, errNoTime
	}
	if date.ambiguous() && c.DateOrder == DateOrderAuto {
		return time.Time{}, errors.New("the day or the month may come first; say which with --date-order or --time-format")
	}
	if order := date.evidence(); order != DateOrderAuto && c.DateOrder != DateOrderAuto && order != c.DateOrder {
		return time.Time{}, errors.New("its day and month are not in the order of --date-order")
	}
	var space [64]byte
	return isoTime(date.appendISO(space[:0], c.DateOrder))
}

// packedTime reads digits alone as a time from 1900 to 2099.
func packedTime(text []byte, layout string) (time.Time, bool) {
	if len(text) != len(layout) || pastDigits(text, 0) < len(text) {
		return time.Time{}, false
	}
	at, err := time.Parse(layout, string(text))
	return at, err == nil && at.Year() >= 1900 && at.Year() < 2100
}

// packedDateAndTime reads 202401311030 or 20240131103000.
func packedDateAndTime(text []byte) (time.Time, bool) {
	if at, ok := packedTime(text, "200601021504"); ok {
		return at, true
	}
	return packedTime(text, "20060102150405")
}

// isPackedDate reports whether digits such as 31012024 are more likely a date
// than a second of 1970.
func isPackedDate(text []byte) bool {
	_, dayFirst := packedTime(text, "02012006")
	_, monthFirst := packedTime(text, "01022006")
	return dayFirst || monthFirst
}

func isoTime(text []byte) (time.Time, error) {
	if at, ok := value.ParseTime(text); ok {
		return at, nil
	}
	return time.Time{}, errNoTime
}

func (c *Clock) combined(parts [][]byte) (time.Time, error) {
	if year, ok := wholeNumber(parts[0], 9999); ok {
		return fromYear(year, parts[1:])
	}
	day, err := c.whole(bytes.TrimSpace(parts[0]))
	if err != nil {
		return time.Time{}, err
	}
	if !day.Equal(day.Truncate(24 * time.Hour)) {
		return time.Time{}, errors.New("the first field holds a time of day already")
	}
	if len(parts) > 2 {
		return addHours(day, parts[1:])
	}
	text := bytes.TrimSpace(parts[1])
	var space [64]byte
	iso := day.AppendFormat(space[:0], time.DateOnly)
	if clock, ok := parseTimeOfDay(text); ok {
		return isoTime(clock.appendISO(iso))
	}
	if _, isHour := wholeNumber(text, 24); isHour && (len(text) <= 2 || bytes.IndexByte(text, '.') > 0) {
		return addHours(day, parts[1:])
	}
	if point := bytes.IndexAny(text, ".,"); point >= 0 && point < len("hhmmss") {
		return time.Time{}, errNoTime // 10.30 is half past ten, but 10.3 hours in ISO 8601.
	}
	return isoTime(append(append(iso, 'T'), text...))
}

func fromYear(year int, parts [][]byte) (time.Time, error) {
	if year < 100 {
		return time.Time{}, errors.New("the first of several fields is a date or a year in full; for another order give --time-format")
	}
	month, ok := wholeNumber(parts[0], 12)
	if !ok {
		month = monthNames[string(bytes.ToLower(bytes.TrimSpace(parts[0])))]
	}
	day := 1
	if parts = parts[1:]; len(parts) > 0 {
		day, _ = wholeNumber(parts[0], 31)
		parts = parts[1:]
	}
	if !validDay(year, month, day) {
		return time.Time{}, errors.New("there is no such year, month and day")
	}
	return addHours(time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC), parts)
}

// addHours adds as many of hour, minute and second as there are.
func addHours(day time.Time, parts [][]byte) (time.Time, error) {
	var since time.Duration
	ok := len(parts) <= 3
	for i := 0; ok && i < len(parts); i++ {
		var n int
		switch i {
		case 0:
			n, ok = wholeNumber(parts[i], 24)
			since += time.Duration(n) * time.Hour
		case 1:
			n, ok = wholeNumber(parts[i], 59)
			since += time.Duration(n) * time.Minute
		default:
			seconds, isNumber := value.ParseNumber(bytes.TrimSpace(parts[i]))
			ok = isNumber && seconds.Float >= 0 && seconds.Float < 61
			since += time.Duration(math.Round(seconds.Float * 1e9))
		}
	}
	if !ok || since > 24*time.Hour {
		return time.Time{}, errors.New("there is no such hour, minute and second")
	}
	return day.Add(since), nil
}

// wholeNumber reads a number from 0 to most, which may be spelled 7, 07 or 7.0.
func wholeNumber(text []byte, most int) (int, bool) {
	number, ok := value.ParseNumber(bytes.TrimSpace(text))
	if f := number.Float; ok && f >= 0 && f <= float64(most) && f == math.Floor(f) {
		return int(f), true
	}
	return 0, false
}
