package main

import (
	"encoding/json"
	"strconv"
	"strings"

	"quamina.net/go/quamina"

	"github.com/hark/hark/internal/testkit/workload"
	"github.com/hark/hark/internal/topic"
)

var quaminaPeer = peer{
	name: "quamina",
	note: "It has no ranges, and is slow where many patterns share values, as they do here. " +
		"On topics it gets the topic's words as a small object in place of the event.",
	open: func(workload.Event) (matcher, error) {
		automaton, err := quamina.New()
		return &quaminaMatcher{automaton: automaton}, err
	},
}

type quaminaMatcher struct {
	automaton *quamina.Quamina
	byTopic   bool
	object    []byte
}

func (m *quaminaMatcher) subscribe(id int, query workload.Query) error {
	pattern := map[string][]string{}
	if m.byTopic = query.From != ""; m.byTopic {
		// Quamina's own * would run across dots, so each word is a field.
		words := strings.Split(query.From, ".")
		pattern["words"] = []string{strconv.Itoa(len(words))}
		for i, word := range words {
			if word != topic.AnyWord {
				pattern[strconv.Itoa(i)] = []string{word}
			}
		}
	} else {
		tests, err := equalities(query.Where)
		if err != nil {
			return err
		}
		for _, test := range tests {
			pattern[test.Field] = test.Values
		}
	}
	text, err := json.Marshal(pattern)
	if err != nil {
		return err
	}
	return m.automaton.AddPattern(id, string(text))
}

func (m *quaminaMatcher) match(event workload.Event, ids []int) ([]int, error) {
	if m.byTopic {
		event.Data = m.topicObject(event.Topic)
	}
	matches, err := m.automaton.MatchesForEvent(event.Data)
	for _, id := range matches {
		ids = append(ids, id.(int))
	}
	return ids, err
}

// topicObject turns a.b into {"0":"a","1":"b","words":"2"}.
func (m *quaminaMatcher) topicObject(name string) []byte {
	object, words := m.object[:0], int64(0)
	object = append(object, `{"`...)
	for word := range strings.SplitSeq(name, ".") {
		object = append(strconv.AppendInt(object, words, 10), `":"`...)
		object = append(append(object, word...), `","`...)
		words++
	}
	m.object = append(strconv.AppendInt(append(object, `words":"`...), words, 10), `"}`...)
	return m.object
}
