package event

import "github.com/hark/hark/internal/value"

// Nowhere is a scope in which no path yields anything.
var Nowhere = Scope{-1, -1}

// MaxGraftedBytes bounds an event together with all that is grafted on it.
const MaxGraftedBytes = 1 << 30

// Graft scans a JSON value as if it stood at a field, and returns the scope in which
// it does. That is Nowhere if the value is invalid or there is no room. It keeps a copy.
func (d *Document) Graft(field Field, json []byte) Scope {
	if len(d.data)+len(json) >= MaxGraftedBytes {
		return Nowhere
	}
	// Hits are offsets, so all must lie in one array, and the event's is not ours to add to.
	if !d.isGrafted {
		d.grafted, d.isGrafted = append(d.grafted[:0], d.data...), true
	}
	start, first := len(d.grafted), int32(len(d.hits))
	d.grafted = append(append(d.grafted, json...), ' ')
	d.data = d.grafted
	if d.scanValue(start, field, int32(start), 0) == failed {
		return Nowhere
	}
	return Scope{first, int32(len(d.hits))}
}

// LastingValues is Values for a scope other than the Whole, but Rewind does not free them.
func (d *Document) LastingValues(field Field, scope Scope) []value.Value {
	from := len(d.whole.values)
	for _, index := range d.find(field, scope) {
		if h := &d.hits[index]; h.isValue() {
			d.decode(&d.whole, h)
		}
	}
	return d.whole.values[from:]
}

// SearchesArray reports whether a field's path goes through an array without picking an element.
func (d *Document) SearchesArray(field Field, scope Scope) bool {
	for parent := d.fields.Parent(field); parent != Root; field, parent = parent, d.fields.Parent(parent) {
		if d.fields.IsIndex(field) {
			continue
		}
		for _, index := range d.find(parent, scope) {
			if d.hits[index].kind == value.KindArray {
				return true
			}
		}
	}
	return false
}
