// Package intern gives small numbers to strings that many subscriptions share.
// One writer counts their uses while any number of readers look them up
// without locks.
package intern

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/hark/hark/internal/prefetch"
)

// An ID numbers an entry, from 1. An unused entry's ID is given out again, but
// only in a later Generation.
type ID = uint32

// A Table maps a text within a numbered space to an ID and a V. Its methods
// must not run concurrently.
type Table[V any] struct {
	current          *Generation[V]
	uses             []uint32
	free             []ID
	arenaBytes, live int
}

// A Generation is the readers' side of a Table. Entries are added to it but
// never changed or removed, so it stays right for whoever still holds it.
type Generation[V any] struct {
	seed maphash.Seed
	// A slot holds the top of an entry's hash above its offset in the arena.
	slots   []atomic.Uint64
	arena   []byte
	offsets []int
	values  []V
}

const (
	offsetBits  = 40
	offsetMask  = 1<<offsetBits - 1
	headerBytes = 12 // The ID, the space and the length.
)

// NewTable returns an empty table.
func NewTable[V any]() *Table[V] {
	t := &Table[V]{current: &Generation[V]{seed: maphash.MakeSeed()}}
	t.regenerate(0)
	return t
}

// Current returns the generation that holds every entry now in use.
func (t *Table[V]) Current() *Generation[V] { return t.current }

// Acquire counts one more use of an entry. A new one gets its value from
// create, which may be nil, and must not use the table.
func (t *Table[V]) Acquire(space uint32, text []byte, create func() V) ID {
	id := t.current.Lookup(space, text)
	if id == 0 {
		if len(t.free) == 0 || t.arenaBytes+headerBytes+len(text) > len(t.current.arena) {
			t.regenerate(len(text))
		}
		id, t.free = t.free[len(t.free)-1], t.free[:len(t.free)-1]
		if create != nil {
			t.current.values[id] = create()
		}
		t.insert(id, space, text)
	}
	if t.uses[id]++; t.uses[id] == 1 {
		t.live++
	}
	return id
}

// Retain counts one more use of an entry that is in use.
func (t *Table[V]) Retain(id ID) { t.uses[id]++ }

// Release undoes one Acquire or Retain.
func (t *Table[V]) Release(id ID) {
	if t.uses[id]--; t.uses[id] == 0 {
		t.live--
	}
}

// Len returns the number of entries in use.
func (t *Table[V]) Len() int { return t.live }

// Uses returns how many uses of an entry are counted.
func (t *Table[V]) Uses(id ID) int { return int(t.uses[id]) }

func (t *Table[V]) insert(id ID, space uint32, text []byte) {
	g, offset := t.current, t.arenaBytes
	entry := g.arena[offset:]
	binary.LittleEndian.PutUint32(entry, id)
	binary.LittleEndian.PutUint32(entry[4:], space)
	binary.LittleEndian.PutUint32(entry[8:], uint32(len(text)))
	t.arenaBytes += headerBytes + copy(entry[headerBytes:], text)
	g.offsets[id] = offset

	hash, mask := g.hash(space, text), uint64(len(g.slots)-1)
	i := hash & mask
	for g.slots[i].Load() != 0 {
		i = (i + 1) & mask
	}
	g.slots[i].Store(hash&^offsetMask | uint64(offset))
}

// regenerate copies the entries in use to a generation with as much room again.
func (t *Table[V]) regenerate(extraBytes int) {
	old := t.current
	live, highest, liveBytes := 0, 0, 0
	for id, uses := range t.uses {
		if uses > 0 {
			_, text := old.Entry(ID(id))
			live, highest, liveBytes = live+1, id, liveBytes+headerBytes+len(text)
		}
	}
	capacity := 1 << bits.Len(uint(max(highest, 2*live-1, 31)))
	t.current = &Generation[V]{
		seed:    old.seed,
		slots:   make([]atomic.Uint64, 2*capacity),
		arena:   make([]byte, 2*(liveBytes+extraBytes)+headerBytes*capacity),
		offsets: make([]int, capacity),
		values:  make([]V, capacity),
	}
	uses := make([]uint32, capacity)
	copy(uses, t.uses)
	// Offset 0 stays unused, so that no filled slot is 0.
	t.uses, t.free, t.arenaBytes = uses, make([]ID, 0, capacity-live), headerBytes
	for id := ID(capacity - 1); id > 0; id-- {
		if uses[id] == 0 {
			t.free = append(t.free, id)
			continue
		}
		t.current.values[id] = old.values[id]
		space, text := old.Entry(id)
		t.insert(id, space, text)
	}
	prefetch.HugePages(t.current.slots)
	prefetch.HugePages(t.current.arena[:t.arenaBytes])
}

func (g *Generation[V]) hash(space uint32, text []byte) uint64 {
	return maphash.Bytes(g.seed, text) ^ uint64(space)*0x9e3779b97f4a7c15
}

// Lookup returns an entry's ID, or 0.
func (g *Generation[V]) Lookup(space uint32, text []byte) ID {
	return g.Finish(g.hash(space, text), space, text)
}

// Begin starts a lookup, so that the cache misses of several can overlap.
func (g *Generation[V]) Begin(space uint32, text []byte) (hash uint64) {
	hash = g.hash(space, text)
	prefetch.One(&g.slots[hash&uint64(len(g.slots)-1)])
	return hash
}

// Continue is an optional step between Begin and Finish.
func (g *Generation[V]) Continue(hash uint64) {
	prefetch.One(&g.arena[g.slots[hash&uint64(len(g.slots)-1)].Load()&offsetMask])
}

// Finish ends a lookup, and returns the entry's ID, or 0.
func (g *Generation[V]) Finish(hash uint64, space uint32, text []byte) ID {
	mask := uint64(len(g.slots) - 1)
	header := uint64(len(text))<<32 | uint64(space)
	for i := hash & mask; ; i = (i + 1) & mask {
		slot := g.slots[i].Load()
		if slot == 0 {
			return 0
		}
		if (slot^hash)>>offsetBits != 0 {
			continue
		}
		entry := g.arena[slot&offsetMask:]
		if binary.LittleEndian.Uint64(entry[4:]) == header && string(entry[headerBytes:headerBytes+len(text)]) == string(text) {
			return binary.LittleEndian.Uint32(entry)
		}
	}
}

// Entry returns what id stands for. The text must not be changed.
func (g *Generation[V]) Entry(id ID) (space uint32, text []byte) {
	entry := g.arena[g.offsets[id]:]
	end := headerBytes + binary.LittleEndian.Uint32(entry[8:])
	return binary.LittleEndian.Uint32(entry[4:]), entry[headerBytes:end:end]
}

// Value returns the value of an entry.
func (g *Generation[V]) Value(id ID) V { return g.values[id] }

// Capacity is greater than every ID of this generation.
func (g *Generation[V]) Capacity() int { return len(g.values) }

// Bytes views s as bytes without a copy, for callers that only read them.
func Bytes(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
