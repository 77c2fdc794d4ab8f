package table

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"os"
	"runtime"
	"sync"
	"unsafe"
	"weak"
)

// A Scratch is a file for the leaves of tables, so that they take no memory while nobody reads them.
// It lasts no longer than the process. The place of a leaf is used again once no table has that.
type Scratch struct {
	// Path is where the file is made, when it is first needed.
	Path string

	mutex sync.Mutex
	file  *os.File
	end   int64
	// free has the offsets of unused places, by the logarithm of their size.
	free [bits.UintSize][]int64
}

type place struct {
	offset int64
	size   int
}

func (p place) class() int { return bits.Len(uint(p.size)) }

// A spilled leaf is read back when asked for, and then stays until the next garbage collection.
type spilled struct {
	scratch *Scratch
	place
	mutex  sync.Mutex
	loaded weak.Pointer[[]entry]
}

// Spill moves the table's leaves to a scratch file, if those in memory have more than so many bytes.
// Others may read the table and its forks meanwhile, but only one call may run at a time.
func (t *Table) Spill(scratch *Scratch, mostBytes int) error {
	var leaves []*node
	total := 0
	t.root.leaves(func(leaf *node) {
		if held := leaf.held.Load(); held != nil {
			for _, e := range *held {
				total += len(e)
			}
			leaves = append(leaves, leaf)
		}
	})
	if total <= mostBytes {
		return nil
	}
	var data []byte
	for _, leaf := range leaves {
		entries := leaf.entries()
		data = binary.AppendUvarint(data[:0], uint64(len(entries)))
		for _, e := range entries {
			data = append(binary.AppendUvarint(data, uint64(len(e))), e...)
		}
		at, err := scratch.write(data)
		if err != nil {
			return err
		}
		leaf.spilled = &spilled{scratch: scratch, place: at}
		runtime.AddCleanup(leaf.spilled, scratch.release, at)
		leaf.held.Store(nil)
	}
	return nil
}

func (n *node) leaves(visit func(*node)) {
	if n == nil {
		return
	}
	if n.children == nil {
		visit(n)
	}
	for _, child := range n.children {
		child.leaves(visit)
	}
}

func (s *Scratch) write(data []byte) (at place, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil {
		if s.file, err = os.OpenFile(s.Path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return at, err
		}
		_ = os.Remove(s.Path) // Windows keeps it, and the next run empties it.
	}
	at = place{s.end, len(data)}
	free := &s.free[at.class()]
	if len(*free) == 0 {
		*free, s.end = append(*free, s.end), s.end+1<<at.class()
	}
	at.offset = (*free)[len(*free)-1]
	if _, err = s.file.WriteAt(data, at.offset); err == nil {
		*free = (*free)[:len(*free)-1]
	}
	return at, err
}

func (s *Scratch) release(at place) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.free[at.class()] = append(s.free[at.class()], at.offset)
}

func (s *spilled) entries() []entry {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if loaded := s.loaded.Value(); loaded != nil {
		return *loaded
	}
	data := make([]byte, s.size)
	if _, err := s.scratch.file.ReadAt(data, s.offset); err != nil {
		// This is memory that has failed, and a start rebuilds it.
		panic(fmt.Sprintf("the catalog's scratch file cannot be read: %v", err))
	}
	count, width := binary.Uvarint(data)
	entries := make([]entry, count)
	data = data[width:]
	for i := range entries {
		size, width := binary.Uvarint(data)
		entries[i], data = entry(unsafe.String(&data[width], size)), data[width+int(size):]
	}
	s.loaded = weak.Make(&entries)
	return entries
}
