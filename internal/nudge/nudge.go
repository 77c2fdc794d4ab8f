// Package nudge wakes a goroutine that sleeps until there is work.
package nudge

// A Nudge wakes the one goroutine that receives from it. Those sent while that is awake count as one.
type Nudge chan struct{}

// New returns a Nudge that has not been sent.
func New() Nudge { return make(Nudge, 1) }

// Send never waits.
func (n Nudge) Send() {
	select {
	case n <- struct{}{}:
	default:
	}
}
