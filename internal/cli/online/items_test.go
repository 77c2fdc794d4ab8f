package online

import (
	"strings"
	"testing"

	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/lang"
)

func FuzzItems(f *testing.F) {
	for _, seed := range []string{
		"TERM a = falling(1, 2);\nSUBSCRIBE s WHERE n IS a AND m IS b;",
		"{\"id\":\"a\",\"query\":\"n IS b\"}\n{\"id\":\n{\"function\":\"f(x) = nats('a')\"} 1 ,",
		"[{\"id\":\"a\",\n\"pattern\":{\"a\":[1]}},\n{\"term\":{}},]",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkLine := func(line int) {
			if line < 1 || line > strings.Count(text, "\n")+strings.Count(text, "\r")+1 {
				t.Errorf("there is no line %d", line)
			}
		}
		r := itemReader{
			terms: make(map[string]bool), arguments: make(map[string]int),
			report: func(_ string, diagnostic lang.Diagnostic, _ bool) { checkLine(diagnostic.Line) },
		}
		r.read([]subscriptions.Source{{Name: "file", Text: text}})
		for _, it := range r.items {
			if checkLine(it.line); len(it.record) == 0 || strings.ContainsAny(it.record, "\r\n") {
				t.Errorf("the record %q is not one line", it.record)
			}
		}
	})
}
