// Package crowds says what a ranker is: an algorithm for subscriptions that see
// the same events through sliding windows of one length, and differ only in k, in
// their start, and in the centre from which they measure.
package crowds

import "github.com/hark/hark/internal/rank/window"

// A Spec is what the subscriptions of a crowd have in common.
type Spec struct {
	Metric Metric
	// Length is that of the window, in events if IsCount and else in nanoseconds.
	Length  uint64
	IsCount bool
	Limits  *window.Limits
}

// An Arrival is an event that passes the crowd's filter.
type Arrival struct {
	Source *window.Source
	// Point has been through Metric.Prepare, and lasts only as long as the call.
	Point  []float64
	Degree uint32
}

// An Algorithm takes the place of every kind of sliding window, for comparison. The zero one leaves them as they are.
type Algorithm struct {
	Name string
	// New returns a ranker, or says why the algorithm cannot serve such a crowd.
	New func(Spec) (Ranker, error)
}

// A Ranker serves one crowd. Its methods do not run concurrently, and positions never fall.
type Ranker interface {
	// Add starts a subscription with an empty window. Owners are small numbers, and are
	// used again after Remove. The centre has been through Metric.Prepare, and never changes.
	Add(owner uint32, k int, centre []float64)
	Remove(owner uint32)
	// Step is one step: what expires up to now leaves, and the arrival, unless nil, enters.
	// It appends the events that are members for the first time, each owner's together
	// and best first. In a time window no expiry is left for a step with an arrival.
	Step(now uint64, arrival *Arrival, deliveries []window.Delivery) []window.Delivery
	// Due returns a position, after that of the last step, before which no expiry
	// needs a step, or window.Never. A step is made at that position.
	Due() uint64
	// Members appends a subscription's members, best first and newer first among equals.
	Members(owner uint32, now uint64, members []window.Delivery) []window.Delivery
	// Save changes nothing that can be seen. Restore is called on a new ranker,
	// after an Add for each subscription that the saved one had.
	Save(e *window.Encoder)
	Restore(d *window.Decoder)
}
