package api

import (
	"context"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/lang"
)

// The media types.
const (
	typeJSON      = "application/json"
	typeJSONLines = "application/x-ndjson"
	typeProblem   = "application/problem+json"
	typeStream    = "text/event-stream"
	typeText      = "text/plain"
	typeBinary    = "application/octet-stream"
)

// A call is one request and its answer.
type call struct {
	*server
	route   *route
	writer  http.ResponseWriter
	request *http.Request
	control *http.ResponseController
	query   url.Values
	session *broker.Session
	// status is 0 until the answer has begun.
	status int
	// holding is this call's part of server.held.
	holding   int64
	streaming bool
}

func (c *call) context() context.Context { return c.request.Context() }

// begin sends the headers with the first bytes of the body.
func (c *call) begin(status int, mediaType string) {
	c.writer.Header().Set("Content-Type", mediaType)
	c.status = status
	c.writer.WriteHeader(status)
}

// chunkBytes is what a client has to take within the StallTimeout.
const chunkBytes = 64 << 10

// Write sends a part of the body, and gives up on a client that stalls.
func (c *call) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		var n int
		c.setWriteDeadline(time.Now().Add(c.StallTimeout))
		n, err = c.writer.Write(data[written:min(written+chunkBytes, len(data))])
		written += n
	}
	return written, err
}

// flush also lifts the deadline, which on HTTP/2 would end a stream that is merely idle.
func (c *call) flush() error {
	c.setWriteDeadline(time.Now().Add(c.StallTimeout))
	err := c.control.Flush()
	if err == nil {
		c.setWriteDeadline(time.Time{})
	}
	return err
}

func (c *call) setWriteDeadline(deadline time.Time) {
	_ = c.control.SetWriteDeadline(deadline) // A connection that refuses it fails its next write.
}

// asSpelled passes events on as they came, and lets an error quote any bytes.
var asSpelled = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true), jsontext.PreserveRawStrings(true))

func (c *call) answer(body any) error { return c.answerWith(http.StatusOK, typeJSON, body) }

func (c *call) answerWith(status int, mediaType string, body any) error {
	data, err := json.Marshal(body, asSpelled)
	if err != nil {
		return err
	}
	return c.send(status, mediaType, append(data, '\n'))
}

func (c *call) send(status int, mediaType string, data []byte) error {
	c.begin(status, mediaType)
	_, err := c.Write(data)
	return err
}

// Saved ends the answer to a PUT, whose status is 200 whatever it did.
type Saved struct {
	Outcome  string   `json:"outcome" enum:"created,replaced,unchanged"`
	Warnings []Remark `json:"warnings,omitempty" doc:"Likely slips, and what this server cannot do for it."`
}

func savedOf(outcome broker.Outcome, warnings []*lang.Diagnostic) Saved {
	return Saved{outcome.String(), convert(warnings, remarkOf)}
}

// deleting makes the handler that deletes what the path's wildcard names.
func deleting(wildcard string, remove func(*broker.Session, context.Context, string) error) func(*call) error {
	return func(c *call) error {
		if err := remove(c.session, c.context(), c.request.PathValue(wildcard)); err != nil {
			return err
		}
		c.status = http.StatusNoContent
		c.writer.WriteHeader(c.status)
		return nil
	}
}

// getting makes the handler that shows what the path's wildcard names.
func getting[T, Body any](wildcard string, get func(*broker.Session, string) (T, error), show func(T) Body) func(*call) error {
	return func(c *call) error {
		item, err := get(c.session, c.request.PathValue(wildcard))
		if err != nil {
			return err
		}
		return c.answer(show(item))
	}
}

// A Page is a part of a list.
type Page[T any] struct {
	Items []T    `json:"items"`
	Next  string `json:"next,omitzero" doc:"Give it as after for the next page. The last page has none."`
}

// listing makes the handler of a paged list.
func listing[T, Body any](list func(*broker.Session, broker.Paging) (broker.Page[T], error), show func(T) Body) func(*call) error {
	return func(c *call) error {
		page, err := list(c.session, broker.Paging{After: c.query.Get("after"), Limit: c.limit()})
		if err != nil {
			return err
		}
		return c.answer(Page[Body]{convert(page.Items, show), page.Next})
	}
}

func convert[From, To any](items []From, one func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = one(item)
	}
	return converted
}

// chunks are lent only while writing, so that an idle stream holds no buffer.
var chunks = sync.Pool{New: func() any { return new([2 * chunkBytes]byte) }}

// writeEach sends count items, as appendItem spells them, in few writes.
func (c *call) writeEach(count int, appendItem func(dst []byte, index int) []byte) error {
	chunk := chunks.Get().(*[2 * chunkBytes]byte)
	defer chunks.Put(chunk)
	data := chunk[:0]
	for i := range count {
		if data = appendItem(data, i); len(data) >= chunkBytes || i == count-1 {
			if _, err := c.Write(data); err != nil {
				return err
			}
			data = data[:0]
		}
	}
	return nil
}
