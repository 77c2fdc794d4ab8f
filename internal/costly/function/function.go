// Package function calls one costly function on behalf of many events: within a
// limit of calls at once, with timeouts, retries and a cache, and with a rest
// for a function that is down.
package function

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// The defaults of a Definition.
const (
	DefaultTimeout = 10 * time.Second
	DefaultLimit   = 32
)

// A Transport carries {"args":[…]} to a function and {"result":…} back. It is
// safe for concurrent use.
//
// The request is one line, and must not be changed. An error counts towards a
// rest, unless it is a BadReply.
type Transport interface {
	Call(ctx context.Context, request []byte) (reply []byte, err error)
	Close() error
}

// A Queueing transport makes some calls wait for a worker. It keeps their time
// itself, so that the wait does not use it up.
type Queueing interface {
	// CallWithin is Call, and says how long the request was in the queue. It fails
	// with a TimeoutError if the worker, or the whole queue, stalls for the timeout.
	CallWithin(ctx context.Context, request []byte, timeout time.Duration) (reply []byte, waited time.Duration, err error)
}

// A Definition says how to call a function.
type Definition struct {
	Arguments int // -1 for any number.
	Transport Transport
	Cost      time.Duration // The declared cost of a call, or 0.
	Timeout   time.Duration // Of each attempt; 0 for DefaultTimeout.
	Cache     time.Duration // How long a result is kept, by the events' clock.
	Limit     int           // Of calls at once; 0 for DefaultLimit.
}

// An Outcome is what came of a call.
type Outcome struct {
	// Result is compact JSON within MaxResultBytes and MaxResultDepth, or nil if
	// the call failed. It may be shared, and must not be changed.
	Result []byte
	// Took is the time of all attempts, without the waits for a slot or a worker.
	// It is 0 for a cache hit or a refusal.
	Took time.Duration
}

// Stats counts what a function has done.
type Stats struct {
	Calls     uint64 // Without retries, cache hits and refusals.
	Retries   uint64
	Failures  uint64 // Outcomes without a result, refusals among them.
	Refusals  uint64 // Failures for which no call was made. The other failures are among the Calls.
	CacheHits uint64 // Calls answered by the cache, or by an equal call under way.
	Resting   bool
}

// ErrClosed is the failure of a call that comes after Close.
var ErrClosed = errors.New("it has been closed")

// A Function is safe for concurrent use.
type Function struct {
	name       string
	definition Definition
	timeout    time.Duration
	slots      *slots
	cache      *cache // Nil if results are not kept.
	health     health
	reporter   reporter

	closed         atomic.Bool
	closeTransport func() error

	calls, retries, failedCalls, refusals, cacheHits atomic.Uint64
	meanCost                                         atomic.Int64
}

// New returns a function that owns the definition's transport. Report, which
// may be nil, gets one Failure at a time, and only a sample of a flood.
func New(name string, definition Definition, report func(error)) *Function {
	f := &Function{
		name:           name,
		definition:     definition,
		timeout:        cmp.Or(max(definition.Timeout, 0), DefaultTimeout),
		reporter:       reporter{function: name, report: report},
		closeTransport: sync.OnceValue(definition.Transport.Close),
	}
	f.slots = newSlots(cmp.Or(max(definition.Limit, 0), DefaultLimit), f.timeout)
	if definition.Cache > 0 {
		f.cache = newCache(definition.Cache)
	}
	return f
}

// Name returns the name that New was given.
func (f *Function) Name() string { return f.name }

// Definition returns the definition that New was given.
func (f *Function) Definition() Definition { return f.definition }

// MeanCost returns a moving mean of Outcome.Took, or 0 before the first call.
func (f *Function) MeanCost() time.Duration { return time.Duration(f.meanCost.Load()) }

// Stats returns the counts so far.
func (f *Function) Stats() Stats {
	// Read before the calls, so that they never exceed those.
	failedCalls, refusals := f.failedCalls.Load(), f.refusals.Load()
	return Stats{
		Calls:     f.calls.Load(),
		Retries:   f.retries.Load(),
		Failures:  failedCalls + refusals,
		Refusals:  refusals,
		CacheHits: f.cacheHits.Load(),
		Resting:   f.health.resting.Load(),
	}
}

// Close closes the transport, once. Later calls fail, and so may those under way.
func (f *Function) Close() error {
	f.closed.Store(true)
	return f.closeTransport()
}

// Cached returns the result that the cache holds for args. It counts no hit.
func (f *Function) Cached(args []byte, now time.Time) (result []byte, found bool) {
	if f.cache == nil {
		return nil, false
	}
	return f.cache.peek(keyOf(oneLine(args)), now)
}

// Call calls the function with args, a JSON array to which it keeps no
// reference. Now is the events' clock. A failure is an Outcome without a
// result: the only error is that of ctx.
func (f *Function) Call(ctx context.Context, args []byte, now time.Time) (Outcome, error) {
	if err := ctx.Err(); err != nil {
		return Outcome{}, err
	}
	args = oneLine(args)
	if f.cache == nil {
		return f.call(ctx, args)
	}
	key := keyOf(args)
	for {
		result, shared, leads := f.cache.join(key, now)
		if leads {
			outcome, err := f.call(ctx, args)
			f.cache.land(shared, outcome.Result, err != nil)
			return outcome, err
		}
		if shared != nil {
			select {
			case <-shared.landed:
			case <-ctx.Done():
				return Outcome{}, ctx.Err()
			}
			if shared.canceled {
				continue
			}
			result = shared.result
		}
		if result == nil {
			f.refusals.Add(1)
		} else {
			f.cacheHits.Add(1)
		}
		return Outcome{Result: result}, nil
	}
}

// call makes a call that the cache could not spare, and accounts for it.
func (f *Function) call(ctx context.Context, args []byte) (Outcome, error) {
	c := call{function: f}
	result, err := c.run(ctx, args)
	if err != nil && ctx.Err() != nil {
		return Outcome{}, ctx.Err()
	}
	if c.took > 0 {
		f.observeCost(c.took)
	}
	if err != nil {
		if c.made {
			f.failedCalls.Add(1)
		} else {
			f.refusals.Add(1)
		}
		f.reporter.fail(err)
	}
	return Outcome{Result: result, Took: c.took}, nil
}

// costMemory is about how many calls MeanCost remembers.
const costMemory = 16

func (f *Function) observeCost(took time.Duration) {
	// A plain mean at first, so that a slow start is soon forgotten.
	weight := int64(min(f.calls.Load(), costMemory))
	for {
		mean, next := f.meanCost.Load(), int64(took)
		if mean > 0 {
			next = mean + (next-mean)/weight
		}
		if f.meanCost.CompareAndSwap(mean, next) {
			return
		}
	}
}
