//go:build !linux

package prefetch

// HugePages does nothing on this system.
func HugePages[T any]([]T) {}
