package value

import (
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// normalizers spare each text the allocation that norm.NFC.Append makes.
var normalizers = sync.Pool{New: func() any { return new(norm.Iter) }}

// Normalize returns text in NFC. Where that differs from text, it is appended
// to buffer, which is returned too.
func Normalize(buffer, text []byte) (normal, grown []byte) {
	if norm.NFC.QuickSpan(text) == len(text) {
		return text, buffer
	}
	start := len(buffer)
	segments := normalizers.Get().(*norm.Iter)
	for segments.Init(norm.NFC, text); !segments.Done(); {
		buffer = append(buffer, segments.Next()...)
	}
	*segments = norm.Iter{}
	normalizers.Put(segments)
	return buffer[start:len(buffer):len(buffer)], buffer
}

// AppendLower appends text in lower case.
func AppendLower(dst, text []byte) []byte { return appendMapped(dst, text, unicode.ToLower) }

// AppendUpper appends text in upper case.
func AppendUpper(dst, text []byte) []byte { return appendMapped(dst, text, unicode.ToUpper) }

// AppendFolded appends text with one chosen character in place of all that
// differ from it only in case.
func AppendFolded(dst, text []byte) []byte {
	for len(text) > 0 {
		c := text[0]
		if c >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text)
			dst, text = utf8.AppendRune(dst, fold(r)), text[size:]
			continue
		}
		if c-'a' <= 'z'-'a' {
			c -= 'a' - 'A'
		}
		dst, text = append(dst, c), text[1:]
	}
	return dst
}

func fold(r rune) rune {
	least := r
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		least = min(least, other)
	}
	return least
}

func appendMapped(dst, text []byte, mapping func(rune) rune) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, mapping(r)), text[size:]
	}
	return dst
}

// AppendQuoted appends valid UTF-8 as a JSON string.
func AppendQuoted(dst []byte, text string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
