package hark

import (
	"io"
	"time"
)

// Advance moves the engine's clock to now, unless it is there already, and appends
// what falls due by then, in order of time: digests, and events that become members
// as better ones expire. The engine never reads the wall clock, so call this
// while no events come.
func (e *Engine) Advance(now time.Time, notes []Notification) []Notification {
	return outward(e.inner.Advance(now, inward(notes)))
}

// NextDue returns a time before which Advance has nothing to deliver, or false if
// nothing waits for the clock. Publish can bring it forward.
func (e *Engine) NextDue() (time.Time, bool) { return e.inner.NextDue() }

// Flush appends what each open digest holds, as if its period had ended. It is for the end of a stream.
func (e *Engine) Flush(notes []Notification) []Notification {
	return outward(e.inner.Flush(inward(notes)))
}

// Members returns the current k best of a subscription, best first, or what its
// digest would deliver now. It reports whether there is such a subscription.
func (e *Engine) Members(id string) (members []Notification, found bool) {
	inner, found := e.inner.Members(id)
	return outward(inner), found
}

// Save writes the subscriptions, the terms, the default cut, the clock, the windows
// and the repeat keys, as they are at one moment. Events may go on meanwhile.
func (e *Engine) Save(w io.Writer) error {
	_, err := e.inner.Snapshot().WriteTo(w)
	return err
}

// Restore reads what Save wrote into a new engine, which then delivers exactly what the saved
// one would have. It needs the functions that the subscriptions call.
// Nothing else may use the engine meanwhile, and if the data is bad it is closed.
func (e *Engine) Restore(r io.Reader) error { return publicError(e.inner.Restore(r)) }
