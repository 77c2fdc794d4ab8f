package matcher

import (
	"encoding/binary"
	"time"

	"github.com/hark/hark/internal/broker/table"
	"github.com/hark/hark/internal/intern"
)

// expiries are the names of the subscriptions that end by themselves, soonest first.
// The catalog drops those only some time later, and events meanwhile must not reach them.
type expiries struct{ keys table.Table }

const timeBytes = 12

func expiryKey(at time.Time, name string) string {
	return string(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, uint64(at.Unix())), uint32(at.Nanosecond()))) + name
}

func (e *expiries) add(at time.Time, name string)    { e.keys.Set(expiryKey(at, name), nil) }
func (e *expiries) remove(at time.Time, name string) { e.keys.Delete(expiryKey(at, name)) }

// dueBy returns the first one, if that ends by a time.
func (e *expiries) dueBy(now time.Time) (at time.Time, name string, due bool) {
	for key := range e.keys.Scan("", "") {
		data := intern.Bytes(key)
		at = time.Unix(int64(binary.BigEndian.Uint64(data)), int64(binary.BigEndian.Uint32(data[8:]))).UTC()
		return at, key[timeBytes:], !at.After(now)
	}
	return at, "", false
}

// move hands over those of some names.
func (e *expiries) move(names map[string]bool, to *expiries) {
	for key := range e.keys.Scan("", "") {
		if names[key[timeBytes:]] {
			to.keys.Set(key, nil)
		}
	}
	for key := range to.keys.Scan("", "") {
		e.keys.Delete(key)
	}
}
