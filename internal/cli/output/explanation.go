package output

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/hark/hark/internal/cli/terminal"
	"github.com/hark/hark/internal/eval"
)

// longestTest is the characters shown of a test, which may hold a whole polygon.
const longestTest = 100

func degreeText(degree float64) string { return strconv.FormatFloat(degree, 'f', -1, 64) }

// AppendExplanation appends a verdict, and a line for each test: an arrow if it
// decided, its degree, its text, and what it saw.
func AppendExplanation(dst []byte, seq uint64, explanation eval.Explanation) []byte {
	if seq > 1 {
		dst = append(dst, '\n')
	}
	switch degree := degreeText(explanation.Degree); {
	case explanation.Matches():
		dst = fmt.Appendf(dst, "event %d: match, degree %s\n", seq, degree)
	case explanation.Degree > 0:
		dst = fmt.Appendf(dst, "event %d: no match, degree %s is below %s\n", seq, degree, degreeText(explanation.MinDegree))
	default:
		dst = fmt.Appendf(dst, "event %d: no match\n", seq)
	}
	for _, test := range explanation.Tests {
		arrow, degree := "", degreeText(test.Degree)
		if test.Decisive {
			arrow = "->"
		}
		if test.Unknown {
			degree = "unknown"
		}
		line := fmt.Appendf(nil, "%2s %-8s  %*s%s", arrow, degree, 2*test.Depth, "", oneShortLine(test.Text))
		for i, operand := range test.Saw {
			separator, verb := ", ", " is "+operand.Value
			if i == 0 {
				separator = "   -- "
			}
			if operand.Value == "" {
				verb = " has no value"
			}
			line = append(line, separator+oneShortLine(operand.Operand)+verb...)
		}
		dst = append(terminal.AppendPrintable(dst, line), '\n')
	}
	return dst
}

func oneShortLine(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = strings.TrimSpace(lines[i])
	}
	characters := []rune(strings.Join(lines, " "))
	if len(characters) > longestTest {
		return string(characters[:longestTest]) + "…"
	}
	return string(characters)
}

type jsonExplanation struct {
	Seq       uint64     `json:"seq"`
	Topic     string     `json:"topic"`
	Matches   bool       `json:"matches"`
	Degree    float64    `json:"degree"`
	MinDegree float64    `json:"min_degree"`
	Tests     []jsonTest `json:"tests"`
}

type jsonTest struct {
	Test     string      `json:"test"`
	Depth    int         `json:"depth,omitempty"`
	Saw      []jsonSight `json:"saw,omitempty"`
	Degree   float64     `json:"degree"`
	Unknown  bool        `json:"unknown,omitempty"`
	Decisive bool        `json:"decisive,omitempty"`
}

type jsonSight struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// AppendExplanationJSON appends an explanation as one line of JSON.
func AppendExplanationJSON(dst []byte, seq uint64, topic string, explanation eval.Explanation) []byte {
	spelled := jsonExplanation{seq, topic, explanation.Matches(), explanation.Degree, explanation.MinDegree, []jsonTest{}}
	for _, test := range explanation.Tests {
		saw := make([]jsonSight, len(test.Saw))
		for i, sight := range test.Saw {
			saw[i] = jsonSight{sight.Operand, sight.Value}
		}
		spelled.Tests = append(spelled.Tests, jsonTest{test.Text, test.Depth, saw, test.Degree, test.Unknown, test.Decisive})
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	// Texts and finite numbers cannot fail.
	_ = encoder.Encode(spelled)
	return append(terminal.AppendPrintable(dst, bytes.TrimSpace(line.Bytes())), '\n')
}
