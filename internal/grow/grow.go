// Package grow is for slices that take sudden bursts.
package grow

import "slices"

// Append is append that doubles a full slice. Go grows a long one by a quarter, which copies a burst five times over.
func Append[T any](items []T, item T) []T {
	if len(items) == cap(items) {
		items = slices.Grow(items, len(items))
	}
	return append(items, item)
}
