//go:build !linux

package prefetch

// HugePages does nothing on this system.
func HugePages[T any]([]T) {}

func mapHugePages(int) []byte { return nil }

func unmap([]byte) {}
