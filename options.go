package hark

import (
	"errors"

	"github.com/hark/hark/internal/engine"
)

// An Option configures an Engine.
type Option struct{ apply func(*settings) }

type settings struct {
	engine.Config
	functions []namedFunction
}

type namedFunction struct {
	name    string
	call    Function
	options []CallOption
}

func must(err error) {
	if err != nil {
		panic("hark: " + err.Error())
	}
}

// WithMinDegree sets the degree that an event must reach where a query has no
// MIN DEGREE. The default is 0.5. It panics unless the degree is from 0 to 1.
func WithMinDegree(degree float64) Option {
	must(engine.CheckDegree(degree))
	return Option{func(s *settings) { s.MinDegree = degree }}
}

// WithFunction is SetFunction for a new engine. New panics where that would fail.
func WithFunction(name string, f Function, options ...CallOption) Option {
	return Option{func(s *settings) { s.functions = append(s.functions, namedFunction{name, f, options}) }}
}

// WithReport sets what is told of functions that fail, and of limits that are
// reached. Of a flood it gets a sample; Stats counts all. It may be called from
// several goroutines, and must not use the engine.
func WithReport(report func(error)) Option { return Option{func(s *settings) { s.Report = report }} }

// WithWindowLimit bounds the events that wait for a place in one window or digest, and
// their bytes. The defaults are a million and 1 GiB. They are checked as a window's room
// runs out, so it can reach a small multiple of them. Then its worst events are given up,
// or the oldest where hundreds of subscriptions share it. It panics unless both are above 0.
func WithWindowLimit(events, bytes int) Option {
	must(checkLimit(min(events, bytes)))
	return Option{func(s *settings) { s.Limits.Events, s.Limits.Bytes = events, bytes }}
}

// WithRepeatLimit bounds the keys that one subscription with ONCE PER remembers. The
// default is a million. Past it the oldest are forgotten. It panics unless keys is above 0.
func WithRepeatLimit(keys int) Option {
	must(checkLimit(keys))
	return Option{func(s *settings) { s.Limits.Keys = keys }}
}

func checkLimit(limit int) error {
	if limit <= 0 {
		return errors.New("a limit is above 0")
	}
	return nil
}
