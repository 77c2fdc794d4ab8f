package event

import (
	"slices"

	"github.com/hark/hark/internal/value"
)

// A Document is a scanned event. It is reused from one event to the next, by
// one goroutine at a time; the zero value is ready.
type Document struct {
	syntax
	fields   Fields
	hits     []hit
	states   []fieldState
	present  []Field
	hasEmpty bool
	key      []byte
	// whole keeps the fields' values for all tests of the event to share.
	// scoped holds what is read inside an element, until Rewind.
	whole, scoped arena
	indexes       []int32
	scopes        []Scope
	// Once isGrafted, grafted is the event and all that was grafted on it.
	grafted   []byte
	isGrafted bool
}

type fieldState struct {
	// hits is one more than the index of the field's last hit.
	hits int32
	// Once decoded, the field's values are whole.values[from:to].
	from, to int32
	decoded  bool
	// empties caches the search for empty arrays.
	empties Empties
}

type arena struct {
	values []value.Value
	text   []byte
}

// A Scope is the part of an event in which paths are followed: one element, or
// the Whole.
type Scope struct{ from, to int32 }

// Whole is the scope of the entire event.
var Whole = Scope{}

// Reset drops every reference to the event's bytes.
func (d *Document) Reset() {
	if d.syntax = (syntax{}); len(d.hits) == 0 {
		return
	}
	for _, field := range d.present {
		d.states[field] = fieldState{}
	}
	if len(d.scoped.values)+len(d.scopes) > 0 {
		d.Rewind(Mark{})
	}
	clear(d.whole.values)
	d.whole.values, d.whole.text = d.whole.values[:0], d.whole.text[:0]
	d.hits, d.present, d.hasEmpty, d.isGrafted = d.hits[:0], d.present[:0], false, false
}

// Present lists every field that the event has. It may list more.
func (d *Document) Present() []Field { return d.present }

// Values returns the values that the field's path yields. Arrays are searched
// through, and null is no value.
func (d *Document) Values(field Field, scope Scope) []value.Value {
	if state := &d.states[field]; state.decoded && scope == Whole {
		return d.whole.values[state.from:state.to]
	}
	return d.decodeValues(field, scope)
}

func (d *Document) decodeValues(field Field, scope Scope) []value.Value {
	state := &d.states[field]
	if state.hits == 0 {
		return nil
	}
	into := &d.scoped
	if scope == Whole {
		into = &d.whole
	}
	from := len(into.values)
	for _, index := range d.find(field, scope) {
		if h := &d.hits[index]; h.isValue() {
			d.decode(into, h)
		}
	}
	if scope == Whole {
		state.from, state.to, state.decoded = int32(from), int32(len(into.values)), true
	}
	return into.values[from:]
}

func (h *hit) isValue() bool { return h.kind != value.KindNull && h.kind != value.KindArray }

func (d *Document) decode(into *arena, h *hit) {
	into.values = append(into.values, value.Value{})
	v := &into.values[len(into.values)-1]
	v.Kind, v.Text = h.kind, d.data[h.start:h.end:h.end]
	switch h.kind {
	case value.KindNumber:
		v.Number, _ = value.ParseNumber(v.Text)
	case value.KindBool:
		if v.Text[0] == 't' {
			v.Number.Float = 1
		}
	case value.KindText:
		if v.Text = v.Text[1 : len(v.Text)-1]; !h.plain {
			v.Text, into.text = decodeText(into.text, v.Text)
		}
	}
}

// find returns the indexes of the field's hits in order, until the next call.
func (d *Document) find(field Field, scope Scope) []int32 {
	found := d.indexes[:0]
	if scope == Whole {
		for i := d.states[field].hits - 1; i != none; i = d.hits[i].previous {
			if !d.hits[i].replaced {
				found = append(found, i)
			}
		}
		slices.Reverse(found)
	} else {
		for i := scope.from; i < scope.to; i++ {
			if d.hits[i].field == field && !d.hits[i].replaced {
				found = append(found, i)
			}
		}
	}
	d.indexes = found
	return found
}

