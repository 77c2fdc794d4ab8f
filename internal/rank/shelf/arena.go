package shelf

import "github.com/hark/hark/internal/prefetch"

// An arena holds the reserves that do not fit in their windows, in one array without
// pointers. On huge pages, a miss there costs a third of one in the general heap.
type arena struct {
	marks []mark
	// free lists blocks by their size class.
	free [largestClass + 2][]uint32
}

// A block of class c holds unit<<c marks, and is found by its offset in units. Class 0 is no block.
const (
	unit         = 16
	largestClass = 4
)

func (a *arena) block(at uint32, class uint8) []mark {
	start := int(at) * unit
	return a.marks[start : start+unit<<class : start+unit<<class]
}

func (a *arena) take(class uint8) (at uint32) {
	if free := a.free[class]; len(free) > 0 {
		a.free[class] = free[:len(free)-1]
		return free[len(free)-1]
	}
	at, a.marks = uint32(len(a.marks)/unit), prefetch.Extend(a.marks, unit<<class)
	return at
}

func (a *arena) give(at uint32, class uint8) {
	if class > 0 {
		a.free[class] = append(a.free[class], at)
	}
}
