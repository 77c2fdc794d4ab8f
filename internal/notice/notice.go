// Package notice holds what goes into an engine and what comes out. The public
// types have the very same fields, and say what they mean.
package notice

import "time"

// An Event is hark.Event.
type Event struct {
	Topic string
	Time  time.Time
	Data  []byte
	Seq   uint64
}

// A Notification is hark.Notification.
type Notification struct {
	Subscription string
	Degree       float64
	Score        float64
	Event        *Event
	Bindings     string
	Rank         int32
	Cleared      bool
}

// Set makes n a plain match, in place. A literal would be built on the stack and then
// copied, and that copy waits for the stores before it.
func (n *Notification) Set(subscription string, degree float64) {
	*n = Notification{}
	n.Subscription, n.Degree = subscription, degree
}
