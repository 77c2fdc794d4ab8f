package value

import (
	"bytes"
	"math"
	"time"
)

const (
	// SecondsPerDay ignores leap seconds, as Unix time does.
	SecondsPerDay = 24 * 60 * 60
	// From here up a number counts milliseconds: as seconds it would be the year 5138.
	firstMilliseconds = 1e11
)

// ParseTime reads an ISO 8601 calendar date with an optional time, basic or
// extended. Without a zone it is in UTC.
func ParseTime(text []byte) (time.Time, bool) { return timeOf(parseInstant(text)) }

// TimeOfNumber reads Unix seconds, milliseconds from 1e11 up, or an eight-digit
// number that is a valid date.
func TimeOfNumber(f float64) (time.Time, bool) { return timeOf(instantOfNumber(f)) }

func timeOf(instant Number, ok bool) (time.Time, bool) {
	if !ok {
		return time.Time{}, false
	}
	return time.Unix(int64(instant.Float), int64(instant.Rest)).UTC(), true
}

// Seconds turns a Number that was read AsTime into Unix seconds.
func Seconds(instant Number) float64 { return instant.Float + float64(instant.Rest)/1e9 }

// FormatTime spells what AsTime or AsDate has read, in ISO 8601.
func FormatTime(n Number, reading Reading) string {
	if reading == AsDate {
		return time.Unix(int64(n.Float)*SecondsPerDay, 0).UTC().Format(time.DateOnly)
	}
	return time.Unix(int64(n.Float), int64(n.Rest)).UTC().Format(time.RFC3339Nano)
}

// DayOf cuts a Number that was read AsTime to its day in UTC.
func DayOf(instant Number) Number { return Number{Float: math.Floor(instant.Float / SecondsPerDay)} }

func instantOfNumber(f float64) (Number, bool) {
	if math.Abs(f) >= 1<<63 {
		return Number{}, false
	}
	floor := math.Floor(f)
	whole := int64(floor)
	if floor == f && whole >= 1000_01_01 && whole <= 9999_12_31 {
		if midnight, ok := midnightOf(int(whole/10000), int(whole/100%100), int(whole%100)); ok {
			return Number{Float: float64(midnight)}, true
		}
	}
	// A float64 resolves today's times to microseconds; finer digits are noise.
	seconds, micros := whole, int64(math.Round((f-floor)*1e6))
	if f >= firstMilliseconds {
		seconds, micros = whole/1000, whole%1000*1000+int64(math.Round((f-floor)*1e3))
	}
	return Number{Float: float64(seconds + micros/1e6), Rest: int32(micros % 1e6 * 1000)}, true
}

func midnightOf(year, month, day int) (int64, bool) {
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix(), month >= 1 && month <= 12 && day >= 1 && day <= 31 && (day <= 28 || date.Day() == day)
}

// timeText is what remains to be read of a time.
type timeText []byte

func (t *timeText) skip(anyOf string) bool {
	for i := range len(anyOf) {
		if len(*t) > 0 && (*t)[0] == anyOf[i] {
			*t = (*t)[1:]
			return true
		}
	}
	return false
}

func (t *timeText) atDigit() bool { return len(*t) > 0 && (*t)[0]-'0' <= 9 }

// digits reads exactly count digits, or returns -1.
func (t *timeText) digits(count int) int {
	n := 0
	for range count {
		if !t.atDigit() {
			return -1
		}
		n = n*10 + int((*t)[0]-'0')
		*t = (*t)[1:]
	}
	return n
}

// sixtieths reads optional minutes or seconds.
func (t *timeText) sixtieths() (n int, present bool) {
	if t.skip(":") || t.atDigit() {
		return t.digits(2), true
	}
	return 0, false
}

func parseInstant(text []byte) (Number, bool) {
	t := timeText(bytes.TrimSpace(text))
	year := t.digits(4)
	extended := t.skip("-")
	month := t.digits(2)
	if year < 0 || t.skip("-") != extended {
		return Number{}, false
	}
	midnight, ok := midnightOf(year, month, t.digits(2))
	if !ok || len(t) == 0 {
		return Number{Float: float64(midnight)}, ok
	}
	if !t.skip("Tt ") {
		return Number{}, false
	}
	clock, clockOK := t.clock()
	offset, zoneOK := t.zone()
	seconds := midnight + int64(clock/time.Second) - int64(offset)
	return Number{Float: float64(seconds), Rest: int32(clock % time.Second)}, clockOK && zoneOK && len(t) == 0
}

func (t *timeText) clock() (time.Duration, bool) {
	hour := t.digits(2)
	minute, hasMinute := t.sixtieths()
	second, hasSecond := t.sixtieths()
	clock := time.Duration(hour*3600+minute*60+second) * time.Second
	if t.skip(".,") {
		// The fraction is one of the last unit that was given.
		unit := time.Hour
		if hasSecond {
			unit = time.Second
		} else if hasMinute {
			unit = time.Minute
		}
		if !t.atDigit() {
			return 0, false
		}
		for t.atDigit() {
			unit /= 10
			clock += unit * time.Duration(t.digits(1))
		}
	}
	inDay := hour < 24 || clock == 24*time.Hour
	return clock, inDay && min(hour, minute, second) >= 0 && minute < 60 && second <= 60
}

// zone returns the seconds east of UTC.
func (t *timeText) zone() (int, bool) {
	t.skip(" ")
	if len(*t) == 0 || t.skip("Zz") {
		return 0, true
	}
	sign := 1
	if t.skip("-") {
		sign = -1
	} else if !t.skip("+") {
		return 0, false
	}
	hour := t.digits(2)
	minute, _ := t.sixtieths()
	return sign * (hour*3600 + minute*60), min(hour, minute) >= 0 && hour < 24 && minute < 60
}
