package geo

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/hark/hark/internal/value"
)

// A rawValue is one valid JSON value without spaces around it, or empty for a
// missing one. It is read in place, as a decoder would check it all again.
type rawValue []byte

func (v rawValue) startsWith(c byte) bool { return len(v) > 0 && v[0] == c }

// items returns the inside of a value that starts with bracket, or else nothing.
func (v rawValue) items(bracket byte) rawItems {
	if !v.startsWith(bracket) {
		return nil
	}
	return rawItems(v[1:])
}

// rawItems is what is left of an array, or of an object's keys and values.
type rawItems []byte

// next takes one item. It returns an empty one at the end.
func (items *rawItems) next() rawValue {
	rest := *items
	for len(rest) > 0 && (rest[0] <= ' ' || rest[0] == ',' || rest[0] == ':') {
		rest = rest[1:]
	}
	size := valueSize(rest)
	*items = rest[size:]
	return rawValue(rest[:size])
}

func valueSize(text []byte) int {
	depth := 0
	for at := 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; at < len(text) && text[at] != '"'; at++ {
				at += oneIf(text[at] == '\\')
			}
			if depth == 0 {
				return min(at+1, len(text))
			}
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth <= 0 {
				return at + 1 + depth
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at
			}
		}
	}
	return len(text)
}

// textRoom holds any name or sensible number that was written with escapes.
type textRoom [64]byte

// text returns the inside of a string, or nil. It undoes only the escapes that
// a name or a number can hold, and gives nil for the others.
func (v rawValue) text(room *textRoom) []byte {
	if len(v) < 2 || v[0] != '"' {
		return nil
	}
	rest := v[1 : len(v)-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return rest
	}
	text := room[:0]
	for len(rest) > 0 {
		switch {
		case rest[0] != '\\':
			text, rest = append(text, rest[0]), rest[1:]
		case len(rest) >= 6 && rest[1] == 'u':
			var code rune
			for _, digit := range rest[2:6] {
				code = code<<4 | rune(digit&0xF+9*(digit>>6))
			}
			text, rest = utf8.AppendRune(text, code), rest[6:]
		case len(rest) >= 2 && strings.IndexByte("fnrt", rest[1]) >= 0:
			text, rest = append(text, ' '), rest[2:]
		default:
			return nil
		}
	}
	return text
}

// number reads a number, or text that is a decimal number.
func (v rawValue) number() (float64, bool) {
	var room textRoom
	spelling := []byte(v)
	if v.startsWith('"') {
		spelling = bytes.TrimSpace(v.text(&room))
	}
	number, ok := value.ParseNumber(spelling)
	return number.Float, ok
}

// members holds what matters here of an object. Of a repeated key, the last counts.
type members struct{ kind, coordinates, geometry, features, lat, lon, lng rawValue }

func (v rawValue) members() (m members) {
	var room textRoom
	items := v.items('{')
	for key := items.next(); len(key) > 0; key = items.next() {
		switch item := items.next(); string(key.text(&room)) {
		case "type":
			m.kind = item
		case "coordinates":
			m.coordinates = item
		case "geometry":
			m.geometry = item
		case "features":
			m.features = item
		case "lat":
			m.lat = item
		case "lon":
			m.lon = item
		case "lng":
			m.lng = item
		}
	}
	return m
}

func (m *members) is(kind string) bool {
	var room textRoom
	return string(m.kind.text(&room)) == kind
}
