package message

import (
	"bytes"
	"hash/maphash"
)

const (
	// dictionaryBytes is part of the format: both ends must forget alike. It holds the largest event.
	dictionaryBytes = 8 << 20
	entryBytes      = 64
)

var seed = maphash.MakeSeed()

// A Dictionary has the events and pieces of interest that last went one way over a connection. Each end keeps one,
// and sees the same messages in the same order. So what several sites want crosses once, and is then only named.
// The zero value is empty.
type Dictionary struct {
	// entries are oldest first, after forgotten others.
	entries   []entry
	forgotten uint64
	size      int
	// numbers finds an entry by its hash, at the sending end.
	numbers map[uint64]uint64
}

type entry struct {
	data []byte
	hash uint64
}

func (d *Dictionary) next() uint64 { return d.forgotten + uint64(len(d.entries)) }

func (d *Dictionary) add(added entry) {
	d.entries, d.size = append(d.entries, added), d.size+entryBytes+len(added.data)
	for d.size > dictionaryBytes {
		oldest := d.entries[0]
		if d.numbers[oldest.hash] == d.forgotten {
			delete(d.numbers, oldest.hash)
		}
		d.entries[0] = entry{}
		d.entries, d.forgotten, d.size = d.entries[1:], d.forgotten+1, d.size-entryBytes-len(oldest.data)
	}
}

// shared writes how many entries back the data is, or 0 and the data.
func (e *encoder) shared(data []byte) {
	if d := e.dictionary; d != nil {
		hash := maphash.Bytes(seed, data)
		if number, found := d.numbers[hash]; found && bytes.Equal(d.entries[number-d.forgotten].data, data) {
			e.Uint(d.next() - number)
			return
		}
		if d.numbers == nil {
			d.numbers = make(map[uint64]uint64)
		}
		d.numbers[hash] = d.next()
		d.add(entry{data, hash})
	}
	e.Uint(0)
	e.Bytes(data)
}

func (d *decoder) shared() []byte {
	back, known := d.Uint(), d.dictionary
	if back > 0 {
		if !d.Check(known != nil && back <= uint64(len(known.entries))) {
			return nil
		}
		return known.entries[len(known.entries)-int(back)].data
	}
	data := d.Bytes()
	if known != nil {
		known.add(entry{data: data})
	}
	return data
}
