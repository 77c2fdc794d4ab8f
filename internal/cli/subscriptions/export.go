package subscriptions

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/lang"
)

// isDeclaration reports whether a key makes a record one of those that a server's export has beside subscriptions.
func isDeclaration(key string) bool {
	return key == "settings" || key == "term" || key == "function" || key == "declare_channel"
}

// declare reads such a record. Channels mean nothing without a server.
func (r *jsonReader) declare(key string, value piece) {
	var err error
	switch key {
	case "settings":
		err = r.settings(value)
	case "term":
		err = r.term(value)
	case "function":
		var function *lang.Function
		if function, err = lang.ParseFunction(value.unquoted()); err == nil {
			err = r.checkFunction(function.Name)
		}
	}
	if err != nil {
		r.failAt(value.start, diagnosticOf(err, 0).Message)
	}
}

func (r *jsonReader) settings(value piece) error {
	var settings struct {
		MinDegree *float64 `json:"min_degree"`
	}
	if json.Unmarshal([]byte(value.raw), &settings) != nil || settings.MinDegree == nil || engine.CheckDegree(*settings.MinDegree) != nil {
		return errors.New(`expected settings such as {"min_degree": 0.5}, with a degree from 0 to 1`)
	}
	if r.MinDegree != nil {
		r.MinDegree(*settings.MinDegree)
	}
	return nil
}

func (r *jsonReader) term(value piece) error {
	var term struct {
		Name  string `json:"name"`
		Shape string `json:"shape"`
	}
	if json.Unmarshal([]byte(value.raw), &term) != nil {
		return errors.New(`expected a term such as {"name": "near", "shape": "falling(1km, 5km)"}`)
	}
	name, _, err := lang.ParseTerm(term.Name, term.Shape)
	if err != nil {
		return err
	}
	return r.defineTerm(lang.Statement{ID: name, Text: term.Shape, Line: r.lineAt(value.start)})
}

// functionsInRecords leaves all mistakes to the pass that follows.
func functionsInRecords(source *Source) (functions []*lang.Function) {
	if !strings.Contains(source.Text, `"function"`) {
		return nil
	}
	r := newJSONReader(&reader{Reader: Reader{Problem: func(Problem) {}}, source: source})
	step := func() error {
		var record struct {
			Function string `json:"function"`
		}
		value, err := r.value()
		if err == nil && json.Unmarshal([]byte(value.raw), &record) == nil && record.Function != "" {
			if function, wrong := lang.ParseFunction(record.Function); wrong == nil {
				functions = append(functions, function)
			}
		}
		return err
	}
	if r.hasRecords() {
		r.each(step, step)
	} else {
		r.each(r.decoder.SkipValue, step) // In a map, "function" is an id.
	}
	return functions
}
