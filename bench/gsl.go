package main

import (
	"slices"
	"unsafe"

	"github.com/nats-io/nats-server/v2/server/gsl"

	"github.com/hark/hark/internal/event"
	"github.com/hark/hark/internal/testkit/workload"
)

var gslPeer = peer{
	name: "gsl",
	note: "NATS's subject trie. On routing, fields become the words of a subject and are extracted by hark's own " +
		"scanner. On topics it gets the topic alone, while hark also validates the event.",
	open: func(workload.Event) (matcher, error) { return newGSL(), nil },
}

// routingLayouts are the subjects that a NATS user would design for routing. Each starts with the
// field that its subscriptions always test, so that no lookup follows a wildcard from the root.
var routingLayouts = [][]string{{"tenant", "type", "region", "severity"}, {"device", "severity"}}

type gslMatcher struct {
	topics  *gsl.GenericSublist[int]
	layouts []gslLayout
	routes  bool // some subscription tests fields

	fields   event.Fields
	document event.Document
	subject  []byte
	ids      []int
	collect  func(id int) // appends to ids; made once, as a closure would be allocated for each event
}

type gslLayout struct {
	names  []string
	fields []event.Field
	list   *gsl.GenericSublist[int]
}

func newGSL() *gslMatcher {
	m, schema := &gslMatcher{topics: gsl.NewSublist[int]()}, event.NewSchema()
	for _, names := range routingLayouts {
		layout := gslLayout{names: names, list: gsl.NewSublist[int]()}
		for _, name := range names {
			layout.fields = append(layout.fields, schema.Acquire(event.Root, event.Path{{Key: name}}))
		}
		m.layouts = append(m.layouts, layout)
	}
	m.fields = schema.Fields()
	m.collect = func(id int) { m.ids = append(m.ids, id) }
	return m
}

func (m *gslMatcher) subscribe(id int, query workload.Query) error {
	if query.From != "" {
		return m.topics.Insert(query.From, id)
	}
	tests, err := equalities(query.Where)
	if err != nil {
		return err
	}
	m.routes = true
	for _, layout := range m.layouts {
		if !slices.ContainsFunc(tests, func(test workload.In) bool { return !slices.Contains(layout.names, test.Field) }) {
			return layout.insert(id, tests, "", layout.names)
		}
	}
	return unable("no subject is laid out for these fields")
}

// insert files id under every combination of the tests' values. An event fits one at most.
func (l gslLayout) insert(id int, tests []workload.In, subject string, remaining []string) error {
	if len(remaining) == 0 {
		return l.list.Insert(subject[1:], id)
	}
	words := []string{"*"}
	if at := slices.IndexFunc(tests, func(test workload.In) bool { return test.Field == remaining[0] }); at >= 0 {
		words = tests[at].Values
	}
	for _, word := range words {
		if err := l.insert(id, tests, subject+"."+word, remaining[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (m *gslMatcher) match(published workload.Event, ids []int) ([]int, error) {
	m.ids = ids
	if !m.routes {
		m.topics.Match(published.Topic, m.collect)
		return m.ids, nil
	}
	if err := m.document.Scan(m.fields, published.Data); err != nil {
		return nil, err
	}
	for _, layout := range m.layouts {
		m.subject = m.subject[:0]
		for _, field := range layout.fields {
			m.subject = append(append(m.subject, '.'), m.document.Values(field, event.Whole)[0].Text...)
		}
		// MatchBytes would allocate a copy of the subject.
		layout.list.Match(unsafe.String(&m.subject[1], len(m.subject)-1), m.collect)
	}
	return m.ids, nil
}
