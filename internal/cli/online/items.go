package online

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/broker/api"
	"github.com/hark/hark/internal/cli/subscriptions"
	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/lang"
)

// kinds is in the order in which items are applied.
var kinds = []string{broker.KindSettings, broker.KindTerm, broker.KindFunction, broker.KindChannel, broker.KindSubscription}

type key struct{ kind, id string }

func keyOf(kind, id string) key {
	if kind == broker.KindTerm || kind == broker.KindFunction {
		id = lang.Normalized(id)
	}
	return key{kind, id}
}

// An item is one statement or record.
type item struct {
	key
	source string
	line   int
	// record is the item as the server gets it, on one line. It may share the source's memory.
	record string
	// needs are what it uses, which the sources may define.
	needs []key
	// warnings are a statement's, with their places in the source.
	warnings []*lang.Diagnostic

	// outcome is "" until the server has checked it.
	outcome   string
	isRefused bool
	// isBrought marks a channel that is checked along with its subscriptions.
	isBrought bool
}

// An itemReader reads sources that share their terms and functions with each other and with a server.
type itemReader struct {
	// channel is for the subscriptions that name none.
	channel string
	// terms and arguments start as the server's. A term that has only been used is false.
	terms     map[string]bool
	arguments map[string]int
	report    func(source string, diagnostic lang.Diagnostic, isWarning bool)

	items []*item
	byKey map[key]*item
	// early holds the first use of each term that was not known by then.
	early []termUse
}

type termUse struct {
	lang.TermUse
	by *item
	// parsed is the text that the use is a place of: the whole source, or a record's query.
	parsed   string
	inRecord bool
}

func hasRecords(source subscriptions.Source) bool {
	start := strings.TrimSpace(source.Text)
	return strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[")
}

func (r *itemReader) read(sources []subscriptions.Source) {
	r.byKey = make(map[key]*item)
	// Functions come first, because a declared name changes how a query is read.
	for _, source := range sources {
		for _, function := range source.Functions() {
			r.arguments[function.Name] = len(function.Parameters)
		}
	}
	for _, source := range sources {
		switch {
		case hasRecords(source):
			eachRecord(source.Text,
				func(line int, raw string) { r.readRecord(&item{source: source.Name, line: line}, raw) },
				func(mistake *lang.Diagnostic) { r.report(source.Name, *mistake, false) })
		case source.IsTable():
			r.fail(&item{source: source.Name, line: 1}, subscriptions.ErrTable, false)
		default:
			r.readStatements(source)
		}
	}
	maps.DeleteFunc(r.terms, func(_ string, isDefined bool) bool { return !isDefined })
	known := slices.Sorted(maps.Keys(r.terms))
	for _, use := range r.early {
		if !r.terms[use.Name] {
			r.fail(use.by, use.Unknown(use.parsed, known), use.inRecord)
		}
	}
}

func (r *itemReader) declared(name string) (arguments int, found bool) {
	arguments, found = r.arguments[name]
	return arguments, found
}

func (r *itemReader) readStatements(source subscriptions.Source) {
	for statement, err := range lang.ParseFile(source.Text, r.declared) {
		it := &item{source: source.Name, line: statement.Line}
		var record api.Record
		switch {
		case err != nil:
			r.fail(it, err, false)
			continue
		case statement.Function != nil:
			it.key, record.Function = key{broker.KindFunction, statement.ID}, statement.Text
		case statement.Query == nil:
			it.key, record.Term = key{broker.KindTerm, statement.ID}, &api.Term{Name: statement.ID, Shape: statement.Text}
		default:
			it.key, it.warnings = key{broker.KindSubscription, statement.ID}, statement.Query.Warnings
			record.ID, record.Query = statement.ID, &statement.Text
			r.noteNeeds(it, "", statement.Query, termUse{parsed: source.Text})
		}
		encoded, _ := json.Marshal(record, lenient) // It holds only text.
		it.record = string(encoded)
		r.add(it)
	}
}

var (
	onOneLine = strings.NewReplacer("\r", " ", "\n", " ")
	asRecord  = json.JoinOptions(lenient, api.NumbersAsIDs)
)

// readRecord leaves a record of the wrong shape to the server, which knows all the keys.
func (r *itemReader) readRecord(it *item, raw string) {
	if it.record = raw; strings.ContainsAny(raw, "\r\n") {
		it.record = onOneLine.Replace(raw)
	}
	var record api.Record
	err := json.Unmarshal([]byte(raw), &record, asRecord)
	switch it.kind = broker.KindSubscription; {
	case err != nil:
		err = nil
	case record.Settings != nil:
		it.key = key{broker.KindSettings, api.SettingsID}
	case record.Term != nil:
		it.key = keyOf(broker.KindTerm, record.Term.Name)
		_, _, err = lang.ParseTerm(record.Term.Name, record.Term.Shape)
	case record.Function != "":
		var function *lang.Function
		if function, err = lang.ParseFunction(record.Function); err == nil {
			it.key = key{broker.KindFunction, function.Name}
		}
	case record.Declare != nil:
		it.key = key{broker.KindChannel, record.Declare.ID}
	case !record.Expires.IsZero() && record.Expires.Before(time.Now()):
		// Or else an export could not be applied once anything in it had expired.
		message := fmt.Sprintf("%s expired at %s, and is left out", record.ID, record.Expires.Format(time.RFC3339))
		r.report(it.source, lang.Diagnostic{Line: it.line, Message: message}, true)
		return
	default:
		it.id = record.ID
		err = r.readSearch(it, &record)
	}
	if r.add(it); err != nil {
		r.fail(it, err, true)
	}
}

func (r *itemReader) readSearch(it *item, record *api.Record) (err error) {
	if record.Query != nil {
		return lang.LendQuery(*record.Query, r.declared, func(query *lang.Query) error {
			r.noteNeeds(it, record.Channel, query, termUse{parsed: *record.Query, inRecord: true})
			return nil
		})
	}
	query := new(lang.Query)
	if strings.HasPrefix(string(record.Pattern), "{") {
		query, err = eventbridge.Parse(record.Pattern)
	}
	if err == nil {
		r.noteNeeds(it, record.Channel, query, termUse{inRecord: true})
	}
	return err
}

func (r *itemReader) noteNeeds(it *item, channel string, query *lang.Query, use termUse) {
	channel = cmp.Or(channel, r.channel, it.id)
	it.needs = append(it.needs, key{broker.KindChannel, channel})
	for _, use.TermUse = range query.Terms {
		it.needs = append(it.needs, key{broker.KindTerm, use.Name})
		if _, seen := r.terms[use.Name]; !seen {
			use.by, r.terms[use.Name] = it, false
			r.early = append(r.early, use)
		}
	}
	for _, name := range query.Functions {
		it.needs = append(it.needs, key{broker.KindFunction, name})
	}
	// A channel that is not declared may call functions if the subscription that made it does.
	if maker := (key{broker.KindSubscription, channel}); len(query.Functions) > 0 && r.byKey[maker] != nil {
		it.needs = append(it.needs, maker)
	}
}

func (r *itemReader) add(it *item) {
	if earlier := r.byKey[it.key]; earlier != nil && it.id != "" {
		r.fail(it, fmt.Errorf("the %s %s is already defined at %s:%d", it.kind, it.id, earlier.source, earlier.line), false)
		return
	}
	if r.items, r.byKey[it.key] = append(r.items, it), it; it.kind == broker.KindTerm {
		r.terms[it.id] = true
	}
}

// fail reports a mistake. Within a record its place is the record's line, and its excerpt is of the query.
func (r *itemReader) fail(it *item, err error, inRecord bool) {
	mistake := lang.Diagnostic{Line: it.line, Message: err.Error()}
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		if mistake = *diagnostic; inRecord {
			mistake.Line, mistake.Column = it.line, 0
		}
	}
	r.report(it.source, mistake, false)
}

