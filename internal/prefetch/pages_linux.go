package prefetch

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// HugePages asks the kernel to map a large array with huge pages now. Reading it
// at random then seldom waits for a walk of the page tables, which in a virtual
// machine costs more than the cache miss itself.
func HugePages[T any](items []T) {
	const hugePage = 2 << 20
	if len(items) == 0 {
		return
	}
	bytes := unsafe.Slice((*byte)(unsafe.Pointer(&items[0])), len(items)*int(unsafe.Sizeof(items[0])))
	skip := int(-uintptr(unsafe.Pointer(&bytes[0])) % hugePage)
	// One page at a time, as the call holds up page faults. Unlike MADV_HUGEPAGE,
	// it leaves no lasting setting on the program's heap.
	for ; skip+hugePage <= len(bytes); skip += hugePage {
		if unix.Madvise(bytes[skip:skip+hugePage], unix.MADV_COLLAPSE) != nil {
			return // An older kernel, or no huge page is free.
		}
	}
}

// mapHugePages returns zeroed memory, or nil if the kernel refuses.
func mapHugePages(size int) []byte {
	bytes, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil
	}
	_ = unix.Madvise(bytes, unix.MADV_HUGEPAGE) // Small pages serve too.
	return bytes
}

func unmap(bytes []byte) { _ = unix.Munmap(bytes) } // It fails only for memory that Mmap did not give.
