package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
)

// A batch is the events of one request.
type batch struct {
	topic    string
	events   []broker.Event
	lines    []int
	warnings []Remark
	// source is set for a table.
	source [][]byte
}

// isLoneEvent spots the commonest body, for which a Reader's buffers would cost more than all else.
// It says no to whatever a Reader might change, such as GeoJSON, however its keys are escaped.
func isLoneEvent(body []byte) bool {
	body = bytes.TrimSuffix(body, []byte("\n"))
	return len(body) > 0 && body[0] == '{' && bytes.IndexByte(body, '\n') < 0 && bytes.IndexByte(body, '\r') < 0 &&
		!bytes.Contains(body, []byte(`"Feature`)) && !bytes.Contains(body, []byte(`"features"`)) && !bytes.Contains(body, []byte(`\u00`)) &&
		event.Validate(body) == nil
}

// isEmptyList takes a body without events, and tells an array or a collection from a slip that passed for a table's header.
func isEmptyList(body []byte) bool {
	return jsontext.Value(body).IsValid() && bytes.IndexAny(bytes.TrimSpace(body), "[{") == 0
}

func (b *batch) add(data []byte, line int) {
	b.events, b.lines = append(b.events, broker.Event{Topic: b.topic, Data: data}), append(b.lines, line)
}

func (b *batch) warn(line int, message string) {
	if len(b.warnings) < maxRemarks {
		b.warnings = append(b.warnings, Remark{Message: asParameters.Replace(message), Line: line})
	}
}

// read takes a body for a table of one column only if it is known to be one. It asks hold for the memory that it needs.
func (b *batch) read(body []byte, options input.Options, isTable bool, hold func(bytes int) error) error {
	options.Warn = b.warn
	reader := input.NewReader(bytes.NewReader(body), options)
	isGuess := options.Format == input.Auto && options.Delimiter == 0
	var block []byte
	for total := 0; ; {
		record, err := reader.Next()
		if isGuess && reader.Columns() == 1 && !errors.Is(err, io.EOF) && !isTable {
			return invalid("the body is neither JSON nor a table of several columns (YAML and XML are not read); for a table of one column, add ?input=csv or Content-Type: text/csv")
		}
		if bad, ok := errors.AsType[*input.LineError](err); ok {
			return invalid("%s", asParameters.Replace(bad.Cause)).onLine(bad.Line)
		}
		switch total += len(record.Data); {
		case errors.Is(err, io.EOF) && len(b.events) == 0 && !isEmptyList(body):
			return invalid(`the body holds no event; send JSON objects such as {"rent": 950}, or a table with a header and rows (with curl, by --data-binary)`)
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return invalid("%s", asParameters.Replace(err.Error()))
		case len(b.events) == broker.MaxEvents || total > broker.MaxRequestBytes:
			return refuse(http.StatusRequestEntityTooLarge, "one request can store at most %d events, of %d MiB as JSON", broker.MaxEvents, broker.MaxRequestBytes>>20)
		}
		if len(record.Data) > cap(block)-len(block) {
			size := max(len(record.Data), min(len(body), 1<<20))
			if err := hold(size); err != nil {
				return err
			}
			block = make([]byte, 0, size)
		}
		block = append(block, record.Data...)
		b.add(block[len(block)-len(record.Data):], record.Line)
	}
}

// place gives the refusal of one event its line.
func (b *batch) place(err error) error {
	item, ok := errors.AsType[*broker.ItemError](err)
	if !ok {
		return err
	}
	if problem, known := ProblemOf(item.Err); known && !errors.Is(err, broker.ErrForbidden) {
		return problem.onLine(b.lines[item.Index])
	}
	return item.Err
}

// A Message is a body of events that has come by another way than HTTP.
type Message struct{ batch }

// ReadMessage finds the format from the content. Its caller bounds the memory.
func ReadMessage(topic string, body []byte) (*Message, error) {
	m := &Message{batch{topic: topic}}
	if isLoneEvent(body) {
		m.add(bytes.TrimSpace(body), 1)
		return m, nil
	}
	return m, m.read(body, input.Options{Complete: true}, true, holdAny)
}

func holdAny(int) error { return nil }

// Publish stores the events.
func (m *Message) Publish(ctx context.Context, session *broker.Session, options broker.PublishOptions) (Receipt, error) {
	receipt, err := session.Publish(ctx, m.events, options)
	return Receipt{receipt.Accepted, receipt.LastSeq, m.warnings}, m.place(err)
}
