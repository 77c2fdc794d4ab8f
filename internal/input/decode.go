package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

const (
	byteOrderMark = "\xef\xbb\xbf"
	gzipMark      = "\x1f\x8b"
	// maxGzipLayers allows for a .gz that was compressed again on its way.
	maxGzipLayers = 2
	// maxTextBytes limits what DecodeText unpacks.
	maxTextBytes = 1 << 30
)

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
)

var encodingMarks = []struct {
	mark    string
	charset encoding.Encoding
}{
	{byteOrderMark, unicode.UTF8},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", utf16LE},
	{"\xfe\xff", utf16BE},
}

var foreignFormats = []struct{ mark, advice string }{
	{"PK\x03\x04", "a zip archive or an Excel workbook: unpack it, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "an Excel workbook: save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file: export it as CSV or JSON Lines"},
	{"SQLite format 3\x00", "an SQLite database: export a table as CSV"},
	{"%PDF-", "a PDF document: give CSV or JSON"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd: pipe it through zstdcat"},
	{"\xfd7zXZ\x00", "compressed with xz: pipe it through xzcat"},
	{"BZh91AY", "compressed with bzip2: pipe it through bzcat"},
	{"<?xml", "XML: give CSV or JSON"},
	{"<!DOCTYPE", "a web page: give CSV or JSON"},
	{"<!doctype", "a web page: give CSV or JSON"},
	{"<html", "a web page: give CSV or JSON"},
}

// DecodeText returns a whole text file as UTF-8 with \n for line ends, whatever
// its compression, encoding and line ends were.
func DecodeText(raw []byte) (string, error) {
	source, err := decode(bytes.NewReader(raw), Encoding{})
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(io.LimitReader(source, maxTextBytes+1))
	if err != nil {
		return "", err
	}
	if len(text) > maxTextBytes {
		return "", fmt.Errorf("a text file is at most %d GiB", maxTextBytes>>30)
	}
	if !utf8.Valid(text) {
		text = appendRepaired(nil, text)
	}
	// Files that were joined keep their marks.
	lines := buffer{data: bytes.ReplaceAll(text, []byte("\n"+byteOrderMark), []byte("\n"))}
	lines.unifyLineEnds()
	return string(lines.data), nil
}

// decode unpacks a source and converts it to UTF-8. Bytes that are not UTF-8 in
// a source that names no other encoding are passed on as they are.
func decode(source io.Reader, stated Encoding) (io.Reader, error) {
	head := &prefix{source: source}
	for layers := 0; layers < maxGzipLayers && head.startsWith(gzipMark); layers++ {
		unpacked, err := gzip.NewReader(head)
		if err != nil {
			return nil, gzipError(err)
		}
		head = &prefix{source: gzipStream{unpacked}}
	}
	for _, foreign := range foreignFormats {
		if head.startsWith(foreign.mark) {
			return nil, errors.New("this is " + foreign.advice)
		}
	}
	charset := head.takeEncodingMark()
	if charset == nil {
		charset = stated.charset
	}
	if charset == nil {
		charset = head.unmarkedUTF16()
	}
	if charset == nil || charset == unicode.UTF8 {
		return head, nil
	}
	return transform.NewReader(head, charset.NewDecoder()), nil
}

// A prefix is a source whose first bytes can be looked at.
type prefix struct {
	source io.Reader
	data   []byte
	err    error
}

func (p *prefix) Read(into []byte) (int, error) {
	if len(p.data) > 0 {
		n := copy(into, p.data)
		p.data = p.data[n:]
		return n, nil
	}
	if p.err != nil {
		return 0, p.err
	}
	return p.source.Read(into)
}

func (p *prefix) has(n int) bool {
	for len(p.data) < n && p.err == nil {
		var more [512]byte
		var read int
		read, p.err = readSome(p.source, more[:])
		p.data = append(p.data, more[:read]...)
	}
	return len(p.data) >= n
}

// startsWith waits for a byte only if all before it fitted.
func (p *prefix) startsWith(mark string) bool {
	for i := range len(mark) {
		if !p.has(i+1) || p.data[i] != mark[i] {
			return false
		}
	}
	return true
}

func (p *prefix) takeEncodingMark() encoding.Encoding {
	for _, known := range encodingMarks {
		if p.startsWith(known.mark) {
			for p.startsWith(known.mark) {
				p.data = p.data[len(known.mark):]
			}
			return known.charset
		}
	}
	return nil
}

// unmarkedUTF16 tells UTF-16 by the zero half of its ASCII characters, of which
// any first line has at least its end.
func (p *prefix) unmarkedUTF16() encoding.Encoding {
	const longestFirstLine = 256
	for at := 0; at < longestFirstLine && p.has(at+2); at += 2 {
		switch first, second := p.data[at], p.data[at+1]; {
		case first == 0 && second == 0:
			return nil
		case first == 0 && second < utf8.RuneSelf && (at == 0 || second < '0' || second == ';'):
			return utf16BE
		case second == 0 && first < utf8.RuneSelf && (at == 0 || first < '0' || first == ';'):
			return utf16LE
		case first == '\n' || second == '\n' || at == 0 && (first == '{' || first == '['):
			return nil
		}
	}
	return nil
}

// A gzipStream says what is wrong in words that name gzip.
type gzipStream struct{ unpacked io.Reader }

func (g gzipStream) Read(into []byte) (int, error) {
	n, err := g.unpacked.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("the gzip data is cut short")
	}
	return fmt.Errorf("cannot unpack the gzip data: %w", err)
}

// appendRepaired appends text that is not UTF-8, read as Windows-1252. If it is
// mostly UTF-8, only the stray bytes are read so.
func appendRepaired(dst, text []byte) []byte {
	balance := 0
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if size > 1 {
			balance++
		} else if r == utf8.RuneError {
			balance--
		}
		rest = rest[size:]
	}
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if size == 1 || balance <= 0 {
			r, size = charmap.Windows1252.DecodeByte(text[0]), 1
		}
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}
