package hark

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hark/hark/internal/costly/function"
	"github.com/hark/hark/internal/lang"
)

// A Function is a costly function in Go. It gets the JSON of each argument, and its result
// is marshalled as JSON. It runs on several goroutines at once, and should end with ctx.
// After an error or a panic it is tried twice more, and then its result is unknown.
type Function func(ctx context.Context, args []json.RawMessage) (any, error)

// A CallOption says how a Function is called. Without one, or with 0, the default applies.
type CallOption struct{ apply func(*function.Definition) }

// CallCost says what a call costs at least. The planner also learns how long calls take.
func CallCost(cost time.Duration) CallOption {
	return CallOption{func(d *function.Definition) { d.Cost = cost }}
}

// CallTimeout bounds each attempt at a call. The default is 10 seconds.
func CallTimeout(timeout time.Duration) CallOption {
	return CallOption{func(d *function.Definition) { d.Timeout = timeout }}
}

// CallCache keeps results across events, for so long by the events' clock.
func CallCache(duration time.Duration) CallOption {
	return CallOption{func(d *function.Definition) { d.Cache = duration }}
}

// CallLimit bounds the calls that run at once, up to 1,024. The default is 32.
func CallLimit(calls int) CallOption {
	return CallOption{func(d *function.Definition) { d.Limit = calls }}
}

// SetFunction declares or changes a function, which takes any number of arguments. Its
// name is case-sensitive, and from then on shadows a built-in function of that spelling.
func (e *Engine) SetFunction(name string, f Function, options ...CallOption) error {
	if f == nil {
		return errors.New("the function is nil")
	}
	return e.SetRemoteFunction(name, function.Go(f), options...)
}

// A Transport carries a request, {"args":[…]}, to a function that is elsewhere, and brings back
// its reply, {"result":…}. It is safe for concurrent use. Package remote has two.
type Transport interface {
	// Call must end with ctx. After many errors in a row, the function is left alone for a while.
	Call(ctx context.Context, request []byte) (reply []byte, err error)
	Close() error
}

// SetRemoteFunction is SetFunction for a function behind a transport, which the engine will close.
func (e *Engine) SetRemoteFunction(name string, transport Transport, options ...CallOption) error {
	d := function.Definition{Arguments: -1, Transport: transport}
	for _, option := range options {
		option.apply(&d)
	}
	switch {
	case transport == nil:
		return errors.New("the transport is nil")
	case min(d.Cost, d.Timeout, d.Cache) < 0 || max(d.Cost, d.Timeout, d.Cache) > lang.MaxDuration:
		return errors.Join(errors.New("a function's cost, timeout and cache are from 0 to 100 years"), transport.Close())
	case d.Limit < 0 || d.Limit > lang.MaxCallsAtOnce:
		return errors.Join(fmt.Errorf("a function's limit is from 1 to %d", lang.MaxCallsAtOnce), transport.Close())
	}
	return publicError(e.inner.SetFunction(name, d))
}

// DeleteFunction deletes a function, and reports whether there was one. One that a
// subscription calls stays, and gives ErrInUse.
func (e *Engine) DeleteFunction(name string) (found bool, err error) {
	found, err = e.inner.DeleteFunction(name)
	return found, publicError(err)
}
