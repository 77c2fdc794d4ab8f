package api

import (
	"fmt"
	"strings"
	"time"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/value"
)

// A timeReader finds the times of a backfill's events in their fields.
type timeReader struct {
	clock    *input.Clock
	fields   event.Fields
	wanted   []event.Field
	document event.Document
	parts    [][]byte
	doubts   input.TimeDoubts
}

// timeReader returns nil unless the request is a backfill. It tells the options of its fields.
func (c *call) timeReader(options *input.Options) (_ *timeReader, err error) {
	switch quiet, timed := c.isSet("quiet"), c.query.Get("time") != ""; {
	case quiet && !timed:
		return nil, invalid("a backfill needs the field of its events' times, as in ?quiet=true&time=listed_at")
	case !quiet && (timed || c.query.Has("time_format")):
		return nil, invalid("only a backfill keeps its own times; add quiet=true, or leave out time")
	case !quiet:
		return nil, nil
	}
	schema, t := event.NewSchema(), new(timeReader)
	pending := ""
	// A comma may also stand within a quoted name, and then the piece before it is no path.
	for piece := range strings.SplitSeq(c.query.Get("time"), ",") {
		var path event.Path
		if path, err = lang.ParsePath(pending + piece); err != nil {
			if pending += piece + ","; len(pending) > 1<<10 {
				break
			}
			continue
		}
		pending, t.wanted = "", append(t.wanted, schema.Acquire(event.Root, path))
		if len(path) == 1 {
			options.TimeFields = append(options.TimeFields, path[0].Key)
		}
	}
	if err != nil {
		return nil, invalid("time: %v", err)
	}
	options.TimeFormat = c.query.Get("time_format")
	if t.clock, err = input.NewClock(options.TimeFormat, len(t.wanted)); err != nil {
		return nil, invalid("%s", asParameters.Replace(err.Error()))
	}
	t.clock.DateOrder, t.fields = options.DateOrder, schema.Fields()
	return t, nil
}

func (t *timeReader) stamp(b *batch) (err error) {
	for i := range b.events {
		if b.events[i].Time, err = t.timeOf(b.events[i].Data); err != nil {
			return invalid("%s", asParameters.Replace(err.Error())).onLine(b.lines[i])
		}
	}
	if doubt := t.doubts.Warning(); t.doubts.IsSure() {
		return invalid("%s", asParameters.Replace(doubt))
	} else if doubt != "" {
		b.warn(0, doubt)
	}
	return nil
}

func (t *timeReader) timeOf(data []byte) (time.Time, error) {
	if err := t.document.Scan(t.fields, data); err != nil {
		return time.Time{}, err
	}
	t.parts = t.parts[:0]
	for _, field := range t.wanted {
		values := t.document.Values(field, event.Whole)
		if len(values) != 1 || !values[0].Readable(value.AsText) {
			return time.Time{}, fmt.Errorf("the event needs one number or text in %s, for its time", t.fields.Path(field))
		}
		t.parts = append(t.parts, values[0].Text)
	}
	at, err := t.clock.Time(t.parts)
	if err == nil {
		t.doubts.Note(t.clock, t.parts)
	}
	return at, err
}
