// Package prefetch asks the processor for memory that will soon be read. Matching
// is bound by cache misses, and this lets them overlap. Huge pages make each cheaper.
package prefetch

import "unsafe"

const lineBytes = 64

// One fetches the start of an item.
func One[T any](item *T) { span(unsafe.Pointer(item), 1) }

// Lines fetches a number of cache lines. Reaching past the end of an allocation does no harm.
func Lines(start *byte, lines int) { span(unsafe.Pointer(start), lines*lineBytes) }

// Start fetches items, up to a number of cache lines.
func Start[T any](items []T, lines int) {
	if len(items) > 0 {
		span(unsafe.Pointer(&items[0]), min(len(items)*int(unsafe.Sizeof(items[0])), lines*lineBytes))
	}
}

// Text fetches text, up to a number of cache lines.
func Text(text string, lines int) {
	if text != "" {
		span(unsafe.Pointer(unsafe.StringData(text)), min(len(text), lines*lineBytes))
	}
}

// Each fetches, for each index, the first and last byte of the run of items
// that starts at (index & mask) × run. An index out of range does no harm.
func Each[T any](items []T, run int, indexes []uint32, mask uint32) {
	if len(items) > 0 && len(indexes) > 0 {
		each(unsafe.Pointer(&items[0]), run*int(unsafe.Sizeof(items[0])), &indexes[0], len(indexes), mask)
	}
}
