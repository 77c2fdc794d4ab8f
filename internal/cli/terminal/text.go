package terminal

import (
	"errors"
	"fmt"
	"io/fs"
	"unicode"
	"unicode/utf8"
)

// AppendPrintable appends text with an escape for each character that a terminal
// would obey instead of show. The escapes are JSON's, so JSON keeps its meaning.
func AppendPrintable(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case ' ' <= r && r <= '~':
			dst = append(dst, byte(r))
		case r == '\t':
			dst = append(dst, ' ')
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			dst = fmt.Appendf(dst, `\u%04x`, r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
		text = text[size:]
	}
	return dst
}

// Cause strips the system call and the path from an error, for a message that
// names the file itself.
func Cause(err error) error {
	if onPath, ok := errors.AsType[*fs.PathError](err); ok {
		return onPath.Err
	}
	return err
}