// eachRecord visits JSON values that follow each other, or stand in an array.
// After a broken one it goes on at the next line that starts with {.
func eachRecord(text string, visit func(line int, raw string), broken func(*lang.Diagnostic)) {
	var decoder jsontext.Decoder
	decoder.Reset(strings.NewReader(text), lenient)
	for base, line, counted := 0, 1, 0; ; {
		if kind := decoder.PeekKind(); kind == '[' && decoder.StackDepth() == 0 || kind == ']' {
			if _, err := decoder.ReadToken(); err == nil {
				continue
			}
		}
		start := len(text) - len(strings.TrimLeft(text[base+int(decoder.InputOffset()):], ", \t\r\n"))
		line, counted = line+strings.Count(text[counted:start], "\n"), start
		raw, err := decoder.ReadValue()
		if err == nil {
			visit(line, text[start:start+len(raw)])
			continue
		} else if errors.Is(err, io.EOF) {
			return
		}
		at, next := start, strings.Index(text[start:], "\n{")
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			at, err = min(max(base+int(syntax.ByteOffset), start), len(text)), syntax.Err
		}
		if next >= 0 && at > start+next {
			at, err = start+next, errors.New("the line ends in the middle of it")
		}
		// Only the record's own lines are searched, so that many mistakes cost one pass.
		lineStart := strings.LastIndexByte(text[:start], '\n') + 1
		mistake := lang.Diagnose(text[lineStart:], at-lineStart, "this is not JSON: "+err.Error())
		mistake.Line += line - 1
		if broken(mistake); next < 0 {
			return
		}
		base = start + next + 1
		decoder.Reset(strings.NewReader(text[base:]), lenient)
	}
}
