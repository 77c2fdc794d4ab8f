package engine

import (
	"math"
	"time"
)

// noteTime leaves out a time that nanoseconds cannot count, such as the zero one.
func (e *Engine) noteTime(t time.Time) {
	const mostSeconds = math.MaxInt64/int64(time.Second) - 1
	if seconds := t.Unix(); seconds < -mostSeconds || seconds > mostSeconds {
		return
	}
	for now := t.UnixNano(); ; {
		if latest := e.latest.Load(); latest >= now || e.latest.CompareAndSwap(latest, now) {
			return
		}
	}
}

func (e *Engine) latestTime() time.Time {
	if latest := e.latest.Load(); latest != math.MinInt64 {
		return time.Unix(0, latest).UTC()
	}
	return time.Time{}
}

// arrivalTime is the clock's time for an event that is late.
func (e *Engine) arrivalTime(t time.Time) time.Time {
	if latest := e.latestTime(); latest.After(t) {
		return latest
	}
	return t
}

// catchUp sets the stage's clock by the events that it has not seen, as it had no subscription.
func (e *Engine) catchUp() {
	if !e.index.Stateful() {
		e.stage.Advance(e.latestTime(), nil)
	}
}

// Advance moves the clock, and appends what falls due, in order of time. Within one moment,
// each subscription's notifications stand together, best first.
func (e *Engine) Advance(now time.Time, notes []Notification) []Notification {
	e.state.Lock()
	defer e.state.Unlock()
	e.noteTime(now)
	notes = e.stage.Advance(now, notes)
	e.reportLosses()
	return notes
}

// NextDue returns a time before which Advance delivers nothing, or false if it never will.
func (e *Engine) NextDue() (time.Time, bool) {
	e.state.Lock()
	defer e.state.Unlock()
	return e.stage.NextDue()
}

// Flush appends what every open digest holds, as at the end of its period.
func (e *Engine) Flush(notes []Notification) []Notification {
	e.state.Lock()
	defer e.state.Unlock()
	return e.stage.Flush(notes)
}
