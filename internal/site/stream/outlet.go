// Package stream has the two ends of a stream of parcels, as state machines without clock, socket or goroutine.
//
// The Outlet numbers parcels, and keeps those that are not yet on the home's disk. The Inlet puts them in order, and
// asks for what is missing. If the Outlet is gone, the Inlet opens a new stream from where it stands in the origin's
// log. So the home's cursor is the only state that must last.
package stream

import (
	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/site/message"
)

// WindowBytes is how much an Outlet sends ahead of the home's disk, but for one parcel.
const WindowBytes = 2 << 20

// An Outlet is the origin's end of one stream.
type Outlet struct {
	// mark is how far the log is dealt with.
	mark   ledger.Mark
	rounds message.Rounds
	// flying are the parcels after the last that is stored.
	flying []*message.Parcel
	size   int
}

// NewOutlet returns the end of a stream that has had no parcel.
func NewOutlet(stream uint64) *Outlet { return &Outlet{mark: ledger.Mark{Stream: stream}} }

// HasRoom reports whether another parcel may go.
func (o *Outlet) HasRoom() bool { return o.size < WindowBytes }

// Pass moves on to a place in the log, up to which there are these events. It returns the parcel to send, or nil.
func (o *Outlet) Pass(to ledger.Mark, gap message.Gap, events [][]byte) *message.Parcel {
	o.mark.Epoch, o.mark.Step, o.mark.Seq = to.Epoch, to.Step, to.Seq
	// The first goes in any case: it gives the home a cursor.
	if len(events) == 0 && gap == (message.Gap{}) && o.mark.Parcel > 0 {
		return nil
	}
	o.mark.Parcel++
	parcel := &message.Parcel{Mark: o.mark, Gap: gap, Events: events}
	o.flying, o.size = append(o.flying, parcel), o.size+parcel.Size()
	return parcel
}

// Ack returns the parcels to send again, and whether the home waits for Progress behind them.
// Unless ok, the home needs parcels that are no longer kept, and the stream is over.
func (o *Outlet) Ack(ack *message.Ack) (again []*message.Parcel, asked, ok bool) {
	for len(o.flying) > 0 && o.flying[0].Mark.Parcel <= ack.Stored {
		o.size -= o.flying[0].Size()
		o.flying[0] = nil
		o.flying = o.flying[1:]
	}
	stored, before := o.mark.Parcel-uint64(len(o.flying)), o.rounds
	if o.rounds = ack.Rounds; before.Resend != ack.Rounds.Resend {
		if ack.Have < stored || ack.Have > o.mark.Parcel {
			return nil, false, false
		}
		again = o.flying[ack.Have-stored:]
	}
	return again, before != ack.Rounds, true
}

// Progress is for the caller to complete, and to send behind all parcels so far.
func (o *Outlet) Progress() *message.Progress {
	return &message.Progress{Mark: o.mark, Rounds: o.rounds}
}
