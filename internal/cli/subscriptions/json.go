package subscriptions

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

const jsonSpace = " \t\r\n"

// A jsonReader reads records, which are objects with an id and a query or a
// pattern, or else one object that maps ids to queries and topic lists.
type jsonReader struct {
	*reader
	cursor
	decoder jsontext.Decoder
	// base is the offset at which the decoder started.
	base        int
	ignoredKeys map[string]bool
}

// A piece is one JSON value as it is spelled. The zero value is an absent one.
type piece struct {
	raw   string
	start int
}

func (p piece) isString() bool { return strings.HasPrefix(p.raw, `"`) }

// unquoted returns what a string stands for, and any other value as it is spelled.
func (p piece) unquoted() string {
	if !p.isString() {
		return p.raw
	}
	if !strings.Contains(p.raw, `\`) {
		return p.raw[1 : len(p.raw)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, p.raw) // The decoder has checked it.
	return string(text)
}

func newJSONReader(r *reader) *jsonReader {
	return &jsonReader{reader: r, cursor: cursor{text: r.source.Text}, ignoredKeys: make(map[string]bool)}
}

func (r *jsonReader) startAt(offset int) {
	r.base = offset
	// A pattern may repeat a key, and a repeated id gets a better message here.
	r.decoder.Reset(strings.NewReader(r.text[offset:]), jsontext.AllowDuplicateNames(true))
}

func (r *jsonReader) read() {
	if r.hasRecords() {
		r.each(r.record, r.record)
	} else {
		r.each(r.mapping, r.record)
	}
}

func (r *jsonReader) hasRecords() bool { return r.source.isJSONLines() || r.startsWithRecord() }

// each calls step for each value at the top, and element for each in an array there.
func (r *jsonReader) each(step, element func() error) {
	for r.startAt(0); r.decoder.PeekKind() != 0 || !r.atEnd(); {
		var err error
		if r.decoder.PeekKind() == '[' {
			err = r.within(element)
		} else {
			err = step()
		}
		if err == nil {
			continue
		}
		inArray := strings.HasPrefix(strings.TrimSpace(r.text[r.base:]), "[")
		failedAt := r.reportSyntax(err)
		// Only a record that starts a line is a safe place to go on from.
		next := strings.Index(r.text[max(r.base, failedAt-1):], "\n{")
		if next < 0 || inArray {
			return
		}
		r.startAt(max(r.base, failedAt-1) + next + 1)
	}
}

func (r *jsonReader) consumed() int { return r.base + int(r.decoder.InputOffset()) }

func (r *jsonReader) atEnd() bool { return strings.TrimLeft(r.text[r.consumed():], jsonSpace) == "" }

// startsWithRecord tells records from a map, as which a record's id would pass for a query.
func (r *jsonReader) startsWithRecord() bool {
	const keysLookedAt = 16
	r.startAt(0)
	if r.decoder.PeekKind() != '{' {
		return false
	}
	var hasID, hasBody bool
	_, err := r.decoder.ReadToken()
	for i := 0; i < keysLookedAt && err == nil; i++ {
		var key piece
		if key, err = r.value(); err == nil {
			if isDeclaration(key.unquoted()) && r.decoder.PeekKind() == '{' {
				return true
			}
			hasID = hasID || key.unquoted() == "id"
			hasBody = hasBody || key.unquoted() == "query" || key.unquoted() == "pattern"
			err = r.decoder.SkipValue()
		}
	}
	return hasID && hasBody
}

func (r *jsonReader) value() (piece, error) {
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return piece{}, err
	}
	end := r.consumed()
	return piece{r.text[end-len(raw) : end], end - len(raw)}, nil
}

// within enters the next array or object, and calls step until it ends.
func (r *jsonReader) within(step func() error) error {
	_, err := r.decoder.ReadToken()
	for err == nil && r.decoder.PeekKind() != '}' && r.decoder.PeekKind() != ']' {
		err = step()
	}
	if err == nil {
		_, err = r.decoder.ReadToken()
	}
	return err
}

// refuse passes the next value, which is not what the message asks for.
func (r *jsonReader) refuse(message string) error {
	wrong, err := r.value()
	if err == nil {
		r.failAt(wrong.start, message)
	}
	return err
}

func (r *jsonReader) record() error {
	if r.decoder.PeekKind() != '{' {
		return r.refuse(`expected an object, such as {"id": "cheap", "query": "rent <= 1000"}`)
	}
	var id, body, declaredKey, declared piece
	var isPattern, isPaused, repeats bool
	start := r.consumed() + strings.IndexByte(r.text[r.consumed():], '{')
	err := r.within(func() error {
		key, err := r.value()
		if err != nil {
			return err
		}
		value, err := r.value()
		switch name := key.unquoted(); {
		case err != nil:
		case name == "id":
			id, repeats = value, repeats || id.raw != ""
		case name == "query" || name == "pattern":
			body, isPattern, repeats = value, name == "pattern", repeats || body.raw != ""
		case name == "paused" && (value.raw == "true" || value.raw == "false"):
			isPaused = value.raw == "true"
		case name == "channel":
		case isDeclaration(name) && declared.raw == "":
			declaredKey, declared = key, value
		default:
			r.ignore(key)
		}
		return err
	})
	if declared.raw != "" && (id.raw != "" || body.raw != "") {
		r.ignore(declaredKey)
	}
	switch {
	case err != nil:
	case declared.raw != "" && id.raw == "" && body.raw == "":
		r.declare(declaredKey.unquoted(), declared)
	case repeats || id.raw == "" || body.raw == "":
		r.failAt(start, `a subscription has one "id", and one "query" or "pattern"`)
	case isPattern || body.isString():
		// A pattern may stand inside a string, which is how AWS lists rules.
		r.parse(id, Subscription{Text: body.unquoted(), IsPattern: isPattern, IsPaused: isPaused}, body.offsetOf)
	default:
		r.failAt(body.start, `a query is text in double quotes; an EventBridge pattern goes under "pattern"`)
	}
	return err
}

// ignore warns once of each key.
func (r *jsonReader) ignore(key piece) {
	name := key.unquoted()
	if r.ignoredKeys[name] {
		return
	}
	r.ignoredKeys[name] = true
	message := fmt.Sprintf(`the key %.40q is ignored; only "id", "query", "pattern" and "paused" are read`, name)
	if name == "expires" || name == "topics" {
		message = fmt.Sprintf("the key %q is ignored; only a server keeps to it", name)
	}
	r.Problem(Problem{Source: r.source.Name, Diagnostic: r.point(key.start, message), IsWarning: true})
}

func (r *jsonReader) mapping() error {
	if r.decoder.PeekKind() != '{' {
		return r.refuse(`expected an object, such as {"cheap": "rent <= 1000"}`)
	}
	return r.within(func() error {
		id, err := r.value()
		if err != nil {
			return err
		}
		switch r.decoder.PeekKind() {
		case '[':
			return r.topics(id)
		case '"':
			body, err := r.value()
			if err == nil {
				r.parse(id, Subscription{Text: body.unquoted()}, body.offsetOf)
			}
			return err
		}
		return r.refuse(`expected a query or a list of topic patterns; an EventBridge pattern goes in a line such as {"id": "a", "pattern": {…}}`)
	})
}

func (r *jsonReader) topics(id piece) error {
	var quoted []string
	valid := true
	err := r.within(func() error {
		if r.decoder.PeekKind() != '"' {
			valid = false
			return r.refuse("a topic pattern is text in double quotes")
		}
		pattern, err := r.value()
		if err != nil {
			return err
		}
		if wrong := topic.CheckPattern(pattern.unquoted()); wrong != nil {
			valid = false
			r.failAt(pattern.start, wrong.Error())
		}
		quoted = append(quoted, "'"+strings.ReplaceAll(pattern.unquoted(), "'", "''")+"'")
		return nil
	})
	switch {
	case err != nil || !valid:
	case len(quoted) == 0:
		r.failAt(id.start, `the list of topics is empty; "#" stands for every topic`)
	default:
		subscription := Subscription{Text: "FROM " + strings.Join(quoted, ", ")}
		r.parse(id, subscription, func(lang.Diagnostic) int { return id.start })
	}
	return err
}

// parse completes a subscription. offsetOf finds a place of its text in the source.
func (r *jsonReader) parse(id piece, subscription Subscription, offsetOf func(lang.Diagnostic) int) {
	subscription.ID, subscription.Line = id.unquoted(), r.lineAt(id.start)
	idErr := lang.CheckID(subscription.ID)
	if !id.isString() && id.raw[0]-'0' > 9 {
		idErr = errors.New("an id is text in double quotes")
	} else if idErr == nil {
		idErr = r.claim(subscription.ID, subscription.Line)
	}
	if idErr != nil {
		r.failAt(id.start, idErr.Error())
	}
	var err error
	if subscription.IsPattern {
		subscription.Query, err = eventbridge.Parse([]byte(subscription.Text))
	} else {
		subscription.Query, err = lang.ParseQuery(subscription.Text, r.declared)
	}
	inFile := func(inText lang.Diagnostic) lang.Diagnostic { return r.point(offsetOf(inText), inText.Message) }
	if err != nil {
		r.Problem(Problem{Source: r.source.Name, Diagnostic: inFile(diagnosticOf(err, 1))})
	} else if idErr == nil {
		r.accept(draft{subscription, subscription.Text, inFile})
	}
}

func (r *jsonReader) failAt(offset int, message string) {
	r.Problem(Problem{Source: r.source.Name, Diagnostic: r.point(offset, message)})
}

// reportSyntax reports an error of the decoder, and returns its offset.
func (r *jsonReader) reportSyntax(err error) int {
	offset := r.consumed()
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, err = min(len(r.text), r.base+int(syntax.ByteOffset)), syntax.Err
	}
	at, message := offset, "this is not JSON: "+err.Error()
	before := strings.TrimRight(r.text[:offset], jsonSpace)
	switch found, _ := utf8.DecodeRuneInString(r.text[offset:]); {
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		at, message = len(before), "the file ends in the middle of its JSON"
	case found == '{' && r.decoder.StackDepth() > 0 && strings.HasSuffix(r.text[:offset], "\n"):
		at, message = len(before), "this line ends in the middle of its JSON"
	case found == ',' && strings.IndexAny(strings.TrimLeft(r.text[offset+1:], jsonSpace), "]}") == 0:
		message = "JSON allows no comma before a closing bracket"
	case found == '/' || found == '#':
		message = "JSON has no comments"
	case strings.ContainsRune("“”„‘’", found):
		message = fmt.Sprintf(`JSON needs straight quotes ("), and %c is a curly quote`, found)
	}
	r.failAt(at, message)
	return offset
}
