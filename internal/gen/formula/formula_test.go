package formula

import "testing"

// evaluate gives a template's text, or its mistake.
func evaluate(template string) (text string) {
	defer func() {
		if caught := recover(); caught != nil {
			text = caught.(Mistake).Message
		}
	}()
	s := new(State)
	formula := NewScope(NewTables(1)).Template(template, func(at int) int { return at })
	return string(s.AppendText(nil, formula(s), 0))
}

func TestNumbersCompareAsTheyAreWritten(t *testing.T) {
	for template, want := range map[string]string{
		"{0.1 + 0.2 == 0.3} {0.1 + 0.2 > 0.3} {0.1 + 0.2 <= 0.3}": "true false true",
		"{0.3 / 0.1 == 3} {0.3 / 0.1 < 3} {0.3 / 0.1 >= 3}":       "true false true",
		"{1.00000000000001 > 1} {1e-300 > 0} {-1e308 < 1e308}":    "true true true",
		"{9007199254740992 > 9007199254740991}":                   "true",
	} {
		if got := evaluate(template); got != want {
			t.Errorf("%s gave %q, want %q", template, got, want)
		}
	}
}

func TestAnEmptyListHasNoElement(t *testing.T) {
	if got, want := evaluate("{repeat(0, 1)[0]}"), "this list is empty"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
