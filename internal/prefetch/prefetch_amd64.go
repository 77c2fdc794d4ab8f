//go:build !purego

package prefetch

import "unsafe"

//go:noescape
func span(start unsafe.Pointer, size int)

//go:noescape
func each(base unsafe.Pointer, size int, indexes *uint32, count int, mask uint32)
