package ledger

import (
	"slices"
	"time"

	"github.com/hark/hark/internal/broker/journal"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// A record of the log is any number of requests, each with its length in front.
// One with none is a tick. A request starts with its kind.
const (
	eventsRequest  = iota + 1 // key, fingerprint, quiet, count, then topic ("" for the last again), time if quiet, data
	changesRequest            // the catalog's version, count, then each change
	epochRequest              // id, partitions, call partitions; the last two are 0 after a restore
	arrivalRequest            // source, from, to, gaps, count, then topic ("" for the last again), seq, time, late, data
)

// A Point is a place in the log, after the message at Position.
type Point struct {
	Position uint64
	// Step and Seq are the numbers of the last step and of the last event.
	Step, Seq uint64
	// Bytes is the size of all messages so far.
	Bytes uint64
	// Clock is the greatest timestamp so far.
	Clock time.Time
}

func (p Point) encode(e *wire.Encoder) {
	e.Uint(p.Position)
	e.Uint(p.Step)
	e.Uint(p.Seq)
	e.Uint(p.Bytes)
	e.Time(p.Clock)
}

func decodePoint(d *wire.Decoder) Point {
	return Point{d.Uint(), d.Uint(), d.Uint(), d.Uint(), d.Time()}
}

// messageOverhead is about what JetStream stores beside a message.
const messageOverhead = 50

// pass moves a point over a message, but not yet over its steps.
func (p *Point) pass(message *journal.Message) {
	p.Position, p.Bytes = message.Position, p.Bytes+uint64(len(message.Data))+messageOverhead
	if message.Time.After(p.Clock) {
		p.Clock = message.Time
	}
}

// A StepKind is what happens in a step.
type StepKind uint8

// The kinds of step.
const (
	// Clock starts each record, and moves the clock to its time.
	Clock StepKind = iota
	Event
	// Quiet is an event that only backtests see. It has a time of its own.
	Quiet
	// Change has a change of the catalog as its Data.
	Change
)

// A Step is the unit of the log's order. Steps are numbered from 1, and must not be changed.
type Step struct {
	Number uint64
	Kind   StepKind
	notice.Event
	// Origin is nil but for an Event from another site, whose Seq and Time are this log's like any other's.
	Origin *Origin
}

// A passage is what one message of the log adds.
type passage struct {
	steps []Step
	end   Point
	// weight is about the memory that it holds.
	weight int
}

func (p *passage) add(kind StepKind, event notice.Event) {
	p.end.Step++
	p.steps = append(p.steps, Step{Number: p.end.Step, Kind: kind, Event: event})
}

// A request is the head of one in a record.
type request struct {
	kind             uint64
	key, fingerprint []byte
	version          uint64
	epoch            Epoch
	layout           Layout
	quiet            bool
	count            int
	// arrival is without its events.
	arrival Arrival
}

// unpack numbers the steps of those requests of a record that count. It asks
// about each in turn, with the passage so far.
func unpack(at Point, record []byte, counts func(index int, r *request, sofar *passage) bool) (*passage, error) {
	p := &passage{end: at}
	p.add(Clock, notice.Event{Time: at.Clock})
	all := wire.Decoder{Data: record}
	for index := 0; len(all.Data) > 0; index++ {
		d := wire.Decoder{Data: all.Bytes()}
		r := decodeRequest(&d)
		if d.Err == nil && counts(index, &r, p) {
			p.addRequest(&r, &d)
		}
		if d.Err != nil {
			return nil, d.Err
		}
	}
	const stepBytes = 104
	p.weight += len(record) + stepBytes*cap(p.steps)
	return p, all.Err
}

func decodeRequest(d *wire.Decoder) request {
	r := request{kind: d.Uint()}
	switch r.kind {
	case eventsRequest:
		r.key, r.fingerprint, r.quiet, r.count = d.Bytes(), d.Bytes(), d.Bool(), d.Count()
		d.Check(len(r.key) == len(r.fingerprint) && (len(r.key) == 0 || len(r.key) == len(digest{})))
	case changesRequest:
		r.version, r.count = d.Uint(), d.Count()
	case epochRequest:
		r.epoch.ID, r.layout = uint32(d.Uint()), Layout{int(d.Uint()), int(d.Uint())}
	case arrivalRequest:
		r.arrival, r.count = Arrival{Source: decodeSource(d), From: DecodeMark(d), To: DecodeMark(d), Gaps: d.Uint()}, d.Count()
	default:
		d.Check(false)
	}
	return r
}

func (p *passage) addRequest(r *request, d *wire.Decoder) {
	p.steps = slices.Grow(p.steps, r.count)
	if r.kind == arrivalRequest {
		p.addArrival(r, d)
		return
	}
	event := notice.Event{Time: p.end.Clock}
	for range r.count {
		kind := Change
		if r.kind == eventsRequest {
			if topic := d.Bytes(); len(topic) > 0 {
				event.Topic = string(topic)
			}
			if kind = Event; r.quiet {
				kind, event.Time = Quiet, d.Time()
			}
			p.end.Seq++
			event.Seq = p.end.Seq
		}
		event.Data = d.Bytes()
		p.add(kind, event)
	}
}

func encodeEvents(batch *Batch) []byte {
	size := 64
	if len(batch.Events) > 0 {
		size += len(batch.Events[0].Topic)
	}
	for i := range batch.Events {
		size += len(batch.Events[i].Data) + 4
	}
	e := wire.Encoder{Data: make([]byte, 0, size)}
	e.Uint(eventsRequest)
	if batch.Key == "" {
		e.Bytes(nil)
		e.Bytes(nil)
	} else {
		key, fingerprint := batch.digests()
		e.Bytes(key[:])
		e.Bytes(fingerprint[:])
	}
	e.Bool(batch.Quiet)
	e.Count(len(batch.Events))
	for i, event := range batch.Events {
		if i > 0 && event.Topic == batch.Events[i-1].Topic {
			event.Topic = ""
		}
		if e.Text(event.Topic); batch.Quiet {
			e.Time(event.Time)
		}
		e.Bytes(event.Data)
	}
	return e.Data
}

func encodeChanges(version uint64, changes [][]byte, size int) []byte {
	e := wire.Encoder{Data: make([]byte, 0, size+3*len(changes)+32)}
	e.Uint(changesRequest)
	e.Uint(version)
	e.Count(len(changes))
	for _, change := range changes {
		e.Bytes(change)
	}
	return e.Data
}

func encodeEpoch(id uint32, layout Layout) []byte {
	var e wire.Encoder
	for _, number := range []uint64{epochRequest, uint64(id), uint64(layout.Partitions), uint64(layout.CallPartitions)} {
		e.Uint(number)
	}
	return e.Data
}
