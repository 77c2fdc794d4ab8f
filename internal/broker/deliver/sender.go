// Package deliver pushes the feeds of channels, at least once and in order. It
// keeps the queues, the retries and the record; a Sender speaks one protocol.
package deliver

import (
	"context"
	"time"

	"github.com/hark/hark/internal/broker"
)

// A Sender pushes in one way. It is safe for concurrent use.
type Sender interface {
	// Settle checks the settings that a client puts, and returns those to store.
	// The same request again must give the same. A mistake is broker.ErrInvalid.
	Settle(request Request) (settings string, err error)
	// Show returns stored settings as a client may see them, and put them back.
	Show(settings string) string
	// Plan says how a channel's feed is to be sent.
	Plan(channel *broker.Channel) Plan
	// Send returns nil once the receiver has the whole batch. Any other error than a *Failure is tried again.
	Send(ctx context.Context, batch *Batch) error
}

// A Bounded sender says how many batches of healthy channels it may have under way. As
// many again may be under way for channels that are failing or slow. The default is 32.
type Bounded interface{ Places() int }

// A Wary sender can tell from stored settings that they are unlikely to work.
type Wary interface {
	// Warning is "" if all seems well.
	Warning(settings string) string
}

// A Request puts a channel's settings, which are JSON objects.
type Request struct {
	Grant   broker.Grant
	Channel string
	// Before is what is stored, or "" if the channel did not push in this way.
	Before, Wanted string
}

// A Plan is how one channel is sent.
type Plan struct {
	// Hold, unless "", says why nothing may be sent until the settings change. The queue is kept.
	Hold string
	// Absent says that Hold lasts only while the receiver is away, so Plan is asked again soon.
	Absent bool
	// Away, unless "", says why the last Send had to Wait. Unlike Hold, it stops no attempt.
	Away string
	// Invitation, unless "", has Send called with an empty batch, despite Hold, until that succeeds once for this text.
	Invitation string
	// A batch ends at Notifications or at Bytes of events, but not among those that fell due together, as a digest's do.
	Notifications, Bytes int
	// Divisible lets a batch end anywhere but within one subscription's digest.
	Divisible bool
	// Spacing is the least time from one batch that was sent to the next.
	Spacing time.Duration
}

// A Batch is a stretch of a feed. Every attempt at it has the same ID and notifications, also after a restart.
type Batch struct {
	ID            string
	Channel       broker.Channel
	Notifications []broker.Notification
	// Gap says that notifications before these were lost to retention or a restore.
	Gap bool
	// Troubled says that the channel's last attempt failed or was slow.
	Troubled bool
	// Queued is set by Send to how long the batch waited for its turn there, which is not held against the receiver.
	Queued time.Duration
}

// A Fate is what follows from a failure.
type Fate uint8

// The fates.
const (
	// Retry sends the batch again later.
	Retry Fate = iota
	// Bury makes the batch a dead letter, and goes on with the next.
	Bury
	// Stop keeps the queue, and sends nothing until the channel is put again or replayed.
	Stop
	// Wait is for a receiver that is away. It counts as no attempt, and the batch is offered again soon, or After.
	Wait
)

// A Failure is an attempt whose sender knows what should follow.
type Failure struct {
	Err  error
	Fate Fate
	// Status is the protocol's code, or 0.
	Status int
	// After is the least wait that the receiver asked for.
	After time.Duration
}

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }
