package window

import (
	"bytes"
	"maps"
	"math"
	"slices"
	"unique"

	"github.com/hark/hark/internal/notice"
	"github.com/hark/hark/internal/wire"
)

// An Encoder saves windows. It writes each event once, where it is first met.
type Encoder struct {
	wire.Encoder
	// Shift and Blend are set while several stages are saved as one.
	Shift Shift
	Blend *Blend

	numbers map[*Kept]uint64
}

// Event writes an event, or its number.
func (e *Encoder) Event(k *Kept) {
	if e.Blend != nil {
		k = e.Blend.unite(k, k.Ordinal+e.Shift.Ordinal)
	}
	number := e.numbers[k]
	if e.Uint(number); number != 0 {
		return
	}
	if e.numbers == nil {
		e.numbers = make(map[*Kept]uint64)
	}
	e.numbers[k] = uint64(len(e.numbers) + 1)
	e.Text(k.Topic)
	e.Time(k.Time)
	e.Bytes(k.Data)
	e.Uint(k.Seq)
	e.Uint(k.Ordinal)
	var l labels
	if k.labels != nil {
		l = *k.labels
	}
	e.Count(len(l.keys))
	for _, key := range l.keys {
		e.Text(key.name.Value())
		e.Text(key.key)
	}
	e.Count(len(l.bindings))
	for _, subscription := range slices.Sorted(maps.Keys(l.bindings)) {
		e.Text(subscription)
		e.Text(l.bindings[subscription])
	}
}

// Entry writes an entry with its event.
func (e *Encoder) Entry(entry *Entry) {
	e.Float(entry.Key)
	e.Event(entry.Event)
	e.Uint(e.Shift.Position(entry.Expires))
	e.Uint(uint64(entry.Degree))
	e.Bool(entry.Delivered)
}

// A Decoder reads what an Encoder wrote, in the same order.
type Decoder struct {
	wire.Decoder
	events []*Kept
}

// Event reads an event. It is never nil.
func (d *Decoder) Event() *Kept {
	if number := d.Uint(); number != 0 && d.Check(number <= uint64(len(d.events))) {
		return d.events[number-1]
	}
	k := &Kept{Event: notice.Event{Topic: d.Text(), Time: d.Time(), Data: bytes.Clone(d.Bytes()), Seq: d.Uint()}, Ordinal: d.Uint()}
	for range d.Count() {
		k.SetKey(unique.Make(d.Text()), d.Text())
	}
	for range d.Count() {
		k.SetBindings(d.Text(), d.Text())
	}
	d.events = append(d.events, k)
	return k
}

// Entry reads an entry.
func (d *Decoder) Entry() Entry {
	entry := Entry{Key: d.Float(), Event: d.Event(), Expires: d.Uint(), Degree: uint32(d.Uint()), Delivered: d.Bool()}
	d.Check(math.Abs(entry.Key) <= math.MaxFloat64 && entry.Expires > 0 && entry.Degree <= Millionths(1))
	return entry
}

// End checks that all has been read, and that each event has an ordinal of its own, up to the newest.
func (d *Decoder) End(newest uint64) error {
	ordinals := make([]uint64, len(d.events))
	for i, k := range d.events {
		ordinals[i] = k.Ordinal
		d.Check(k.Ordinal <= newest)
	}
	d.Check(len(d.Data) == 0 && areDistinct(ordinals))
	return d.Err
}

// areDistinct reorders the ordinals.
func areDistinct(ordinals []uint64) bool {
	slices.Sort(ordinals)
	return len(slices.Compact(ordinals)) == len(ordinals)
}
