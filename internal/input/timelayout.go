package input

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"github.com/hark/hark/internal/value"
)

const (
	knownDirectives = "YyCGgmBbhAawuVUWdejHkIlPpMSsfZztn%"
	hourDirectives  = "HkIl"
)

var (
	// spellOut replaces each directive that stands for several.
	spellOut = strings.NewReplacer("%%", "%%", "%F", "%Y-%m-%d", "%D", "%m/%d/%y", "%x", "%m/%d/%y", "%v", "%e-%b-%Y",
		"%T", "%H:%M:%S", "%X", "%H:%M:%S", "%R", "%H:%M", "%r", "%I:%M:%S %p",
		"%c", "%a %b %e %H:%M:%S %Y", "%+", "%a %b %e %H:%M:%S %Z %Y",
		"%-d", "%d", "%-m", "%m", "%-H", "%H", "%-I", "%I", "%-M", "%M", "%-S", "%S", "%-j", "%j")
	dayAsSecond = strings.NewReplacer("%%", "%%", "%d", "%S", "%e", "%S", "%S", "%M")
)

// A timeLayout is the value of --time-format.
type timeLayout struct {
	stated, format string
	// dayCheck reads the day as it is spelled, into the seconds, because the
	// library takes 31 February for a day in March.
	dayCheck string
	// timeOfDay is the format from its hour on.
	timeOfDay string
	// directives holds the letter of each directive, in order.
	directives string
}

func newTimeLayout(stated string) (*timeLayout, error) {
	l := &timeLayout{stated: stated, format: withSingleSpaces(spellOut.Replace(stated))}
	l.dayCheck = dayAsSecond.Replace(l.format)
	for rest := l.format; strings.Contains(rest, "%"); {
		directive := rest[strings.IndexByte(rest, '%'):]
		rest = strings.TrimLeft(directive[1:], ":")
		if rest == "" || !strings.ContainsAny(rest[:1], knownDirectives) {
			return nil, fmt.Errorf("--time-format %q has an unknown directive at %q", stated, directive)
		}
		if l.timeOfDay == "" && strings.ContainsAny(rest[:1], hourDirectives) {
			l.timeOfDay = directive
		}
		l.directives, rest = l.directives+rest[:1], rest[1:]
	}
	if l.directives == "" {
		return nil, fmt.Errorf("--time-format %q has no directive: write a strptime layout, such as '%%d/%%m/%%Y %%H:%%M'", stated)
	}
	return l, nil
}

// dateOrder returns the order of day and month. It is false if a table would
// read dates in this layout otherwise than the layout does.
func (l *timeLayout) dateOrder() (DateOrder, bool) {
	day, month := strings.IndexAny(l.directives, "de"), strings.IndexAny(l.directives, "mbBh")
	year := strings.IndexAny(l.directives, "Yy")
	switch {
	case min(day, month, year) < 0 || strings.ContainsAny(l.directives[:day], hourDirectives):
		return DateOrderAuto, false
	case year < day || year < month:
		return DateOrderAuto, l.directives[year] == 'Y' && year < month && month < day
	case day < month:
		return DayFirst, true
	}
	return MonthFirst, true
}

func (l *timeLayout) parse(parts [][]byte) (time.Time, error) {
	text := withSingleSpaces(string(bytes.Join(parts, []byte{' '})))
	at, err := l.parseAs(text, l.format)
	if errors.Is(err, errOtherLayout) {
		if at, ok := l.parseConverted(parts); ok {
			return at, nil
		}
		return at, fmt.Errorf("it does not fit --time-format %q", l.stated)
	}
	if err == nil && at.Day() <= 3 && strings.ContainsAny(l.directives, "de") {
		if spelled, err := timefmt.Parse(text, l.dayCheck); err == nil && spelled.Second() != at.Day() {
			return at, errors.New("its month has no such day")
		}
	}
	return at, err
}

// withSingleSpaces lets a space in a layout stand for several, as in strptime.
func withSingleSpaces(text string) string {
	for strings.Contains(text, "  ") {
		text = strings.ReplaceAll(text, "  ", " ")
	}
	return strings.TrimSpace(text)
}

var errOtherLayout = errors.New("the text is in another layout")

func (l *timeLayout) parseAs(text, format string) (time.Time, error) {
	at, err := timefmt.ParseInLocation(text, format, time.UTC)
	if err != nil {
		return at, errOtherLayout
	}
	// The library takes any name that it does not know for UTC.
	name, _ := at.Zone()
	if strings.Contains(l.directives, "Z") && !strings.Contains(l.directives, "z") && name != "UTC" && name != "GMT" {
		return at, fmt.Errorf("the zone %s has no certain offset from UTC", excerpt(name))
	}
	return at, nil
}

// parseConverted reads a time whose date a table has turned into ISO 8601.
func (l *timeLayout) parseConverted(parts [][]byte) (time.Time, bool) {
	_, converts := l.dateOrder()
	day, ok := value.ParseTime(parts[0])
	if !converts || !ok || bytes.IndexByte(parts[0], '-') != len("2024") {
		return time.Time{}, false
	}
	if len(parts) == 1 {
		return day, true
	}
	clock, err := l.parseAs(string(bytes.Join(parts[1:], []byte{' '})), l.timeOfDay)
	return day.Add(clock.Sub(time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC))), err == nil
}
