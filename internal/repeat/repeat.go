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
	// last has each key's last delivery. deliveries counts them all.
	last       map[string]delivery
	deliveries uint64
	// A key holds back for quiet, and is remembered for kept.
	quiet, kept uint64
	sweepAt     int
	// oldest is filled only at the limit. It lists the keys in the order in which to forget them.
	oldest []record
}

// A delivery has a serial, as many may have one time.
type delivery struct{ time, serial uint64 }

type record struct {
	key string
	delivery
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
	last, found := m.last[key]
	return found && now-last.time < m.quiet
}

// Remembers reports whether the key could be cleared.
func (m *Memory) Remembers(key string, now uint64) bool {
	last, found := m.last[key]
	return found && now-last.time < m.kept
}

// Remember notes a delivery.
func (m *Memory) Remember(key string, now uint64, limits *Limits) {
	if m.last == nil {
		m.last = make(map[string]delivery)
	}
	m.last[key], m.deliveries = delivery{now, m.deliveries}, m.deliveries+1
	if len(m.last) > m.sweepAt {
		maps.DeleteFunc(m.last, func(_ string, last delivery) bool { return now-last.time >= m.kept })
		// That leaves room for many more keys, so that the cost is spread over them.
		m.sweepAt = 2*len(m.last) + 7
	}
	for len(m.last) > limits.Keys {
		m.forgetOldest(now, limits)
	}
}

// forgetOldest comes to the expired keys first, so what is lost does not depend on when they were swept.
func (m *Memory) forgetOldest(now uint64, limits *Limits) {
	if len(m.oldest) == 0 {
		m.oldest = m.oldestFirst()
	}
	first := m.oldest[0]
	m.oldest[0], m.oldest = record{}, m.oldest[1:]
	if last, found := m.last[first.key]; found && last == first.delivery {
		if delete(m.last, first.key); now-last.time < m.kept {
			limits.Forgotten++
		}
	}
}

func (m *Memory) oldestFirst() []record {
	records := make([]record, 0, len(m.last))
	for key, last := range m.last {
		records = append(records, record{key, last})
	}
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.serial, b.serial) })
	return records
}

// Forget frees a key.
func (m *Memory) Forget(key string) { delete(m.last, key) }

// EachKey calls visit for each key that may be remembered.
func (m *Memory) EachKey(visit func(key string)) {
	for key := range m.last {
		visit(key)
	}
}

// Tidy frees a memory in which all has expired.
func (m *Memory) Tidy(now uint64) {
	for _, last := range m.last {
		if now-last.time < m.kept {
			return
		}
	}
	m.last, m.oldest, m.sweepAt = nil, nil, 0
}

// Save writes the keys, oldest first, for a clock that is so far ahead.
func (m *Memory) Save(e *wire.Encoder, ahead uint64) {
	e.Count(len(m.last))
	for _, r := range m.oldestFirst() {
		e.Text(r.key)
		e.Uint(r.time + ahead)
	}
}

// Restore fills an empty memory.
func (m *Memory) Restore(d *wire.Decoder) {
	if count := d.Count(); count > 0 {
		m.last = make(map[string]delivery, count)
		for range count {
			key := d.Text()
			m.last[key], m.deliveries = delivery{d.Uint(), m.deliveries}, m.deliveries+1
		}
	}
}
