// Package gen reads workload scripts, and draws their subscriptions and events.
// A script and a seed give the same bytes on every run and machine.
package gen

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/hark/hark/internal/gen/formula"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

// The limits of a script.
const (
	MaxScriptBytes   = 1 << 20
	MaxCount         = 1_000_000_000_000
	MinRate, MaxRate = 1e-6, 1e9
)

const defaultCount = 1000

// A Term is a name and its shape.
type Term struct{ Name, Shape string }

// A Script is a workload. Its exported fields may be changed before a stream is started.
type Script struct {
	// Start is the time of the first event, for the name "time".
	Start time.Time
	Terms []Term
	// Subscriptions has the rate at which they are replaced.
	Subscriptions, Events Amount
	// An event's topic is Topic, or else it stands in its TopicField.
	Topic, TopicField string

	source, prefix  string
	seed            uint64
	data            *node
	tables          *formula.Tables
	queries, events *recipe
}

// An Amount is a number of items, and how many come in a second. A rate of 0 is none.
type Amount struct {
	Count int
	Rate  float64
}

// A recipe says how to draw an item.
type recipe struct {
	slots int
	lets  []formula.Formula
	item  formula.Formula
	// where is nil if every item will do.
	where               formula.Formula
	offset, whereOffset int
}

// Parse reads a script. A seed that is not nil replaces the script's. An error is a *lang.Diagnostic.
func Parse(source string, seed *uint64) (_ *Script, err error) {
	if len(source) > MaxScriptBytes {
		return nil, lang.Diagnose(source, 0, fmt.Sprintf("a script is at most %d MiB", MaxScriptBytes>>20))
	}
	s := &Script{Start: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), Topic: "events", source: source, prefix: "s", seed: 1}
	defer s.catch(&err)
	root := readDocument(source)
	root.allowOnly("seed", "start", "data", "terms", "subscriptions", "events")
	if given := root.byKey["seed"]; given != nil {
		s.seed = uint64(given.integer(math.MaxInt64))
	}
	if seed != nil {
		s.seed = *seed
	}
	if start := root.byKey["start"]; start != nil {
		s.Start = readTime(start)
	}
	s.data, s.tables = root.byKey["data"], formula.NewTables(s.seed)
	for _, term := range root.byKey["terms"].members() {
		s.readTerm(term)
	}
	if section := root.byKey["subscriptions"]; section != nil {
		s.readSubscriptions(section)
	}
	if section := root.byKey["events"]; section != nil {
		s.readEvents(section)
	}
	if s.queries == nil && s.events == nil {
		formula.Fail(0, "a script needs [events], [subscriptions] or both")
	}
	return s, nil
}

// catch, when deferred, turns a mistake into an error at its place.
func (s *Script) catch(err *error) {
	switch caught := recover().(type) {
	case nil:
	case formula.Mistake:
		*err = lang.Diagnose(s.source, caught.Offset, caught.Message)
	default:
		panic(caught)
	}
}

// HasEvents reports whether the script describes any.
func (s *Script) HasEvents() bool { return s.events != nil }

// HasSubscriptions reports whether the script describes any.
func (s *Script) HasSubscriptions() bool { return s.queries != nil }

// Data returns the script's [data] as JSON.
func (s *Script) Data() (_ []byte, err error) {
	defer s.catch(&err)
	if s.data == nil {
		return []byte("{}"), nil
	}
	return new(formula.State).AppendJSON(nil, s.data.constant()(nil), s.data.offset), nil
}

// ParseTime reads a date, or a date and a time. Without a zone it is in UTC.
func ParseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly} {
		if at, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
			return at.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("expected a time such as 2026-01-01T08:00:00Z, not %.40q", text)
}

func readTime(n *node) time.Time {
	at, err := ParseTime(n.text)
	failOn(err, n.offset)
	return at
}

func failOn(err error, offset int) {
	if err != nil {
		formula.Fail(offset, "%s", messageOf(err))
	}
}

func (s *Script) readTerm(term *node) {
	name, _, err := lang.ParseTerm(term.key, term.string())
	failOn(err, term.offset)
	s.Terms = append(s.Terms, Term{name, term.text})
}

// CheckRate says what is wrong with a rate.
func CheckRate(rate float64) error {
	if rate == 0 || MinRate <= rate && rate <= MaxRate {
		return nil
	}
	return fmt.Errorf("a rate is 0, or from %f to %.0f a second", MinRate, MaxRate)
}

func readAmount(section *node, rateKey string) Amount {
	amount := Amount{Count: defaultCount}
	if count := section.byKey["count"]; count != nil {
		amount.Count = int(count.integer(MaxCount))
	}
	if rate := section.byKey[rateKey]; rate != nil {
		amount.Rate = rate.number()
		failOn(CheckRate(amount.Rate), rate.offset)
	}
	return amount
}

