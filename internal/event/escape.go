package event

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hark/hark/internal/value"
)

var escaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

const unicodeEscapeSize = len(`\u0000`)

// escapeSize returns the length of the escape that text starts with, or 0.
func escapeSize(text []byte) int {
	if len(text) >= 2 && escaped[text[1]] != 0 {
		return 2
	}
	if unicodeEscape(text) >= 0 {
		return unicodeEscapeSize
	}
	return 0
}

// unicodeEscape returns the code of the \u escape that text starts with, or -1.
func unicodeEscape(text []byte) rune {
	if len(text) < unicodeEscapeSize || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var code rune
	for _, c := range text[2:unicodeEscapeSize] {
		switch {
		case c-'0' <= 9:
			code = code<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			code = code<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return code
}

// decodeText returns the inside of a valid string unescaped and in NFC, using
// the end of buffer where it must. Half a surrogate pair becomes U+FFFD.
func decodeText(buffer, raw []byte) (text, grown []byte) {
	if bytes.IndexByte(raw, '\\') < 0 {
		return value.Normalize(buffer, raw)
	}
	start := len(buffer)
	for {
		at := bytes.IndexByte(raw, '\\')
		if at < 0 {
			buffer = append(buffer, raw...)
			return value.Normalize(buffer, buffer[start:len(buffer):len(buffer)])
		}
		buffer, raw = append(buffer, raw[:at]...), raw[at:]
		if raw[1] != 'u' {
			buffer, raw = append(buffer, escaped[raw[1]]), raw[2:]
			continue
		}
		code := unicodeEscape(raw)
		raw = raw[unicodeEscapeSize:]
		if pair := utf16.DecodeRune(code, unicodeEscape(raw)); pair != utf8.RuneError {
			code, raw = pair, raw[unicodeEscapeSize:]
		}
		buffer = utf8.AppendRune(buffer, code)
	}
}
