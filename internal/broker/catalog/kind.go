package catalog

import "github.com/hark/hark/internal/wire"

// IsOfChannel reports whether an encoded change puts or deletes a channel, without decoding it.
func IsOfChannel(data []byte) bool {
	d := wire.Decoder{Data: data}
	kind := Kind(d.Uint())
	return kind == PutChannel || kind == DeleteChannel
}
