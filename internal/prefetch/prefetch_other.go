//go:build !amd64 || purego

package prefetch

import "unsafe"

// A prefetch is only a hint, so elsewhere it is left out.

func span(unsafe.Pointer, int) {}

func each(unsafe.Pointer, int, *uint32, int, uint32) {}
