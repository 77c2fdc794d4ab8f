package prefetch

// Extend appends zero values to an array that is read at random, which it keeps on huge pages.
func Extend[T any](items []T, count int) []T {
	if length := len(items) + count; length > cap(items) {
		grown := make([]T, max(length, cap(items)*3/2))
		// Only memory that has been written to can be moved.
		clear(grown[copy(grown, items):])
		HugePages(grown)
		items = grown[:len(items)]
	}
	return items[:len(items)+count]
}
