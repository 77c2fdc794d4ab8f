package lang_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/hark/hark"
	"github.com/hark/hark/internal/lang"
)

var argumentsOf = map[string]int{"crowd": 1, "scan": 1, "plate": 1, "near": 2, "clock": 0, "length": -1}

func declaredIn(functions map[string]int) lang.Declared {
	return func(name string) (int, bool) {
		arguments, found := functions[name]
		return arguments, found
	}
}

func TestMessagesForCalls(t *testing.T) {
	compareWithGolden(t, "functions.golden", messagesFor(read(t, "functions.txt"), declaredIn(argumentsOf)))
}

func describeDeclarations(t *testing.T, source string) string {
	t.Helper()
	functions, found := map[string]int{}, lang.FunctionsOf(source)
	for _, f := range slices.Backward(found) {
		functions[f.Name] = len(f.Parameters)
	}
	var out strings.Builder
	for statement, err := range lang.ParseFile(source, declaredIn(functions)) {
		switch {
		case err != nil:
			checkDiagnostic(t, source, err)
			fmt.Fprintln(&out, "error", err)
		case statement.Function != nil:
			alone, err := lang.ParseFunction(statement.Text)
			same := func(f *lang.Function) bool { return reflect.DeepEqual(f, statement.Function) }
			if err != nil || !same(alone) || !slices.ContainsFunc(found, same) {
				t.Fatalf("%q: %q does not stand alone (%v), or was not found ahead", source, statement.Text, err)
			}
			fmt.Fprintf(&out, "line %d: %+v\n", statement.Line, *statement.Function)
		case statement.Query != nil:
			fmt.Fprintf(&out, "line %d: %s calls %v\n", statement.Line, statement.ID, statement.Query.Functions)
		}
	}
	return out.String()
}

func TestMessagesForDeclarations(t *testing.T) {
	compareWithGolden(t, "declarations.golden", describeDeclarations(t, read(t, "declarations.txt")))
}

func TestLimitsOfCalls(t *testing.T) {
	for named, term := range map[string]string{"100 levels": "crowd(?v%d) AS ?v%d", "1000 calls": "crowd(%d) AS ?v%d", "1000 bindings": "?v0.x%d AS ?v%d"} {
		query, err := "crowd(x) AS ?v0", error(nil)
		for i := 0; err == nil && i < 1000; i += 10 {
			for j := i; j < i+10; j++ {
				query += fmt.Sprintf(" AND "+term, j, j+1)
			}
			_, err = lang.ParseQuery(query, declaredIn(argumentsOf))
		}
		if err == nil || !strings.Contains(err.Error(), named) {
			t.Errorf("got %v, want the limit of %s", err, named)
		}
	}
}

// checkCalls holds a query that parses to matching as it is explained, and to parsing again when it is restored.
func checkCalls(t *testing.T, source string) {
	t.Helper()
	describeDeclarations(t, source)
	query, err := lang.ParseQuery(source, declaredIn(argumentsOf))
	if err != nil {
		checkDiagnostic(t, source, err)
		return
	}
	if query.Terms != nil {
		return
	}
	var options []hark.Option
	for name := range argumentsOf {
		options = append(options, hark.WithFunction(name, func(_ context.Context, args []json.RawMessage) (any, error) {
			if len(args) == 0 {
				return true, nil
			}
			return args[0], nil
		}))
	}
	engine, restored := hark.New(options...), hark.New(options...)
	event := hark.Event{Data: []byte(`{"a":1,"b":0.75,"x":"5","camera":1,"frame":{"a":60,"cars":[{"image":"x"},2]},"cars":[{"image":60}]}`)}
	if err := engine.Subscribe("a", source); err != nil {
		t.Fatalf("%q parses, but is refused: %v", source, err)
	}
	var saved strings.Builder
	if err := engine.Save(&saved); err != nil || restored.Restore(strings.NewReader(saved.String())) != nil {
		t.Fatalf("%q is not saved and restored: %v", source, err)
	}
	explanation, err := engine.Explain(t.Context(), source, event)
	notes, publishErr := restored.Publish(t.Context(), event, nil)
	if err != nil || publishErr != nil || query.Ranking == nil && explanation.Matches != (len(notes) == 1) || engine.Stats().FunctionFailures > 0 {
		t.Fatalf("%q gives %v, %v and is explained as %+v, %v", source, notes, publishErr, explanation, err)
	}
}

func FuzzCalls(f *testing.F) {
	for line := range strings.Lines(read(f, "functions.txt") + read(f, "declarations.txt")) {
		f.Add(line)
	}
	f.Fuzz(checkCalls)
}

func TestSplicedCalls(t *testing.T) {
	random, lines := rand.New(rand.NewPCG(1, 2)), slices.Collect(strings.Lines(read(t, "functions.txt")))
	wrappers := []string{"%s", "NOT (%s)", "(%s) IS FALSE", "ANY cars (%s)", "ANY scan(frame).cars (%s)", "crowd(degree(%s))", "x IN (a, degree(%s))"}
	piece := func() string {
		words := strings.Fields(lines[random.IntN(len(lines))])
		if random.IntN(3) == 0 {
			words = words[random.IntN(len(words)):]
		}
		return fmt.Sprintf(wrappers[random.IntN(len(wrappers))], strings.Join(words, " "))
	}
	for range 5000 {
		checkCalls(t, piece()+[]string{" AND ", " OR ", " "}[random.IntN(3)]+piece())
	}
}
