package api

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/broker"
	"github.com/hark/hark/internal/lang"
)

// SettingsID is the id of a Change of the settings.
const SettingsID = "min_degree"

// A Record is a line of a bulk or an export: a subscription, or else one of the other four.
type Record struct {
	ID string `json:"id,omitzero"`
	SubscriptionRequest
	Settings *Settings      `json:"settings,omitzero"`
	Term     *Term          `json:"term,omitzero"`
	Function string         `json:"function,omitzero" doc:"A declaration, without the word FUNCTION."`
	Declare  *ChannelRecord `json:"declare_channel,omitzero"`
}

// A ChannelRecord is a channel in a Record.
type ChannelRecord struct {
	ID string `json:"id"`
	ChannelRequest
}

// A source is the body of a bulk, and what was read from it.
type source struct {
	broker.Bulk
	text string
	// channel is for the subscriptions that name none.
	channel string
	// origins has, by kind, one for each item of the Bulk.
	origins  map[string][]origin
	mistakes []Remark
}

// An origin is where an item stands in its source.
type origin struct {
	id   string
	line int
	// spelled is a statement's query, shape or declaration. A record has none.
	spelled string
}

// parseSource reads statements, or records: as JSON Lines, spread over lines, or in an array.
func parseSource(text, channel string, declared lang.Declared) *source {
	s := &source{text: text, channel: channel, origins: make(map[string][]origin)}
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		s.readRecords()
	} else {
		s.readStatements(declared)
	}
	return s
}

func (s *source) readStatements(onServer lang.Declared) {
	own := make(map[string]int)
	for _, function := range lang.FunctionsOf(s.text) {
		own[function.Name] = len(function.Parameters)
	}
	declared := func(name string) (int, bool) {
		if arguments, found := own[name]; found {
			return arguments, true
		}
		return onServer(name)
	}
	for statement, err := range lang.ParseFile(s.text, declared) {
		// What the broker keeps must not hold on to the whole body.
		id, text := strings.Clone(statement.ID), strings.Clone(statement.Text)
		kind := broker.KindSubscription
		switch {
		case err != nil:
			if s.reject(err, statement.Line) {
				return
			}
			continue
		case statement.Function != nil:
			kind, s.Functions = broker.KindFunction, append(s.Functions, text)
		case statement.Query == nil:
			kind, s.Terms = broker.KindTerm, append(s.Terms, broker.Term{Name: id, Shape: text})
		default:
			s.Subscriptions = append(s.Subscriptions, broker.SubscriptionSpec{ID: id, Query: text, Channel: s.channel})
		}
		s.origins[kind] = append(s.origins[kind], origin{id, statement.Line, text})
	}
}

// reject notes a mistake, and reports whether that makes enough.
func (s *source) reject(err error, line int) bool {
	mistake := Remark{Message: err.Error(), Line: line}
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		mistake = remarkOf(diagnostic)
	}
	s.mistakes = append(s.mistakes, mistake)
	return len(s.mistakes) == maxRemarks
}

func (s *source) readRecords() {
	decoder := jsontext.NewDecoder(strings.NewReader(s.text), jsontext.AllowDuplicateNames(true))
	lines := make(map[[2]string]int)
	for line, counted := 1, 0; ; {
		if kind := decoder.PeekKind(); kind == '[' && decoder.StackDepth() == 0 || kind == ']' {
			if _, err := decoder.ReadToken(); err == nil {
				continue
			}
		}
		start := len(s.text) - len(strings.TrimLeft(s.text[decoder.InputOffset():], ", \t\r\n"))
		line, counted = line+strings.Count(s.text[counted:start], "\n"), start
		raw, err := decoder.ReadValue()
		if err != nil {
			if !errors.Is(err, io.EOF) {
				s.reject(jsonProblem(err), line)
			}
			return
		}
		kind, id, err := s.addRecord(raw)
		if earlier, repeated := lines[[2]string{kind, id}]; err == nil && repeated {
			err = fmt.Errorf("the %s %.80q is already on line %d", kind, id, earlier)
		}
		if err == nil {
			lines[[2]string{kind, id}], s.origins[kind] = line, append(s.origins[kind], origin{id: id, line: line})
		} else if s.reject(err, line) {
			return
		}
	}
}

func (s *source) addRecord(raw []byte) (kind, id string, err error) {
	var r Record
	if err := json.Unmarshal(raw, &r, json.RejectUnknownMembers(true), NumbersAsIDs); err != nil {
		return "", "", jsonProblem(err)
	}
	isSubscription := r.ID != "" || r.Query != nil || r.Pattern != nil || r.Channel != "" || r.Paused || !r.Expires.IsZero() || r.Topics != nil
	switch [...]bool{isSubscription, r.Term != nil, r.Function != "", r.Declare != nil, r.Settings != nil} {
	case [...]bool{true, false, false, false, false}:
		r.Channel = cmp.Or(r.Channel, s.channel)
		spec, err := r.spec(r.ID)
		s.Subscriptions = append(s.Subscriptions, spec)
		return broker.KindSubscription, r.ID, err
	case [...]bool{false, true, false, false, false}:
		s.Terms = append(s.Terms, broker.Term(*r.Term))
		return broker.KindTerm, r.Term.Name, nil
	case [...]bool{false, false, true, false, false}:
		s.Functions = append(s.Functions, r.Function)
		name, _, _ := strings.Cut(r.Function, "(")
		return broker.KindFunction, strings.TrimSpace(name), nil
	case [...]bool{false, false, false, true, false}:
		spec, err := r.Declare.spec(r.Declare.ID)
		s.Channels = append(s.Channels, spec)
		return broker.KindChannel, r.Declare.ID, err
	case [...]bool{false, false, false, false, true}:
		settings, err := r.Settings.stored()
		s.Settings = &settings
		return broker.KindSettings, SettingsID, err
	}
	return "", "", errors.New(`a record has an "id" with a "query" or a "pattern", or else one of "settings", "term", "function" and "declare_channel"`)
}

// place moves a remark about an item's own text to its place in the source.
// Within a record that is only the line, as JSON spells the text in another way.
func (s *source) place(from origin, remark Remark) Remark {
	if from.spelled == "" || remark.Line == 0 {
		remark.Line, remark.Column = from.line, 0
		return remark
	}
	rest := s.text
	for range from.line - 1 {
		_, rest, _ = strings.Cut(rest, "\n")
	}
	before, _, _ := strings.Cut(rest, from.spelled)
	if remark.Line == 1 {
		remark.Column += utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
	}
	remark.Line += from.line - 1 + strings.Count(before, "\n")
	return remark
}
