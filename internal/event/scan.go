package event

import (
	"bytes"
	"encoding/binary"

	"github.com/hark/hark/internal/value"
)

// A hit is a place where a field's path ends. An array is one hit, followed by
// one for each element.
type hit struct {
	field      Field
	start, end int32
	// after is the index past the hits that lie inside this one.
	after int32
	// previous is the index of the field's hit before, or none.
	previous int32
	// owner is the offset of the object or array that holds the value under the
	// field's key or index, or none for an element that was searched through.
	owner int32
	kind  value.Kind
	// plain marks a text that needs no decoding, and empty an array without elements.
	plain, empty bool
	// replaced is set when a repeat of its key, or of one above it, follows.
	replaced bool
}

const none = -1

// Scan validates an event and finds the values of the fields. The Document
// refers to data until Reset.
func (d *Document) Scan(fields Fields, data []byte) error {
	d.Reset()
	d.fields, d.data = fields, data
	if needed := fields.nodes.Capacity(); len(d.states) < needed {
		d.states = make([]fieldState, needed)
	}
	start, err := d.begin()
	if err != nil {
		return err
	}
	return d.finish(d.scanObject(start, Root, 1))
}

func (d *Document) scanObject(at int, field Field, depth int) int {
	node := d.fields.node(field)
	keys, deep := node.keys.Load(), node.deep.Load()
	if keys == 0 || depth > MaxDepth {
		return d.skipObject(at, depth)
	}
	owner := int32(at)
	at, c := d.next(at + 1)
	if c == '}' {
		return at + 1
	}
	for {
		if c != '"' {
			return d.expected(at, "a key in double quotes")
		}
		end, plain := d.skipText(at)
		if end == failed {
			return failed
		}
		key := d.data[at+1 : end-1]
		if !plain {
			key, d.key = decodeText(d.key[:0], key)
		}
		if at, c = d.next(end); c != ':' {
			return d.expected(at, "a colon")
		}
		var child, descendant Field
		if keys&keyBit(key) != 0 {
			child = d.fields.nodes.Lookup(keySpace(field), key)
		}
		if deep && bytes.IndexByte(key, '.') >= 0 {
			descendant = d.followDots(field, key)
		}
		if child != 0 {
			end = d.scanValue(at+1, child, owner, depth)
		} else {
			end = d.skipValue(at+1, depth)
		}
		if end == failed {
			return failed
		}
		if descendant != 0 {
			d.scanValue(at+1, descendant, owner, depth)
		}
		if at, c = d.next(end); c != ',' {
			return d.closing(at, c, '}')
		}
		at, c = d.next(at + 1)
	}
}

// followDots returns the field that a key such as "a.b" spells, or 0.
func (d *Document) followDots(field Field, key []byte) Field {
	for more := true; more; {
		var part []byte
		part, key, more = bytes.Cut(key, []byte{'.'})
		if field = d.fields.nodes.Lookup(keySpace(field), part); field == 0 {
			break
		}
	}
	return field
}

func (d *Document) scanValue(at int, field Field, owner int32, depth int) int {
	at, c := d.next(at)
	index := len(d.hits)
	d.hits = append(d.hits, hit{field: field, start: int32(at), owner: owner, previous: d.link(field, owner)})
	var end int
	var kind value.Kind
	switch c {
	case '"':
		kind = value.KindText
		end, d.hits[index].plain = d.skipText(at)
	case '{':
		end, kind = d.scanObject(at, field, depth+1), value.KindObject
	case '[':
		end, kind = d.scanArray(at, index, depth+1), value.KindArray
	default:
		end, kind = d.skipScalar(at, c)
	}
	h := &d.hits[index]
	h.kind, h.end, h.after = kind, int32(end), int32(len(d.hits))
	return end
}

// link makes the next hit the field's last, and returns the one before. If that
// repeats a key of the same object, the earlier value no longer counts.
func (d *Document) link(field Field, owner int32) int32 {
	state := &d.states[field]
	previous := state.hits - 1
	state.hits = int32(len(d.hits)) + 1
	if previous == none {
		d.present = append(d.present, field)
	} else if owner != none {
		d.replace(previous, owner)
	}
	return previous
}

func (d *Document) replace(index, owner int32) {
	for ; index != none && d.hits[index].start > owner; index = d.hits[index].previous {
		if d.hits[index].owner == owner {
			for i := index; i < d.hits[index].after; i++ {
				d.hits[i].replaced = true
			}
			return
		}
	}
}

func (d *Document) scanArray(at, index, depth int) int {
	if depth > MaxDepth {
		return d.tooDeep(at)
	}
	if end, c := d.next(at + 1); c == ']' {
		d.hits[index].empty, d.hasEmpty = true, true
		return end + 1
	}
	array := d.hits[index]
	var indexes int32
	if array.owner != none {
		indexes = d.fields.node(array.field).indexes.Load()
	}
	for position := int32(0); ; position++ {
		end := d.scanValue(at+1, array.field, none, depth)
		if end == failed {
			return failed
		}
		if position < indexes {
			var name [4]byte
			binary.LittleEndian.PutUint32(name[:], uint32(position))
			if picked := d.fields.nodes.Lookup(indexSpace(array.field), name[:]); picked != 0 {
				d.scanValue(at+1, picked, array.start, depth)
			}
		}
		var c byte
		if at, c = d.next(end); c != ',' {
			return d.closing(at, c, ']')
		}
	}
}
