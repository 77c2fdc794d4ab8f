package subscriptions

import (
	"fmt"

	"github.com/hark/hark/internal/lang"
)

// A declaration is the first one of a function.
type declaration struct {
	source    *Source
	arguments int
	// refusal waits for the statement to be read, which gives it a line.
	refusal error
}

// findFunctions comes before all parsing, because a declared name changes how a query is read.
func (r *reader) findFunctions(sources []Source) {
	r.functions = make(map[string]*declaration)
	for i := range sources {
		source := &sources[i]
		for _, function := range source.Functions() {
			if r.functions[function.Name] != nil {
				continue
			}
			first := &declaration{source: source, arguments: len(function.Parameters)}
			if r.functions[function.Name] = first; r.Function != nil && function.Transport != "" {
				first.refusal = r.Function(source.Name, function)
			}
		}
	}
	if len(r.functions) > 0 {
		r.declared = r.argumentsOf
	}
}

// Functions returns those that a source declares.
func (s *Source) Functions() []*lang.Function {
	switch {
	case s.IsQuery:
		return nil
	case s.isJSON():
		return functionsInRecords(s)
	}
	return lang.FunctionsOf(s.Text)
}

func (r *reader) argumentsOf(name string) (arguments int, found bool) {
	if first := r.functions[name]; first != nil {
		return first.arguments, true
	}
	return 0, false
}

// checkFunction returns what is wrong with a declaration that the parser has passed.
func (r *reader) checkFunction(name string) error {
	switch first := r.functions[name]; {
	case first == nil:
		// The first pass lost its way at an earlier mistake, which has been reported.
	case first.source != r.source:
		return fmt.Errorf("the function %s is already declared in %s", name, first.source.Name)
	case first.refusal != nil:
		return fmt.Errorf("function %s: %w", name, first.refusal)
	}
	return nil
}
