// Package subscriptions reads the subscriptions that a command is given, as files
// or as arguments, and places each mistake in its source.
package subscriptions

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hark/hark/internal/lang"
)

// A Subscription is one that was read without a mistake. Its strings may share
// the memory of the whole source.
type Subscription struct {
	Source, ID string
	Line       int
	// Text is a query, or the JSON of an EventBridge pattern if IsPattern.
	Text      string
	IsPattern bool
	IsPaused  bool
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

// A Reader goes through sources, and calls its functions for what it finds. A
// subscription comes after the terms and functions that it uses, wherever those stand.
type Reader struct {
	Subscription func(Subscription)
	Term         func(name, shape string)
	// MinDegree, unless nil, hears of the default cut in an export's settings.
	MinDegree func(float64)
	// Function, unless nil, may refuse a declaration, which is then a Problem.
	Function func(source string, declared *lang.Function) error
	Problem  func(Problem)
	// AllowsRepeats lets different sources define the same id or term.
	AllowsRepeats bool
}

// Read reads sources that share their terms and functions.
func (handlers Reader) Read(sources ...Source) {
	r := reader{Reader: handlers, places: make(map[string]place), terms: make(map[string]place)}
	r.findFunctions(sources)
	for i := range sources {
		r.source, r.isLast = &sources[i], i == len(sources)-1
		if r.AllowsRepeats {
			clear(r.places)
		}
		switch {
		case r.source.IsQuery:
			r.loneQuery()
		case r.source.isJSON():
			newJSONReader(&r).read()
		case r.source.IsTable():
			r.fail(ErrTable, 1)
		default:
			r.statements()
		}
	}
	r.finishWaiting()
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

// ErrTable is the mistake of a source that IsTable.
var ErrTable = errors.New(`this is a table; export its rows as JSON records, such as {"id": 7, "query": "rent <= 1000"}`)

var tableHeader = regexp.MustCompile(`^("?\w+"?[,;|\t])+"?\w+"?\r?\n`)

// IsTable spots rows from a database, which would get an error for each quote.
func (s *Source) IsTable() bool {
	header := strings.ToLower(tableHeader.FindString(s.Text))
	return header != "" && !strings.HasPrefix(header, "subscribe\t")
}

type reader struct {
	Reader
	source *Source
	isLast bool
	// places holds the ids so far.
	places, terms map[string]place
	// waiting holds the subscriptions that came before one of their terms.
	waiting   []draft
	functions map[string]*declaration
	// declared is nil without functions.
	declared lang.Declared
}

// A place is where an id or a term is defined.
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
	query, err := lang.ParseQuery(r.source.Text, r.declared)
	if err == nil {
		err = r.claim(r.source.Name, 1)
	}
	if err != nil {
		r.fail(err, 1)
		return
	}
	r.accept(draft{Subscription{ID: r.source.Name, Line: 1, Text: r.source.Text, Query: query}, r.source.Text, inPlace})
}

func (r *reader) statements() {
	for statement, err := range lang.ParseFile(r.source.Text, r.declared) {
		switch {
		case err != nil:
		case statement.Function != nil:
			err = r.checkFunction(statement.ID)
		case statement.Query == nil:
			err = r.defineTerm(statement)
		case r.isLast:
			// The parser finds the repeats within a file, so only later sources need the places.
			err = r.checkUnused(statement.ID)
		default:
			err = r.claim(statement.ID, statement.Line)
		}
		if err != nil {
			r.fail(err, statement.Line)
		} else if statement.Query != nil {
			r.accept(draft{Subscription{ID: statement.ID, Line: statement.Line, Text: statement.Text, Query: statement.Query}, r.source.Text, inPlace})
		}
	}
}

// A draft is a subscription whose terms are yet to be checked.
type draft struct {
	Subscription
	// parsed is the text that the parser was given, and inSource finds a place of it in the source.
	parsed   string
	inSource func(lang.Diagnostic) lang.Diagnostic
}

func inPlace(diagnostic lang.Diagnostic) lang.Diagnostic { return diagnostic }

func (r *reader) accept(d draft) {
	d.Source = r.source.Name
	for _, warning := range d.Query.Warnings {
		r.Problem(Problem{Source: d.Source, Diagnostic: d.inSource(*warning), IsWarning: true})
	}
	if r.knowsTerms(d.Query) {
		r.Subscription(d.Subscription)
	} else {
		r.waiting = append(r.waiting, d)
	}
}

func (r *reader) fail(err error, line int) {
	r.Problem(Problem{Source: r.source.Name, Diagnostic: diagnosticOf(err, line)})
}

// diagnosticOf puts an error on a line, unless it knows its own place.
func diagnosticOf(err error, line int) lang.Diagnostic {
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		return *diagnostic
	}
	return lang.Diagnostic{Line: line, Message: err.Error()}
}
