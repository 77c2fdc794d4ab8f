package input

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A numberShape says whether a text is a number as JSON spells it.
type numberShape uint8

const (
	notPlain numberShape = iota
	plainWhole
	// plainPoint has a point, which a table may also use between thousands.
	plainPoint
)

// shapeOf takes a text that is not empty.
func shapeOf(text []byte) numberShape {
	start := 0
	if text[0] == '-' {
		start++
	}
	at := pastDigits(text, start)
	if at == start || text[start] == '0' && at > start+1 {
		return notPlain
	}
	shape := plainWhole
	if at < len(text) && text[at] == '.' {
		if start, at, shape = at+1, pastDigits(text, at+1), plainPoint; at == start {
			return notPlain
		}
	}
	if at < len(text) && pastExponent(text, at) < len(text) {
		return notPlain
	}
	return shape
}

func pastDigits(text []byte, at int) int {
	for uint(at) < uint(len(text)) && isDigit(text[at]) {
		at++
	}
	return at
}

// pastExponent returns at if no exponent starts there.
func pastExponent(text []byte, at int) int {
	if at+1 >= len(text) || text[at]|0x20 != 'e' {
		return at
	}
	start := at + 1
	if text[start] == '+' || text[start] == '-' {
		start++
	}
	if end := pastDigits(text, start); end > start {
		return end
	}
	return at
}

// A localNumber is a number as people write it. It refers to the text that it
// was read from.
type localNumber struct {
	negative, bracketed bool
	// whole may hold marks between its thousands.
	whole, fraction, exponent []byte
	currency                  []byte
	// evidence is the only decimal mark with which the spelling is valid, if any.
	evidence Decimal
	// doubt is set where the one mark may as well stand between thousands: it is
	// the mark with which fraction really is one.
	doubt Decimal
	// code marks digits whose spelling matters: 007, or the telephone number +4930123456.
	code bool
}

// isPaddedAmount tells 01,5 and $05 from a code such as 007.
func (n localNumber) isPaddedAmount() bool {
	return n.code && (n.currency != nil || n.evidence == DecimalComma)
}

// parseLocalNumber reads 1,234.5, 1.234,5, 1 234,5, 1'234.5, 1,23,456, .5, +5,
// −5, (5) and 5-, with a currency on either side.
func parseLocalNumber(text []byte) (localNumber, bool) {
	const longest, shortestTelephone = 80, 8
	var n localNumber
	if len(text) == 0 || len(text) > longest {
		return n, false
	}
	if text[0] == "０"[0] {
		text = width.Fold.Bytes(text)
	}
	c := cursor(text)
	n.currency = c.currency(nil)
	n.bracketed = c.take("(")
	n.negative = n.bracketed || c.take("-", "−", "–")
	plus := !n.negative && c.take("+")
	n.currency = c.currency(n.currency)
	if !n.readDigits(&c) {
		return n, false
	}
	if len(c) > 0 {
		n.negative = n.negative || !plus && c.take("-", "−")
		n.currency = c.currency(n.currency)
	}
	if n.bracketed && !c.take(")") {
		return n, false
	}
	n.currency = c.currency(n.currency)
	n.code = len(n.whole) > 1 && n.whole[0] == '0' ||
		plus && len(n.whole) >= shortestTelephone && n.fraction == nil && n.currency == nil
	return n, len(c) == 0
}

