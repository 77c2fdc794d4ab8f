//go:build !amd64 || purego

package kernel

func filter(codes []uint16, stride int, limits []uint16, blocks, masks []uint32) {
	filterPortable(codes, stride, limits, blocks, masks)
}
