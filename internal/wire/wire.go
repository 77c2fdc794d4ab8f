// Package wire writes and reads the numbers and texts of stored state.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
)

// An Encoder appends to Data.
type Encoder struct{ Data []byte }

// Uint writes a number in as few bytes as it needs.
func (e *Encoder) Uint(n uint64) { e.Data = binary.AppendUvarint(e.Data, n) }

// Count writes how many items follow, each of at least one byte.
func (e *Encoder) Count(n int) { e.Uint(uint64(n)) }

// Bool writes one byte.
func (e *Encoder) Bool(b bool) {
	if b {
		e.Uint(1)
	} else {
		e.Uint(0)
	}
}

// Float writes every bit of a float.
func (e *Encoder) Float(f float64) {
	e.Data = binary.LittleEndian.AppendUint64(e.Data, math.Float64bits(f))
}

// Floats writes a list.
func (e *Encoder) Floats(list []float64) {
	e.Count(len(list))
	for _, f := range list {
		e.Float(f)
	}
}

// Text writes a text with its length.
func (e *Encoder) Text(text string) {
	e.Count(len(text))
	e.Data = append(e.Data, text...)
}

// Bytes writes what Text does.
func (e *Encoder) Bytes(data []byte) {
	e.Count(len(data))
	e.Data = append(e.Data, data...)
}

// Time writes an instant, without its zone.
func (e *Encoder) Time(t time.Time) {
	e.Uint(uint64(t.Unix()))
	e.Uint(uint64(t.Nanosecond()))
}

// ErrDamaged is the error for data that no Encoder wrote.
var ErrDamaged = errors.New("the data is damaged or cut short")

// A Decoder reads from Data. After a failure it gives zero values, so a caller
// need only look at Err at the end.
type Decoder struct {
	Data []byte
	Err  error
}

// Check fails the decoder unless what was read makes sense, and reports whether all is well.
func (d *Decoder) Check(sound bool) bool {
	if !sound && d.Err == nil {
		d.Data, d.Err = nil, ErrDamaged
	}
	return d.Err == nil
}

// Uint reads a number.
func (d *Decoder) Uint() uint64 {
	n, size := binary.Uvarint(d.Data)
	if !d.Check(size > 0) {
		return 0
	}
	d.Data = d.Data[size:]
	return n
}

// Count reads a count, which is never more than the bytes that are left.
func (d *Decoder) Count() int {
	if n := d.Uint(); d.Check(n <= uint64(len(d.Data))) {
		return int(n)
	}
	return 0
}

// Bool reads a truth value.
func (d *Decoder) Bool() bool { return d.Uint() != 0 }

// Float reads a float.
func (d *Decoder) Float() float64 {
	if !d.Check(len(d.Data) >= 8) {
		return 0
	}
	bits := binary.LittleEndian.Uint64(d.Data)
	d.Data = d.Data[8:]
	return math.Float64frombits(bits)
}

// Floats reads a list.
func (d *Decoder) Floats() []float64 {
	list := make([]float64, d.Count())
	for i := range list {
		list[i] = d.Float()
	}
	return list
}

// Bytes returns a part of Data.
func (d *Decoder) Bytes() []byte {
	size := d.Count()
	data := d.Data[:size:size]
	d.Data = d.Data[size:]
	return data
}

// Text reads a text.
func (d *Decoder) Text() string { return string(d.Bytes()) }

// Time reads an instant, in UTC.
func (d *Decoder) Time() time.Time { return time.Unix(int64(d.Uint()), int64(d.Uint())).UTC() }
