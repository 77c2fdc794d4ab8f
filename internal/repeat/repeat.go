// Package repeat remembers the keys that a subscription with ONCE PER has delivered.
package repeat

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/hark/hark/internal/wire"
)

// longest is how long a key is held back without FOR, and how long an alarm waits to be cleared.
const longest = 90 * 24 * time.Hour

// A Memory counts time in nanoseconds of the engine's clock.
type Memory struct {
	// delivered has the time of each key's last delivery.
	delivered map[string]uint64
	// A key holds back for quiet, and is remembered for kept.
	quiet, kept uint64
	sweepAt     int
}

// Limits bound one Memory.
type Limits struct {
	Keys int
	// Forgotten counts the keys that were given up at the limit, oldest first.
	Forgotten uint64
}

// New returns an empty memory. The duration is that of FOR, or 0. An alarm has UNTIL.
func New(duration time.Duration, isAlarm bool) *Memory {
	quiet := cmp.Or(duration, longest)
	if isAlarm {
		return &Memory{quiet: uint64(min(quiet, longest)), kept: uint64(longest)}
	}
	return &Memory{quiet: uint64(quiet), kept: uint64(quiet)}
}

// HoldsBack reports whether a delivery with the key would be a repeat.
func (m *Memory) HoldsBack(key string, now uint64) bool {
	delivered, found := m.delivered[key]
	return found && now-delivered < m.quiet
}

// Remembers reports whether the key could be cleared.
func (m *Memory) Remembers(key string, now uint64) bool {
	delivered, found := m.delivered[key]
	return found && now-delivered < m.kept
}

// Remember notes a delivery.
func (m *Memory) Remember(key string, now uint64, limits *Limits) {
	if m.delivered == nil {
		m.delivered = make(map[string]uint64)
	}
	if m.delivered[key] = now; len(m.delivered) > min(m.sweepAt, limits.Keys) {
		m.sweep(now, limits)
	}
}

// sweep leaves room for many more keys, so that its cost is spread over them.
func (m *Memory) sweep(now uint64, limits *Limits) {
	isOver := len(m.delivered) > limits.Keys
	m.dropExpired(now)
	if excess := len(m.delivered) - (limits.Keys - limits.Keys/8); isOver && excess > 0 {
		for _, key := range m.oldestFirst()[:excess] {
			delete(m.delivered, key)
		}
		limits.Forgotten += uint64(excess)
	}
	m.sweepAt = 2*len(m.delivered) + 7
}

func (m *Memory) dropExpired(now uint64) {
	maps.DeleteFunc(m.delivered, func(_ string, delivered uint64) bool { return now-delivered >= m.kept })
}

func (m *Memory) oldestFirst() []string {
	type record struct {
		delivered uint64
		key       string
	}
	records := make([]record, 0, len(m.delivered))
	for key, delivered := range m.delivered {
		records = append(records, record{delivered, key})
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Or(cmp.Compare(a.delivered, b.delivered), cmp.Compare(a.key, b.key)) })
	keys := make([]string, len(records))
	for i := range records {
		keys[i] = records[i].key
	}
	return keys
}

// Forget frees a key.
func (m *Memory) Forget(key string) { delete(m.delivered, key) }

// EachKey calls visit for each key that may be remembered.
func (m *Memory) EachKey(visit func(key string)) {
	for key := range m.delivered {
		visit(key)
	}
}

// Tidy frees a memory in which all has expired.
func (m *Memory) Tidy(now uint64) {
	for _, delivered := range m.delivered {
		if now-delivered < m.kept {
			return
		}
	}
	m.delivered, m.sweepAt = nil, 0
}

// Save writes the keys.
func (m *Memory) Save(e *wire.Encoder) {
	e.Count(len(m.delivered))
	for key, delivered := range m.delivered {
		e.Text(key)
		e.Uint(delivered)
	}
}

// Restore fills an empty memory.
func (m *Memory) Restore(d *wire.Decoder) {
	if count := d.Count(); count > 0 {
		m.delivered = make(map[string]uint64, count)
		for range count {
			key := d.Text()
			m.delivered[key] = d.Uint()
		}
	}
}
