// Package watermark lets goroutines wait for a number that only rises.
package watermark

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Mark is safe for concurrent use. The zero value stands at 0.
type Mark struct {
	value atomic.Uint64
	mutex sync.Mutex
	// risen is nil while nobody waits.
	risen chan struct{}
}

var closed = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Load returns the number.
func (m *Mark) Load() uint64 { return m.value.Load() }

// Raise sets the number, unless it is higher already.
func (m *Mark) Raise(value uint64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if value <= m.value.Load() {
		return
	}
	m.value.Store(value)
	if m.risen != nil {
		close(m.risen)
		m.risen = nil
	}
}

// Beyond returns a channel that is closed once the number is greater than seen,
// which must be a value that it has reached.
func (m *Mark) Beyond(seen uint64) <-chan struct{} {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.value.Load() > seen {
		return closed
	}
	if m.risen == nil {
		m.risen = make(chan struct{})
	}
	return m.risen
}

// Wait returns once the number is at least value.
func (m *Mark) Wait(ctx context.Context, value uint64) error {
	for seen := m.Load(); seen < value; seen = m.Load() {
		select {
		case <-m.Beyond(seen):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
