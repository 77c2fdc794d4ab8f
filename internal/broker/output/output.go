// Package output is the format of what a matcher stores for one batch of steps.
//
// A record holds each delivered event once, the functions' answers, the feeds
// that were erased, and a section of notifications for each feed. Sections and
// events are found by their offsets, so reading a feed decodes nothing else.
package output

import (
	"math"
	"time"

	"github.com/hark/hark/internal/broker/catalog"
	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// A Place orders the notifications of a feed. It does not depend on batches or partitions.
type Place struct {
	Step uint64
	// Ordinal counts the feed's notifications of that step, from 1.
	Ordinal uint64
}

// Before reports whether p comes before other.
func (p Place) Before(other Place) bool {
	return p.Step < other.Step || p.Step == other.Step && p.Ordinal < other.Ordinal
}

// EndOf returns the place after all notifications of a step.
func EndOf(step uint64) Place { return Place{step, math.MaxUint32} }

// A Note is a notification as it is stored.
type Note struct {
	Place
	Subscription  string
	Degree, Score float64
	Rank          int32
	Cleared       bool
	Bindings      string
	// Time is when it was delivered, by the log's clock.
	Time  time.Time
	Event notice.Event
}

// The flags of a stored note say which fields follow.
const (
	hasSubscription = 1 << iota
	hasDegree
	hasRank
	hasBindings
	hasTime
	isCleared
)

// A Record is the output for the steps later than After, up to Through.
type Record struct {
	After, Through uint64

	events, answers, erased, sections []byte
}

// Decode reads the head of a record, which goes on referring to data.
func Decode(data []byte) (*Record, error) {
	d := wire.Decoder{Data: data}
	r := &Record{After: d.Uint(), Through: d.Uint(), events: d.Bytes(), answers: d.Bytes(), erased: d.Bytes(), sections: d.Bytes()}
	return r, d.Err
}

// Size is about the memory that the record holds.
func (r *Record) Size() int { return len(r.events) + len(r.answers) + len(r.sections) + 256 }

// Answers returns the functions' answers, by step.
func (r *Record) Answers() (map[uint64][]byte, error) {
	answers := make(map[uint64][]byte)
	d := wire.Decoder{Data: r.answers}
	for len(d.Data) > 0 {
		step := d.Uint()
		answers[step] = d.Bytes()
	}
	return answers, d.Err
}

// Erased returns the feeds whose channels were deleted.
func (r *Record) Erased() (feeds []catalog.Feed, err error) {
	d := wire.Decoder{Data: r.erased}
	for len(d.Data) > 0 {
		feeds = append(feeds, catalog.Feed(d.Uint()))
	}
	return feeds, d.Err
}

// A Section is the notifications of one feed in a record.
type Section struct {
	Feed   catalog.Feed
	Last   Place
	Offset uint64
}

// Sections visits the sections in the order of their feeds.
func (r *Record) Sections(visit func(Section)) error {
	d := wire.Decoder{Data: r.sections}
	var s Section
	for len(d.Data) > 0 {
		s.Feed += catalog.Feed(d.Uint())
		s.Last = Place{r.After + d.Uint(), d.Uint()}
		s.Offset = uint64(len(r.sections) - len(d.Data))
		if d.Bytes(); d.Err == nil {
			visit(s)
		}
	}
	return d.Err
}

// Notes visits the notes of a section that come after a place, while visit returns true.
// The note is reused, and its event's Data is a part of the record.
func (r *Record) Notes(offset uint64, after Place, visit func(*Note) bool) error {
	if offset >= uint64(len(r.sections)) {
		return wire.ErrDamaged
	}
	section := wire.Decoder{Data: r.sections[offset:]}
	d := wire.Decoder{Data: section.Bytes(), Err: section.Err}
	n := Note{Place: Place{Step: r.After}}
	var subscription []byte
	for len(d.Data) > 0 {
		if later := d.Uint(); later > 0 {
			n.Place = Place{Step: n.Step + later}
		}
		n.Ordinal++
		flags, event := d.Uint(), d.Uint()
		if flags&hasSubscription != 0 {
			subscription = d.Bytes()
		}
		n.decodeOptions(&d, flags)
		if !d.Check(event < uint64(len(r.events))) || !after.Before(n.Place) {
			continue
		}
		e := wire.Decoder{Data: r.events[event:]}
		n.Subscription, n.Event = string(subscription), notice.Event{Seq: e.Uint(), Time: e.Time(), Topic: e.Text(), Data: e.Bytes()}
		if flags&hasTime == 0 {
			n.Time = n.Event.Time
		}
		if !d.Check(e.Err == nil) || !visit(&n) {
			break
		}
	}
	return d.Err
}

func (n *Note) decodeOptions(d *wire.Decoder, flags uint64) {
	n.Degree, n.Score, n.Rank, n.Bindings, n.Cleared = 1, 0, 0, "", flags&isCleared != 0
	if flags&hasDegree != 0 {
		n.Degree = d.Float()
	}
	if flags&hasRank != 0 {
		n.Rank, n.Score = int32(d.Uint()), d.Float()
	}
	if flags&hasBindings != 0 {
		n.Bindings = d.Text()
	}
	if flags&hasTime != 0 {
		n.Time = d.Time()
	}
}
