package gen

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/hark/hark/internal/gen/draw"
	"github.com/hark/hark/internal/gen/formula"
	"github.com/hark/hark/internal/lang"
	"github.com/hark/hark/internal/topic"
)

const (
	// maxTries bounds the draws for an item that passes where.
	maxTries = 10_000
	// The two kinds of item have a random stream each, so the count of one does not change the other.
	subscriptionStream, eventStream = 1, 2
)

// A Subscription is a query that parses, and its id.
type Subscription struct{ ID, Query string }

// An Event is a JSON object on one line.
type Event struct {
	Topic string
	Time  time.Time
	Data  []byte
}

// query is the item of a recipe for subscriptions.
type query struct {
	text string
	// offset is its template's.
	offset int
}

// A Stream is an endless row of items. It is not safe for concurrent use, but two streams are independent.
type Stream[T any] struct {
	script *Script
	recipe *recipe
	state  formula.State
	finish func(*formula.State, formula.Value) T
}

func newStream[T any](s *Script, r *recipe, stream uint64, finish func(*formula.State, formula.Value) T) *Stream[T] {
	return &Stream[T]{s, r, formula.State{Source: draw.New(s.seed, stream), Slots: make([]formula.Value, r.slots)}, finish}
}

// Drawn is the number of items so far.
func (s *Stream[T]) Drawn() int { return s.state.Number }

// Next draws an item. An error is a *lang.Diagnostic.
func (s *Stream[T]) Next() (_ T, err error) {
	defer s.script.catch(&err)
	r, state := s.recipe, &s.state
	state.Number, state.Work = state.Number+1, 0
	for tries := 1; ; tries++ {
		for _, let := range r.lets {
			let(state)
		}
		if item := r.item(state); r.passes(state) {
			return s.finish(state, item), nil
		} else if tries == maxTries {
			formula.Fail(r.whereOffset, "none of %d draws passed this", maxTries)
		}
	}
}

func (r *recipe) passes(state *formula.State) bool {
	if r.where == nil {
		return true
	}
	value := r.where(state)
	passes, ok := value.(bool)
	if !ok {
		formula.Fail(r.whereOffset, `expected a condition in braces, such as "{size > 20}", not %s`, formula.Describe(value))
	}
	return passes
}

// SubscriptionID returns the id of a subscription, which are numbered from 1.
func (s *Script) SubscriptionID(number int) string { return s.prefix + strconv.Itoa(number) }

// NewSubscriptions starts the subscriptions of a script that has some.
func (s *Script) NewSubscriptions() *Stream[Subscription] {
	return newStream(s, s.queries, subscriptionStream, func(state *formula.State, item formula.Value) Subscription {
		drawn := item.(query)
		text := strings.TrimSpace(drawn.text)
		if err := lang.LendQuery(text, nil, func(*lang.Query) error { return nil }); err != nil {
			formula.Fail(drawn.offset, "this gave the query %.200q: %s", text, messageOf(err))
		}
		return Subscription{s.SubscriptionID(state.Number), text}
	})
}

// NewEvents starts the events of a script that has some.
func (s *Script) NewEvents() *Stream[Event] {
	size := 0
	return newStream(s, s.events, eventStream, func(state *formula.State, item formula.Value) Event {
		offset := s.events.offset
		event := Event{s.Topic, s.timeOf(state.Number), state.AppendJSON(make([]byte, 0, size+size/8), item, offset)}
		if size = len(event.Data); s.Topic == "" {
			name, _ := item.(formula.Object).Get(s.TopicField)
			event.Topic = string(state.AppendText(nil, name, offset))
			failOn(topic.Check(event.Topic), offset)
		}
		return event
	})
}

// messageOf leaves out the place of a mistake in a text that the script holds or made.
func messageOf(err error) string {
	if diagnostic, ok := errors.AsType[*lang.Diagnostic](err); ok {
		return diagnostic.Message
	}
	return err.Error()
}
