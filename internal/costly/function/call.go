package function

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// attempts is how often a call is tried.
const attempts = 3

// A TimeoutError is the failure of an attempt that took longer than this.
type TimeoutError time.Duration

func (e TimeoutError) Error() string { return fmt.Sprintf("no reply within %v", time.Duration(e)) }

// A call is the attempts at one request.
type call struct {
	function *Function
	took     time.Duration
	made     bool
	// overdue is set while the call's slot is taken by an attempt that it has
	// stopped waiting for, and yields when that attempt ends.
	overdue <-chan response
}

type response struct {
	reply  []byte
	waited time.Duration // In the transport's own queue.
	err    error
}

func (c *call) run(ctx context.Context, args []byte) ([]byte, error) {
	f := c.function
	// Refuse before the wait for a slot, and again after it, which may be long.
	if err := f.health.refusal(); err != nil {
		return nil, err
	}
	if err := f.slots.take(ctx, nil); err != nil {
		return nil, err
	}
	holdsSlot := true
	defer func() {
		if holdsSlot {
			f.slots.release(c.overdue)
		}
	}()
	if f.closed.Load() {
		return nil, ErrClosed
	}
	turn, err := f.health.admit()
	if err != nil {
		return nil, err
	}
	f.calls.Add(1)
	c.made = true
	request := requestOf(args)
	for attempt := 1; ; attempt++ {
		result, err := c.attempt(ctx, request)
		if err == nil {
			f.health.answered(turn)
			return result, nil
		}
		if ctx.Err() != nil {
			f.health.withdraw(turn)
			return nil, ctx.Err()
		}
		_, answered := errors.AsType[BadReply](err)
		if answered {
			f.health.answered(turn)
		}
		again := attempt < attempts && !f.closed.Load() && !f.health.resting.Load()
		if again && c.overdue != nil {
			holdsSlot = f.slots.take(ctx, c.overdue) == nil
			c.overdue, again = nil, holdsSlot
		}
		if !again {
			if !answered {
				err = f.health.unanswered(turn, err)
			}
			return nil, err
		}
		f.retries.Add(1)
	}
}

// attempt calls the transport on a goroutine of its own, so that one which
// ignores its context cannot hold the caller.
func (c *call) attempt(ctx context.Context, request []byte) ([]byte, error) {
	f := c.function
	start := time.Now()
	if _, keepsTime := f.definition.Transport.(Queueing); !keepsTime {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, start.Add(f.timeout))
		defer cancel()
	}
	done := make(chan response, 1)
	go f.exchange(ctx, request, done)

	var got response
	select {
	case got = <-done:
	case <-ctx.Done():
		got.err, c.overdue = ctx.Err(), done
		f.slots.markOverdue()
	}
	c.took += max(time.Since(start)-got.waited, 1)
	switch {
	case got.err == nil:
		return resultOf(got.reply)
	case ctx.Err() != nil:
		return nil, TimeoutError(f.timeout)
	default:
		return nil, got.err
	}
}

var errExited = BadReply{errors.New("it ended its goroutine")}

// exchange sends one response to done, however the transport ends.
func (f *Function) exchange(ctx context.Context, request []byte, done chan<- response) {
	got := response{err: errExited}
	defer func() {
		if cause := recover(); cause != nil {
			got.err = BadReply{fmt.Errorf("panic: %v", cause)}
		}
		done <- got
	}()
	if transport, ok := f.definition.Transport.(Queueing); ok {
		got.reply, got.waited, got.err = transport.CallWithin(ctx, request, f.timeout)
	} else {
		got.reply, got.err = f.definition.Transport.Call(ctx, request)
	}
}
