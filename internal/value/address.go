package value

import (
	"bytes"
	"net/netip"
	"unsafe"
)

// ParseAddress reads an IPv4 or IPv6 address without a zone.
func ParseAddress(text []byte) (netip.Addr, bool) {
	// Turning away other text here spares ParseAddr the allocation of its error.
	if len(text) == 0 || len(bytes.TrimLeft(text, "0123456789abcdefABCDEF.:")) > 0 {
		return netip.Addr{}, false
	}
	address, err := netip.ParseAddr(unsafe.String(&text[0], len(text)))
	return address, err == nil
}