// readRecipe reads let, then the item under a key, and then where, which sees the names of both.
func (s *Script) readRecipe(section *node, scope *formula.Scope, key string, readItem func(*node) formula.Formula) *recipe {
	for _, datum := range s.data.members() {
		scope.Define(datum.key, datum.constant())
	}
	item := section.byKey[key]
	if item == nil {
		formula.Fail(section.offset, "[%s] needs %s", section.key, key)
	}
	r := &recipe{offset: item.offset}
	for _, let := range section.byKey["let"].members() {
		r.lets = append(r.lets, scope.Remember(let.key, let.template(scope)))
	}
	r.item = readItem(item)
	if where := section.byKey["where"]; where != nil {
		r.where, r.whereOffset = where.template(scope), where.offset
	}
	r.slots = scope.Slots()
	return r
}

func (s *Script) readSubscriptions(section *node) {
	section.allowOnly("count", "churn", "prefix", "let", "where", "queries", "weights")
	s.Subscriptions = readAmount(section, "churn")
	if prefix := section.byKey["prefix"]; prefix != nil {
		s.prefix = prefix.string()
		failOn(lang.CheckID(s.SubscriptionID(MaxCount)), prefix.offset)
	}
	scope := formula.NewScope(s.tables)
	s.queries = s.readRecipe(section, scope, "queries", func(list *node) formula.Formula {
		return readQueries(list, section.byKey["weights"], scope)
	})
}

func readQueries(list, weighting *node, scope *formula.Scope) formula.Formula {
	texts := list.expect(unstable.Array, `a list of queries, such as ["rent <= {integer(500, 2000)}"]`).children
	if len(texts) == 0 {
		formula.Fail(list.offset, "the list has no query")
	}
	templates, weights := make([]formula.Formula, len(texts)), make([]float64, len(texts))
	for i, text := range texts {
		templates[i], weights[i] = scope.Template(text.string(), text.place), 1
	}
	if weighting == nil {
		weighting = list
	} else {
		if len(weighting.expect(unstable.Array, "a list of numbers").children) != len(texts) {
			formula.Fail(weighting.offset, "expected one weight for each of the %d queries", len(texts))
		}
		for i, weight := range weighting.children {
			if weights[i] = weight.number(); weights[i] < 0 {
				formula.Fail(weight.offset, "a weight is not negative")
			}
		}
	}
	return func(s *formula.State) formula.Value {
		chosen := s.Choose(weights, weighting.offset)
		return query{string(s.AppendText(nil, templates[chosen](s), texts[chosen].offset)), texts[chosen].offset}
	}
}

func (s *Script) readEvents(section *node) {
	section.allowOnly("count", "rate", "topic", "topic_field", "let", "where", "fields")
	s.Events = readAmount(section, "rate")
	scope := formula.NewScope(s.tables)
	scope.Define("time", func(state *formula.State) formula.Value {
		return s.timeOf(state.Number).Format("2006-01-02T15:04:05.000Z")
	})
	s.events = s.readRecipe(section, scope, "fields", func(fields *node) formula.Formula {
		return fields.expect(unstable.Table, "a table, as under [events.fields]").shape(func(field *node) formula.Formula {
			return scope.Remember(field.key, field.template(scope))
		})
	})
	switch name, field := section.byKey["topic"], section.byKey["topic_field"]; {
	case name != nil && field != nil:
		formula.Fail(field.keyOffset, "give topic or topic_field, not both")
	case name != nil:
		if s.Topic = name.string(); strings.Contains(s.Topic, "{") {
			formula.Fail(name.offset, "for a topic that varies, make it a field, and name that in topic_field")
		}
		failOn(topic.Check(s.Topic), name.offset)
	case field != nil:
		source := section.byKey["fields"].byKey[field.string()]
		if source == nil {
			formula.Fail(field.offset, "[events.fields] has no field %q", field.text)
		}
		s.Topic, s.TopicField, s.events.offset = "", field.text, source.offset
	}
}

// timeOf gives an event's time. Without a rate they are a second apart.
func (s *Script) timeOf(number int) time.Time {
	const lastMillisecond = 253_402_300_799_999 // of the year 9999
	elapsed := float64(number-1) * 1000
	if s.Events.Rate > 0 {
		elapsed /= s.Events.Rate
	}
	return time.UnixMilli(min(s.Start.UnixMilli()+int64(math.Round(min(elapsed, 2*lastMillisecond))), lastMillisecond)).UTC()
}
