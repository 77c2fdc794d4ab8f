package function

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/event"
)

// The limits of a reply. A result reads like a field of an event.
const (
	MaxResultBytes = event.MaxBytes
	MaxResultDepth = event.MaxDepth - 1
	MaxReplyBytes  = MaxResultBytes + 64<<10
)

// A BadReply is the failure of a function that is up: it answered in good form,
// but not with a result. The fault may lie with the arguments, so it never
// leads to a rest.
type BadReply struct{ Err error }

func (e BadReply) Error() string { return e.Err.Error() }

func (e BadReply) Unwrap() error { return e.Err }

// ErrReplyTooLarge is a Transport's error for a reply of over MaxReplyBytes.
var ErrReplyTooLarge error = BadReply{fmt.Errorf("a result is at most %d MiB", MaxResultBytes>>20)}

var errTooDeep = BadReply{fmt.Errorf("a result is at most %d levels deep", MaxResultDepth)}

// Excerpt returns the start of a reply, for a message.
func Excerpt(reply []byte) string {
	const limit = 200
	if reply = bytes.TrimSpace(reply); len(reply) == 0 {
		return "(empty)"
	}
	return Printable(string(reply[:min(len(reply), limit+utf8.UTFMax)]), limit)
}

const requestStart = `{"args":`

func requestOf(args []byte) []byte { return slices.Concat([]byte(requestStart), args, []byte("}")) }

// oneLine returns JSON without line breaks.
func oneLine(data []byte) []byte {
	if bytes.IndexByte(data, '\n') >= 0 || bytes.IndexByte(data, '\r') >= 0 {
		data, _ = compact(data)
	}
	return data
}

// IsReply reports whether data is a JSON object with a "result" or an "error".
// Anything else may be stray output, with the real reply still to come.
func IsReply(data []byte) bool {
	result, hasError, err := readReply(data)
	return err == nil && (result != nil || hasError)
}

// resultOf returns a compact copy of the result in a reply. What is no JSON
// object at all is not a BadReply: no arguments excuse it.
func resultOf(reply []byte) ([]byte, error) {
	if len(reply) > MaxReplyBytes {
		return nil, ErrReplyTooLarge
	}
	result, _, err := readReply(reply)
	if err != nil {
		return nil, fmt.Errorf("the reply is not a JSON object: %s", Excerpt(reply))
	}
	if result == nil {
		return nil, BadReply{fmt.Errorf(`the reply has no "result": %s`, Excerpt(reply))}
	}
	result, depth := compact(result)
	switch {
	case len(result) > MaxResultBytes:
		return nil, ErrReplyTooLarge
	case depth > MaxResultDepth:
		return nil, errTooDeep
	}
	return result, nil
}

var errNotAnObject = errors.New("not one JSON object in UTF-8")

// readReply returns the part of reply that is its last "result", or nil.
func readReply(reply []byte) (result []byte, hasError bool, err error) {
	d := decoderOf(reply)
	defer d.free()
	if token, err := d.ReadToken(); err != nil || token.Kind() != '{' || !utf8.Valid(reply) {
		return nil, false, errNotAnObject
	}
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return nil, false, err
		}
		name := token.String()
		value, err := d.ReadValue()
		if err != nil {
			return nil, false, err
		}
		switch end := int(d.InputOffset()); name {
		case "result":
			result = reply[end-len(value) : end]
		case "error":
			hasError = true
		}
	}
	if _, err := d.ReadToken(); err != nil {
		return nil, false, err
	}
	if _, err := d.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, false, errNotAnObject
	}
	return result, hasError, nil
}

type decoder struct {
	jsontext.Decoder
	input bytes.Buffer // A Decoder reads a Buffer in place.
}

var (
	decoders = sync.Pool{New: func() any { return new(decoder) }}
	// As in events, names may repeat and escapes may be half of a surrogate pair.
	lenient = jsontext.NewDecoder(new(bytes.Buffer), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)).Options()
)

func decoderOf(data []byte) *decoder {
	d := decoders.Get().(*decoder)
	d.load(data)
	return d
}

func (d *decoder) load(data []byte) {
	d.input = *bytes.NewBuffer(data)
	d.Reset(&d.input, lenient)
}

func (d *decoder) free() {
	d.load(nil)
	decoders.Put(d)
}

// compact returns a copy of valid JSON without white space, and how deep it nests.
func compact(data []byte) (tight []byte, deepest int) {
	tight = make([]byte, 0, len(data))
	depth, quoted, escaped := 0, false, false
	for _, c := range data {
		switch {
		case escaped:
			escaped = false
		case quoted:
			quoted, escaped = c != '"', c == '\\'
		case c <= ' ':
			continue
		case c == '"':
			quoted = true
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
		tight = append(tight, c)
	}
	return tight, deepest
}
