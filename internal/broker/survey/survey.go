// Package survey describes the fields of some events, for someone who is about to write a query.
package survey

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/event"
)

// The bounds of a survey. What lies past them is left out.
const (
	maxFields       = 200
	maxPathBytes    = 200
	maxExampleRunes = 80
)

// A Field is a path that leads to values. Like a path in a query, it goes through arrays.
type Field struct {
	// Path is spelled as in a query.
	Path string
	// Types holds some of number, text, boolean and null, in the order of their names.
	Types []string
	// List says that there was an array on the way.
	List bool
	// Events counts those that had it.
	Events int
	// Example is the first value that is not null, as text, cut short if long.
	Example string
	// Least and Most bound its numbers, and are nil without any.
	Least, Most *float64

	lastEvent int
}

// Size is about the bytes that some fields take as JSON.
func Size(fields []Field) (size int) {
	for _, field := range fields {
		size += len(field.Path) + len(field.Example) + 100
	}
	return size
}

type survey struct {
	decoder jsontext.Decoder
	fields  []Field
	places  map[string]int
	// event counts from 1.
	event int
}

// Fields returns the fields of some JSON objects, in the order in which they first appear.
func Fields(events [][]byte) []Field {
	s := &survey{places: make(map[string]int)}
	for _, data := range events {
		s.event++
		s.decoder.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		_ = s.value("", false) // Of a damaged event, the fields before the damage count.
	}
	return s.fields
}

func (s *survey) value(path string, list bool) error {
	if len(path) > maxPathBytes {
		return s.decoder.SkipValue()
	}
	token, err := s.decoder.ReadToken()
	if err != nil {
		return err
	}
	kind := token.Kind()
	if kind != '{' && kind != '[' {
		s.note(path, list, token)
		return nil
	}
	for next := s.decoder.PeekKind(); err == nil && next != '}' && next != ']'; next = s.decoder.PeekKind() {
		if kind == '[' {
			err = s.value(path, true)
		} else if token, err = s.decoder.ReadToken(); err == nil {
			err = s.value(join(path, token.String()), list)
		}
	}
	if err == nil {
		_, err = s.decoder.ReadToken()
	}
	return err
}

func join(path, key string) string {
	spelled := event.Path{{Key: key}}.String()
	if path == "" {
		return spelled
	}
	return path + "." + spelled
}

var typeNames = map[jsontext.Kind]string{'0': "number", '"': "text", 't': "boolean", 'f': "boolean", 'n': "null"}

func (s *survey) note(path string, list bool, token jsontext.Token) {
	place, known := s.places[path]
	if !known {
		if place = len(s.fields); place == maxFields {
			return
		}
		s.places[path], s.fields = place, append(s.fields, Field{Path: path})
	}
	field := &s.fields[place]
	if field.List = field.List || list; field.lastEvent != s.event {
		field.lastEvent, field.Events = s.event, field.Events+1
	}
	if at, found := slices.BinarySearch(field.Types, typeNames[token.Kind()]); !found {
		field.Types = slices.Insert(field.Types, at, typeNames[token.Kind()])
	}
	if field.Example == "" && token.Kind() != 'n' {
		field.Example = shortened(token.String())
	}
	if token.Kind() != '0' {
		return
	}
	if number, err := strconv.ParseFloat(token.String(), 64); err == nil {
		if field.Least == nil {
			field.Least, field.Most = new(number), new(number)
		}
		*field.Least, *field.Most = min(*field.Least, number), max(*field.Most, number)
	}
}

func shortened(text string) string {
	if runes := []rune(text); len(runes) > maxExampleRunes {
		return string(runes[:maxExampleRunes]) + "…"
	}
	return text
}
