//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func filter(codes []uint16, stride int, limits []uint16, blocks, masks []uint32) {
	if cpu.X86.HasAVX2 {
		filterAVX2(&codes[0], stride, &limits[0], len(limits), &blocks[0], len(blocks), &masks[0])
	} else {
		filterPortable(codes, stride, limits, blocks, masks)
	}
}

//go:noescape
func filterAVX2(codes *uint16, stride int, limits *uint16, columns int, blocks *uint32, count int, masks *uint32)