// readDigits reads groups of digits and the marks between them.
func (n *localNumber) readDigits(c *cursor) bool {
	start := *c
	first := c.digits()
	n.whole = first
	var grouping byte
	groups, pairs, last := 0, 0, 0
	for {
		mark := c.mark()
		if mark == 0 {
			break
		}
		digits := c.digits()
		rest := *c
		if isLast := rest.mark() == 0; isLast && mark != grouping && (mark == '.' || mark == ',') {
			n.fraction, n.evidence = digits, decimalOf(mark)
			break
		}
		// In India the groups before the last have two digits.
		if len(digits) == 2 && mark == ',' && pairs == groups && len(first) <= 2 {
			pairs++
		} else if len(digits) != 3 || groups > 0 && mark != grouping {
			return false
		}
		grouping, groups, last = mark, groups+1, len(digits)
		n.whole = start[:len(start)-len(*c)]
	}
	end := pastExponent(*c, 0)
	n.exponent, *c = (*c)[:end], (*c)[end:]
	mayGroup := len(first) >= 1 && len(first) <= 3 && first[0] != '0' && end == 0
	switch {
	case groups == 0:
		if mayGroup && len(n.fraction) == 3 {
			n.doubt, n.evidence = n.evidence, DecimalAuto
		}
		if end > 0 && n.evidence == DecimalPoint {
			n.evidence = DecimalAuto // Programs write 1.2e+06 into tables of any locale.
		}
		return len(first) > 0 || len(n.fraction) > 0
	case grouping == ',':
		n.evidence = DecimalPoint
	case grouping == '.':
		n.evidence = DecimalComma
	}
	return mayGroup && last == 3 && (pairs == 0 || pairs == groups-1)
}

func decimalOf(mark byte) Decimal {
	if mark == ',' {
		return DecimalComma
	}
	return DecimalPoint
}

// mark consumes a mark that a digit follows, and returns its kind, or 0.
func (c *cursor) mark() byte {
	if len(*c) < 2 {
		return 0
	}
	rest, kind := *c, (*c)[0]
	switch {
	case rest.take(".", ","):
	case rest.take(" ", "\u00a0", "\u202f", "\u2009"):
		kind = ' '
	case rest.take("'", "’"):
		kind = '\''
	default:
		return 0
	}
	if len(rest) == 0 || !isDigit(rest[0]) {
		return 0
	}
	*c = rest
	return kind
}

var currencyNames = []string{
	"US$", "CA$", "AU$", "NZ$", "HK$", "R$", "C$", "A$", "S$",
	"USD", "EUR", "GBP", "CHF", "JPY", "CNY", "CAD", "AUD", "NZD", "INR", "BRL", "MXN", "SEK", "NOK", "DKK", "PLN", "CZK",
	"kr.", "kr", "zł", "Kč", "Fr.", "Rs.", "円", "元",
}

// currency consumes a currency and the spaces round it, unless one is known already.
func (c *cursor) currency(known []byte) []byte {
	if known != nil || len(*c) == 0 || isDigit((*c)[0]) {
		return known
	}
	rest := *c
	rest.skipSpaces()
	start := rest
	// A cent is a hundredth, not a currency.
	if r, size := utf8.DecodeRune(rest); unicode.Is(unicode.Sc, r) && r != '¢' {
		rest = rest[size:]
	} else if !rest.take(currencyNames...) {
		return nil
	}
	name := start[:len(start)-len(rest)]
	if isLetter(name[len(name)-1]) && len(rest) > 0 && isDigit(rest[0]) {
		return nil // Letters right before digits, as in CAD100, are more often a code.
	}
	rest.skipSpaces()
	*c = rest
	return name
}

// appendJSON uses mark only where the number itself leaves a doubt.
func (n localNumber) appendJSON(dst []byte, mark Decimal) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	if len(n.whole) == 0 {
		dst = append(dst, '0')
	}
	for _, c := range n.whole {
		if isDigit(c) {
			dst = append(dst, c)
		}
	}
	if len(n.fraction) > 0 && (n.doubt == DecimalAuto || n.doubt == mark) {
		dst = append(dst, '.')
	}
	return append(append(dst, n.fraction...), n.exponent...)
}

// isMissing reports whether a text is how some program writes "no number".
func isMissing(text []byte) bool {
	if len(text) > len("null") {
		return false
	}
	for _, word := range [...]string{"NA", "N/A", "NaN", "null", "#N/A"} {
		if len(text) == len(word) && bytes.EqualFold(text, []byte(word)) {
			return true
		}
	}
	return false
}
