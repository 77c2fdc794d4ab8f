package segment

import (
	"hash/maphash"
	"math/bits"
)

var idSeed = maphash.MakeSeed()

// A HashedID is an id that can be looked for in many places at the cost of one hash.
type HashedID struct {
	id   string
	hash uint64
}

// HashID hashes an id.
func HashID(id string) HashedID { return HashedID{id, maphash.String(idSeed, id)} }

// IDs finds slots by the id of their record.
type IDs struct {
	// An entry is one more than a slot's index. The bits that this leaves free
	// hold some of the hash, which saves most looks at other records.
	entries   []uint32
	indexMask uint32
}

// NewIDs returns an empty table for up to capacity slots.
func NewIDs(capacity int) IDs {
	return IDs{make([]uint32, capacity*3/2+1), 1<<bits.Len(uint(capacity)) - 1}
}

func (t *IDs) start(id HashedID) int { return int(id.hash >> 32 * uint64(len(t.entries)) >> 32) }

func (t *IDs) after(at int) int {
	if at+1 == len(t.entries) {
		return 0
	}
	return at + 1
}

// Add notes that a slot holds the id.
func (t *IDs) Add(id HashedID, index int) {
	at := t.start(id)
	for t.entries[at] != 0 {
		at = t.after(at)
	}
	t.entries[at] = uint32(id.hash)&^t.indexMask | uint32(index+1)
}

// Find returns the slot that holds the id and is not removed, or nil.
func (t *IDs) Find(id HashedID, slots []Slot) *Slot {
	for at := t.start(id); t.entries[at] != 0; at = t.after(at) {
		if (t.entries[at]^uint32(id.hash))&^t.indexMask == 0 {
			slot := &slots[t.entries[at]&t.indexMask-1]
			if record, present := slot.At(Latest); present && record.ID() == id.id {
				return slot
			}
		}
	}
	return nil
}
