package value

import (
	"bytes"
	"math"
	"math/bits"
	"strconv"
	"strings"
	"unsafe"
)

// A Number is a float64 and what that leaves over, so that whole numbers of 64
// bits and times in nanoseconds compare exactly. Equal Numbers are == in Go.
type Number struct {
	Float float64
	// Rest orders Numbers with the same Float.
	Rest int32
}

// Compare returns -1, 0 or 1 as n is less than, equal to or greater than m.
func (n Number) Compare(m Number) int {
	switch {
	case n.Float < m.Float:
		return -1
	case n.Float > m.Float:
		return 1
	case n.Rest < m.Rest:
		return -1
	case n.Rest > m.Rest:
		return 1
	}
	return 0
}

// Floor is the greatest float that is not above n in the order of Compare.
func (n Number) Floor() float64 {
	if n.Rest < 0 {
		return math.Nextafter(n.Float, math.Inf(-1))
	}
	return n.Float
}

// Ceil is the least float that is not below n in the order of Compare.
func (n Number) Ceil() float64 {
	if n.Rest > 0 {
		return math.Nextafter(n.Float, math.Inf(1))
	}
	return n.Float
}

// Negated returns -n.
func (n Number) Negated() Number {
	if n.Float > 1<<63 {
		return Number{Float: -n.Float} // No longer fits 64 bits.
	}
	return Number{Float: -n.Float, Rest: -n.Rest}
}

// Append spells n in the one way that all Numbers equal to it have.
func (n Number) Append(dst []byte) []byte {
	size := math.Abs(n.Float)
	if size < exactFloatLimit || size > 1<<64 || size == 1<<64 && n.Rest == 0 {
		return AppendFloat(dst, n.Float)
	}
	rest := uint64(n.Rest)
	if n.Float < 0 {
		dst, rest = append(dst, '-'), -rest
	}
	// Halving keeps 2⁶⁴ in range, and the sum wraps round to the right number.
	return strconv.AppendUint(dst, uint64(size/2)*2+rest, 10)
}

// AppendFloat spells a computed number: plainly, unless it is huge or tiny.
func AppendFloat(dst []byte, f float64) []byte {
	if f == 0 {
		return append(dst, '0')
	}
	if size := math.Abs(f); size < 1e-6 || size >= 1e21 {
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

const exactFloatLimit = 1 << 53

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// ParseNumber reads a decimal number with an optional sign, fraction and
// exponent. One too large for a float64 is infinite.
func ParseNumber(text []byte) (Number, bool) {
	unsigned, negative := text, false
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		unsigned, negative = text[1:], text[0] == '-'
	}
	var mantissa uint64
	point, end := -1, 0
	for ; end < len(unsigned); end++ {
		if digit := unsigned[end] - '0'; digit <= 9 {
			mantissa = mantissa*10 + uint64(digit)
		} else if unsigned[end] == '.' && point < 0 {
			point = end
		} else {
			break
		}
	}
	digits, decimals := end, 0
	if point >= 0 {
		digits, decimals = end-1, end-1-point
	}
	if digits == 0 {
		return Number{}, false
	}
	var n Number
	if end == len(unsigned) && digits < len(powersOfTen) {
		// Both operands are exact, so the one division rounds correctly.
		if n.Float = float64(int64(mantissa)); decimals > 0 {
			n.Float /= powersOfTen[decimals]
		}
	} else {
		exponent, ok := parseExponent(unsigned[end:])
		if !ok {
			return Number{}, false
		}
		n = parseLong(unsigned, end, exponent-decimals)
	}
	if negative {
		return n.Negated(), true
	}
	return n, true
}

func parseExponent(text []byte) (int, bool) {
	if len(text) == 0 {
		return 0, true
	}
	if text[0]|0x20 != 'e' {
		return 0, false
	}
	text = text[1:]
	sign := 1
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		if text[0] == '-' {
			sign = -1
		}
		text = text[1:]
	}
	exponent := 0
	for _, c := range text {
		if c-'0' > 9 {
			return 0, false
		}
		exponent = min(exponent*10+int(c-'0'), 1e8)
	}
	return sign * exponent, len(text) > 0
}

// parseLong reads a valid unsigned number whose value is the digits of
// text[:end] times ten to the power of scale.
func parseLong(text []byte, end, scale int) Number {
	// ParseFloat would allocate an error for what is plainly too large.
	const mostDigits = 309
	if end+scale > mostDigits {
		significant := bytes.TrimLeft(text[:end], "0.")
		if len(significant) > 0 && len(significant)-bytes.Count(significant, []byte{'.'})+scale > mostDigits {
			return Number{Float: math.Inf(1)}
		}
	}
	// The only possible error is an overflow, for which the result is infinite.
	f, _ := strconv.ParseFloat(unsafe.String(&text[0], len(text)), 64)
	if f < exactFloatLimit || f > 1<<64 {
		return Number{Float: f}
	}
	whole, ok := wholeNumber(text[:end], scale)
	if !ok {
		return Number{Float: f}
	}
	var rounded uint64 // 2⁶⁴ wraps to 0, which still gives the right difference.
	if f < 1<<64 {
		rounded = uint64(f)
	}
	return Number{Float: f, Rest: int32(whole - rounded)}
}

// wholeNumber returns digits × 10^scale, if that is whole and fits 64 bits.
func wholeNumber(digits []byte, scale int) (uint64, bool) {
	for ; scale < 0 && len(digits) > 0; digits = digits[:len(digits)-1] {
		switch digits[len(digits)-1] {
		case '0':
			scale++
		case '.':
		default:
			return 0, false
		}
	}
	var whole uint64
	push := func(digit byte) bool {
		high, low := bits.Mul64(whole, 10)
		sum, carry := bits.Add64(low, uint64(digit), 0)
		whole = sum
		return high|carry == 0
	}
	for _, c := range digits {
		if c != '.' && !push(c-'0') {
			return 0, false
		}
	}
	for range scale {
		if !push(0) {
			return 0, false
		}
	}
	return whole, true
}

// AppendExact spells a JSON number in the one way that all of its value have,
// with every digit, as an id may have more than a float holds.
func AppendExact(dst, number []byte) []byte {
	const mostZeros = 64
	unsigned, negative := bytes.CutPrefix(number, []byte{'-'})
	exponent := 0
	if at := bytes.IndexAny(unsigned, "eE"); at >= 0 {
		exponent, _ = parseExponent(unsigned[at:])
		unsigned = unsigned[:at]
	}
	whole, fraction, _ := bytes.Cut(unsigned, []byte{'.'})
	var room [40]byte
	digits := bytes.TrimLeft(append(append(room[:0], whole...), fraction...), "0")
	// point is how many of the digits stand before the decimal point.
	point := len(digits) - len(fraction) + exponent
	if digits = bytes.TrimRight(digits, "0"); len(digits) == 0 {
		return append(dst, '0')
	}
	if negative {
		dst = append(dst, '-')
	}
	zeros := strings.Repeat("0", mostZeros)
	switch {
	case point < -mostZeros || point > len(digits)+mostZeros:
		return strconv.AppendInt(append(append(dst, digits...), 'e'), int64(point-len(digits)), 10)
	case point <= 0:
		return append(append(append(dst, "0."...), zeros[:-point]...), digits...)
	case point < len(digits):
		return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
	}
	return append(append(dst, digits...), zeros[:point-len(digits)]...)
}
