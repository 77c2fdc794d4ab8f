package formula

import (
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// AppendJSON appends a value, without the members that are null. A mistake is placed at offset.
func (s *State) AppendJSON(dst []byte, value Value, offset int) []byte {
	return s.appendNested(dst, value, offset, 0)
}

func (s *State) appendNested(dst []byte, value Value, offset, depth int) []byte {
	if depth > MaxDepth {
		Fail(offset, "a value may be %d levels deep", MaxDepth)
	}
	start := len(dst)
	separate := func() {
		if len(dst) > start+1 {
			dst = append(dst, ',')
		}
	}
	switch value := value.(type) {
	case []Value:
		s.spend(offset, 2+len(value))
		dst = append(dst, '[')
		for _, element := range value {
			separate()
			dst = s.appendNested(dst, element, offset, depth+1)
		}
		return append(dst, ']')
	case Object:
		s.spend(offset, 2+2*len(value.Keys))
		dst = append(dst, '{')
		for i, member := range value.Values {
			if member != nil {
				separate()
				dst = append(s.appendNested(dst, value.Keys[i], offset, depth), ':')
				dst = s.appendNested(dst, member, offset, depth+1)
			}
		}
		return append(dst, '}')
	case string:
		dst, _ = jsontext.AppendQuote(dst, value) // It only fails on bad UTF-8, which TOML refuses.
	case float64:
		dst = appendNumber(dst, value)
	case bool:
		dst = strconv.AppendBool(dst, value)
	default:
		dst = append(dst, "null"...)
	}
	s.spend(offset, len(dst)-start)
	return dst
}

// appendNumber keeps 15 digits, which hides the noise of sums such as 0.1 + 0.2.
func appendNumber(dst []byte, number float64) []byte {
	if number == math.Trunc(number) && math.Abs(number) <= maxWhole {
		return strconv.AppendInt(dst, int64(number), 10)
	}
	return strconv.AppendFloat(dst, number, 'g', 15, 64)
}

// AppendText appends a value as it stands in text: a string as it is, null as nothing, and the rest as JSON.
func (s *State) AppendText(dst []byte, value Value, offset int) []byte {
	switch value := value.(type) {
	case nil:
		return dst
	case string:
		s.spend(offset, len(value))
		return append(dst, value...)
	}
	return s.AppendJSON(dst, value, offset)
}
