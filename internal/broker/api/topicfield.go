package api

import (
	"cmp"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
	"github.com/hark/hark/internal/value"
)

// topicField checks a request's topic, and returns nil unless its events name their own.
// A topic that is only a fallback need not be among the token's.
func (c *call) topicField(fallback string) (event.Path, error) {
	text := c.query.Get("topic_field")
	if text == "" {
		return nil, c.session.MayPublish(fallback)
	}
	path, err := lang.ParsePath(text)
	if err != nil {
		err = invalid("topic_field: %v", err)
	}
	return path, cmp.Or(refusal.Invalid(topic.Check(fallback)), err)
}

// readTopics gives the events that have the field its value as their topic.
func (b *batch) readTopics(path event.Path) error {
	schema := event.NewSchema()
	field := schema.Acquire(event.Root, path)
	fields := schema.Fields()
	var document event.Document
	for i := range b.events {
		if err := document.Scan(fields, b.events[i].Data); err != nil {
			return invalid("%v", err).onLine(b.lines[i])
		}
		switch values := document.Values(field, event.Whole); {
		case len(values) == 0:
		case len(values) > 1 || !values[0].Readable(value.AsText):
			return invalid("the event needs one number or text in %s, for its topic", path).onLine(b.lines[i])
		default:
			b.events[i].Topic = string(values[0].Text)
		}
	}
	if b.source != nil {
		b.source = append(b.source, []byte(b.topic))
	}
	return nil
}
