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

	"github.com/hark/hark"
	"github.com/hark/hark/internal/cli/console"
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

// Layout is what a Printer must know before its first line.
type Layout struct {
	// Width is the columns of the terminal, or 0 if the output goes elsewhere.
	Width int
	// LongestID is in bytes.
	LongestID int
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

	// An event's lines differ only in their id and degree, so the rest is spelled once.
	head, tail []byte
	table      table
}

// NewPrinter returns a Printer to out.
func NewPrinter(out io.Writer, format Format, layout Layout) *Printer {
	return &Printer{out: out, format: format, layout: layout}
}

// Print prints a line for each of an event's notifications.
func (p *Printer) Print(event Event, notes []hark.Notification) {
	for i := range notes {
		if i == 0 || notes[i].Degree != notes[i-1].Degree {
			p.spell(event, notes[i].Degree)
		}
		id := notes[i].Subscription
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
func (p *Printer) spell(event Event, degree float64) {
	switch p.format {
	case JSON:
		p.head = append(p.head[:0], `{"subscription":"`...)
		p.tail = p.appendJSONTail(p.tail[:0], event, degree)
	case Table:
		p.spellRow(event, degree)
	default:
		p.head = append(strconv.AppendUint(p.head[:0], event.Seq, 10), '\t')
		p.tail = append(p.tail[:0], '\n')
	}
}

func (p *Printer) appendJSONTail(tail []byte, event Event, degree float64) []byte {
	tail = strconv.AppendUint(append(tail, `","seq":`...), event.Seq, 10)
	tail, _ = jsontext.AppendQuote(append(tail, `,"topic":`...), event.Topic) // A topic is valid UTF-8.
	tail = appendDegree(append(tail, `,"degree":`...), degree)
	tail = append(append(append(tail, `,"event":`...), event.Data...), '}')
	if p.layout.Width > 0 {
		tail = console.AppendPrintable(nil, tail)
	}
	return append(tail, '\n')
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
