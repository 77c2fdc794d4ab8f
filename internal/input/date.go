package input

import (
	"bytes"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A localDate is a date in some spelling other than ISO 8601, with any time.
type localDate struct {
	year int
	// first and second are day and month in the order of the spelling, or else
	// month and day with fixed set.
	first, second int
	fixed         bool
	dotted        bool
	shortYear     bool
	clock         timeOfDay
}

// evidence returns the only order in which the date is valid, if it needs one.
func (d localDate) evidence() DateOrder {
	switch {
	case d.fixed:
		return DateOrderAuto
	case d.first > 12:
		return DayFirst
	case d.second > 12:
		return MonthFirst
	}
	return DateOrderAuto
}

func (d localDate) ambiguous() bool {
	return !d.fixed && d.first != d.second && d.evidence() == DateOrderAuto
}

// monthAndDay uses order only where the date itself leaves the choice.
func (d localDate) monthAndDay(order DateOrder) (month, day int) {
	if d.evidence() == DayFirst || d.ambiguous() && order == DayFirst {
		return d.second, d.first
	}
	return d.first, d.second
}

func (d localDate) appendISO(dst []byte, order DateOrder) []byte {
	month, day := d.monthAndDay(order)
	dst = appendTwoDigits(appendTwoDigits(dst, d.year/100), d.year%100)
	dst = appendTwoDigits(append(dst, '-'), month)
	dst = appendTwoDigits(append(dst, '-'), day)
	return d.clock.appendISO(dst)
}

func appendTwoDigits(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

func validDay(year, month, day int) bool {
	return month >= 1 && month <= 12 && day >= 1 &&
		(day <= 28 || time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Day() == day)
}

// A datePart is a number, or a month's name with no digits.
type datePart struct{ value, digits int }

func (p datePart) named() bool { return p.digits == 0 }

// parseLocalDate reads 31/01/2024, 1/31/24, 31.1.2024, 2024/01/31, 31-Jan-24,
// Wed, January 31st, 2024, 31. Januar 2024 or 2024年1月31日, and a time after it.
func parseLocalDate(text []byte) (localDate, bool) {
	const shortest, longest = len("1/1/24"), 80
	if len(text) < shortest || len(text) > longest {
		return localDate{}, false
	}
	c := cursor(text)
	c.skipWeekday()
	var parts [3]datePart
	var gaps [2][]byte
	for i := range parts {
		var ok bool
		if parts[i], ok = c.datePart(); !ok {
			return localDate{}, false
		}
		if i < len(gaps) {
			gaps[i] = c.dateGap()
		}
	}
	date, ok := arrangeDate(parts, gaps)
	if !ok {
		return localDate{}, false
	}
	if c.take("日", "일"); len(c) > 0 {
		if !c.take(" at ", ", ", " ", "T", ":", "\u00a0") {
			return localDate{}, false
		}
		if date.clock, ok = parseTimeOfDay(c); !ok {
			return localDate{}, false
		}
	}
	month, day := date.monthAndDay(DateOrderAuto)
	return date, validDay(date.year, month, day)
}

func arrangeDate(parts [3]datePart, gaps [2][]byte) (localDate, bool) {
	year, first, second := parts[2], parts[0], parts[1]
	var date localDate
	if parts[0].digits == 4 {
		year, first, second, date.fixed = parts[0], parts[1], parts[2], true
	}
	switch {
	case first.digits > 2 || second.digits > 2 || first.named() && second.named():
		return date, false
	case first.named():
		date.fixed = true
	case second.named():
		first, second, date.fixed = second, first, true
	case len(gaps[0]) == 0 || len(gaps[1]) == 0:
		return date, false
	case gaps[0][0] < utf8.RuneSelf:
		mark := gaps[0][0]
		date.dotted = mark == '.'
		// 1.2.24 is a version, 10.30.00 a time of day, and 1 2 2024 three numbers.
		other := date.dotted && year.digits == 2 && (first.digits+second.digits < 4 || second.value > 12)
		if other || mark != gaps[1][0] || mark == ' ' || mark == ',' {
			return date, false
		}
	case !date.fixed:
		return date, false
	}
	date.year, date.first, date.second = year.value, first.value, second.value
	if date.shortYear = year.digits == 2; date.shortYear {
		// The rule of POSIX, which --time-format follows too.
		if date.year += 1900; date.year < 1969 {
			date.year += 100
		}
	}
	return date, date.shortYear || year.digits == 4 && year.value >= 1000
}

// A cursor is what remains to be read of a cell.
type cursor []byte

// take consumes the first of the choices that the text starts with.
func (c *cursor) take(choices ...string) bool {
	for _, choice := range choices {
		if len(*c) >= len(choice) && (*c)[0] == choice[0] && string((*c)[:len(choice)]) == choice {
			*c = (*c)[len(choice):]
			return true
		}
	}
	return false
}

func (c *cursor) digits() []byte {
	n := 0
	for n < len(*c) && isDigit((*c)[n]) {
		n++
	}
	digits := (*c)[:n]
	*c = (*c)[n:]
	return digits
}

// number reads digits, of which more than nine have no meaningful value.
func (c *cursor) number() (value, digits int) {
	text := c.digits()
	for _, digit := range text {
		value = value*10 + int(digit-'0')
	}
	return value, len(text)
}

// word reads Latin letters into dst, in lower case.
func (c *cursor) word(dst []byte) []byte {
	for len(*c) > 0 {
		r, size := utf8.DecodeRune(*c)
		if !unicode.IsLetter(r) || r > unicode.MaxLatin1 {
			break
		}
		dst, *c = utf8.AppendRune(dst, unicode.ToLower(r)), (*c)[size:]
	}
	return dst
}

func (c *cursor) skipSpaces() {
	for c.take(" ", "\u00a0", "\u202f") {
	}
}

func (c *cursor) skipWeekday() {
	var space [16]byte
	rest := *c
	word := rest.word(space[:0])
	if len(word) < len("mon") {
		return
	}
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := day.String(); len(word) <= len(name) && strings.EqualFold(name[:len(word)], string(word)) {
			rest.take(",", ".")
			rest.skipSpaces()
			*c = rest
		}
	}
}

func (c *cursor) datePart() (datePart, bool) {
	if value, digits := c.number(); digits > 0 {
		if len(*c) > 0 && isLetter((*c)[0]) {
			c.take("st", "nd", "rd", "th", "er")
		}
		return datePart{value, digits}, true
	}
	var space [16]byte
	month := monthNames[string(c.word(space[:0]))]
	return datePart{value: month}, month > 0
}

func (c *cursor) dateGap() []byte {
	start := *c
	c.take("/", "-", ".", ",", "年", "月", "년", "월", " de ", " of ")
	c.take(",")
	c.skipSpaces()
	return start[:len(start)-len(*c)]
}

// monthNames covers English, German, French, Spanish, Italian, Portuguese and Dutch.
var monthNames = func() map[string]int {
	names := map[string]int{}
	for i, spellings := range [12]string{
		"jan january januar jänner janv janvier ene enero gen gennaio janeiro januari",
		"feb february februar févr fév février febrero febbraio fev fevereiro februari",
		"mar march mär mrz märz mars marzo março mrt maart",
		"apr april avr avril abr abril aprile",
		"may mai mayo mag maggio maio mei",
		"jun june juni juin junio giu giugno junho",
		"jul july juli juil juillet julio lug luglio julho",
		"aug august août ago agosto augustus",
		"sep sept september septembre septiembre set settembre setembro",
		"oct october okt oktober octobre octubre ott ottobre out outubro",
		"nov november novembre noviembre novembro",
		"dec december dez dezember déc décembre dic diciembre dicembre dezembro",
	} {
		for name := range strings.FieldsSeq(spellings) {
			names[name] = i + 1
		}
	}
	return names
}()

// A timeOfDay refers to the text that it was read from.
type timeOfDay struct {
	present              bool
	hour, minute, second int
	fraction             []byte
	zoned                bool
	// east is the zone's offset in minutes.
	east int
}

// parseTimeOfDay reads 9:05, 09:05:30.25, 9:05 PM or 9 pm, and a zone after it.
func parseTimeOfDay(c cursor) (timeOfDay, bool) {
	clock := timeOfDay{present: true}
	c.skipSpaces()
	var digits int
	if clock.hour, digits = c.number(); digits < 1 || digits > 2 {
		return clock, false
	}
	hasMinute := c.take(":")
	if hasMinute {
		if clock.minute, digits = c.number(); digits == 2 && c.take(":") {
			if clock.second, digits = c.number(); c.take(".", ",") {
				clock.fraction = c.digits()
			}
		}
		if digits != 2 {
			return clock, false
		}
	}
	c.skipSpaces()
	morning := c.take("AM", "am", "a.m.", "A.M.")
	if morning || c.take("PM", "pm", "p.m.", "P.M.") {
		if clock.hour > 12 {
			return clock, false
		}
		if clock.hour %= 12; !morning {
			clock.hour += 12
		}
	} else if !hasMinute {
		return clock, false
	}
	inDay := clock.hour < 24 || clock.hour == 24 && clock.minute+clock.second == 0 && len(bytes.Trim(clock.fraction, "0")) == 0
	ok := clock.readZone(c) && inDay && clock.minute < 60 && clock.second <= 60
	return clock, ok
}

// readZone knows no names but those of UTC: most others stand for several zones.
func (t *timeOfDay) readZone(c cursor) bool {
	c.skipSpaces()
	t.zoned = c.take("Z", "UTC", "GMT")
	if len(c) == 0 {
		return true
	}
	west := c[0] == '-'
	if !c.take("+", "-") {
		return false
	}
	hours, digits := c.number()
	minutes := 0
	if digits == 4 {
		hours, minutes, digits = hours/100, hours%100, 2
	} else if digits <= 2 && c.take(":") {
		minutes, digits = c.number()
	}
	if t.zoned, t.east = true, hours*60+minutes; west {
		t.east = -t.east
	}
	return len(c) == 0 && digits >= 1 && digits <= 2 && hours < 24 && minutes < 60
}

func (t timeOfDay) appendISO(dst []byte) []byte {
	if !t.present {
		return dst
	}
	dst = appendTwoDigits(append(dst, 'T'), t.hour)
	dst = appendTwoDigits(append(dst, ':'), t.minute)
	dst = appendTwoDigits(append(dst, ':'), t.second)
	if len(t.fraction) > 0 {
		dst = append(append(dst, '.'), t.fraction...)
	}
	sign, minutes := byte('+'), t.east
	switch {
	case !t.zoned:
		return dst
	case minutes == 0:
		return append(dst, 'Z')
	case minutes < 0:
		sign, minutes = '-', -minutes
	}
	dst = appendTwoDigits(append(dst, sign), minutes/60)
	return appendTwoDigits(append(dst, ':'), minutes%60)
}
