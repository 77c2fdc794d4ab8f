package pipeline

import (
	"fmt"

	"github.com/hark/hark/internal/audit"
	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/input"
	"github.com/hark/hark/internal/topic"
	"github.com/hark/hark/internal/value"
)

// Labels says where events get their topic and time.
type Labels struct {
	// Topic, unless empty, replaces the one that a file's name gives. With a
	// TopicField it is the topic of the events that lack that field.
	Topic      string
	TopicField event.Path
	// Clock, unless nil, reads the values of TimeFields.
	Clock      *input.Clock
	TimeFields []event.Path
}

// A labeller reads topics and times out of events, for one goroutine.
type labeller struct {
	Labels
	fields     event.Fields
	topicField event.Field
	timeFields []event.Field
	document   event.Document
	timeParts  [][]byte
	lastTopic  string
	doubts     input.TimeDoubts
}

func newLabeller(labels Labels) *labeller {
	schema := event.NewSchema()
	l := &labeller{Labels: labels, topicField: schema.Acquire(event.Root, labels.TopicField)}
	for _, path := range labels.TimeFields {
		l.timeFields = append(l.timeFields, schema.Acquire(event.Root, path))
	}
	l.fields = schema.Fields()
	return l
}

// label validates an event too, if it has to look into it.
func (l *labeller) label(e *engine.Event) error {
	if l.TopicField == nil && l.Clock == nil {
		return nil
	}
	return l.scan(e)
}

// scan validates and labels an event.
func (l *labeller) scan(e *engine.Event) error {
	err := l.document.Scan(l.fields, e.Data)
	if err == nil && l.TopicField != nil {
		err = l.readTopic(e)
	}
	if err == nil && l.Clock != nil {
		err = l.readTime(e)
	}
	return err
}

func (l *labeller) readTopic(e *engine.Event) error {
	if l.Topic != "" && len(l.document.Values(l.topicField, event.Whole)) == 0 {
		return nil
	}
	name, err := l.onlyValue(e, l.topicField, "--topic-field")
	if err != nil {
		return err
	}
	if string(name) != l.lastTopic || len(name) == 0 {
		copied := string(name)
		if err := topic.Check(copied); err != nil {
			return fmt.Errorf("--topic-field %s holds %.60q: %w", l.TopicField, name, err)
		}
		l.lastTopic = copied
	}
	e.Topic = l.lastTopic
	return nil
}

func (l *labeller) readTime(e *engine.Event) (err error) {
	l.timeParts = l.timeParts[:0]
	for _, field := range l.timeFields {
		part, err := l.onlyValue(e, field, "--time")
		if err != nil {
			return err
		}
		l.timeParts = append(l.timeParts, part)
	}
	if e.Time, err = l.Clock.Time(l.timeParts); err == nil {
		l.doubts.Note(l.Clock, l.timeParts)
	}
	return err
}

func (l *labeller) onlyValue(e *engine.Event, field event.Field, flag string) ([]byte, error) {
	var fault, advice string
	switch values := l.document.Values(field, event.Whole); {
	case len(values) == 0:
		fault = "has no value"
		if name, ok := audit.NearestName(l.fields.Path(field), e.Data); ok && !l.document.Exists(field, event.Whole) {
			advice = "; the nearest name in it is " + name
		}
	case len(values) > 1:
		fault = "has several values"
	case !values[0].Readable(value.AsText):
		fault = "holds an object"
	default:
		return values[0].Text, nil
	}
	return nil, fmt.Errorf("%s %s %s in this event%s", flag, l.fields.Path(field), fault, advice)
}
