package guide

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

type page struct {
	needs, ports []string
	small        map[string]string
	steps        []step
}

type step struct {
	line           int
	script, output string
	// repeat runs the script until it succeeds with that output.
	repeat bool
}

var directive = regexp.MustCompile(`^<!-- test (\w+)(?:: (.+))? -->$`)

func parse(text string) (page, error) {
	p := page{ports: []string{"7070"}, small: map[string]string{}}
	var repeat, skip, skipped bool
	awaitsOutput := -1
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		line, number := strings.TrimSpace(lines[i]), i+1
		if language, fenced := strings.CutPrefix(line, "```"); fenced {
			indent, _, _ := strings.Cut(lines[i], "`")
			var body strings.Builder
			for i++; i < len(lines) && strings.TrimSpace(lines[i]) != "```"; i++ {
				body.WriteString(strings.TrimPrefix(lines[i], indent) + "\n")
			}
			switch {
			case i == len(lines):
				return p, fmt.Errorf("line %d: the block is never closed", number)
			case language == "sh":
				if awaitsOutput = -1; !skip {
					awaitsOutput = len(p.steps)
					p.steps = append(p.steps, step{line: number, script: body.String(), repeat: repeat})
				}
				repeat, skip, skipped = false, false, skip
			case language == "text" || language == "json":
				if awaitsOutput >= 0 {
					p.steps[awaitsOutput].output = body.String()
				} else if !skipped {
					return p, fmt.Errorf("line %d: this output follows no sh block", number)
				}
				awaitsOutput = -1
			case language == "" || language == "console" || language == "bash":
				return p, fmt.Errorf("line %d: this block would go unchecked; mark it sh or text", number)
			}
			continue
		}
		if !strings.HasPrefix(line, "<!-- test") {
			continue
		}
		parts := directive.FindStringSubmatch(line)
		if parts == nil {
			return p, fmt.Errorf("line %d: cannot read %s", number, line)
		}
		switch name, words := parts[1], strings.Fields(parts[2]); {
		case name == "needs":
			p.needs = append(p.needs, words...)
		case name == "ports":
			p.ports = append(p.ports, words...)
		case name == "small" && len(words) == 2:
			p.small[words[0]] = words[1]
		case name == "until" && len(words) > 0:
			p.steps = append(p.steps, step{line: number, script: parts[2] + "\n", output: "…\n", repeat: true})
		case name == "repeat":
			repeat = true
		case name == "skip":
			skip = true
		default:
			return p, fmt.Errorf("line %d: cannot read %s", number, line)
		}
	}
	if len(p.steps) == 0 {
		return p, errors.New("the page runs nothing")
	}
	return p, nil
}

// A word may be a number with commas between its thousands, but is never part of a fraction.
var word = regexp.MustCompile(`\d{1,3}(?:,\d{3})+\b|\d+\.\d+|\w+`)

func swap(text string, swaps map[string]string) string {
	return word.ReplaceAllStringFunc(text, func(found string) string {
		if other, swapped := swaps[found]; swapped {
			return other
		}
		return found
	})
}

var lineEnd = regexp.MustCompile(`[ \t\r]*\n`)

// fits reports whether a block printed what the page shows.
func fits(printed, shown string) bool {
	if printed != "" && !strings.HasSuffix(printed, "\n") {
		printed += "\n"
	}
	var pattern strings.Builder
	for line := range strings.Lines(lineEnd.ReplaceAllString(shown, "\n")) {
		if line == "…\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), "…", ".*"))
		}
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`).MatchString(lineEnd.ReplaceAllString(printed, "\n"))
}

func TestParse(t *testing.T) {
	fenced := strings.NewReplacer("~", "```", "|", "\n").Replace
	got, err := parse(fenced("<!-- test needs: jq -->|<!-- test ports: 25 -->|<!-- test small: 100 2 -->|<!-- test skip -->|~sh|a|~|" +
		"<!-- test repeat -->|  ~sh|  b|  ~|<!-- test until: c -->|~sql|d|~|~text|e|~|~sh|f|~"))
	want := page{needs: []string{"jq"}, ports: []string{"7070", "25"}, small: map[string]string{"100": "2"},
		steps: []step{{9, "b\n", "e\n", true}, {12, "c\n", "…\n", true}, {19, "f\n", "", false}}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, wrong := range []string{"", "~sh|a", "~text|a|~|~sh|a|~", "~sh|a|~|~text|~|~text|~", "~sh|a|~|~|b|~", "<!-- test need: jq -->|~sh|a|~"} {
		if _, err := parse(fenced(wrong)); err == nil {
			t.Errorf("%q is accepted", wrong)
		}
	}
}

func TestSwap(t *testing.T) {
	got := swap("a:7070/b 17070 0.7070 1,000 1,000,000 7070,7070", map[string]string{"7070": "1", "1,000": "2"})
	if want := "a:1/b 17070 0.7070 2 1,000,000 1,1"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestFits(t *testing.T) {
	for _, c := range []struct {
		printed, shown string
		want           bool
	}{
		{"", "", true}, {"a\n", "", false}, {"", "a\n", false}, {"a \r\nb", "a\nb\n", true}, {"ab\n", "a.\n", false},
		{"abc\n", "a…\n", true}, {"a\nb\n", "a…\n", false}, {"a\nb\nc\n", "…\nc\n", true}, {"c\n", "…\nc\n", true}, {"c\nd\n", "…\nc\n", false},
	} {
		if fits(c.printed, c.shown) != c.want {
			t.Errorf("%+v", c)
		}
	}
}