// Exists reports whether the field's key is there, whatever it holds.
func (d *Document) Exists(field Field, scope Scope) bool {
	if scope != Whole {
		return len(d.find(field, scope)) > 0
	}
	last := d.states[field].hits - 1
	for last != none && d.hits[last].replaced {
		last = d.hits[last].previous
	}
	return last != none
}

// HasNull reports whether the field is null, or an array that holds null.
func (d *Document) HasNull(field Field, scope Scope) bool {
	return slices.ContainsFunc(d.find(field, scope), func(i int32) bool { return d.hits[i].kind == value.KindNull })
}

// HasElements reports whether the field is an array that is not empty.
func (d *Document) HasElements(field Field, scope Scope) bool {
	return slices.ContainsFunc(d.find(field, scope), func(i int32) bool { return d.hits[i].owner == none })
}

// AppendRaw appends the JSON, as spelled, of each place where the field's path
// ends. Unlike Values it keeps an array whole.
func (d *Document) AppendRaw(raw [][]byte, field Field, scope Scope) [][]byte {
	for _, index := range d.find(field, scope) {
		if h := &d.hits[index]; h.owner != none {
			raw = append(raw, d.data[h.start:h.end])
		}
	}
	return raw
}

// Elements returns a scope for each of the field's values, until Rewind. In such
// a scope, the field itself yields just that value.
func (d *Document) Elements(field Field, scope Scope) []Scope {
	from := len(d.scopes)
	for _, index := range d.find(field, scope) {
		if h := &d.hits[index]; h.isValue() {
			d.scopes = append(d.scopes, Scope{index, h.after})
		}
	}
	return d.scopes[from:]
}

// Empties tells where a field holds an empty array.
type Empties uint8

// An index step meets only an array that is the field's own value; a key step
// also meets those that are nested in it.
const (
	OwnEmpty Empties = 1 << iota
	NestedEmpty
	emptiesKnown
)

// Empties returns which empty arrays stand at the field itself.
func (d *Document) Empties(field Field, scope Scope) Empties {
	state := &d.states[field]
	if !d.hasEmpty || state.hits == 0 {
		return 0
	}
	if scope == Whole && state.empties != 0 {
		return state.empties &^ emptiesKnown
	}
	var empties Empties
	for _, index := range d.find(field, scope) {
		if h := &d.hits[index]; h.empty && h.owner == none {
			empties |= NestedEmpty
		} else if h.empty {
			empties |= OwnEmpty
		}
	}
	if scope == Whole {
		state.empties = empties | emptiesKnown
	}
	return empties
}

// Up returns a field's parent, and which of its empty arrays the field's path meets.
func (f Fields) Up(field Field) (Field, Empties) {
	if f.IsIndex(field) {
		return f.Parent(field), OwnEmpty
	}
	return f.Parent(field), OwnEmpty | NestedEmpty
}

// MeetsEmptyArray reports whether the field's path meets an empty array, at its
// end or on the way.
func (d *Document) MeetsEmptyArray(field Field, scope Scope) bool {
	for met := OwnEmpty | NestedEmpty; d.hasEmpty && field != Root; field, met = d.fields.Up(field) {
		if d.Empties(field, scope)&met != 0 {
			return true
		}
	}
	return false
}

// A Mark notes how much has been read inside elements.
type Mark struct{ values, text, scopes int }

// Mark returns the point to Rewind to.
func (d *Document) Mark() Mark { return Mark{len(d.scoped.values), len(d.scoped.text), len(d.scopes)} }

// Rewind frees the elements, and the values inside them, returned since mark.
func (d *Document) Rewind(mark Mark) {
	clear(d.scoped.values[mark.values:])
	d.scoped = arena{d.scoped.values[:mark.values], d.scoped.text[:mark.text]}
	d.scopes = d.scopes[:mark.scopes]
}
