package topicindex

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// The cache holds at most so many topics, with at most so many ids among them (16 MiB).
const (
	MaxCachedTopics = 4096
	MaxCachedIDs    = 1 << 22
)

// Cached puts a cache of hot topics in front of an index, which must from then on be changed only
// through the result. Any Add or Remove empties the cache. When it is full, topics that have not
// been asked for again make room first.
func Cached(index Index) Index {
	return &cache{index: index, answers: map[string]*answer{}}
}

type cache struct {
	index Index

	mutex   sync.RWMutex // orders concurrent Match calls
	answers map[string]*answer
	ids     int // in all answers
}

type answer struct {
	ids    []uint32
	reused atomic.Bool // since eviction last passed by
}

func (c *cache) Add(pattern string, id uint32) {
	c.invalidate()
	c.index.Add(pattern, id)
}

func (c *cache) Remove(pattern string, id uint32) {
	c.invalidate()
	c.index.Remove(pattern, id)
}

func (c *cache) invalidate() {
	clear(c.answers)
	c.ids = 0
}

func (c *cache) Match(name string, ids []uint32) []uint32 {
	c.mutex.RLock()
	known := c.answers[name]
	c.mutex.RUnlock()
	if known != nil {
		// Storing every time would pass a hot topic's cache line from core to core.
		if !known.reused.Load() {
			known.reused.Store(true)
		}
		return append(ids, known.ids...)
	}
	start := len(ids)
	ids = c.index.Match(name, ids)
	if found := ids[start:]; len(found) <= MaxCachedIDs {
		c.remember(strings.Clone(name), slices.Clone(found))
	}
	return ids
}

func (c *cache) remember(name string, ids []uint32) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.answers[name] != nil {
		return
	}
	for len(c.answers) >= MaxCachedTopics || c.ids+len(ids) > MaxCachedIDs {
		c.evict()
	}
	c.answers[name] = &answer{ids: ids}
	c.ids += len(ids)
}

// evict looks from a random place for an answer to drop. One that was reused is spared once.
func (c *cache) evict() {
	for name, known := range c.answers {
		if !known.reused.Swap(false) {
			delete(c.answers, name)
			c.ids -= len(known.ids)
			return
		}
	}
}
