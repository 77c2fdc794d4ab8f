// Package output prints notifications in the formats of hark match.
package output

import (
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/engine"
)

// A Format is a value of --format.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Table Format = "table"
	IDs   Format = "ids"
	Count Format = "count"
)

// Formats lists the names that ParseFormat knows.
func Formats() []string { return []string{string(JSON), string(Table), string(IDs), string(Count)} }

// ParseFormat reads the value of --format.
func ParseFormat(name string) (Format, error) {
	if !slices.Contains(Formats(), name) {
		return "", fmt.Errorf("--format is one of %s, not %q", strings.Join(Formats(), ", "), name)
	}
	return Format(name), nil
}

// An Event is what some notifications are about.
type Event struct {
	Seq   uint64
	Topic string
	// Data is a JSON object on one line.
	Data []byte
}

// A Line is a notification, in half the room unless it has details.
type Line struct {
	Subscription string
	Degree       float64
	// Details is nil for a notification with nothing more to it.
	Details *engine.Notification
}

// HasDetails reports whether a notification's Line needs them.
func HasDetails(note *engine.Notification) bool {
	return note.Rank != 0 || note.Cleared || note.Bindings != ""
}

// Layout is what a Printer must know before its first line.
type Layout struct {
	// Width is the columns of the terminal, or 0 if the output goes elsewhere.
	Width int
	// LongestID is in bytes.
	LongestID int
	// Ranks says that some subscription does.
	Ranks bool
}

// flushAbove keeps the buffer small enough to stay in the processor's cache.
const flushAbove = 64 << 10

// A Printer buffers its output, and writes only whole lines. After a failed
// write it drops the rest, and Flush returns the error.
type Printer struct {
	out    io.Writer
	format Format
	layout Layout
	buffer []byte
	err    error

	// Most of an event's lines differ only in their id and degree, so the rest is spelled once.
	head, tail []byte
	table      table
}

// NewPrinter returns a Printer to out.
func NewPrinter(out io.Writer, format Format, layout Layout) *Printer {
	return &Printer{out: out, format: format, layout: layout}
}

// Print prints lines that are about an event, unless their details name another.
func (p *Printer) Print(event Event, lines []Line) {
	for i := range lines {
		line := &lines[i]
		if i == 0 || line.Degree != lines[i-1].Degree || line.Details != lines[i-1].Details {
			p.spell(event, line)
		}
		id := line.Subscription
		p.buffer = append(append(p.buffer, p.head...), id...)
		if p.format == Table {
			p.buffer = appendSpaces(p.buffer, p.table.idWidth-len(id))
		}
		if p.buffer = append(p.buffer, p.tail...); len(p.buffer) > flushAbove && p.Flush() != nil {
			return
		}
	}
}

// spell sets what stands before and after the id, which needs no escapes in any format.
func (p *Printer) spell(event Event, line *Line) {
	if line.Details != nil && line.Details.Event != nil {
		own := line.Details.Event
		event = Event{Seq: own.Seq, Topic: own.Topic, Data: own.Data}
	}
	switch p.format {
	case JSON:
		p.head = append(p.head[:0], `{"subscription":"`...)
		p.tail = p.appendJSONTail(p.tail[:0], event, line)
	case Table:
		p.spellRow(event, line)
	default:
		p.head = append(strconv.AppendUint(p.head[:0], event.Seq, 10), '\t')
		p.tail = append(p.tail[:0], '\n')
	}
}

func (p *Printer) appendJSONTail(tail []byte, event Event, line *Line) []byte {
	tail = strconv.AppendUint(append(tail, `","seq":`...), event.Seq, 10)
	tail, _ = jsontext.AppendQuote(append(tail, `,"topic":`...), event.Topic) // A topic is valid UTF-8.
	tail = appendDegree(append(tail, `,"degree":`...), line.Degree)
	if line.Details != nil {
		tail = appendJSONDetails(tail, line.Details)
	}
	tail = append(append(append(tail, `,"event":`...), event.Data...), '}')
	if p.layout.Width > 0 {
		tail = terminal.AppendPrintable(nil, tail)
	}
	return append(tail, '\n')
}

func appendJSONDetails(dst []byte, note *engine.Notification) []byte {
	if note.Rank != 0 {
		dst = jsontext.AppendFloat(append(dst, `,"score":`...), note.Score, 64)
		dst = strconv.AppendInt(append(dst, `,"rank":`...), int64(note.Rank), 10)
	}
	if note.Bindings != "" {
		dst = append(append(dst, `,"bindings":`...), note.Bindings...)
	}
	if note.Cleared {
		dst = append(dst, `,"cleared":true`...)
	}
	return dst
}

func appendDegree(dst []byte, degree float64) []byte {
	if degree == 1 {
		return append(dst, '1')
	}
	return strconv.AppendFloat(dst, degree, 'f', -1, 64)
}

// PrintCounts prints a line for each id.
func (p *Printer) PrintCounts(counts iter.Seq2[string, uint64]) {
	for id, count := range counts {
		p.buffer = strconv.AppendUint(append(append(p.buffer, id...), '\t'), count, 10)
		if p.buffer = append(p.buffer, '\n'); len(p.buffer) > flushAbove && p.Flush() != nil {
			return
		}
	}
}

// Flush writes what is buffered, and returns the first error so far.
func (p *Printer) Flush() error {
	if p.err == nil && len(p.buffer) > 0 {
		_, p.err = p.out.Write(p.buffer)
	}
	p.buffer = p.buffer[:0]
	return p.err
}
