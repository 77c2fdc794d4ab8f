package hark

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/hark/hark/internal/eval"
	"github.com/hark/hark/internal/eventbridge"
	"github.com/hark/hark/internal/index"
	"github.com/hark/hark/internal/lang"
)

// An Engine holds subscriptions and finds those that an event matches. It is
// safe for concurrent use: events match in parallel, and never wait for a change
// of subscriptions.
type Engine struct {
	index  *index.Index
	closed atomic.Bool
}

// An Event is something that happened.
type Event struct {
	// Topic is words joined by dots. An event without one reaches only the
	// subscriptions that have no FROM, or FROM #.
	Topic string
	// Time is when it happened. No condition looks at it.
	Time time.Time
	// Data is a JSON object of at most 4 MiB and 256 levels.
	Data []byte
}

// A Notification tells a subscription of an event.
type Notification struct {
	// Subscription is the id.
	Subscription string
	// Degree says how well the event fits, above 0 and up to 1.
	Degree float64
}

// ErrClosed is the error of an Engine after Close.
var ErrClosed = errors.New("hark: the engine is closed")

// New returns an engine without subscriptions.
func New(options ...Option) *Engine {
	s := settings{minDegree: eval.DefaultMinDegree}
	for _, option := range options {
		option.apply(&s)
	}
	e := &Engine{index: index.New(s.topicStructure())}
	e.index.SetMinDegree(s.minDegree)
	return e
}

// Subscribe adds a subscription. If the id is in use it replaces that one
// atomically: each event sees the old query or the new one.
//
// An id is 1 to 128 of A-Z a-z 0-9 _ - . : @. A mistake in the query gives a
// *QueryError, and changes nothing.
func (e *Engine) Subscribe(id, query string) error {
	return queryError(lang.LendQuery(query, func(parsed *lang.Query) error { return e.put(id, query, parsed) }))
}

func (e *Engine) put(id, text string, query *lang.Query) error {
	if e.closed.Load() {
		return ErrClosed
	}
	if err := lang.CheckID(id); err != nil {
		return err
	}
	return e.index.Put(id, text, query)
}

// SubscribePattern is Subscribe for an Amazon EventBridge event pattern, which
// keeps EventBridge's strict types and its rules for arrays.
func (e *Engine) SubscribePattern(id string, pattern []byte) error {
	query, err := eventbridge.Parse(pattern)
	if err != nil {
		return queryError(err)
	}
	return e.put(id, string(pattern), query)
}

// Unsubscribe removes a subscription, and reports whether there was one.
func (e *Engine) Unsubscribe(id string) bool { return e.index.Delete(id) }

// Query returns a subscription's query or pattern as it was given.
func (e *Engine) Query(id string) (query string, found bool) { return e.index.Text(id) }

// Len returns the number of subscriptions.
func (e *Engine) Len() int { return e.index.Len() }

// Publish appends a notification to notes for each subscription that the event
// matches, in no set order. A caller that reuses the slice allocates nothing.
// The engine keeps no reference to the event's Data.
//
// If the event or its topic is invalid, or ctx is done, it returns notes as they
// were and an error.
func (e *Engine) Publish(ctx context.Context, event Event, notes []Notification) ([]Notification, error) {
	if err := ctx.Err(); err != nil {
		return notes, err
	}
	if e.closed.Load() {
		return notes, ErrClosed
	}
	// The index writes straight into the caller's slice.
	matches, err := e.index.Match(event.Topic, event.Data, *(*[]index.Match)(unsafe.Pointer(&notes)))
	return *(*[]Notification)(unsafe.Pointer(&matches)), err
}

// This compiles only while the two have the same fields, as Publish needs.
var _ = Notification(index.Match{})

// Advance moves the engine's clock to now, and appends the notifications that
// fall due by then. A condition is decided as its event arrives, so it leaves none.
func (e *Engine) Advance(_ time.Time, notes []Notification) []Notification { return notes }

// Compact brings matching to full speed at once, after many subscriptions were
// added. The engine gets there by itself as events come, so calling it is never
// needed. Events and changes go on while it runs.
func (e *Engine) Compact() { e.index.Compact() }

// Close waits for the engine's work in the background to end. From then on
// Subscribe and Publish return ErrClosed.
func (e *Engine) Close() error {
	e.closed.Store(true)
	e.index.Settle()
	return nil
}
