package api

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hark/hark/internal/broker"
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
	if err != nil {
		return b.place(err)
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

func namesTable(contentType string) bool {
	switch mediaTypeOf(contentType) {
	case "text/csv", "application/csv", "text/tsv", "text/tab-separated-values":
		return true
	}
	return false
}

func (c *call) readRecords(b *batch, body []byte, options input.Options) error {
	options.Aliases = func([]string) input.FieldSet {
		b.source = [][]byte{[]byte(c.query.Encode()), body}
		return c.broker.FieldsInUse(c.context())
	}
	return b.read(body, options, namesTable(c.request.Header.Get("Content-Type")), c.hold)
}
