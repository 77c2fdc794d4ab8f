package ledger

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/hark/hark/internal/broker/refusal"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// ErrOutOfTurn is the error for an Arrival that does not continue its source's cursor. Nothing of it was stored.
var ErrOutOfTurn = refusal.New(refusal.ErrConflict, "the events do not continue those taken in from their site")

// A Source is the log of another site.
type Source struct {
	Site string
	// Log is the id of its first epoch. It tells apart logs that have had the same site's name.
	Log uint32
}

// A Mark is a place in a Source. The zero value is before any contact with it.
type Mark struct {
	Epoch uint32
	// Step and Seq are the numbers of the last step and the last event there, sent or not.
	Step, Seq uint64
	// Stream and Parcel name the last parcel that was sent up to there.
	Stream, Parcel uint64
}

// Encode writes what DecodeMark reads.
func (m Mark) Encode(e *wire.Encoder) {
	for _, number := range [...]uint64{uint64(m.Epoch), m.Step, m.Seq, m.Stream, m.Parcel} {
		e.Uint(number)
	}
}

// DecodeMark reads a Mark.
func DecodeMark(d *wire.Decoder) Mark {
	return Mark{uint32(d.Uint()), d.Uint(), d.Uint(), d.Uint(), d.Uint()}
}

// A Cursor says how far a Source is taken in.
type Cursor struct {
	Mark
	// Events counts those taken in, and Gaps the stretches of the Source that were gone before they could be.
	Events, Gaps uint64
}

// A RemoteEvent has the Seq and Time of its own site's log.
type RemoteEvent struct {
	notice.Event
	Late bool
}

// An Arrival is all that another site sends of a stretch of its log.
type Arrival struct {
	Source   Source
	From, To Mark
	Gaps     uint64
	Events   []RemoteEvent
}

// TakeIn stores valid events of another site, if From is where the cursor of their source stands, and moves that
// to To. So it is safe to call again after any error.
func (l *Ledger) TakeIn(ctx context.Context, arrival *Arrival, admit func(bytes int) error) error {
	encoded := encodeArrival(arrival)
	if len(encoded) > MaxRequestBytes {
		return tooLarge()
	}
	if err := admit(len(encoded)); err != nil {
		return err
	}
	return l.submit(ctx, l.writer.requests, &submission{request: encoded}).err
}

// Forget removes the cursors of all the logs that a site has had. It reports whether there were any.
func (l *Ledger) Forget(ctx context.Context, site string) (known bool, err error) {
	view, err := l.CatchUp(ctx)
	if err != nil {
		return false, err
	}
	for source := range view.Cursors {
		if source.Site == site && err == nil {
			known, err = true, l.removeCursor(ctx, source)
		}
	}
	return known, err
}

func (l *Ledger) removeCursor(ctx context.Context, source Source) error {
	for {
		cursor, found := l.View().Cursors[source]
		if !found {
			return nil
		}
		// A last arrival may have been under way.
		request := encodeArrival(&Arrival{Source: source, From: cursor.Mark})
		if err := l.submit(ctx, l.writer.requests, &submission{request: request}).err; !errors.Is(err, ErrOutOfTurn) {
			return err
		}
	}
}

// admitArrival moves a cursor, and reports whether the request counts. One that is moved to the zero Mark is removed.
func (v *View) admitArrival(r *request) bool {
	a, cursor := &r.arrival, v.Cursors[r.arrival.Source]
	if cursor.Mark != a.From || a.To == a.From {
		return false
	}
	cursors := make(map[Source]Cursor, len(v.Cursors)+1)
	maps.Copy(cursors, v.Cursors)
	cursors[a.Source] = Cursor{a.To, cursor.Events + uint64(r.count), cursor.Gaps + a.Gaps}
	if a.To == (Mark{}) {
		delete(cursors, a.Source)
	}
	v.Cursors = cursors
	return true
}

func encodeArrival(a *Arrival) []byte {
	const headBytes, eventBytes = 256, 24
	size := headBytes
	for i := range a.Events {
		size += eventBytes + len(a.Events[i].Data)
	}
	e := wire.Encoder{Data: make([]byte, 0, size)}
	e.Uint(arrivalRequest)
	a.Source.encode(&e)
	a.From.Encode(&e)
	a.To.Encode(&e)
	e.Uint(a.Gaps)
	e.Count(len(a.Events))
	for i, event := range a.Events {
		if i > 0 && event.Topic == a.Events[i-1].Topic {
			event.Topic = ""
		}
		e.Text(event.Topic)
		e.Uint(event.Seq)
		e.Time(event.Time)
		e.Bool(event.Late)
		e.Bytes(event.Data)
	}
	return e.Data
}

func (p *passage) addArrival(r *request, d *wire.Decoder) {
	origins := make([]Origin, r.count)
	event := notice.Event{Time: p.end.Clock}
	for i := range origins {
		if topic := d.Bytes(); len(topic) > 0 {
			event.Topic = string(topic)
		}
		origins[i] = Origin{Site: r.arrival.Source.Site, Seq: d.Uint(), Time: d.Time(), Late: d.Bool(), Epoch: r.arrival.To.Epoch}
		p.end.Seq++
		event.Seq, event.Data = p.end.Seq, d.Bytes()
		p.add(Event, event)
		p.steps[len(p.steps)-1].Origin = &origins[i]
	}
	const originBytes = 56
	p.weight += originBytes * len(origins)
}

func (s Source) encode(e *wire.Encoder) {
	e.Text(s.Site)
	e.Uint(uint64(s.Log))
}

func decodeSource(d *wire.Decoder) Source { return Source{d.Text(), uint32(d.Uint())} }

func encodeCursors(e *wire.Encoder, cursors map[Source]Cursor) {
	e.Count(len(cursors))
	for source, cursor := range cursors {
		source.encode(e)
		cursor.Encode(e)
		e.Uint(cursor.Events)
		e.Uint(cursor.Gaps)
	}
}

func decodeCursors(d *wire.Decoder) map[Source]Cursor {
	cursors := make(map[Source]Cursor)
	for range d.Count() {
		source := decodeSource(d)
		cursors[source] = Cursor{DecodeMark(d), d.Uint(), d.Uint()}
	}
	return cursors
}

// An Origin is where an event from another site was first stored.
type Origin struct {
	Site string
	// Seq and Time are the event's in that site's log.
	Seq  uint64
	Time time.Time
	// Late marks an event that was sent only because a threshold loosened. Only ranked subscriptions may see it.
	Late bool
	// Epoch is the one that the site's log was in when the event was sent.
	Epoch uint32
}

// IsLate reports whether the step is an event that only ranked subscriptions may see.
func (s *Step) IsLate() bool { return s.Origin != nil && s.Origin.Late }
