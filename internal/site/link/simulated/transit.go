package simulated

import (
	"bytes"
	"math"
	"slices"
	"sort"
	"time"
)

// Never is when the next datagram arrives if none is on its way.
const Never = time.Duration(math.MaxInt64)

// Transit holds the datagrams that are on their way along a Wire.
type Transit struct {
	*Wire
	datagrams []arrival // by time
}

type arrival struct {
	at       time.Duration
	datagram []byte
}

// Put sends a copy of datagram, which lower layers make overhead bytes longer.
func (t *Transit) Put(now time.Duration, datagram []byte, overhead int) {
	for _, at := range t.Arrivals(now, len(datagram)+overhead) {
		place := sort.Search(len(t.datagrams), func(i int) bool { return t.datagrams[i].at > at })
		t.datagrams = slices.Insert(t.datagrams, place, arrival{at, bytes.Clone(datagram)})
	}
}

// Next returns when the next datagram arrives.
func (t *Transit) Next() time.Duration {
	if len(t.datagrams) == 0 {
		return Never
	}
	return t.datagrams[0].at
}

// Take returns a datagram that has arrived by now, if there is one.
func (t *Transit) Take(now time.Duration) (datagram []byte, ok bool) {
	if t.Next() > now {
		return nil, false
	}
	datagram = t.datagrams[0].datagram
	t.datagrams[0] = arrival{}
	t.datagrams = t.datagrams[1:]
	return datagram, true
}
