package event

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"

	"github.com/hark/hark/internal/value"
)

// The limits of an event.
const (
	MaxBytes = 4 << 20
	MaxDepth = 256
)

// A SyntaxError says why some bytes are not an event.
type SyntaxError struct {
	Offset int // Of the first wrong byte, from 0.
	Cause  string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("%s (at byte %d)", e.Cause, e.Offset+1) }

// ErrTooLarge is the error for an event of more than MaxBytes.
var ErrTooLarge = fmt.Errorf("an event is at most %d MiB", MaxBytes>>20)

// Validate returns why data is not one JSON object within the limits, or nil.
func Validate(data []byte) error {
	s := syntax{data: data}
	start, err := s.begin()
	if err != nil {
		return err
	}
	return s.finish(s.skipValue(start, 0))
}

// syntax checks JSON. Its methods take the position at which a token starts and
// return the one after it, or failed.
type syntax struct {
	data []byte
	err  *SyntaxError
}

const failed = -1

func (s *syntax) begin() (int, error) {
	if len(s.data) > MaxBytes {
		return 0, ErrTooLarge
	}
	start, c := s.next(0)
	if c != '{' {
		return 0, &SyntaxError{start, "an event must be a JSON object, which starts with {"}
	}
	return start, nil
}

func (s *syntax) finish(end int) error {
	if end == failed {
		return s.err
	}
	if end, _ = s.next(end); end < len(s.data) {
		return &SyntaxError{end, "invalid JSON: more follows the end of the object"}
	}
	return nil
}

func (s *syntax) expected(at int, what string) int {
	found := "the end"
	if at < len(s.data) {
		r, _ := utf8.DecodeRune(s.data[at:])
		found = fmt.Sprintf("%q", r)
	}
	s.err = &SyntaxError{at, "invalid JSON: expected " + what + ", found " + found}
	return failed
}

func (s *syntax) tooDeep(at int) int {
	s.err = &SyntaxError{at, fmt.Sprintf("an event is at most %d levels deep", MaxDepth)}
	return failed
}

// next skips white space, and returns the byte that follows, or 0 at the end.
func (s *syntax) next(at int) (int, byte) {
	for data := s.data; uint(at) < uint(len(data)); at++ {
		if c := data[at]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return at, c
		}
	}
	return at, 0
}

func (s *syntax) skipValue(at, depth int) int {
	at, c := s.next(at)
	switch c {
	case '"':
		end, _ := s.skipText(at)
		return end
	case '{':
		return s.skipObject(at, depth+1)
	case '[':
		return s.skipArray(at, depth+1)
	}
	end, _ := s.skipScalar(at, c)
	return end
}

func (s *syntax) skipObject(at, depth int) int {
	if depth > MaxDepth {
		return s.tooDeep(at)
	}
	at, c := s.next(at + 1)
	if c == '}' {
		return at + 1
	}
	for {
		if c != '"' {
			return s.expected(at, "a key in double quotes")
		}
		if at, _ = s.skipText(at); at == failed {
			return failed
		}
		if at, c = s.next(at); c != ':' {
			return s.expected(at, "a colon")
		}
		if at = s.skipValue(at+1, depth); at == failed {
			return failed
		}
		if at, c = s.next(at); c != ',' {
			return s.closing(at, c, '}')
		}
		at, c = s.next(at + 1)
	}
}

func (s *syntax) skipArray(at, depth int) int {
	if depth > MaxDepth {
		return s.tooDeep(at)
	}
	if end, c := s.next(at + 1); c == ']' {
		return end + 1
	}
	for {
		if at = s.skipValue(at+1, depth); at == failed {
			return failed
		}
		var c byte
		if at, c = s.next(at); c != ',' {
			return s.closing(at, c, ']')
		}
	}
}

func (s *syntax) closing(at int, found, bracket byte) int {
	if found != bracket {
		return s.expected(at, "a comma or "+string(rune(bracket)))
	}
	return at + 1
}

// skipScalar passes a number, true, false or null, whose first byte is c.
func (s *syntax) skipScalar(at int, c byte) (int, value.Kind) {
	rest := s.data[at:]
	switch {
	case c-'0' <= 9 || c == '-':
		return s.skipNumber(at), value.KindNumber
	case len(rest) >= 4 && string(rest[:4]) == "true":
		return at + 4, value.KindBool
	case len(rest) >= 5 && string(rest[:5]) == "false":
		return at + 5, value.KindBool
	case len(rest) >= 4 && string(rest[:4]) == "null":
		return at + 4, value.KindNull
	}
	return s.expected(at, "a value"), value.KindNull
}

func (s *syntax) skipNumber(at int) int {
	data := s.data
	if data[at] == '-' {
		at++
	}
	end := skipDigits(data, at)
	if end == at {
		return s.expected(at, "a digit")
	}
	if data[at] == '0' && end > at+1 {
		return s.expected(at, "a number without a leading zero")
	}
	if end < len(data) && data[end] == '.' {
		if at, end = end+1, skipDigits(data, end+1); end == at {
			return s.expected(at, "a digit")
		}
	}
	if end < len(data) && data[end]|0x20 == 'e' {
		if at = end + 1; at < len(data) && (data[at] == '+' || data[at] == '-') {
			at++
		}
		if end = skipDigits(data, at); end == at {
			return s.expected(at, "a digit")
		}
	}
	return end
}

func skipDigits(data []byte, at int) int {
	for uint(at) < uint(len(data)) && data[at]-'0' <= 9 {
		at++
	}
	return at
}

const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
)

// skipText passes a string. It is plain if it is ASCII without escapes.
func (s *syntax) skipText(at int) (end int, plain bool) {
	data := s.data
	for at++; at+8 <= len(data); at += 8 {
		word := binary.LittleEndian.Uint64(data[at : at+8])
		// Flipping bit 1 puts the quote right above the control characters, so
		// one subtraction finds both. A borrow can only mark later bytes.
		special := (word | ((word ^ 0x02*eachByte) - 0x21*eachByte) | ((word ^ '\\'*eachByte) - eachByte)) & highBits
		if special != 0 {
			at += bits.TrailingZeros64(special) >> 3
			if data[at] == '"' {
				return at + 1, true
			}
			break
		}
	}
	return s.skipRestOfText(at)
}

func (s *syntax) skipRestOfText(at int) (end int, plain bool) {
	data := s.data
	for plain = true; at < len(data); {
		switch c := data[at]; {
		case c == '"':
			return at + 1, plain
		case c == '\\':
			size := escapeSize(data[at:])
			if size == 0 {
				return s.expected(at+1, `an escape such as \n, \\ or \u00e9`), false
			}
			at, plain = at+size, false
		case c < ' ':
			return s.expected(at, "an escape for a control character, or a closing quote"), false
		case c < utf8.RuneSelf:
			at++
		default:
			_, size := utf8.DecodeRune(data[at:])
			if size == 1 {
				s.err = &SyntaxError{at, "invalid JSON: the text is not UTF-8"}
				return failed, false
			}
			at, plain = at+size, false
		}
	}
	return s.expected(at, "a closing quote"), false
}
