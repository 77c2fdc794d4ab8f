package hark_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hark/hark"
)

// A languageCase is one case of a file that testdata/cases/README.md describes.
type languageCase struct {
	name, query string
	terms       map[string]string
	outcomes    []outcome
	refused     []string
	// stream holds the events whose outcome delivers gives.
	stream   []hark.Event
	delivers string
}

type outcome struct {
	event  hark.Event
	degree float64
}

func readCases(t *testing.T, path string) []*languageCase {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var cases []*languageCase
	for number, line := range strings.Split(string(text), "\n") {
		word, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case word == "" || word[0] == '#':
		case word == "case":
			cases = append(cases, &languageCase{name: rest, terms: map[string]string{}})
		case len(cases) == 0:
			t.Fatalf("%s:%d: a line before the first case", path, number+1)
		default:
			if err := cases[len(cases)-1].add(word, rest); err != nil {
				t.Fatalf("%s:%d: %v", path, number+1, err)
			}
		}
	}
	return cases
}

func (c *languageCase) add(word, rest string) error {
	switch word {
	case "define":
		name, shape, _ := strings.Cut(strings.TrimPrefix(rest, "TERM "), " = ")
		c.terms[name] = shape
	case "query":
		if c.query != "" {
			return fmt.Errorf("the case %q has a query already", c.name)
		}
		c.query = rest
	case "refused":
		c.refused = append(c.refused, rest)
	case "delivers":
		c.delivers = rest
	case "event":
		var labels struct {
			Topic string
			T     int64
		}
		if err := json.Unmarshal([]byte(rest), &labels); err != nil {
			return err
		}
		c.stream = append(c.stream, hark.Event{Topic: labels.Topic, Time: time.Unix(labels.T, 0), Data: []byte(rest), Seq: uint64(len(c.stream) + 1)})
	case "match":
		return c.add("1", rest)
	case "miss":
		return c.add("0", rest)
	default:
		degree, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return err
		}
		var labels struct{ Topic string }
		if err := json.Unmarshal([]byte(rest), &labels); err != nil {
			return err
		}
		c.outcomes = append(c.outcomes, outcome{newEvent(labels.Topic, rest), degree})
	}
	return nil
}

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/cases/*.cases")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases were found: %v", err)
	}
	for _, path := range paths {
		for _, c := range readCases(t, path) {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".cases")+"/"+c.name, c.run)
		}
	}
}

func (c *languageCase) run(t *testing.T) {
	if c.stream != nil {
		// A lone subscription has a window of its own, and many alike share one.
		c.checkStream(t, 1)
		c.checkStream(t, 20)
		return
	}
	if (c.query == "") != (len(c.outcomes) == 0) || len(c.outcomes)+len(c.refused) == 0 {
		t.Fatal("a case needs a query with events, or a refused query")
	}
	engine := newEngine(t)
	for name, shape := range c.terms {
		setTerm(t, engine, name, shape)
	}
	for _, query := range c.refused {
		queryError(t, query, engine.Subscribe("refused", query))
		_, err := engine.Explain(t.Context(), query, newEvent("", "{}"))
		queryError(t, query, err)
		engine.Unsubscribe("refused")
	}
	if c.query == "" {
		return
	}
	// A lone new subscription is evaluated; compacted ones are looked up in the index.
	subscribe(t, engine, "s0", c.query)
	c.checkPublish(t, engine, "fresh")
	for i := range 6 {
		subscribe(t, engine, fmt.Sprint("s", i), c.query)
	}
	engine.Compact()
	c.checkPublish(t, engine, "compacted")
	for _, want := range c.outcomes {
		if got := explainedDegree(t, engine, c.query, want.event); got != want.degree {
			t.Errorf("explained: query %.300s, event %.300s: got %v, want %v", c.query, want.event.Data, got, want.degree)
		}
	}
}

func (c *languageCase) checkStream(t *testing.T, copies int) {
	t.Helper()
	engine := newEngine(t)
	for i := range copies {
		subscribe(t, engine, fmt.Sprint("s", i), c.query)
	}
	delivered := map[string][]string{}
	record := func(notes []hark.Notification, seq uint64) {
		for _, note := range notes {
			name := fmt.Sprint(seq)
			if note.Event != nil {
				name = fmt.Sprint(note.Event.Seq)
			} else if note.Cleared {
				name += "c"
			}
			delivered[note.Subscription] = append(delivered[note.Subscription], name)
		}
	}
	for _, event := range c.stream {
		notes, err := engine.Publish(t.Context(), event, nil)
		if err != nil {
			t.Fatal(err)
		}
		record(notes, event.Seq)
	}
	record(engine.Flush(nil), 0)
	for i := range copies {
		if got := strings.Join(delivered[fmt.Sprint("s", i)], " "); got != c.delivers {
			t.Errorf("query %s, copy %d of %d: delivered %q, want %q", c.query, i+1, copies, got, c.delivers)
		}
	}
}

func (c *languageCase) checkPublish(t *testing.T, engine *hark.Engine, way string) {
	t.Helper()
	for _, want := range c.outcomes {
		found := degrees(t, engine, want.event)
		for i := range engine.Len() {
			if got := found[fmt.Sprint("s", i)]; got != want.degree {
				t.Errorf("%s: query %.300s, event %.300s: got %v, want %v", way, c.query, want.event.Data, got, want.degree)
				break
			}
		}
	}
}

// explainedDegree checks what every explanation promises, and returns the degree
// of the match that it describes, or 0.
func explainedDegree(t *testing.T, engine *hark.Engine, query string, event hark.Event) float64 {
	t.Helper()
	explanation, err := engine.Explain(t.Context(), query, event)
	if err != nil {
		t.Fatalf("query %.300s, event %.300s: %v", query, event.Data, err)
	}
	var decisive []float64
	for _, test := range explanation.Tests {
		if test.Decisive {
			decisive = append(decisive, test.Degree)
		}
		if test.Unknown && test.Degree != 0 {
			t.Errorf("query %.300s, event %.300s: an unknown test has a degree: %+v", query, event.Data, test)
		}
	}
	if len(explanation.Tests) > 0 && (len(decisive) != 1 || decisive[0] != explanation.Degree) {
		t.Errorf("query %.300s, event %.300s: the degree is %v, and those of the decisive tests are %v",
			query, event.Data, explanation.Degree, decisive)
	}
	if !explanation.Matches {
		return 0
	}
	return explanation.Degree
}
