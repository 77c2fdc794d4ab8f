package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
)

// The limits of a body, as sent and again once it is unzipped.
const (
	MaxEventsBytes = 64 << 20
	MaxBulkBytes   = 256 << 20
	// MaxJSONBytes is for all other routes. It has room for the largest event beside the largest query.
	MaxJSONBytes = 8 << 20
	// maxHeldBytes is for the bodies of all requests under way.
	maxHeldBytes = 1 << 30
)

// hold counts memory against maxHeldBytes until the call ends.
func (c *call) hold(size int) error {
	c.holding += int64(size)
	if c.held.Add(int64(size)) > maxHeldBytes {
		return refuse(http.StatusTooManyRequests, "too many large requests are under way")
	}
	return nil
}

var gzipMagic = []byte{0x1f, 0x8b}

// readBody also unzips a zipped file, for which no header is needed.
func (c *call) readBody() ([]byte, error) {
	body, err := c.readDecoded()
	if err == nil && bytes.HasPrefix(body, gzipMagic) {
		body, err = c.unzip(body)
	}
	if err == nil && bytes.HasPrefix(body, gzipMagic) {
		// The readers of events and statements would unzip it without a limit.
		return nil, invalid("the body is a zipped file within a zipped file")
	}
	return body, err
}

// readDecoded returns the body without its Content-Encoding.
func (c *call) readDecoded() ([]byte, error) {
	encoding := strings.ToLower(c.request.Header.Get("Content-Encoding"))
	isZipped := encoding == "gzip" || encoding == "x-gzip"
	if !isZipped && encoding != "" && encoding != "identity" {
		c.writer.Header().Set("Accept-Encoding", "gzip")
		return nil, refuse(http.StatusUnsupportedMediaType, "a body is plain or in gzip, not in %.40q", encoding)
	}
	if c.request.ContentLength > int64(c.route.maxBody) {
		return nil, c.tooLarge()
	}
	body, err := c.readAll(impatientReader{c}, int(c.request.ContentLength))
	if err != nil {
		return nil, err
	}
	if c.setReadDeadline(time.Time{}); isZipped {
		return c.unzip(body)
	}
	return body, nil
}

func (c *call) unzip(zipped []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, invalid("the body cannot be unzipped: %v", err)
	}
	return c.readAll(reader, len(zipped))
}

func (c *call) setReadDeadline(deadline time.Time) {
	_ = c.control.SetReadDeadline(deadline) // A connection that refuses it fails its next read.
}

type impatientReader struct{ *call }

func (r impatientReader) Read(data []byte) (int, error) {
	r.setReadDeadline(time.Now().Add(r.StallTimeout))
	return r.request.Body.Read(data)
}

// readAll trusts the expected size only so far, so that memory is taken for bytes that came.
func (c *call) readAll(from io.Reader, expected int) (data []byte, err error) {
	const trusted = 1 << 20
	room := min(max(expected, 511), trusted) + 1
	for err == nil {
		if len(data) == cap(data) {
			if err := c.hold(room); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, len(data)+room), data...)
			room = min(cap(data), c.route.maxBody+1-cap(data))
		}
		var n int
		n, err = from.Read(data[len(data):cap(data)])
		if data = data[:len(data)+n]; len(data) > c.route.maxBody {
			return nil, c.tooLarge()
		}
	}
	switch {
	case errors.Is(err, io.EOF):
		return data, nil
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "no more of the body came for %v", c.StallTimeout)
	}
	return nil, invalid("the body cannot be read: %v", err)
}

func (c *call) tooLarge() error {
	return refuse(http.StatusRequestEntityTooLarge, "a body for this route is at most %d MiB, zipped or not", c.route.maxBody>>20)
}

// readJSON ignores the content type, as curl's default one is a form's.
func readJSON[T any](c *call) (parsed T, err error) {
	body, err := c.readBody()
	if err != nil {
		return parsed, err
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return parsed, invalid("the body must be a JSON object, with keys among %s", keysOf(reflect.TypeFor[T]()))
	}
	if err := json.Unmarshal(body, &parsed, json.RejectUnknownMembers(true)); err != nil {
		return parsed, jsonProblem(err)
	}
	return parsed, nil
}

// jsonProblem words an error of the decoder without the names of Go's types.
func jsonProblem(err error) *Problem {
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return invalid("this is not JSON: %v, after %d bytes", syntax.Err, syntax.ByteOffset)
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok || wrong.GoType == nil:
		return invalid("this is not JSON: %v", err)
	case errors.Is(err, json.ErrUnknownName):
		return invalid("there is no key %.40q here; the keys are %s", wrong.JSONPointer.LastToken(), keysOf(wrong.GoType))
	case wrong.JSONPointer == "":
		return invalid("expected %s", kindOf(wrong.GoType))
	}
	return invalid("%.80q must be %s", strings.TrimPrefix(string(wrong.JSONPointer), "/"), kindOf(wrong.GoType))
}

func keysOf(object reflect.Type) string {
	var keys []string
	for _, field := range reflect.VisibleFields(object) {
		if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return "none"
	}
	return strings.Join(keys, ", ")
}

func kindOf(t reflect.Type) string {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return "a time such as 2030-01-31T12:00:00Z"
	case kind == reflect.String:
		return "text in double quotes"
	case kind == reflect.Bool:
		return "true or false"
	case kind == reflect.Float64:
		return "a number"
	case kind == reflect.Int || kind == reflect.Uint64:
		return "a whole number from 0"
	case kind == reflect.Slice:
		return "a list"
	}
	return "an object"
}

// An Object is JSON that is passed on as it is spelled.
type Object []byte

// MarshalJSON returns the text.
func (o Object) MarshalJSON() ([]byte, error) { return o, nil }

// UnmarshalJSON keeps the text, and takes null for none.
func (o *Object) UnmarshalJSON(data []byte) error {
	if *o = nil; string(data) != "null" {
		*o = slices.Clone(data)
	}
	return nil
}

// objectOf is nil for "", so that its key is left out.
func objectOf(text string) Object {
	if text == "" {
		return nil
	}
	return Object(text)
}
