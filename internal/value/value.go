// Package value holds the language's reading rules: how one JSON value is read
// as a number, a text, a truth value or a time, and how those compare.
package value

import "bytes"

// Kind is the JSON type of a value.
type Kind uint8

// The JSON types.
const (
	KindNull Kind = iota
	KindBool
	KindNumber
	KindText
	KindObject
	KindArray
)

// A Value is one value of an event, a constant, or a computed result.
type Value struct {
	// Text is a text, unescaped and in NFC, or any other value as it was
	// spelled. It is nil for a computed number.
	Text []byte
	// Number is set for a number, and is 1 or 0 for a boolean.
	Number Number
	Kind   Kind
}

// A Reading is the way in which a test reads values. Its constant decides.
type Reading uint8

// The readings before AsText all give a Number, so that they share one comparison
// and one index. The strict ones, for EventBridge patterns, read one JSON type.
const (
	AsNumber Reading = iota
	AsBool           // 1 or 0
	AsTime           // whole Unix seconds, with the nanoseconds as the rest
	AsDate           // days since 1970 in UTC
	AsStrictNumber
	AsStrictBool
	AsText
	AsStrictText
	// AsEither compares two fields: as numbers if either is one, else as text.
	AsEither
)

// String names what the reading expects, for messages.
func (r Reading) String() string {
	return [...]string{"a number", "true or false", "a time", "a date", "a JSON number", "a JSON boolean", "text", "a JSON string", "a number or text"}[r]
}

// IsText reports whether the reading gives text rather than a Number.
func (r Reading) IsText() bool { return r >= AsText }

// Readable reports whether the reading can read v.
func (v *Value) Readable(r Reading) bool {
	if r.IsText() {
		return v.Kind == KindText || r != AsStrictText && (v.Kind == KindBool || v.Kind == KindNumber)
	}
	_, ok := v.Read(r)
	return ok
}

// Read reads v by one of the readings that give a Number.
func (v *Value) Read(r Reading) (Number, bool) {
	if r == AsNumber && v.Kind == KindNumber {
		return v.Number, true
	}
	return v.convert(r)
}

// Score reads v as the bare path of BY does: as a number, or else as a time in Unix seconds.
func (v *Value) Score() (float64, bool) {
	if n, ok := v.Read(AsNumber); ok {
		return n.Float, true
	}
	instant, ok := v.readTime()
	return Seconds(instant), ok
}

func (v *Value) convert(r Reading) (Number, bool) {
	switch r {
	case AsNumber:
		if v.Kind == KindText {
			return ParseNumber(bytes.TrimSpace(v.Text))
		}
	case AsStrictNumber:
		return v.Number, v.Kind == KindNumber
	case AsStrictBool:
		return v.Number, v.Kind == KindBool
	case AsBool:
		return v.readBool()
	case AsTime:
		return v.readTime()
	case AsDate:
		instant, ok := v.readTime()
		return DayOf(instant), ok
	}
	return Number{}, false
}

func (v *Value) readBool() (Number, bool) {
	switch v.Kind {
	case KindBool, KindNumber:
		return v.Number, v.Number.Float == 0 || v.Number.Float == 1
	case KindText:
		var lower [len("false")]byte
		if len(v.Text) > len(lower) {
			break
		}
		for i, c := range v.Text {
			if lower[i] = c; 'A' <= c && c <= 'Z' {
				lower[i] += 'a' - 'A'
			}
		}
		switch string(lower[:len(v.Text)]) {
		case "true", "yes", "1":
			return Number{Float: 1}, true
		case "false", "no", "0":
			return Number{}, true
		}
	}
	return Number{}, false
}

func (v *Value) readTime() (Number, bool) {
	switch v.Kind {
	case KindNumber:
		return instantOfNumber(v.Number.Float)
	case KindText:
		return parseInstant(v.Text)
	}
	return Number{}, false
}

// OfText is the value of a text that is already in NFC.
func OfText(text []byte) Value { return Value{Kind: KindText, Text: text} }
