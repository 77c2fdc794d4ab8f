package engine

import (
	"fmt"

	"github.com/hark/hark/internal/costly/function"
)

// Stats counts what an engine has done.
type Stats struct {
	// FunctionCalls leaves out retries and cache hits. FunctionFailures counts the calls that stayed without a result.
	FunctionCalls, FunctionFailures uint64
	// FunctionRefusals are the failures that are not among FunctionCalls, as no call was
	// made: the function was resting or jammed, or an equal call under way failed.
	FunctionRefusals uint64
	// These count what was given up at the Limits.
	DroppedEvents, ForgottenKeys uint64
}

// Stats returns the counts so far.
func (e *Engine) Stats() Stats {
	e.changes.Lock()
	stats := e.retired.stats()
	for f := range e.index.Catalog().Functions() {
		stats.add(f)
	}
	e.changes.Unlock()
	e.state.Lock()
	defer e.state.Unlock()
	stats.DroppedEvents, stats.ForgottenKeys = e.stage.Losses()
	return stats
}

// reportLosses tells of the first, and then each time that there are a thousand times as many.
func (e *Engine) reportLosses() {
	events, keys := e.stage.Losses()
	if e.config.Report == nil || events+keys == 0 {
		return
	}
	if limits := e.config.Limits; events > 1000*e.reported.events {
		e.reported.events = events
		e.config.Report(fmt.Errorf("a window is at its limit of %d waiting events or %d MiB, and has given up %d so far; its deliveries may no longer be exact",
			limits.Events, limits.Bytes>>20, events))
	}
	if keys > 1000*e.reported.keys {
		e.reported.keys = keys
		e.config.Report(fmt.Errorf("ONCE PER is at its limit of %d keys, and has forgotten the oldest %d so far; those may be delivered again", e.config.Limits.Keys, keys))
	}
}

func (s *Stats) add(f *function.Function) {
	own := f.Stats()
	s.FunctionCalls, s.FunctionFailures = s.FunctionCalls+own.Calls, s.FunctionFailures+own.Failures
	s.FunctionRefusals += own.Refusals
}
