package prefetch

import (
	"slices"
	"unsafe"
)

// A Scratch lends large arrays for one job, outside the heap where the system allows. They come
// on huge pages, count towards no garbage collection, and go back to the system when the job ends.
type Scratch struct{ mapped [][]byte }

// Smaller arrays come from the heap.
const leastMapped = 4 << 20

// Grow is slices.Grow. T must hold no pointers, and the result must not be used after Free.
func Grow[T any](s *Scratch, items []T, more int) []T {
	capacity := len(items) + more
	if size := capacity * int(unsafe.Sizeof(items[0])); capacity > cap(items) && size >= leastMapped {
		if bytes := mapHugePages(size); bytes != nil {
			s.mapped = append(s.mapped, bytes)
			return append(unsafe.Slice((*T)(unsafe.Pointer(&bytes[0])), capacity)[:0], items...)
		}
	}
	return slices.Grow(items, more)
}

// Free takes back what has been lent, and reports whether there was any.
func (s *Scratch) Free() (lent bool) {
	for _, bytes := range s.mapped {
		unmap(bytes)
	}
	lent, s.mapped = len(s.mapped) > 0, nil
	return lent
}
