package feed

import (
	"sync"

	"github.com/hark/hark/internal/broker/output"
)

// generationBytes is half of what the cache may hold.
const generationBytes = 24 << 20

type recordKey struct {
	partition int
	position  uint64
}

// A cache holds the records used in this generation or the last.
type cache struct {
	mutex        sync.Mutex
	young, older map[recordKey]*output.Record
	youngBytes   int
}

func (c *cache) get(key recordKey) *output.Record {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	record := c.young[key]
	if record == nil {
		if record = c.older[key]; record != nil {
			c.add(key, record)
		}
	}
	return record
}

func (c *cache) put(key recordKey, record *output.Record) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.add(key, record)
}

func (c *cache) add(key recordKey, record *output.Record) {
	if c.young == nil || c.youngBytes > generationBytes {
		c.young, c.older, c.youngBytes = make(map[recordKey]*output.Record), c.young, 0
	}
	c.young[key] = record
	c.youngBytes += record.Size()
}
