package hark

import (
	"context"
	"time"
	"unsafe"

	"github.com/hark/hark/internal/engine"
	"github.com/hark/hark/internal/eval"
)

// An Engine holds subscriptions and finds those that an event matches. It is safe
// for concurrent use. Events match in parallel, and never wait for a change of
// subscriptions, until one has TOP or ONCE PER: then they take turns at that step.
type Engine struct{ inner *engine.Engine }

// An Event is something that happened.
type Event struct {
	// Topic is words joined by dots. An event without one reaches only the
	// subscriptions that have no FROM, or FROM #.
	Topic string
	// Time is when it happened, and moves the engine's clock. An event that is
	// earlier than the clock, or has no time, counts as arriving at the clock's.
	Time time.Time
	// Data is a JSON object of at most 4 MiB and 256 levels.
	Data []byte
	// Seq is any number by which the caller knows the event. A ranked notification hands it back.
	Seq uint64
}

// A Notification tells a subscription of an event.
type Notification struct {
	// Subscription is the id.
	Subscription string
	// Degree says how well the event fits, above 0 and up to 1.
	Degree float64
	// Score is the value of BY, or without one the degree, where Rank is set.
	Score float64
	// Event is set with Rank, as a ranked event may be delivered long after it came. It is the
	// engine's copy, and must not be changed. Otherwise the event is the one being published.
	Event *Event
	// Bindings is a JSON object of the results that AS has named, or empty.
	Bindings string
	// Rank is the event's place when it was delivered, from 1, or 0 without TOP.
	Rank int32
	// Cleared says that the event passed UNTIL, and so ends an alarm.
	Cleared bool
}

// The inner engine writes straight into the caller's slice. A test compares the two types' fields.
func inward(notes []Notification) []engine.Notification {
	return *(*[]engine.Notification)(unsafe.Pointer(&notes))
}

func outward(notes []engine.Notification) []Notification {
	return *(*[]Notification)(unsafe.Pointer(&notes))
}

// New returns an engine without subscriptions.
func New(options ...Option) *Engine {
	s := settings{Config: engine.Config{MinDegree: eval.DefaultMinDegree}}
	for _, option := range options {
		option.apply(&s)
	}
	inner, err := engine.New(s.Config)
	must(err)
	e := &Engine{inner}
	for _, f := range s.functions {
		must(e.SetFunction(f.name, f.call, f.options...))
	}
	return e
}

// Subscribe adds a subscription. If the id is in use it replaces that one
// atomically: each event sees the old query or the new one. The very same query
// again keeps its window and its repeat keys.
//
// An id is 1 to 128 of A-Z a-z 0-9 _ - . : @. A mistake in the query gives a
// *QueryError, and changes nothing.
func (e *Engine) Subscribe(id, query string) error { return publicError(e.inner.Subscribe(id, query)) }

// SubscribePattern is Subscribe for an Amazon EventBridge event pattern, which
// keeps EventBridge's strict types and its rules for arrays.
func (e *Engine) SubscribePattern(id string, pattern []byte) error {
	return publicError(e.inner.SubscribePattern(id, pattern))
}

// Unsubscribe removes a subscription, and reports whether there was one.
func (e *Engine) Unsubscribe(id string) bool { return e.inner.Unsubscribe(id) }

// Query returns a subscription's query or pattern as it was given.
func (e *Engine) Query(id string) (query string, found bool) { return e.inner.Query(id) }

// Len returns the number of subscriptions.
func (e *Engine) Len() int { return e.inner.Len() }

// Publish appends to notes what Advance would for the event's time, and then the
// event's own notifications. Those of one subscription stand best first, and the
// subscriptions in no set order. A caller that reuses the slice allocates nothing,
// but for what windows, repeat keys and functions need. The engine keeps no
// reference to the event's Data.
//
// If the event or its topic is invalid, or ctx is done, it changes nothing, and
// returns notes as they were and an error. A function that fails is no error: its
// result is unknown.
func (e *Engine) Publish(ctx context.Context, event Event, notes []Notification) ([]Notification, error) {
	// This is inlined, so the caller's event is not copied, which would wait for the stores that made it.
	return e.publish(ctx, &event, notes)
}

func (e *Engine) publish(ctx context.Context, event *Event, notes []Notification) ([]Notification, error) {
	grown, err := e.inner.PublishInPlace(ctx, (*engine.Event)(event), inward(notes))
	if err != nil {
		return notes, publicError(err)
	}
	return outward(grown), nil
}

// Compact brings matching to full speed at once, after many subscriptions were
// added. The engine gets there by itself as events come, so calling it is never
// needed. Events and changes go on while it runs.
func (e *Engine) Compact() { e.inner.Compact() }

// Close stops the engine's child processes, and waits for its work in the background
// to end. From then on Subscribe and Publish return ErrClosed.
func (e *Engine) Close() error { return e.inner.Close() }
