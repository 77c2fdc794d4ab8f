package api

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
)

// A Receipt says that events are on disk.
type Receipt struct {
	Accepted int      `json:"accepted"`
	LastSeq  uint64   `json:"last_seq" doc:"The number of the last event. The others come right before it."`
	Warnings []Remark `json:"warnings,omitempty" doc:"What had to be guessed or left out in reading the body."`
}

var publishParameters = []parameter{
	text("topic_field", "The field that holds each event's topic. The URL's is for events without it."),
	flag("quiet", "Store a backfill that only backtests see. It needs time."),
	text("time", "With quiet: the field of each event's time, or several with commas, such as a date and a time of day."),
	text("time_format", "A strptime layout for time."),
	text("input", "json, csv or tsv. The default is found from the content, as for all that follow."),
	text("delimiter", "What stands between a table's cells."),
	text("decimal", "point or comma."),
	text("date_order", "dmy or mdy."),
	text("date_columns", "The columns, with commas between, in which a number such as 45322 is a spreadsheet's date."),
	text("encoding", "The character set."),
}

// asParameters rewords advice that names a flag of the command line.
var asParameters = strings.NewReplacer("--time-format", "?time_format", "--date-order", "?date_order",
	"--date-columns", "?date_columns", "--decimal", "?decimal", "--delimiter", "?delimiter", "--encoding", "?encoding", "--input", "?input", "--time", "?time")

// A batch is the events of one request.
type batch struct {
	topic    string
	events   []broker.Event
	lines    []int
	warnings []Remark
	// source is set for a table.
	source [][]byte
}

func publish(c *call) error {
	b := batch{topic: c.request.PathValue("topic")}
	topicField, err := c.topicField(b.topic)
	if err != nil {
		return err
	}
	options, err := c.inputOptions()
	if err != nil {
		return err
	}
	times, err := c.timeReader(&options)
	if err != nil {
		return err
	}
	if err := c.readEvents(&b, options); err != nil {
		return err
	}
	if topicField != nil {
		if err := b.readTopics(topicField); err != nil {
			return err
		}
	}
	if times != nil {
		if err := times.stamp(&b); err != nil {
			return err
		}
	}
	receipt, err := c.session.Publish(c.context(), b.events, broker.PublishOptions{IdempotencyKey: c.request.Header.Get("Idempotency-Key"), Source: b.source, Quiet: times != nil})
	if item, ok := errors.AsType[*broker.ItemError](err); ok {
		if errors.Is(err, broker.ErrForbidden) {
			return item.Err
		}
		return c.problemOf(item.Err).onLine(b.lines[item.Index])
	} else if err != nil {
		return err
	}
	if receipt.Repeated {
		c.writer.Header().Set("Idempotent-Replayed", "true")
	}
	return c.answer(Receipt{receipt.Accepted, receipt.LastSeq, b.warnings})
}

// A Header is the names of a table's columns, or other spellings of them.
type Header struct {
	Names []string `json:"names"`
}

// spellColumns serves a client that turns a table into JSON itself.
func spellColumns(c *call) error {
	header, err := readJSON[Header](c)
	if err != nil {
		return err
	}
	return c.answer(Header{c.broker.FieldsInUse(c.context()).Aliases(header.Names)})
}

func (c *call) inputOptions() (options input.Options, err error) {
	options.Complete, options.DateColumns = true, c.query.Get("date_columns")
	err = errors.Join(
		parseOption(c, "input", input.ParseFormat, &options.Format),
		parseOption(c, "delimiter", input.ParseDelimiter, &options.Delimiter),
		parseOption(c, "decimal", input.ParseDecimal, &options.Decimal),
		parseOption(c, "date_order", input.ParseDateOrder, &options.DateOrder),
		parseOption(c, "encoding", input.ParseEncoding, &options.Encoding),
	)
	return options, err
}

func parseOption[T any](c *call, name string, parse func(string) (T, error), into *T) (err error) {
	if text := c.query.Get(name); text != "" {
		if *into, err = parse(text); err != nil {
			return invalid("%s: %s", name, asParameters.Replace(err.Error()))
		}
	}
	return nil
}

func (c *call) readEvents(b *batch, options input.Options) error {
	isStructured := strings.HasPrefix(mediaTypeOf(c.request.Header.Get("Content-Type")), typeCloudEvents)
	if !isStructured && c.request.Header["Ce-Specversion"] != nil {
		return c.readBinary(b)
	}
	body, err := c.readBody()
	switch {
	case err != nil:
		return err
	case isStructured:
		return c.readStructured(b, body)
	case c.query == nil && isLoneEvent(body):
		b.add(bytes.TrimSpace(body), 1)
		return nil
	}
	return c.readRecords(b, body, options)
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

func namesTable(contentType string) bool {
	switch mediaTypeOf(contentType) {
	case "text/csv", "application/csv", "text/tsv", "text/tab-separated-values":
		return true
	}
	return false
}

func (b *batch) add(data []byte, line int) {
	b.events, b.lines = append(b.events, broker.Event{Topic: b.topic, Data: data}), append(b.lines, line)
}

func (b *batch) warn(line int, message string) {
	if len(b.warnings) < maxRemarks {
		b.warnings = append(b.warnings, Remark{Message: asParameters.Replace(message), Line: line})
	}
}

func (c *call) readRecords(b *batch, body []byte, options input.Options) error {
	options.Warn = b.warn
	options.Aliases = func([]string) input.FieldSet {
		b.source = [][]byte{[]byte(c.query.Encode()), body}
		return c.broker.FieldsInUse(c.context())
	}
	reader := input.NewReader(bytes.NewReader(body), options)
	isGuess := options.Format == input.Auto && options.Delimiter == 0
	var block []byte
	for total := 0; ; {
		record, err := reader.Next()
		if isGuess && reader.Columns() == 1 && !errors.Is(err, io.EOF) && !namesTable(c.request.Header.Get("Content-Type")) {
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
			if err := c.hold(size); err != nil {
				return err
			}
			block = make([]byte, 0, size)
		}
		block = append(block, record.Data...)
		b.add(block[len(block)-len(record.Data):], record.Line)
	}
}
