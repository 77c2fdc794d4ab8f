package function

import (
	"container/list"
	"crypto/sha256"
	"sync"
	"time"
)

// The limits of one function's cache. Past them, the least recently used go.
const (
	maxCacheEntries = 100_000
	maxCacheBytes   = 64 << 20 // Of results.
)

// A key is short arguments themselves, or the hash of long ones. The hash is a
// strong one because publishers choose the arguments.
type key struct {
	length int
	data   [sha256.Size]byte
}

func keyOf(args []byte) key {
	k := key{length: len(args)}
	if copy(k.data[:], args) < len(args) {
		k.data = sha256.Sum256(args)
	}
	return k
}

type entry struct {
	key    key
	at     time.Time // The events' clock at the call.
	result []byte
}

// A flight is a call under way, which equal calls wait for.
type flight struct {
	entry
	canceled bool          // Its caller left, so another must make the call.
	landed   chan struct{} // Closed once result and canceled are set.
}

type cache struct {
	lifetime time.Duration

	mutex   sync.Mutex
	entries map[key]*list.Element
	recency list.List // Of *entry, the last used in front.
	bytes   int
	flights map[key]*flight
}

func newCache(lifetime time.Duration) *cache {
	return &cache{lifetime: lifetime, entries: map[key]*list.Element{}, flights: map[key]*flight{}}
}

// serves looks both ways in time, because events are prepared out of order.
func (c *cache) serves(e *entry, now time.Time) bool { return now.Sub(e.at).Abs() < c.lifetime }

func (c *cache) peek(k key, now time.Time) (result []byte, found bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	result = c.find(k, now)
	return result, result != nil
}

func (c *cache) find(k key, now time.Time) []byte {
	element := c.entries[k]
	if element == nil || !c.serves(element.Value.(*entry), now) {
		return nil
	}
	c.recency.MoveToFront(element)
	return element.Value.(*entry).result
}

// join returns a result, or else a flight. The caller that leads it must land it.
func (c *cache) join(k key, now time.Time) (result []byte, shared *flight, leads bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if result = c.find(k, now); result != nil {
		return result, nil, false
	}
	if shared = c.flights[k]; shared != nil && c.serves(&shared.entry, now) {
		return nil, shared, false
	}
	shared = &flight{entry: entry{key: k, at: now}, landed: make(chan struct{})}
	c.flights[k] = shared
	return nil, shared, true
}

// land ends a flight, and keeps its result if it has one.
func (c *cache) land(f *flight, result []byte, canceled bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	f.result, f.canceled = result, canceled
	close(f.landed)
	if c.flights[f.key] == f {
		delete(c.flights, f.key)
	}
	if result == nil {
		return
	}
	if old := c.entries[f.key]; old != nil {
		c.remove(old)
	}
	c.entries[f.key] = c.recency.PushFront(&entry{f.key, f.at, result})
	c.bytes += cap(result)
	for len(c.entries) > maxCacheEntries || c.bytes > maxCacheBytes || c.endsStale(f.at) {
		c.remove(c.recency.Back())
	}
}

// endsStale reports whether the entry used longest ago has expired, even for an event that is a lifetime behind.
func (c *cache) endsStale(now time.Time) bool {
	last := c.recency.Back()
	return last != nil && now.Sub(last.Value.(*entry).at)/2 >= c.lifetime
}

func (c *cache) remove(element *list.Element) {
	e := c.recency.Remove(element).(*entry)
	delete(c.entries, e.key)
	c.bytes -= cap(e.result)
}
