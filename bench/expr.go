package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/vm"

	"github.com/hark/hark/internal/testkit/workload"
	"github.com/hark/hark/internal/topic"
)

var exprPeer = peer{
	name: "expr",
	note: "One compiled program for each subscription, run in a loop on one reused VM after the event is decoded once.",
	open: newExpr,
}

type exprMatcher struct {
	example  record // tells the compiler the fields' types
	options  []expr.Option
	programs []*vm.Program // by id
	machine  vm.VM
}

// environment is an event's fields, with its topic as word0, word1… and their number as words.
// Separate variables spare expr the reflection that it needs to index a slice.
func environment(event workload.Event) (record, error) {
	fields, err := decode(event)
	if err != nil {
		return nil, err
	}
	words := strings.Split(event.Topic, ".")
	fields["words"] = len(words)
	for i, word := range words {
		fields["word"+strconv.Itoa(i)] = word
	}
	return fields, nil
}

func newExpr(event workload.Event) (matcher, error) {
	example, err := environment(event)
	return &exprMatcher{example: example, options: []expr.Option{
		expr.Env(example),
		expr.AsBool(),
		expr.Function("phrase", func(a ...any) (any, error) { return hasPhrase(a[0].(string), a[1].(string)), nil }),
		expr.Function("about", func(a ...any) (any, error) { return passes(about(a[0].(float64), a[1].(float64))), nil }),
		expr.Function("near", func(a ...any) (any, error) {
			return passes(near(a[0].(float64), a[1].(float64), workload.Near{
				Latitude: a[2].(float64), Longitude: a[3].(float64),
				InnerKilometres: a[4].(float64), OuterKilometres: a[5].(float64),
			})), nil
		}),
	}}, err
}

func (m *exprMatcher) subscribe(_ int, query workload.Query) error {
	var source string
	if query.From != "" {
		source = topicSource(query.From)
	} else {
		source = m.source(query.Where)
	}
	program, err := expr.Compile(source, m.options...)
	m.programs = append(m.programs, program)
	return err
}

func (m *exprMatcher) match(event workload.Event, ids []int) ([]int, error) {
	fields, err := environment(event)
	if err != nil {
		return nil, err
	}
	for id, program := range m.programs {
		holds, err := m.machine.Run(program, fields)
		if err != nil {
			return nil, err
		}
		if holds.(bool) {
			ids = append(ids, id)
		}
	}
	return ids, nil
}

func topicSource(pattern string) string {
	words := strings.Split(pattern, ".")
	source := fmt.Sprintf("words == %d", len(words))
	for i, word := range words {
		if word != topic.AnyWord {
			source += fmt.Sprintf(" && word%d == %q", i, word)
		}
	}
	return source
}

// source translates a condition. A vague test is cut on its own, which comes to the same as cutting
// the whole so long as no NOT stands over it.
func (m *exprMatcher) source(condition workload.Condition) string {
	switch c := condition.(type) {
	case workload.And:
		return "(" + joined(c, " && ", m.source) + ")"
	case workload.Or:
		return "(" + joined(c, " || ", m.source) + ")"
	case workload.Not:
		return "!(" + m.source(c.Operand) + ")"
	case workload.In:
		equalsAny := func(operand string) string {
			return joined(c.Values, " || ", func(value string) string { return operand + " == " + strconv.Quote(value) })
		}
		if _, isArray := m.example[c.Field].([]any); isArray {
			return "any(" + c.Field + ", " + equalsAny("#") + ")"
		}
		return "(" + equalsAny(c.Field) + ")"
	case workload.Flag:
		return fmt.Sprintf("%s == %t", c.Field, c.Value)
	case workload.Between:
		return fmt.Sprintf("(%s >= %f && %[1]s <= %[3]f)", c.Field, c.Low, c.High)
	case workload.Above:
		if c.OrEqual {
			return fmt.Sprintf("%s >= %f", c.Field, c.Bound)
		}
		return fmt.Sprintf("%s > %f", c.Field, c.Bound)
	case workload.Prefix:
		return fmt.Sprintf("%s startsWith %q", c.Field, c.Text)
	case workload.Infix:
		return fmt.Sprintf("%s contains %q", c.Field, c.Text)
	case workload.Phrase:
		return fmt.Sprintf("phrase(%s, %q) == %t", c.Field, c.Text, !c.Absent)
	case workload.Near:
		return fmt.Sprintf("near(lat, lon, %f, %f, %f, %f)", c.Latitude, c.Longitude, c.InnerKilometres, c.OuterKilometres)
	case workload.About:
		return fmt.Sprintf("about(%s, %f)", c.Field, c.Centre)
	}
	panic(fmt.Sprintf("no translation of %T", condition))
}
