// Package message is what sites say to each other over a link, and its encoding.
//
// Events flow in streams, each from an origin to one home site. The home opens a stream, sends its interest, and
// acknowledges. The origin sends parcels and tells of its progress. Any of these may be lost when a route changes.
package message

import (
	"time"

	"github.com/hark/hark/internal/broker/ledger"
	"github.com/hark/hark/internal/site/interest"
	"github.com/hark/hark/internal/site/routing"
	"github.com/hark/hark/internal/wire"
)

// A Message is on its way between two sites. Its Body must not be changed once it is sent.
type Message struct {
	From, To string
	// Hops counts the relays so far, which ends a loop while routes change.
	Hops uint64
	Body Body
}

// A Body is a pointer to one of the types below.
type Body interface {
	kind() kind
	encode(*encoder)
	decode(*decoder)
}

type kind uint64

const (
	advertsKind kind = iota + 1
	openKind
	interestKind
	ackKind
	parcelKind
	progressKind
	unknownKind
	gossipKind
)

// Adverts go to a neighbour, and need no From or To.
type Adverts struct{ List []routing.Advert }

// Open asks for a new stream in place of any other.
type Open struct {
	Stream uint64
	// Log is the one that the home means, and After is where it stands in that.
	Log   uint32
	After ledger.Mark
}

// Interest is a piece of an update of the home's summary.
type Interest struct {
	Stream uint64
	Piece  []byte
}

// Rounds count the home's requests. An origin echoes the last that it has dealt with, behind whatever that made it
// send. So the home learns that something was lost, and never takes a slow link for a lossy one.
type Rounds struct{ Interest, Resend uint64 }

// An Ack says where the home stands. It is sent again and again.
type Ack struct {
	Stream uint64
	// Stored is the last parcel on disk, and Have the last that has come without a gap.
	Stored, Have uint64
	Rounds       Rounds
}

// A Parcel has all the events for a home from the parcel before up to its Mark, which also names it.
type Parcel struct {
	Mark ledger.Mark
	// Gap comes before the events.
	Gap Gap
	// Events are from EncodeEvent. A relay need not look inside.
	Events [][]byte
}

// A Gap is a stretch of an origin's log that is gone. The zero value is none.
type Gap struct {
	// Trimmed counts the events that retention took, wanted or not.
	Trimmed uint64
	// Restored says that the log was put back to a backup.
	Restored bool
}

// Progress says that the origin has sent all there is up to Mark. It is sent again and again.
type Progress struct {
	Mark    ledger.Mark
	Summary interest.Version
	Rounds  Rounds
	// Behind is the age of the oldest step that the origin has yet to look at.
	Behind time.Duration
}

// Unknown says that the origin cannot go on with a stream.
type Unknown struct{ Stream uint64 }

// Gossip is for the gossip of the site that it goes to.
type Gossip struct{ Data []byte }

// Size is about the memory that a message holds.
func (m *Message) Size() int {
	const headBytes = 128
	switch body := m.Body.(type) {
	case *Parcel:
		return body.Size()
	case *Interest:
		return headBytes + len(body.Piece)
	case *Gossip:
		return headBytes + len(body.Data)
	}
	return headBytes
}

// Size is about the memory that a parcel holds.
func (p *Parcel) Size() int {
	const headBytes, eventBytes = 128, 24
	size := headBytes
	for _, event := range p.Events {
		size += eventBytes + len(event)
	}
	return size
}

// EncodeEvent gives the same bytes for every home, so that a Dictionary knows them again.
func EncodeEvent(event *ledger.RemoteEvent) []byte {
	const headBytes = 32
	e := wire.Encoder{Data: make([]byte, 0, headBytes+len(event.Topic)+len(event.Data))}
	e.Uint(event.Seq)
	e.Time(event.Time)
	e.Bool(event.Late)
	e.Text(event.Topic)
	return append(e.Data, event.Data...)
}

// DecodeEvent returns an event whose Data is a part of data.
func DecodeEvent(data []byte) (event ledger.RemoteEvent, err error) {
	d := wire.Decoder{Data: data}
	event.Seq, event.Time, event.Late, event.Topic = d.Uint(), d.Time(), d.Bool(), d.Text()
	event.Data = d.Data
	return event, d.Err
}
