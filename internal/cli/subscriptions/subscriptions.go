// Package subscriptions reads the subscriptions that a command is given, as files
// or as arguments, and places each mistake in its source.
package subscriptions

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hark/hark/internal/lang"
)

// A Subscription is one that was read without a mistake. Its strings may share
// the memory of the whole source.
type Subscription struct {
	ID string
	// Text is a query, or the JSON of an EventBridge pattern if IsPattern.
	Text      string
	IsPattern bool
	Query     *lang.Query
}

// A Problem is a mistake, or a likely slip, in a source.
type Problem struct {
	Source string
	// Diagnostic has no Column if a whole line is meant, and may have no Excerpt.
	lang.Diagnostic
	IsWarning bool
}

// Headline is the problem without its excerpt.
func (p Problem) Headline() string {
	place := fmt.Sprintf("%s:%d", p.Source, p.Line)
	if p.Column > 0 {
		place += fmt.Sprintf(":%d", p.Column)
	}
	if p.IsWarning {
		place += ": warning"
	}
	return place + ": " + p.Message
}

// A Source is a file of subscriptions, or one query.
type Source struct {
	// Name is the file's, or the id of a lone query.
	Name, Text string
	IsQuery    bool
}

// Read goes through sources whose ids must all differ. It calls found for each
// subscription and report for each problem, in order.
func Read(sources []Source, found func(Subscription), report func(Problem)) {
	r := reader{found: found, report: report, places: make(map[string]place)}
	for i := range sources {
		r.source, r.isLast = &sources[i], i == len(sources)-1
		switch {
		case r.source.IsQuery:
			r.loneQuery()
		case r.source.isJSON():
			newJSONReader(&r).read()
		default:
			r.statements()
		}
	}
}

// extension is in lower case, and looks past a .gz.
func (s *Source) extension() string {
	return filepath.Ext(strings.TrimSuffix(strings.ToLower(s.Name), ".gz"))
}

func (s *Source) isJSONLines() bool { return s.extension() == ".jsonl" || s.extension() == ".ndjson" }

func (s *Source) isJSON() bool {
	text := strings.TrimSpace(s.Text)
	return s.isJSONLines() || s.extension() == ".json" || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

type reader struct {
	found  func(Subscription)
	report func(Problem)
	source *Source
	isLast bool
	places map[string]place
}

// A place is where an id is defined.
type place struct {
	source *Source
	line   int
}

// claim returns why an id cannot be defined on a line, or else notes that it is.
func (r *reader) claim(id string, line int) error {
	err := r.checkUnused(id)
	if err == nil {
		r.places[id] = place{r.source, line}
	}
	return err
}

func (r *reader) checkUnused(id string) error {
	earlier, used := r.places[id]
	switch {
	case !used:
		return nil
	case earlier.source == r.source:
		return fmt.Errorf("the id %s is already used on line %d; each needs its own", id, earlier.line)
	}
	return fmt.Errorf("the id %s is already used at %s:%d; each needs its own", id, earlier.source.Name, earlier.line)
}

func (r *reader) loneQuery() {
	query, err := lang.ParseQuery(r.source.Text)
	if err != nil {
		r.fail(err, 1)
		return
	}
	r.accept(Subscription{ID: r.source.Name, Text: r.source.Text, Query: query}, 1, r.claim(r.source.Name, 1))
}

func (r *reader) statements() {
	for statement, err := range lang.ParseFile(r.source.Text) {
		if err != nil {
			r.fail(err, statement.Line)
			continue
		}
		// The parser finds the repeats within a file, so only later sources need the places.
		if r.isLast {
			err = r.checkUnused(statement.ID)
		} else {
			err = r.claim(statement.ID, statement.Line)
		}
		r.accept(Subscription{ID: statement.ID, Text: statement.Text, Query: statement.Query}, statement.Line, err)
	}
}

func (r *reader) accept(subscription Subscription, line int, repeated error) {
	if repeated != nil {
		r.fail(repeated, line)
		return
	}
	for _, warning := range subscription.Query.Warnings {
		r.report(Problem{Source: r.source.Name, Diagnostic: *warning, IsWarning: true})
	}
	r.found(subscription)
}

func (r *reader) fail(err error, line int) {
	r.report(Problem{Source: r.source.Name, Diagnostic: diagnosticOf(err, line)})
}

// diagnosticOf puts an error on a line, unless it knows its own place.
func diagnosticOf(err error, line int) lang.Diagnostic {
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		return *diagnostic
	}
	return lang.Diagnostic{Line: line, Message: err.Error()}
}
