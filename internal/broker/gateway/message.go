package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
)

const maxWarnings = 100

// A body is the events of one message.
type body struct {
	events   []broker.Event
	lines    []int
	warnings []api.Remark
}

// A lineError places a refusal in a body.
type lineError struct {
	line int
	error
}

func (e lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.error) }
func (e lineError) Unwrap() error { return e.error }

func readBody(session *broker.Session, name string, message *nats.Msg) (b body, err error) {
	if err := session.MayPublish(name); err != nil {
		return b, err
	}
	if isPlainEvent(message.Data) {
		return body{events: []broker.Event{{Topic: name, Data: message.Data}}, lines: []int{1}}, nil
	}
	reader := input.NewReader(bytes.NewReader(message.Data), input.Options{Complete: true, Warn: func(line int, text string) {
		if len(b.warnings) < maxWarnings {
			b.warnings = append(b.warnings, api.Remark{Message: text, Line: line})
		}
	}})
	for size := 0; size <= api.MaxEventsBytes && len(b.events) <= broker.MaxEvents; {
		record, err := reader.Next()
		if bad, ok := errors.AsType[*input.LineError](err); ok {
			return b, lineError{bad.Line, refusal.New(broker.ErrInvalid, "%s", bad.Cause)}
		}
		switch {
		case errors.Is(err, io.EOF) && b.events == nil && !bytes.ContainsAny(message.Data, "[{"):
			return b, refusal.New(broker.ErrInvalid, `the message holds no event; send JSON objects such as {"rent": 950}, or a table with a header and rows`)
		case errors.Is(err, io.EOF):
			return b, nil
		case err != nil:
			return b, refusal.Invalid(err)
		}
		b.events, b.lines = append(b.events, broker.Event{Topic: name, Data: bytes.Clone(record.Data)}), append(b.lines, record.Line)
		size += len(record.Data)
	}
	return b, refusal.New(broker.ErrTooLarge, "one message can store at most %d events, of %d MiB as JSON", broker.MaxEvents, api.MaxEventsBytes>>20)
}

// isPlainEvent spares the usual message a Reader. It leaves GeoJSON to that, and whatever could hide its keys.
func isPlainEvent(data []byte) bool {
	return bytes.HasPrefix(data, []byte("{")) && bytes.HasSuffix(data, []byte("}")) && !bytes.ContainsAny(data, "\r\n") &&
		!bytes.Contains(data, []byte("eature")) && !bytes.Contains(data, []byte(`\u00`)) && event.Validate(data) == nil
}

func (b *body) publish(ctx context.Context, session *broker.Session, options broker.PublishOptions) (api.Receipt, error) {
	receipt, err := session.Publish(ctx, b.events, options)
	if item, ok := errors.AsType[*broker.ItemError](err); ok {
		if err = item.Err; !errors.Is(err, broker.ErrForbidden) {
			err = lineError{b.lines[item.Index], err}
		}
	}
	return api.Receipt{Accepted: receipt.Accepted, LastSeq: receipt.LastSeq, Warnings: b.warnings}, err
}

// answerOf marks a problem as NATS services do, so that a client need not parse the body to see it.
func answerOf(receipt api.Receipt, failure error) (answer *nats.Msg, status int) {
	var content any = receipt
	answer, status = new(nats.Msg), http.StatusOK
	if failure != nil {
		problem, _ := api.ProblemOf(failure)
		if at, ok := errors.AsType[lineError](failure); ok {
			problem.Line = at.line
		}
		content, status = problem, problem.Status
		answer.Header = nats.Header{micro.ErrorHeader: {problem.Code}, micro.ErrorCodeHeader: {strconv.Itoa(status)}}
		if wait, helps := broker.RetryAfter(failure); helps {
			answer.Header.Set("Retry-After", strconv.Itoa(max(1, int(wait.Seconds()))))
		}
	}
	answer.Data, _ = json.Marshal(content, jsontext.AllowInvalidUTF8(true)) // Nothing else in these types can fail.
	return answer, status
}
