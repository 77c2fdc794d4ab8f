package input

import (
	"bytes"
	"net/netip"

	"github.com/hark/hark/internal/value"
)

// enoughValues is how many values a column must have shown before its kind is
// final. A sparse column may show them only long after the first rows.
const enoughValues = 20

type columnKind uint8

const (
	// undecided is a column that has held nothing but empty cells and NA.
	undecided columnKind = iota
	ofText
	ofNumbers
	ofDates
	// ofSerialDates holds days as spreadsheets count them.
	ofSerialDates
)

// A column is what is known about one name of the header.
type column struct {
	// isDateColumn has the user's word for it, which a stray number such as a total does not undo.
	isDateColumn bool
	// key is the name as JSON, between a comma and a colon.
	key   []byte
	index int
	kind  columnKind
	// plainPoints is set once 1.234 is known to need no second look.
	plainPoints bool
	// steady is set once the kind is final, and leaves whole numbers as they are.
	steady   bool
	keyBlock [block]byte

	name string
	// used is set unless the column is known to matter to nobody.
	used bool
	// keepsDates leaves dates for the Clock's layout to read.
	keepsDates  bool
	wantsDates  bool
	wantsText   bool
	lookedAhead bool
	warned      warnings
	currency    string

	// decimal and order are stated or settled, and then never change.
	decimal Decimal
	order   DateOrder

	// values counts the cells judged so far, other than empty ones and NA.
	values, numbers, dates, texts int
	lastText                      string
	// lists counts texts such as 1,2,3, and serials the numbers that could be days.
	lists, serials int
	// The number of cells that can only be read with each mark, or in each order.
	decimalVotes, orderVotes [3]int
}

// mayLookAhead is true the first time that it is asked.
func (c *column) mayLookAhead() bool {
	may := !c.lookedAhead
	c.lookedAhead = true
	return may
}

// warns reports whether a warning is new, and matters to anyone.
func (c *column) warns(warning warnings) bool { return c.used && c.warned.first(warning) }

// observe counts a cell's evidence, and its kind too if judging is set.
func (c *column) observe(text []byte, judging bool) {
	if len(text) == 0 || isMissing(text) {
		return
	}
	if judging {
		c.values++
	}
	count := &c.texts
	if shapeOf(text) == plainWhole && !c.wantsDates {
		count = &c.numbers
	} else if number, ok := parseLocalNumber(text); ok && !isAddress(text) {
		count = &c.numbers
		if !number.code || number.isPaddedAmount() {
			c.decimalVotes[number.evidence]++
		}
		if judging && c.wantsDates && isSerialDate(number) {
			c.serials++
		}
	} else if date, ok := parseLocalDate(text); ok {
		count = &c.dates
		c.orderVotes[date.evidence()]++
	} else if _, ok := value.ParseTime(text); ok {
		count = &c.dates
	} else if !judging || string(text) == c.lastText {
		// A placeholder such as "-" or "unknown" may outnumber the values.
		return
	} else if c.lastText = string(text); len(bytes.Trim(text, "0123456789,. ")) == 0 {
		c.lists++
	}
	if judging {
		*count++
	}
}

// isAddress tells 192.168.100.200 from a number with points between its thousands.
func isAddress(text []byte) bool {
	if len(text) < len("1.100.100.100") || bytes.Count(text, []byte{'.'}) != 3 {
		return false
	}
	_, err := netip.ParseAddr(string(text))
	return err == nil
}

// settle draws the conclusions from what has been observed.
func (c *column) settle() {
	switch {
	case c.values == 0:
		c.kind = undecided
	case c.numbers > c.texts+c.dates && (c.serials == c.numbers || c.isDateColumn && 2*c.serials > c.numbers):
		c.kind = ofSerialDates
	case c.numbers > c.texts+c.dates && c.lists*enoughValues <= max(c.numbers, 1):
		c.kind = ofNumbers
	case c.dates > c.texts && !c.keepsDates:
		c.kind = ofDates
	default:
		c.kind = ofText
	}
	if points, commas := c.decimalVotes[DecimalPoint], c.decimalVotes[DecimalComma]; c.decimal == DecimalAuto && points > commas {
		c.decimal = DecimalPoint
	} else if c.decimal == DecimalAuto && commas > points {
		c.decimal = DecimalComma
	}
	if days, months := c.orderVotes[DayFirst], c.orderVotes[MonthFirst]; c.order == DateOrderAuto && days > 0 && months == 0 {
		c.order = DayFirst
	} else if c.order == DateOrderAuto && months > 0 && days == 0 {
		c.order = MonthFirst
	}
	c.steady = c.values >= enoughValues && c.kind != ofSerialDates
	c.plainPoints = c.kind != ofSerialDates && (c.decimal == DecimalPoint || c.kind != ofNumbers && c.decimal == DecimalAuto)
}

// isSerialDate reports whether a number is a day from 1927 to 2173 as spreadsheets count.
func isSerialDate(n localNumber) bool {
	return len(n.whole) == 5 && pastDigits(n.whole, 0) == 5 && !n.negative && !n.code && n.currency == nil && len(n.exponent) == 0
}

// agreed returns the one choice that the columns of a kind have settled on, or 0.
func agreed[Choice ~uint8](columns []column, kind columnKind, choice func(*column) Choice) (common Choice, conflict bool) {
	for i := range columns {
		if c := &columns[i]; c.kind == kind && choice(c) != 0 {
			if common != 0 && common != choice(c) {
				return 0, true
			}
			common = choice(c)
		}
	}
	return common, false
}
